"""Rows as a Markdown table, the same whichever program saved them. Values stay as they were written."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import islice

_SAMPLE_ROWS = 200
_LINES_NAMED = 5
NO_DELIMITER = "\0"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ \t,;]*[\r\n]+', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[^\w,]{0,3}\d{1,3}(?:[. ']?\d{3})*,\d+(?: ?[^\d,]{1,3})?")


def from_csv(text: str) -> str:
    hint, delimiter = dialect_of(text)
    unclosed: list[int] = []
    table = as_markdown(_rows(text[len(hint) :], delimiter, unclosed))
    if not unclosed:
        return table
    rows = ", ".join(map(str, unclosed[:_LINES_NAMED])) + ("…" if unclosed[_LINES_NAMED:] else "")
    return f"[A quote is opened and not closed in row {rows}. It was read as part of the text.]\n\n{table}"


def dialect_of(text: str) -> tuple[str, str]:
    """Return the first line if all it does is to tell Excel the delimiter, and the delimiter."""
    hint = _EXCEL_HINT.match(text)
    return (hint[0], hint[1]) if hint else ("", _delimiter_of(text))


def first_unclosed_quote(text: str, delimiter: str) -> int | None:
    """The number of the first row in which a quote is opened and not closed."""
    unclosed: list[int] = []
    return next((unclosed[0] for _ in _rows(text, delimiter, unclosed) if unclosed), None)


def _rows(text: str, delimiter: str, unclosed: list[int]) -> Iterator[list[str]]:
    """Split text into rows.

    Quotes count only if they enclose a whole cell. The `csv` module would drop others, or read on past them.
    """
    mark = re.escape(delimiter)
    cell = re.compile(
        rf'(?: *+"(?P<quoted>(?:[^"]++|"")*+)" *+|(?P<bare>[^{mark}\r\n]*+))(?:{mark}|(?P<end>\r\n?|\n|\Z))'
    )
    row, number = [], 1
    for found in cell.finditer(text):
        bare = found["bare"]
        row.append(found["quoted"].replace('""', '"') if bare is None else bare)
        if bare and bare.lstrip().startswith('"') and bare.count('"') == 1:
            unclosed.append(number)
        if found["end"] is not None:
            yield row
            row, number = [], number + 1


def _delimiter_of(text: str) -> str:
    """The one that splits most rows alike. `csv.Sniffer` gives up on titles above the header, and on decimal commas."""
    samples = {
        mark: [row for row in islice(_rows(text, mark, []), _SAMPLE_ROWS) if any(row)] for mark in "\t;,|"
    }
    fits = {
        mark: max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        for mark, rows in samples.items()
    }
    best = max(fits, key=fits.__getitem__)
    return NO_DELIMITER if best == "," and _is_one_column(samples[best]) else best


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether the commas under a header that has none belong to the values, as in `12,5` or `Doe, Jane`."""
    split = [row for row in rows if len(row) > 1]
    if not split or len(rows[0]) > 1:
        return False
    are_decimals = all(_DECIMAL_COMMA.fullmatch(",".join(row).strip()) for row in split)
    are_phrases = all(cell.startswith(" ") for row in split for cell in row[1:])
    return are_decimals or (are_phrases and (len(split[0]) == 2 or len(split) < len(rows) / 2))


def as_markdown(rows: Iterable[Iterable[object]]) -> str:
    """Write rows as a table.

    Empty rows and columns go. Lone cells above the header are titles, and stay above the table.
    """
    filled = [
        cells
        for row in rows
        if (cells := {at: text for at, cell in enumerate(row) if (text := escaped(cell))})
    ]
    header = _header_of(filled)
    columns = sorted({at for cells in filled[header:] for at in cells})
    # The header of two columns, of which the first, an index, has no name.
    if header and [*filled[header - 1]] == columns[1:]:
        header -= 1
    titles = [text for cells in filled[:header] for text in cells.values()]
    lines = [f"| {' | '.join(cells.get(at, '') for at in columns)} |" for cells in filled[header:]]
    if lines:
        lines.insert(1, "|" + " --- |" * len(columns))
    return "\n\n".join([*titles, "\n".join(lines)])


def _header_of(filled: list[dict[int, str]]) -> int:
    """The first row with several cells, unless those are only remarks beside a single column."""
    first = next((at for at, cells in enumerate(filled) if len(cells) > 1), 0)
    wide = sum(len(cells) > 1 for cells in filled)
    is_remark = wide == 1 or (first > 2 and 2 * wide <= len(filled) - first)
    return 0 if is_remark else first


def escaped(cell: object) -> str:
    return "<br>".join(cell_text(cell).strip().splitlines()).replace("|", "\\|")


def cell_text(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            # The digits that a spreadsheet shows: 0.3 for 0.1 + 0.2, and 7 for 7.0.
            return f"{cell:.15g}"
        case datetime() if cell.time() == time():
            return str(cell.date())
    return str(cell)
