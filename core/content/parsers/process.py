"""Has a child process do the parsing, so that no file can hang, swell or crash this one."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

import core
from core.base.errors import WatchbillError
from core.base.processes import run_program
from core.base.records import load
from core.content.parsers.formats import (
    MAX_BYTES,
    MAX_ORIGINAL_BYTES,
    MAX_SECONDS,
    Format,
    LockedError,
    format_of,
)
from core.content.parsers.profiles import Profile

REFUSED, LOCKED = 3, 4
"""The child's exit codes. With these, its output is a message for people."""

_READ = "core.content.parsers.readers:read"
_PROFILE = "core.content.parsers.profiles.reading:read"
_MAY_HOLD_TABLES = ("", ".txt", ".tab", ".psv", ".dat", ".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Unread:
    """A file to be read. `media_type` may name a charset."""

    name: str
    media_type: str
    content: bytes
    is_web_page: bool = False

    @property
    def format(self) -> Format:
        found = format_of(self.name, self.media_type, self.content)
        return "web page" if found == "html" and self.is_web_page else found

    @property
    def charset(self) -> str | None:
        header = Message()
        header["Content-Type"] = self.media_type
        return header.get_content_charset()


async def extract(
    name: str, media_type: str, content: bytes, *, password: str | None = None, seconds: float = MAX_SECONDS
) -> str:
    """Turn a file into Markdown. Raises `LockedError` for want of the password, and else `WatchbillError`.

    `media_type` may name a charset. Messages speak of "it", for the caller to put the file's name first.
    """
    return await _extract(Unread(name, media_type, content), password, seconds)


async def _extract(file: Unread, password: str | None = None, seconds: float = MAX_SECONDS) -> str:
    if file.format == "image":
        raise WatchbillError("It is a picture, which has no text to read. Show it to a model that can see.")
    return (
        await in_child(_READ, file.content, file.format, file.charset, password, seconds=seconds)
    ).decode()


async def extract_each(files: Sequence[Unread]) -> list[str | WatchbillError]:
    """Turn many files into Markdown with one child, since starting it takes longer than reading a small file.

    A file that fails there is read again alone, which gives the cause and spares the others. An empty one has
    the text "".
    """
    texts: list[str | None] = [None] * len(files)
    with suppress(WatchbillError):
        described = [(len(file.content), file.format, file.charset) for file in files]
        texts = json.loads(
            await in_child(f"{_READ}_each", b"".join(file.content for file in files), described)
        )
    results: list[str | WatchbillError] = []
    for file, text in zip(files, texts, strict=True):
        try:
            needs_reading = text is None and file.content.strip()
            results.append(await _extract(file) if needs_reading else text or "")
        except WatchbillError as error:
            results.append(error)
    return results


async def profile(file: Unread, path: str) -> list[Profile]:
    """Profile a table in text, or each sheet of a workbook, for code that finds it at `path`. Others have none."""
    suffix = Path(file.name).suffix.lower()
    may_be_workbook = file.format in ("zip", "ole") and suffix not in (".docx", ".pptx", ".zip")
    may_be_table = file.format == "table" or (file.format == "text" and suffix in _MAY_HOLD_TABLES)
    if not (may_be_workbook or may_be_table):
        return []
    found = await in_child(_PROFILE, file.content, file.format, path, most_bytes=MAX_ORIGINAL_BYTES)
    return load(list[Profile], json.loads(found))


async def shrink(content: bytes) -> tuple[str, bytes]:
    """Turn a picture upright, make it no larger than models can use, and return it with its media type."""
    small = await in_child(_READ, content, "image", None, None)
    return "image/png" if small.startswith(b"\x89PNG") else "image/jpeg", small


async def in_child(
    reader: str, content: bytes, *arguments: object, seconds: float = MAX_SECONDS, most_bytes: int = MAX_BYTES
) -> bytes:
    """Call a function in a child process.

    `reader` names a function, as module:name. It is given the content and the arguments, which are JSON.
    """
    if not content:
        raise WatchbillError("It is empty. Save or export it again.")
    if len(content) > most_bytes:
        raise WatchbillError(f"It is larger than {most_bytes // 2**20} MB. Send the part that matters.")
    # A pipe, because arguments and the environment can be read by other processes.
    job = json.dumps([reader, arguments]).encode() + b"\n"
    try:
        child = await run_program(
            (sys.executable, "-P", "-m", f"{__package__}.child"),
            env={"PYTHONPATH": str(Path(core.__file__).parent.parent)},
            stdin=job + content,
            seconds=seconds,
        )
    except TimeoutError:
        raise WatchbillError(f"Reading it took more than {seconds:g} seconds. Send a part of it.") from None
    if child.code in (REFUSED, LOCKED):
        raise (LockedError if child.code == LOCKED else WatchbillError)(child.stdout.decode())
    if child.code:
        raise WatchbillError(
            "It is damaged, or needs too much memory to read. Save it again, or send a part."
        )
    return child.stdout
