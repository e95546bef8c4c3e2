"""Profiles a table of any length: its columns, its row count, a sample, and the call that opens it in pandas.

Start reading at `reading.py`, which runs in the child process. `layout.py` finds the data among titles and totals,
with `headers.py`, `totals.py` and `merges.py`. `columns.py` says what each column holds, and `table.py` makes the
profile of that.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    """A CSV file, or one sheet of a workbook."""

    sheet: str
    """Empty for a CSV file."""
    rows: int
    """Without the header, empty rows and totals."""
    columns: tuple[str, ...]
    """Each one's name, with what it holds."""
    sample: str
    """The first rows and the last, as a Markdown table."""
    opening: str
    """A Python expression for the table, given pandas as `pd`."""
    notes: tuple[str, ...] = ()
    """What would make a result wrong if it were overlooked."""
