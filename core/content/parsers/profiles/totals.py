"""Finds rows that are the sum of rows above them, and so would be counted twice."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from core.content.parsers.profiles.cells import Numbered, Row, filled
from core.content.parsers.profiles.columns import TOTAL, TOTAL_LABEL, kind_of

MAX_SUMMED_CELLS = 200_000
"""In a larger table, totals are known only by their labels and their place."""

_MOST_TRIES = 200_000
"""How many groups are tried, all lines together."""
_ROUNDING = 0.002

_Start = tuple[int, dict[int, float]]
"""How many lines of data come before a group, and their sums."""


@dataclass(frozen=True)
class _Line:
    at: int
    numbers: dict[int, float]
    """By column."""
    labels: list[str]

    @property
    def cells(self) -> int:
        return len(self.numbers) + len(self.labels)


@dataclass(frozen=True)
class _Group:
    """The lines that a line may be the total of."""

    sums: dict[int, float]
    size: int
    last: _Line
    follows_total: bool


def find(rows: Sequence[Numbered]) -> tuple[set[int], set[int]]:
    """The places of the rows that are totals, and of those that may be.

    A sum alone may be chance, and a label alone may be a name. It takes both to be sure.
    """
    # The decimal mark is not known yet. With the wrong one, fewer rows add up.
    found = [_find([_line(*numbered, decimal) for numbered in rows]) for decimal in ".,"]
    return max(found, key=lambda places: tuple(map(len, places)))


def _find(lines: Sequence[_Line]) -> tuple[set[int], set[int]]:
    lines = [line for line in lines if line.numbers]
    labelled = {line.at for line in lines if any(map(TOTAL_LABEL.fullmatch, line.labels))}
    sure = {line.at for line in _totals(lines, labelled, _is_labelled_total)}
    rest = [line for line in lines if line.at not in sure]
    if not (sums := _totals(rest, {line.at for line in rest}, _is_sum)):
        return sure, set()
    if sums[-1] is lines[-1] and [line for line in rest if not line.labels] == sums[-1:]:
        return sure | {sums[-1].at}, {line.at for line in sums[:-1]}  # The only row without a label.
    stands_out = sums[-1] is lines[-1] or any(line.cells < rest[0].cells for line in sums)
    return sure, {line.at for line in sums if stands_out}


def _totals(
    lines: Sequence[_Line], tried: set[int], is_total: Callable[[_Line, _Group], bool]
) -> list[_Line]:
    """Try the lines at some places as the total of all the data above, and of the data since each earlier total."""
    totals, data, running = [], list[_Line](), defaultdict[int, float](float)
    top: _Start = 0, {}
    starts = deque[_Start](maxlen=max(1, _MOST_TRIES // (len(tried) + 1)))
    for line in lines:
        groups = (
            _Group(
                {at: running[at] - sums.get(at, 0) for at in line.numbers},
                len(data) - count,
                data[-1],
                count > 0,
            )
            for count, sums in chain(reversed(starts), [top])
            if count < len(data)
        )
        if line.at in tried and any(is_total(line, group) for group in groups):
            totals.append(line)
            starts.append((len(data), dict(running)))
            continue
        data.append(line)
        for at, number in line.numbers.items():
            running[at] += number
    return totals


def _is_labelled_total(line: _Line, group: _Group) -> bool:
    is_plain, has_gaps = any(map(TOTAL.fullmatch, line.labels)), line.cells < group.last.cells
    rounding = _ROUNDING if is_plain else 1e-9
    adding_up = sum(
        number != 0 and math.isclose(number, group.sums[at], rel_tol=rounding, abs_tol=0.011)
        for at, number in line.numbers.items()
    )
    if not (has_gaps or group.size > 1 or group.follows_total):
        return False  # It may only happen to equal the row above.
    if has_gaps or (is_plain and 0 not in line.numbers):
        return adding_up > 0  # Other columns may hold averages.
    return 2 * adding_up > len(line.numbers)  # It looks like data, whose row numbers add up too: 1, 2, 3.


def _is_sum(line: _Line, group: _Group) -> bool:
    is_repeat = line.numbers == group.last.numbers and line.cells >= group.last.cells
    return (
        not is_repeat
        and any(line.numbers.values())
        and all(math.isclose(number, group.sums[at]) for at, number in line.numbers.items())
    )


def _line(at: int, row: Row, decimal: str) -> _Line:
    numbers = {column: _number(row[column], decimal) for column in filled(row)}
    return _Line(
        at,
        {column: number for column, number in numbers.items() if number is not None},
        [str(row[column]).strip() for column, number in numbers.items() if number is None],
    )


@lru_cache(maxsize=2**16, typed=True)
def _number(cell: object, decimal: str) -> float | None:
    if kind_of(cell) != "number":
        return None
    if isinstance(cell, int | float):
        return cell
    text = str(cell)
    try:
        number = float(re.sub(rf"[^\d{decimal}]", "", text).replace(",", "."))
    except ValueError:
        return None
    return -number if re.search("[-−(]", text) else number
