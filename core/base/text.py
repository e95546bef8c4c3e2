"""Small ways of writing and matching text that many features share."""

import re


def clip(text: str, most: int) -> str:
    """Cut text to `most` characters, the mark of the cut among them."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """One line, without what would steer a terminal or break XML."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def escape_markdown(text: str) -> str:
    """Write text as one line that Markdown leaves as it is."""
    return re.sub(r"([\\`*_~\[\]<>&|])", r"\\\1", " ".join(text.split()))


def inline_code(text: str, most: int | None = None) -> str:
    """Wrap text as Markdown's inline code, which the text cannot end early."""
    return f"`{' '.join(text.replace('`', ' ').split())[:most]}`"


def code_block(text: str) -> str:
    """Wrap text as a block of code. Slack and Discord would end that at three backticks, even inside a line."""
    return "\n".join(["```", re.sub(r"(?<=`)`", r"\\`", text.rstrip("\n")), "```"])


def has_word(lowered: str, word: str, *, stems: bool = False) -> bool:
    """Whether the text holds the word.

    With `stems`, `deploy` also matches `deploying`. ASCII borders let a word stand inside Chinese.
    """
    end = "" if stems else r"(?:e?s)?(?![a-z0-9])"
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(word.lower())}{end}", lowered))


def without_middle(text: str, most: int, advice: str = "") -> str:
    """Shorten a text to about `most` characters. The end stays, because programs say there what went wrong."""
    if len(text) <= most:
        return text
    head, tail = most * 3 // 4, len(text) - most // 4
    note = f"Characters {head} to {tail} of {len(text)} are left out. {advice}".strip()
    return f"{text[:head]}\n[{note}]\n{text[tail:]}"
