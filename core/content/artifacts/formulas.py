"""Keeps the cells of a CSV file from running as formulas when a person opens it in a spreadsheet."""

import codecs
import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath

from core.content.parsers import MAX_BYTES
from core.content.parsers.tables import NO_DELIMITER, dialect_of

# Excel opens text that is named .xls as it does a CSV file.
_SUFFIXES = (".csv", ".tsv", ".tab", ".xls")
_WORKBOOKS = (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")
_HEAD_CHARACTERS, _NUMBER_CHARACTERS = 200_000, 100
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF8: "utf-8"}
_FORMULA = re.compile(r"(?:^|[,;\t]) *+(?=[-+=@])")
# A signed number, perhaps with a currency or a unit, or a lone dash, is no formula.
_HARMLESS = re.compile(r"[-+]?(?:[$€£¥]? ?[\d.,' \u00a0]*(?:\d[eE][-+]?\d+)? ?[%$€£¥]?|inf|-+)")


def as_text(name: str, content: bytes) -> bytes:
    """Put an apostrophe before each cell that would be taken for a formula. Other files stay as they are."""
    if _suffix(name) == ".zip":
        return _zip_as_text(content)
    if _suffix(name) not in _SUFFIXES or content.startswith(_WORKBOOKS):
        return content
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    encoding = _MARKS.get(mark, "utf-8")
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    text = content.removeprefix(mark).decode(encoding, errors)
    if not re.search(r"[=@]|(?<!\w)[-+]", text):
        return content
    delimiter = re.escape(dialect_of(text[:_HEAD_CHARACTERS])[1].replace(NO_DELIMITER, ","))
    cells = re.compile(rf' *+"(?P<quoted>(?:[^"]++|"")*+)"[^{delimiter}\r\n]*+|[^{delimiter}\r\n]++')
    return mark + cells.sub(_defused, text).encode(encoding, errors)


def cell_as_text(cell: str) -> str:
    """Put an apostrophe before one cell, which will be quoted, if it would be taken for a formula."""
    return "'" * _is_formula(cell.lstrip()) + cell


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _zip_as_text(content: bytes) -> bytes:
    """Treat a zip's CSV files likewise. It stays as it is if it cannot be read, or unpacks to over `MAX_BYTES`."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            is_usual = all(one.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in members)
            if not is_usual or sum(member.file_size for member in members) > MAX_BYTES:
                return content
            # With a size, `read` inflates no more than the member claims to hold.
            before = [archive.open(member).read(member.file_size) for member in members]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        return content
    after = [
        as_text(member.filename, data) if _suffix(member.filename) in _SUFFIXES else data
        for member, data in zip(members, before, strict=True)
    ]
    if after == before:
        return content
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for member, data in zip(members, after, strict=True):
            archive.writestr(member, data)
    return packed.getvalue()


def _defused(cell: re.Match[str]) -> str:
    if cell["quoted"] is None:
        # A spreadsheet may split at another mark than the file's own, and only quotes keep it from that.
        return _FORMULA.sub(
            lambda start: (
                start[0] + "'" * _is_formula(cell[0][start.end() : start.end() + _NUMBER_CHARACTERS])
            ),
            cell[0],
        )
    before, quote, rest = cell[0].partition('"')
    return before + quote + "'" * _is_formula(rest.replace('"', "").lstrip()) + rest


def _is_formula(text: str) -> bool:
    is_harmless = len(text) < _NUMBER_CHARACTERS and _HARMLESS.fullmatch(text.rstrip())
    return text.startswith(("=", "+", "-", "@")) and not is_harmless
