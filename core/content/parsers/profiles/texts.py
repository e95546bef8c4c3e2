"""Tells a table that is not named as one, such as Excel's "Unicode Text", from prose and logs."""

import re
from collections import Counter
from collections.abc import Sequence

from core.content.parsers.profiles.cells import Row
from core.content.parsers.profiles.layout import survey

TELLING_ROWS = 200
_NAME_CHARACTERS = 60
_TIME_OR_SENTENCE = re.compile(r"\d:\d\d|\w=|[!{}]")


def is_table(rows: Sequence[Row], delimiter: str) -> bool:
    """Whether the first rows of a text split alike, under names that no row repeats."""
    layout = survey(rows)
    if not layout.header or layout.rows < 2:
        return False
    at, header = layout.header
    body = [row for row in rows[at + 1 :] if row and row != header]
    names = [str(name).strip() for name in header]
    splits_alike = Counter(map(len, body))[len(header)] >= 0.9 * len(body)
    are_names = sum(map(bool, names)) > 1 and not any(
        len(name) > _NAME_CHARACTERS or _TIME_OR_SENTENCE.search(name) for name in names
    )
    is_repeated = any(name and name == cell for row in body for name, cell in zip(header, row, strict=False))
    if not (splits_alike and are_names) or is_repeated:
        return False
    has_values = any(column.kind in ("number", "date") for column in layout.columns)
    # Prose has commas and semicolons too, but with a space after them.
    is_prose = any(str(name).startswith(" ") for name in header) or (delimiter in ",;" and len(header) < 3)
    return has_values or not is_prose
