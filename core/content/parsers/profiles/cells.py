"""Rows, and the questions that are asked of their cells."""

from collections.abc import Sequence

from core.content.parsers.profiles.columns import brief, kind_of
from core.content.parsers.tables import cell_text

_YEARS = range(1900, 2100)

Row = Sequence[object]
Numbered = tuple[int, Row]
"""A row with its place in the file, counted from 0."""


def filled(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if str(cell).strip()]


def has_values(row: Row) -> bool:
    """Whether it has a date or a number. Years do not count, since they also name columns."""
    return any(kind_of(cell) in ("number", "date") and not _is_year(cell) for cell in row)


def could_be_header(row: Row) -> bool:
    return len(filled(row)) > 1 and not has_values(row)


def _is_year(cell: object) -> bool:
    text = cell_text(cell).strip()
    return len(text) == 4 and text.isdecimal() and int(text) in _YEARS


def quoted(row: Row) -> str:
    return repr(brief(" | ".join(cell_text(row[at]).strip() for at in filled(row)), 100))
