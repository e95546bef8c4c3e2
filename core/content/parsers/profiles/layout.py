"""Finds a table's data among its titles, units, empty rows and totals, in one pass over the rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from core.content.parsers.profiles import headers, totals
from core.content.parsers.profiles.cells import Numbered, Row, could_be_header, filled
from core.content.parsers.profiles.columns import TOTAL, Column, kind_of
from core.content.parsers.profiles.merges import Merges

SAMPLE_ROWS = 5
BATCH_ROWS = 1000
MOST_SKIPPED = 100
"""The opening call lists the rows that it skips."""
_HEAD_ROWS, _FOOT_ROWS = 50, 5
_ROWS_WITH_HEADINGS = 100_000


@dataclass
class Layout:
    header: Numbered | None = None
    is_header_joined: bool = False
    """Whether its names come from several rows."""
    first: int = 0
    """The place of the header's last row or, without one, of the first row of data."""
    left_out: list[Numbered] = field(default_factory=list)
    """Rows that hold something, but no data."""
    doubtful: list[Numbered] = field(default_factory=list)
    """Rows that are kept, but may be totals."""
    headings: list[Numbered] = field(default_factory=list)
    """Rows of names below an empty row, each of which may start another table."""
    merged: set[int] = field(default_factory=set)
    """The columns whose data has cells that are merged downwards."""
    has_empty_rows: bool = False
    rows: int = 0
    sample: list[Row] = field(default_factory=list)
    last: Row = ()
    columns: list[Column] = field(default_factory=list)
    overlong: int | None = None
    """The place of the first row that has more cells than the header."""


def survey(rows: Iterable[Row], merges: Merges | None = None) -> Layout:
    layout, merges = Layout(), merges or Merges()
    rest = _filled_rows(merges.with_labels_repeated(rows) if merges.down else rows, layout)
    if not (head := list(islice(rest, _HEAD_ROWS))):
        return layout
    head = _below_header(layout, head, merges)
    layout.merged = merges.columns_from(layout.first + bool(layout.header))
    width = len(layout.header[1] if layout.header else head[0][1])
    body, most_summed = chain(head, rest), totals.MAX_SUMMED_CELLS // width
    batch = list(islice(body, most_summed + 1))
    if is_summed := len(batch) <= most_summed:
        batch = _without_totals(layout, batch)
    # The last rows are held back, since they may be totals.
    while (more := list(islice(body, BATCH_ROWS))) or batch[_FOOT_ROWS:]:
        batch += more
        add_rows(layout, batch[:-_FOOT_ROWS], width)
        batch = batch[-_FOOT_ROWS:]
    ends = (at for at in range(1, len(batch)) if _is_foot(batch[at - 1], batch[at:], width, is_summed))
    end = next(ends, len(batch))
    add_rows(layout, batch[:end], width)
    layout.left_out = sorted([*layout.left_out, *batch[end:]], key=lambda numbered: numbered[0])
    if (
        not is_summed
        and layout.rows
        and all(filled(row)[0] < filled(layout.last)[0] for row in layout.sample)
    ):
        layout.doubtful.append(batch[end - 1])  # The last row lacks its label.
    return layout


def _filled_rows(rows: Iterable[Row], layout: Layout) -> Iterator[Numbered]:
    has_begun = is_apart = False
    for numbered in enumerate(rows):
        row = numbered[1]
        if (row and str(row[0]).strip()) or filled(row):
            if is_apart and len(layout.headings) < _HEAD_ROWS and could_be_header(row):
                layout.headings.append(numbered)
            has_begun, is_apart = True, False
            yield numbered
        elif has_begun:
            # Looking at all of them would slow a long file that has an empty row after each.
            is_apart, layout.has_empty_rows = numbered[0] < _ROWS_WITH_HEADINGS, True


def _below_header(layout: Layout, head: list[Numbered], merges: Merges) -> list[Numbered]:
    """Take the titles, the header and the units off the first rows."""
    start = headers.start_of(head)
    if headers.is_data(head[start:]):
        layout.first, layout.left_out = head[start][0], head[:start]
        return head[start:]
    first, last = headers.header_rows(head, start, merges)
    layout.first, layout.left_out, layout.header = head[last][0], head[:first], head[last]
    if first < last:
        layout.header = layout.first, headers.joined(head[first : last + 1], merges)
        layout.is_header_joined = True
    below = head[last + 1 :]
    if headers.is_units(below):
        layout.left_out.append(below.pop(0))
    return below


def _without_totals(layout: Layout, rows: list[Numbered]) -> list[Numbered]:
    sure, doubtful = totals.find(rows)
    if len(layout.left_out) + len(sure) + _FOOT_ROWS > MOST_SKIPPED:
        sure, doubtful = set(), sure | doubtful
    layout.left_out += [numbered for numbered in rows if numbered[0] in sure]
    layout.doubtful += [numbered for numbered in rows if numbered[0] in doubtful]
    return [numbered for numbered in rows if numbered[0] not in sure]


def add_rows(layout: Layout, batch: Sequence[Numbered], width: int) -> None:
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
        layout.overlong = next((at for at, row in batch if filled(row[width:])), None)
    for at, cells in enumerate(zip_longest(*rows, fillvalue="")):
        if at == len(layout.columns):
            layout.columns.append(Column())
        layout.columns[at].add(cells)


def _is_foot(before: Numbered, rows: Sequence[Numbered], width: int, is_summed: bool) -> bool:
    """Whether the last rows are all totals and remarks. A remark stands alone, below an empty row or a total.

    If `is_summed`, a row named Total has failed to add up. It is then data, unless it is set apart, has gaps, or
    repeats the row above.
    """
    is_apart = rows[0][0] > before[0] + 1
    for _, row in rows:
        places = filled(row)
        label = str(row[places[0]]).strip()
        is_total = TOTAL.fullmatch(label) and {kind_of(row[at]) for at in places[1:]} <= {"number"}
        is_repeat = row[places[0] + 1 :] == before[1][places[0] + 1 :]
        is_like_data = is_summed and not (is_apart or is_repeat) and len(places) >= len(filled(before[1]))
        is_remark = len(places) == 1 and kind_of(label) == "text" and (is_apart or label == "```")
        if width == 1 or not ((is_total and not is_like_data) or is_remark):
            return False
        is_apart = True
    return True
