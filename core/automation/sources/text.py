"""What the sources share in making an event of a stranger's text."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence

from core.base.errors import WatchbillError
from core.base.text import clip
from core.content.parsers import extract

EXCERPT_CHARACTERS = 200_000
MAX_EXCERPTS = 8
"""In one poll. Each takes a process to read, and the rest wait for the next poll."""

_READING_SECONDS = 7
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def cut(text: str, most: int) -> str:
    return clip(_UNSTORABLE.sub("\ufffd", text), most)


def line(text: str, most: int = 200) -> str:
    return cut(unicodedata.normalize("NFC", " ".join(text.split())), most)


def sheet(fields: Mapping[str, str], body: str = "") -> str:
    """A line for each field that has a value, so that no value can pass for another field."""
    lines = [f"{name}: {line(value, 1000)}" for name, value in fields.items() if value]
    return "\n".join([*lines, "", cut(body, EXCERPT_CHARACTERS)]).strip()


def mentions(text: str, phrases: Sequence[str]) -> bool:
    """Whether it holds one of them, in any case. True if there are none."""
    whole = line(text, len(text)).casefold()
    return not phrases or any(line(phrase).casefold() in whole for phrase in phrases)


async def read(name: str, media_type: str, content: bytes) -> str:
    """What cannot be read is still news, so the reason takes the place of the text."""
    try:
        return await extract(name, media_type, content, seconds=_READING_SECONDS) if content.strip() else ""
    except WatchbillError as error:
        return f"[Not read. {error}]"
