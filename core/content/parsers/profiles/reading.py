"""Profiles CSV files, JSON lines and workbooks. This runs in the child process only."""

import codecs
import csv
import io
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import TYPE_CHECKING

from core.base.decoding import Decoded, decode
from core.base.errors import WatchbillError
from core.content.parsers import tables
from core.content.parsers.formats import MAX_ORIGINAL_BYTES, Format
from core.content.parsers.profiles import Profile, texts
from core.content.parsers.profiles.cells import Row
from core.content.parsers.profiles.layout import survey
from core.content.parsers.profiles.merges import Merges
from core.content.parsers.profiles.records import records_of
from core.content.parsers.profiles.table import Options, Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_HEAD_BYTES, _TELLING_LINES = 200_000, 1000


def read(content: bytes, found: Format, path: str) -> bytes:
    """Return a file's profiles as JSON. `path` is where code finds the file."""
    if found not in ("table", "text"):
        profiles = _of_workbook(content, path)
    elif (head := _decoded_head(content)).is_binary:
        profiles = iter(())
    elif found == "text" and head.text.lstrip().startswith(("{", "[")):
        profiles = _of_json_lines(content, head, path)
    else:
        profiles = _of_csv(content, head, path, is_named_so=found == "table")
    return json.dumps([asdict(profile) for profile in profiles]).encode()


def _of_json_lines(content: bytes, head: Decoded, path: str) -> Iterator[Profile]:
    name = path.lower()
    is_one_document = len(head.text.strip().splitlines()) == 1 and not name.endswith((".jsonl", ".ndjson"))
    if is_one_document or name.endswith(".txt"):  # Under that name, it is a log.
        return
    options: Options = {} if head.encoding in ("ascii", "utf-8") else {"encoding": head.encoding}
    if records := records_of(io.TextIOWrapper(io.BytesIO(content), head.encoding), options):
        yield records.profile(path, [head.note] if head.note else [])


def _of_csv(content: bytes, head: Decoded, path: str, *, is_named_so: bool) -> Iterator[Profile]:
    hint, delimiter = tables.dialect_of(head.text)
    delimiter = delimiter.replace(tables.NO_DELIMITER, "\t")
    is_spaced = 2 * head.text.count(f"{delimiter} ") > head.text.count(delimiter)
    options: Options = {"sep": delimiter} if delimiter != "," else {}
    options |= {"encoding": head.encoding} if head.encoding not in ("ascii", "utf-8", "utf-8-sig") else {}
    notes = [head.note] if head.note else []
    csv.field_size_limit(MAX_ORIGINAL_BYTES)

    def rows(errors: str, *, strict: bool = False, quotes: bool = True) -> Iterator[Row]:
        encoding = "utf-8" if head.encoding == "ascii" else head.encoding
        lines = io.TextIOWrapper(io.BytesIO(content), encoding, errors, newline="")
        reader = csv.reader(
            lines,
            delimiter=delimiter,
            skipinitialspace=is_spaced,
            strict=strict,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
        if hint:
            next(reader)
            yield ()
        yield from reader

    if not (is_named_so or texts.is_table(list(islice(rows("replace"), texts.TELLING_ROWS)), delimiter)):
        return
    try:
        layout = survey(rows("strict", strict=True))
    except (csv.Error, UnicodeError):
        if "\ufffd" in (text := content.decode(head.encoding, "replace")):
            options["encoding_errors"] = "replace"
            notes.append(f"Some bytes are not {head.encoding}, and are read as \ufffd.")
        layout = survey(rows("replace"))
        # pandas, too, would take all that follows an open quote for one cell.
        if unclosed := tables.first_unclosed_quote(text, delimiter):
            layout, options["quoting"] = survey(rows("replace", quotes=False)), csv.QUOTE_NONE
            notes.append(f"A quote is opened and not closed in row {unclosed}, so quotes are read as text.")
    options |= {"skipinitialspace": True} if is_spaced else {}
    if layout.header or layout.rows:
        yield Table(layout, "", options).profile(path, notes)


def _decoded_head(content: bytes) -> Decoded:
    """Decode the start of a file. In a long one, the first lines that are not ASCII decide the encoding."""
    head = content[:_HEAD_BYTES]
    if head == content or b"\0" in head or head.startswith(codecs.BOM_UTF8):
        return decode(head)
    telling = islice((line for line in io.BytesIO(content) if not line.isascii()), _TELLING_LINES)
    found = decode(b"".join(telling) or head)
    return replace(found, text=head.decode(found.encoding, "replace"))


def _of_workbook(content: bytes, path: str) -> Iterator[Profile]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except CalamineError:
        return  # Another kind of document, or one that is protected.
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            sheet, merges = _sheet_of(book, about.name)
        except CalamineError as error:
            raise WatchbillError(
                f"Its sheets cannot be read: {str(error)[:200]}. Save the data as CSV."
            ) from None
        if not sheet.start:
            continue
        # The library leaves out empty columns on the left, and pandas does not.
        margin = [""] * sheet.start[1]
        rows = ([*margin, *row] for row in sheet.iter_rows()) if margin else sheet.iter_rows()
        layout = survey(rows, merges)
        del sheet, rows
        notes = [] if about.visible == SheetVisibleEnum.Visible else ["This sheet is hidden."]
        options: Options = {"sheet_name": about.name, "engine": "calamine"}
        if layout.header or layout.rows:
            yield Table(layout, about.name, options).profile(path, notes)


def _sheet_of(book: "CalamineWorkbook", name: str) -> tuple["CalamineSheet", Merges]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, Merges(sheet.merged_cell_ranges)
    except MergedCellsNotSupported:  # In .ods files.
        return book.get_sheet_by_name(name, load_merged_cells=False), Merges()
