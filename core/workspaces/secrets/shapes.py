"""Secrets that are known by their shape.

Every pattern opens with a literal, which the regex engine skips to quickly. An unbounded repeat either ends
its pattern or cannot run over a second start of it, so the time is linear.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int, str]

_ALNUM = "[A-Za-z0-9]"
_KEY_LINE_END = r"(?:[ \t]*+(?:\r?\n|(?:\\{1,2}r)?\\{1,2}n))"

# Kind, literal prefix, the rest. A match must begin a word. Where there is a group, only it is secret.
_TOKENS = (
    ("aws-key", "A", r"[KS]IA[A-Z0-9]{16}\b"),
    ("google-key", "AIza", r"[\w-]{35,}"),
    ("google-token", "ya29.", r"[\w.-]{20,}"),
    ("google-secret", "GOCSPX-", r"[\w-]{20,}"),
    ("digitalocean-token", "do", r"[opr]_v1_[a-f0-9]{64}"),
    ("slack-token", "xox", r"[a-z](?:\.xox[a-z])?-\d[\w-]{10,}"),
    ("slack-token", "xapp-", r"\d-[\w-]{10,}"),
    (
        "slack-webhook",
        "hooks.slack",
        r"(?:-gov)?\.com/(?:services|workflows|triggers|commands|actions)/([\w/-]{20,})",
    ),
    ("discord-webhook", "webhooks/", r"\d{17,20}/([\w-]{60,})"),
    ("discord-token", "M", r"[\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}"),
    ("discord-token", "N", r"[\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}"),
    ("discord-token", "O", r"[\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}"),
    ("github-token", "gh", rf"[pousr]_{_ALNUM}{{30,}}"),
    ("github-token", "github_pat_", r"\w{40,}"),
    ("gitlab-token", "gl", r"(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
    ("atlassian-token", "AT", r"(?:ATT|CTT|BB)[\w=-]{28,}"),
    ("anthropic-key", "sk-ant-", r"[\w-]{20,}"),
    ("openrouter-key", "sk-or-v1-", r"\w{32,}"),
    ("openai-key", "sk-", rf"(?:(?:proj|svcacct|admin)-[\w-]{{20,}}|{_ALNUM}{{32,}})"),
    ("huggingface-token", "hf_", rf"{_ALNUM}{{30,}}"),
    ("groq-key", "gsk_", rf"{_ALNUM}{{40,}}"),
    ("xai-key", "xai-", rf"{_ALNUM}{{40,}}"),
    ("stripe-key", "sk_", rf"(?:live|test)_{_ALNUM}{{16,}}"),
    ("stripe-key", "rk_", rf"(?:live|test)_{_ALNUM}{{16,}}"),
    ("webhook-secret", "whsec_", r"[\w+/=]{24,}"),
    ("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{43,}"),
    ("npm-token", "npm_", rf"{_ALNUM}{{36,}}"),
    ("pypi-token", "pypi-AgE", r"[\w-]{40,}"),
    ("docker-token", "dckr_", r"[po]at_[\w-]{20,}"),
    ("vault-token", "hv", r"[sbr]\.[\w-]{24,}"),
    ("grafana-token", "gl", r"(?:sa|c)_[\w+/=]{32,}"),
    ("sentry-token", "sntry", r"[su]_[\w+/=]{40,}"),
    ("linear-key", "lin_api_", r"\w{32,}"),
    ("age-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    ("console-token", "wbc", r"[0-9a-f]{32}"),
    ("jwt", "eyJ", r"[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*[\w-]"),
)
TOKEN_PREFIXES = frozenset(prefix for _, prefix, _ in _TOKENS)

_ELSEWHERE = (
    ("telegram-token", r":AA(?<=\d{8}:AA)([\w-]{32,})"),
    ("azure-key", r"AccountKey=([\w+/=]{40,})"),
    ("url-signature", r"Signature=([\w%+/=~-]{20,})"),
    ("url-signature", r"sig=(?<=[?&]sig=)([\w%+/=-]{20,})"),
    # Up to the last @, because people leave those in a password unescaped.
    ("url-password", r"://[^\s:/\"'\[]*+:(?![$<{*]|\[REDACTED)([^\s/\"]+)@"),
    (
        "private-key",
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----"
        # Output that was cut short has no last line.
        rf"|(?:{_KEY_LINE_END}++[ \t]*+(?:[\w+/=]{{16,}}+|(?:Proc-Type|DEK-Info): [\w,-]++))++)",
    ),
)

# Matched against lower-cased text.
_HEADERS = (
    (
        "authorization",
        r"authorization\\?[\"']?[ \t]{0,8}[:=][ \t]{0,8}\\?[\"']?"
        r"(?:(?:bearer|basic|token|bot|apikey|negotiate) ([\w.~+/=-]{6,})"
        r"|(?=[a-z]{0,40}\d)([\w.~+/=-]{16,}))",
    ),
    ("authorization", r"bearer (?=[a-z_.-]{0,40}\d)([\w.~+/=-]{20,})"),
    ("cookie", r"cookie: ([\w.-]{1,64}=[^\s\"';]{8,}(?:; [\w.-]{1,64}=[^\s\"';]*)*)"),
    ("password", r"curl [^\n]{0,200}?(?:-u|--user) [\"']?[\w.@-]{1,64}:(?![$<{]|\[redacted)([^\s\"']+)"),
)


def _at_word_start(prefix: str) -> str:
    """An escape such as `\\n` or `%3D` ends in a letter, yet a word starts after it."""
    literal = re.escape(prefix)
    escapes = "|".join(f"(?<={before}{literal})" for before in (r"\\[nrt]", "%[0-9][0-9A-F]", r"[^\w-]-"))
    return rf"{literal}(?:(?<![\w-]{literal})|{escapes})"


class Shapes:
    def __init__(self) -> None:
        tokens = [(kind, _at_word_start(prefix) + rest) for kind, prefix, rest in _TOKENS]
        self._exact = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in (*tokens, *_ELSEWHERE)]
        self._any_case = [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in _HEADERS]

    def find(self, text: str, lowered: str) -> Iterator[Span]:
        for patterns, subject in (self._exact, text), (self._any_case, lowered):
            for kind, pattern in patterns:
                for match in pattern.finditer(subject):
                    yield *match.span(match.lastindex or 0), kind
