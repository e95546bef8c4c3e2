"""Finds where a table starts, and the names of its columns, which may take several rows."""

from collections.abc import Sequence
from itertools import pairwise, zip_longest

from core.content.parsers.profiles.cells import Numbered, Row, could_be_header, filled, has_values
from core.content.parsers.profiles.columns import kind_of
from core.content.parsers.profiles.merges import Merges
from core.content.parsers.tables import cell_text

_UNIT_CHARACTERS = 12


def start_of(head: Sequence[Numbered]) -> int:
    """Where the table starts: past any preamble, at the first row that is about as full as its rows usually get."""
    skipped = _preamble(head)
    head = head[skipped:]
    places = [filled(row) for _, row in head]
    counts = sorted(map(len, places))
    # One remark beside a table does not make it wider.
    full = counts[-2] if len(counts) > 3 else counts[-1]
    start = next(at for at, cells in enumerate(places) if len(cells) >= full - (full > 3))
    if start and _follows(head, start):
        # A header may leave columns unnamed, such as an index.
        above = places[start - 1]
        is_title = len(above) == 1 and above != places[start][1:]
        if not is_title and has_values(head[start][1]):
            start -= all(kind_of(head[start - 1][1][at]) == "text" for at in above)
    return skipped + start


def _follows(head: Sequence[Numbered], at: int) -> bool:
    """Whether no empty row comes before this one."""
    return head[at - 1][0] + 1 == head[at][0]


def _preamble(head: Sequence[Numbered]) -> int:
    """How many rows are titles, comments or facts like `Account:,12345`, if a header plainly comes after them."""
    end = next((at for at, (_, row) in enumerate(head) if not _is_remark(row)), 0)
    if not (end and could_be_header(head[end][1])) or all(len(filled(row)) == 1 for _, row in head[:end]):
        return 0
    is_above_values = any(has_values(row) for _, row in head[end + 1 : end + 2])
    return end if is_above_values or not _follows(head, end) else 0


def _is_remark(row: Row) -> bool:
    first, *others = (str(row[at]).strip() for at in filled(row))
    is_comment = first.startswith("#") and first != "#"
    return not others or is_comment or (first.endswith(":") and not others[0].endswith(":"))


def is_data(head: Sequence[Numbered]) -> bool:
    """Whether the first row is no header: it has numbers or dates, just where the second has."""
    kinds = [list(map(kind_of, row)) for _, row in head[:2]]
    return has_values(head[0][1]) and kinds[0] == kinds[-1]


def is_units(rows: Sequence[Numbered]) -> bool:
    """Whether the first row has only short words, all of them above numbers."""
    if len(rows) < 3:
        return False
    units = rows[0][1]
    return all(
        kind_of(units[at]) == "text"
        and len(str(units[at])) <= _UNIT_CHARACTERS
        and all(at < len(row) and kind_of(row[at]) == "number" for _, row in rows[1:4])
        for at in filled(units)
    )


def header_rows(head: Sequence[Numbered], start: int, merges: Merges) -> tuple[int, int]:
    """The first and the last row of the header that was found at `start`."""
    first = last = start
    while last + 1 < len(head) and _follows(head, last + 1) and _goes_on(head[last : last + 3], merges):
        last += 1
    while first and _follows(head, first) and _names_groups(head[first - 1], head[first][1], merges):
        first -= 1
    return first, last


def _goes_on(rows: Sequence[Numbered], merges: Merges) -> bool:
    """Whether a header reaches into the next row, or has a merged name above several names there."""
    (at, _), (_, below) = rows[:2]
    is_above_names = could_be_header(below) and has_values(rows[-1][1])
    return at in merges.down or (at in merges.across and is_above_names)


def _names_groups(above: Numbered, header: Row, merges: Merges) -> bool:
    """Whether the row above a header names groups of its columns, as 2025 does for Q1 and Q2."""
    places, named = filled(above[1]), filled(header)
    if places == named[:1] or (_is_remark(above[1]) and len(places) > 1):
        return False  # A title, however wide, or a fact.
    repeats_names = len({header[at] for at in named}) < len(named)
    return above[0] in merges.across or (repeats_names and len(places) > 1)


def joined(rows: Sequence[Numbered], merges: Merges) -> Row:
    """One name for each column of a header that takes several rows."""
    width = max(len(row) for _, row in rows)
    levels = []
    for at, row in rows[:-1]:
        # Where merges are not known, as in a CSV file, a name reaches up to the next.
        guessed = {left: end - 1 for left, end in pairwise([*filled(row), width])}
        reaches = merges.across.get(at, {}) if merges.across or merges.down else guessed
        spread = {
            column: row[left]
            for left, right in reaches.items()
            for column in range(left, min(right + 1, width))
        }
        levels.append([spread.get(*cell) for cell in enumerate([*row, *[""] * (width - len(row))])])
    return [
        " ".join(dict.fromkeys(map(cell_text, parts))).strip()
        for parts in zip_longest(*levels, rows[-1][1], fillvalue="")
    ]
