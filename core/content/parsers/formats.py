"""What kind of file some bytes are, and the limits on reading one."""

from pathlib import PurePosixPath
from typing import Literal

from core.base.errors import WatchbillError

MAX_BYTES = 25 * 2**20
MAX_ORIGINAL_BYTES = 200 * 2**20
"""Of an upload that is kept for code to open. Above `MAX_BYTES`, only a table's profile is read."""
MAX_UNPACKED_BYTES = 250 * 2**20
MAX_CHARACTERS = 10_000_000
MAX_PIXELS = 100_000_000
MAX_MEMORY_BYTES = 2**30
MAX_SECONDS = 60

Format = Literal["pdf", "zip", "ole", "image", "html", "web page", "table", "text"]
"""Of a `web page`, only the main text is read."""

_SIGNATURES: dict[bytes, Format] = {
    b"%PDF-": "pdf",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "ole",
    b"\x89PNG": "image",
    b"\xff\xd8\xff": "image",
}
_SUFFIXES: dict[str, Format] = {
    ".pdf": "pdf",
    **dict.fromkeys((".docx", ".xlsx", ".pptx"), "zip"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"), "image"),
}
_MEDIA_TYPES: dict[str, Format] = {
    "application/pdf": "pdf",
    "text/csv": "table",
    "text/tab-separated-values": "table",
    "image/svg+xml": "text",
}


class LockedError(WatchbillError):
    """The file needs a password, or another one."""


def format_of(name: str, media_type: str, content: bytes) -> Format:
    """Decide a file's format.

    Content counts first: Windows calls a CSV file an Excel file, and servers call anything a byte stream.
    """
    for signature, found in _SIGNATURES.items():
        if content.startswith(signature):
            return found
    media_type, suffix = media_type.partition(";")[0].strip().lower(), PurePosixPath(name).suffix.lower()
    if media_type in ("text/html", "application/xhtml+xml"):
        return "html"
    if suffix == ".xls":
        # What many programs export under that name.
        return "html" if b"<table" in content[:10_000].lower() else "table"
    otherwise: Format = "image" if media_type.startswith("image/") else "text"
    return _SUFFIXES.get(suffix) or _MEDIA_TYPES.get(media_type, otherwise)
