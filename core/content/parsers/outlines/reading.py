"""Outlines CSV files and workbooks. This runs in the child process only."""

import codecs
import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import islice

from core.base.decoding import Decoded, decode
from core.base.errors import WatchbillError
from core.content.parsers import tables
from core.content.parsers.formats import MAX_ORIGINAL_BYTES, Format
from core.content.parsers.outlines import Outline
from core.content.parsers.outlines.columns import Column, brief, style_of
from core.content.parsers.outlines.layout import SAMPLE_ROWS, Layout, Row, quoted, survey

_HEAD_BYTES, _TELLING_LINES = 200_000, 1000
_SAMPLE_COLUMNS, _CELL_CHARACTERS = 20, 60
_ROWS_NAMED, _MOST_SKIPPED, _MOST_NOTES = 5, 100, 20

Options = dict[str, object]
"""Keyword arguments for pandas."""


def read(content: bytes, found: Format, path: str) -> bytes:
    """Return a file's outlines as JSON. `path` is where code finds the file."""
    outlines = _of_csv(content, path) if found == "table" else _of_workbook(content, path)
    return json.dumps([asdict(outline) for outline in outlines]).encode()


def _of_csv(content: bytes, path: str) -> Iterator[Outline]:
    head = _decoded_head(content)
    if head.is_binary:
        return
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
        yield _outline(layout, "", f"pd.read_csv({path!r}", options, notes)


def _decoded_head(content: bytes) -> Decoded:
    """Decode the start of a file. In a long one, the first lines that are not ASCII decide the encoding."""
    head = content[:_HEAD_BYTES]
    if head == content or b"\0" in head or head.startswith(codecs.BOM_UTF8):
        return decode(head)
    telling = islice((line for line in io.BytesIO(content) if not line.isascii()), _TELLING_LINES)
    found = decode(b"".join(telling) or head)
    return replace(found, text=head.decode(found.encoding, "replace"))


def _of_workbook(content: bytes, path: str) -> Iterator[Outline]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except CalamineError:
        return  # Another kind of document, or one that is protected.
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            sheet = book.get_sheet_by_name(about.name)
        except CalamineError as error:
            raise WatchbillError(
                f"Its sheets cannot be read: {str(error)[:200]}. Save the data as CSV."
            ) from None
        if not sheet.start:
            continue
        # The library leaves out empty columns on the left, and pandas does not.
        margin = [""] * sheet.start[1]
        layout = survey(([*margin, *row] for row in sheet.iter_rows()) if margin else sheet.iter_rows())
        del sheet
        notes = [] if about.visible == SheetVisibleEnum.Visible else ["This sheet is hidden."]
        options: Options = {"sheet_name": about.name, "engine": "calamine"}
        if layout.header or layout.rows:
            yield _outline(layout, about.name, f"pd.read_excel({path!r}", options, notes)


def _outline(layout: Layout, sheet: str, call: str, options: Options, notes: list[str]) -> Outline:
    header = layout.header[1] if layout.header else ()
    found = [*layout.columns, *(Column() for _ in header[len(layout.columns) :])]
    if layout.overlong is not None:
        found = found[: len(header) or len(layout.sample[0])]
        notes.append(
            f"Row {layout.overlong + 1} is the first with more cells than the table has columns. Such rows are "
            "cut, and their values may be in the wrong columns: tell the person."
        )
    written = [*header, *[""] * len(found)]
    places = [at for at, column in enumerate(found) if str(written[at]).strip() or not column.is_empty]
    names = _names([written[at] for at in places])
    columns = dict(zip(names, (found[at] for at in places), strict=True))
    style = style_of(found, prefers_comma=options.get("sep") == ";")

    options |= _rows_to_read(layout)
    if len(places) < max(len(found), len(layout.columns)):
        options["usecols"] = places
    if header and len(layout.columns) > len(header):
        options["index_col"] = False
    if names != [written[at] for at in places]:
        options |= {"header": 0 if layout.header else None, "names": names}
    options |= {"decimal": style.decimal} if style.decimal != "." else {}
    options |= {"thousands": style.thousands} if style.thousands else {}
    if as_text := [name for name, column in columns.items() if column.must_stay_text(style)]:
        options["dtype"] = dict.fromkeys(as_text, "str")
    if any(column.has_value_like_missing for column in columns.values()):
        options |= {"keep_default_na": False, "na_values": [""]}
        if any(column.gaps for column in columns.values()):
            options["na_values"] = {name: ["", *sorted(column.gaps)] for name, column in columns.items()}
    opening = ", ".join([call, *(f"{key}={value!r}" for key, value in options.items())]) + ")"
    if any(column.is_padded and column.kind != "number" for column in columns.values()):
        opening += ".replace(r'^\\s+|\\s+$', '', regex=True)"
    opening += ".dropna(how='all')" if layout.has_empty_rows else ""

    if not layout.header:
        notes.append("Its first row looks like data, so it is read as having no header.")
    if layout.left_out:
        shown = [f"row {at + 1} {quoted(row)}" for at, row in layout.left_out[:_ROWS_NAMED]]
        more = f", and {len(layout.left_out) - _ROWS_NAMED} more" if layout.left_out[_ROWS_NAMED:] else ""
        notes.append(f"Left out as titles, units or totals: {', '.join(shown)}{more}.")
    if len(layout.left_out) > _MOST_SKIPPED:
        notes.append("The header is repeated among the rows: drop those rows, and then convert the numbers.")
    if sheet and layout.rows and any(column.is_empty for column in columns.values()):
        notes.append("An empty column may hold formulas that were never calculated.")
    notes += [f"{name!r} {remark}" for name, column in columns.items() for remark in column.remarks(style)]
    described = tuple(
        f"{brief(name, _CELL_CHARACTERS * 2)} ({column.kind})" for name, column in columns.items()
    )
    sample = _sample(layout, names, places)
    return Outline(sheet, layout.rows, described, sample, opening, tuple(notes[:_MOST_NOTES]))


def _rows_to_read(layout: Layout) -> Options:
    below = [at for at, _ in layout.left_out[:_MOST_SKIPPED] if at > layout.first]
    if below:
        return {"skiprows": [*range(layout.first), *below]}
    return {"skiprows": layout.first} if layout.first else {}


def _names(header: Row) -> list[str]:
    """Names without stray spaces, of which none is empty and no two are the same."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(tables.cell_text(cell).split()) or f"column {number}"
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)


def _sample(layout: Layout, names: Sequence[str], places: Sequence[int]) -> str:
    def line(cells: Sequence[object]) -> str:
        shown = (brief(tables.escaped(cell), _CELL_CHARACTERS) for cell in cells[:_SAMPLE_COLUMNS])
        return f"| {' | '.join(shown)} |"

    rows = [*layout.sample, *([layout.last] if layout.rows > SAMPLE_ROWS else [])]
    lines = [line([row[at] if at < len(row) else "" for at in places]) for row in rows]
    if layout.rows > len(rows):
        lines.insert(-1, line(["…"] * len(names)))
    return "\n".join([line(names), line(["---"] * len(names)), *lines])
