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
_PLAIN = str.maketrans("‘’“”‐‑–", "''\"\"---", "*`")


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
    """Whether a text holds a phrase from the start of a word. A number must be whole: 42 is not in 420 or 1.42."""
    text, phrase = _plain(text), _plain(phrase) or phrase
    before = r"(?<![a-z0-9])" if re.match(r"[a-z]", phrase) else ""
    before = r"(?<![0-9])(?<![0-9][.,])" if re.match(r"[0-9]", phrase) else before
    after = r"(?![0-9]|,[0-9]{3}|[.,][0-9]*[1-9])" if re.search(r"[0-9]$", phrase) else ""
    return re.search(before + re.escape(phrase) + after, text) is not None


def _plain(text: str) -> str:
    """Without case, emphasis, line breaks and typographic marks."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold().split())


def show_call(tool: str, arguments: object) -> str:
    return clip(
        f"{tool} {json.dumps(arguments, ensure_ascii=False)}" if arguments else tool, _SHOWN_CHARACTERS
    )
