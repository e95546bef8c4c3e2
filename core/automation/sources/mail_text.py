"""A mail's headers and parts, as an IMAP server gives them, to text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes, message_from_string, policy
from email.message import Message
from email.utils import getaddresses
from fnmatch import fnmatchcase
from typing import Any

from core.automation.sources.text import line, read
from core.base.decoding import decode

MAX_TEXT_BYTES = 512 * 2**10
MALFORMED = (ValueError, TypeError, LookupError, RecursionError)
"""What the parsers raise on mail that was made to trip them. One such mail must not block those behind it."""


def parse_headers(raw: bytes) -> Message:
    """Parse headers with the old, forgiving parser. The new one raises on many a malformed address."""
    return message_from_string(decode(raw).text)


def words(value: str | None) -> str:
    text = line(value or "", 4000)
    with suppress(*MALFORMED):
        text = str(policy.default.header_factory("subject", text))
    return line(text, 4000)


def is_from(headers: Message, senders: Sequence[str]) -> bool:
    """Whether a sender matches, by address alone: the name beside it may look like another address."""
    found = []
    with suppress(*MALFORMED):
        found = [
            address.lower() for _, address in getaddresses(headers.get_all("From", [])) if "@" in address
        ]
    return not senders or (bool(found) and all(any(fnmatchcase(a, glob) for glob in senders) for a in found))


def leaves(structure: Any, number: str = "") -> Iterator[tuple[str, int]]:
    """The section number and size of each part in a BODYSTRUCTURE. A forwarded mail is one part."""
    if isinstance(structure[0], list):
        for place, part in enumerate(structure[0], 1):
            yield from leaves(part, f"{number}.{place}".lstrip("."))
    else:
        yield number, int(structure[6] or 0)


@dataclass(frozen=True)
class Part:
    section: str
    size: int
    raw_headers: bytes

    @property
    def headers(self) -> Message:
        return parse_headers(self.raw_headers)

    @property
    def is_text(self) -> bool:
        headers = self.headers
        is_attached = headers.get_content_disposition() == "attachment" or headers.get_filename()
        return headers.get_content_type() in ("text/plain", "text/html") and not is_attached

    @property
    def label(self) -> str:
        headers = self.headers
        size = (
            self.size * 3 // 4
            if "base64" in headers.get("Content-Transfer-Encoding", "").lower()
            else self.size
        )
        name = line(words(headers.get_filename()), 100) or "unnamed"
        return f"{name} ({headers.get_content_type()}, about {size:,} bytes)"

    async def text(self, body: bytes) -> str:
        is_cut = len(body) >= MAX_TEXT_BYTES
        # Cut at the end of a line, twice: half a character would make all of it look like another encoding.
        whole = message_from_bytes(
            self.raw_headers.rstrip() + b"\r\n\r\n" + (_lines(body) if is_cut else body)
        )
        content = whole.get_payload(decode=True)
        assert isinstance(content, bytes)
        charset = re.sub(r"[^\w-]", "", whole.get_content_charset() or "")
        media_type = f"{whole.get_content_type()}; charset={charset}"
        return await read("", media_type, _lines(content) if is_cut else content)


def _lines(content: bytes) -> bytes:
    return content.rpartition(b"\n")[0] or content


def main_text(parts: Sequence[Part]) -> Part | None:
    """The HTML if there is any. It is what the sender saw, and the plain part is often a stub."""
    texts = [part for part in parts if part.is_text]
    html = [part for part in texts if part.headers.get_content_type() == "text/html"]
    return next(iter(html or texts), None)
