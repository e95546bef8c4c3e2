"""Finds a table's data among its titles, units, empty rows and totals, in one pass over the rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from core.content.parsers.outlines.columns import TOTAL, Column, brief, kind_of
from core.content.parsers.tables import cell_text

SAMPLE_ROWS = 5
_HEAD_ROWS, _FOOT_ROWS = 50, 5
_BATCH_ROWS = 1000
_UNIT_CHARACTERS = 12
_YEARS = range(1900, 2100)

Row = Sequence[object]
Numbered = tuple[int, Row]
"""A row with its place in the file, counted from 0."""


@dataclass
class Layout:
    header: Numbered | None = None
    first: int = 0
    """The place of the header or, without one, of the first row of data."""
    left_out: list[Numbered] = field(default_factory=list)
    """Rows that hold something, but no data."""
    has_empty_rows: bool = False
    rows: int = 0
    sample: list[Row] = field(default_factory=list)
    last: Row = ()
    columns: list[Column] = field(default_factory=list)
    overlong: int | None = None
    """The place of the first row that has more cells than the header."""


def survey(rows: Iterable[Row]) -> Layout:
    layout = Layout()
    filled = _filled_rows(rows, layout)
    if not (head := list(islice(filled, _HEAD_ROWS))):
        return layout
    start = _start_of(head)
    layout.first, layout.left_out, head = head[start][0], head[:start], head[start:]
    if not _is_data(head):
        layout.header = head.pop(0)
        if _is_units(head):
            layout.left_out.append(head.pop(0))
    width = len(layout.header[1] if layout.header else head[0][1])
    body, batch = chain(head, filled), list[Numbered]()
    # The last rows are held back, since they may be totals.
    while more := list(islice(body, _BATCH_ROWS)):
        batch += more
        _add(layout, batch[:-_FOOT_ROWS], width)
        batch = batch[-_FOOT_ROWS:]
    end = next(
        (at for at in range(1, len(batch)) if _is_foot(batch[at - 1][0], batch[at:], width)), len(batch)
    )
    _add(layout, batch[:end], width)
    layout.left_out += batch[end:]
    return layout


def _filled_rows(rows: Iterable[Row], layout: Layout) -> Iterator[Numbered]:
    has_begun = False
    for numbered in enumerate(rows):
        row = numbered[1]
        if (row and str(row[0]).strip()) or _filled(row):
            has_begun = True
            yield numbered
        elif has_begun:
            layout.has_empty_rows = True


def _filled(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if str(cell).strip()]


def _add(layout: Layout, batch: Sequence[Numbered], width: int) -> None:
    rows = [row for _, row in batch]
    if layout.header and width > 1 and layout.header[1] in rows:
        # Files that were joined repeat their header.
        layout.left_out += [numbered for numbered in batch if numbered[1] == layout.header[1]]
        rows = [row for row in rows if row != layout.header[1]]
    if not rows:
        return
    layout.rows += len(rows)
    layout.sample += rows[: SAMPLE_ROWS - len(layout.sample)]
    layout.last = rows[-1]
    if layout.overlong is None and max(map(len, rows)) > width:
        layout.overlong = next((at for at, row in batch if _filled(row[width:])), None)
    for at, cells in enumerate(zip_longest(*rows, fillvalue="")):
        if at == len(layout.columns):
            layout.columns.append(Column())
        layout.columns[at].add(cells)


def _start_of(head: Sequence[Numbered]) -> int:
    """Where the table starts: at the first row that is about as full as its rows usually get."""
    places = [_filled(row) for _, row in head]
    counts = sorted(map(len, places))
    # One remark beside a table does not make it wider.
    full = counts[-2] if len(counts) > 3 else counts[-1]
    start = next(at for at, filled in enumerate(places) if len(filled) >= full - (full > 3))
    if start and head[start - 1][0] + 1 == head[start][0]:
        # A header may leave columns unnamed, such as an index.
        above, row = places[start - 1], head[start][1]
        is_title = len(above) == 1 and above != places[start][1:]
        if not is_title and any(kind_of(cell) in ("number", "date") and not _is_year(cell) for cell in row):
            names = [kind_of(head[start - 1][1][at]) for at in above]
            return start - all(kind == "text" for kind in names)
    return start


def _is_year(cell: object) -> bool:
    text = cell_text(cell).strip()
    return len(text) == 4 and text.isdecimal() and int(text) in _YEARS


def _is_data(head: Sequence[Numbered]) -> bool:
    """Whether the first row is no header: it has numbers or dates, just where the second has."""
    kinds = [list(map(kind_of, row)) for _, row in head[:2]]
    has_values = any(kind_of(cell) in ("number", "date") and not _is_year(cell) for cell in head[0][1])
    return has_values and kinds[0] == kinds[-1]


def _is_units(rows: Sequence[Numbered]) -> bool:
    """Whether the first row has only short words, all of them above numbers."""
    if len(rows) < 3:
        return False
    units = rows[0][1]
    return all(
        kind_of(units[at]) == "text"
        and len(str(units[at])) <= _UNIT_CHARACTERS
        and all(at < len(row) and kind_of(row[at]) == "number" for _, row in rows[1:4])
        for at in _filled(units)
    )


def _is_foot(before: int, rows: Sequence[Numbered], width: int) -> bool:
    """Whether the last rows are all totals and remarks. A remark stands alone, below an empty row or a total."""
    is_apart = rows[0][0] > before + 1
    for _, row in rows:
        places = _filled(row)
        label = str(row[places[0]]).strip()
        is_total = TOTAL.fullmatch(label) and {kind_of(row[at]) for at in places[1:]} <= {"number"}
        is_remark = len(places) == 1 and kind_of(label) == "text" and (is_apart or label == "```")
        if width == 1 or not (is_total or is_remark):
            return False
        is_apart = True
    return True


def quoted(row: Row) -> str:
    return repr(brief(" | ".join(cell_text(row[at]).strip() for at in _filled(row)), 100))
