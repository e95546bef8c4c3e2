"""When a call fits what a case says of it, and when a text holds a phrase."""

import json
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from fnmatch import fnmatchcase

from core.base.text import clip

_SHOWN_CHARACTERS = 200
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")
_PLAIN = str.maketrans("‘’“”‐‑–−", "''\"\"----", "*`")
_ESCAPE = re.compile(r"\\(?=[_*`~\[\]<>&|#.!()-])")
_UNDERSCORES = re.compile(r"(?<!\w)_+(?=[^\W_])|(?<=[^\W_])_+(?!\w)")
_THOUSANDS = re.compile(r"(?<![0-9])(?<![0-9][.,])[0-9]{1,3}(,[0-9]{3})+(?![0-9])")
_CITATION = re.compile(r"\[[0-9]{1,3}\]")
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff"
"""Thai, Chinese, Japanese and their neighbours, which put no spaces between words."""
_IDLE_SPACE = re.compile(f"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")
_LETTER = rf"[^\W\d_\u0590-\u06ff\uac00-\ud7af{_UNSPACED}]"
"""Of a script whose words stand apart. Hebrew, Arabic and Korean join small words to others."""
_BEFORE = (
    (_LETTER, rf"(?<!{_LETTER})(?<![0-9])"),
    # 5 is not in 15, 1.5 or -5, but it is in 3-5 and eu-5.
    ("[0-9]", rf"(?<![0-9])(?<![0-9][.,])(?:(?<!-)|(?<={_LETTER}-)|(?<=[0-9-]-))"),
    ("-[0-9]", rf"(?<!{_LETTER})(?<![0-9])"),
)
"""For a phrase that begins so, what must stand before it."""
_AFTER = (
    ("[0-9]$", r"(?![0-9]|[.,][0-9]*[1-9])"),
    # "no" is not in "now".
    (rf"^{_LETTER}{{1,2}}$", rf"(?!{_LETTER})"),
)


def fits(wanted: object, given: object) -> bool:
    """Whether arguments fit. A mapping may have more keys, and `1` is as good as `"1"`, as it is to a tool."""
    if isinstance(wanted, Mapping):
        return isinstance(given, Mapping) and all(
            key in given and fits(value, given[key]) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(given, list) and len(wanted) == len(given) and all(map(fits, wanted, given))
    pattern, text = _as_text(wanted), _as_text(given)
    if not isinstance(wanted, str) and _NUMBER.fullmatch(pattern) and _NUMBER.fullmatch(text):
        return Decimal(pattern) == Decimal(text)
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def _as_text(value: object) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).strip().casefold()


def holds(text: str, phrase: str) -> bool:
    """Whether a text holds a phrase from the start of a word. Numbers and the shortest words must be whole."""
    text, phrase = _plain(text), _plain(phrase) or phrase
    if phrase.isdecimal():
        text = _CITATION.sub(" ", text)
    before = next((edge for start, edge in _BEFORE if re.match(start, phrase)), "")
    after = next((edge for end, edge in _AFTER if re.search(end, phrase)), "")
    return re.search(before + re.escape(phrase) + after, text) is not None


def _plain(text: str) -> str:
    """Without case, Markdown's emphasis and escapes, line breaks, typographic marks and thousands' commas."""
    text = _ESCAPE.sub("", unicodedata.normalize("NFKC", text)).translate(_PLAIN).casefold()
    text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), _UNDERSCORES.sub("", text))
    return _IDLE_SPACE.sub("", " ".join(text.split()))


def show_call(tool: str, arguments: object) -> str:
    return clip(
        f"{tool} {json.dumps(arguments, ensure_ascii=False)}" if arguments else tool, _SHOWN_CHARACTERS
    )
