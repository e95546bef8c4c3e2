"""Turns what was found in a table into its profile: the call that opens it, the notes and the sample."""

from collections.abc import Iterator, Sequence

from core.content.parsers import tables
from core.content.parsers.profiles import Profile
from core.content.parsers.profiles.cells import Numbered, Row, has_values, quoted
from core.content.parsers.profiles.columns import Column, brief, style_of
from core.content.parsers.profiles.layout import MOST_SKIPPED, SAMPLE_ROWS, Layout

_SAMPLE_COLUMNS, _CELL_CHARACTERS, _NAME_CHARACTERS = 20, 60, 120
_ROWS_NAMED, _MOST_NOTES = 5, 20

Options = dict[str, object]
"""Keyword arguments for pandas."""


class Table:
    def __init__(self, layout: Layout, sheet: str, options: Options) -> None:
        """`options` are those that the file's format calls for."""
        self._layout, self._sheet, self._options = layout, sheet, options
        self._header = header = layout.header[1] if layout.header else ()
        found = [*layout.columns, *(Column() for _ in header[len(layout.columns) :])]
        self._width = len(found)
        if layout.overlong is not None:
            found = found[: len(header) or len(layout.sample[0])]
        written = [*header, *[""] * len(found)]
        self._places = [
            at for at, column in enumerate(found) if str(written[at]).strip() or not column.is_empty
        ]
        self._written = [written[at] for at in self._places]
        self._columns = dict(zip(_names(self._written), (found[at] for at in self._places), strict=True))
        self._merged = [
            name for at, name in zip(self._places, self._columns, strict=True) if at in layout.merged
        ]
        # Filling a column that has other gaps would give labels to rows that have none.
        self._filled_down = [name for name in self._merged if not self._columns[name].has_gaps]
        # Spreadsheets separate by semicolons where the comma is the decimal mark.
        self._prefers_comma = options.get("sep") == ";"
        self._style = style_of(found, prefers_comma=self._prefers_comma)

    def profile(self, path: str, notes: Sequence[str]) -> Profile:
        columns = (
            f"{brief(name, _NAME_CHARACTERS)} ({column.kind})" for name, column in self._columns.items()
        )
        notes = [*notes, *self._notes()]
        if notes[_MOST_NOTES:]:
            notes = [*notes[:_MOST_NOTES], "Further columns need care too: look at their values first."]
        return Profile(
            self._sheet, self._layout.rows, tuple(columns), self._sample(), self._opening(path), tuple(notes)
        )

    def _opening(self, path: str) -> str:
        options = self._options | dict(self._cells_to_read()) | dict(self._values_to_read())
        opening = self._call("read_excel" if self._sheet else "read_csv", path, options)
        if any(column.is_padded and column.kind != "number" for column in self._columns.values()):
            opening += r".replace(r'^\s+|\s+$', '', regex=True)"
        if self._layout.has_empty_rows:
            opening += ".dropna(how='all')"
        if self._filled_down:
            opening += f".pipe(lambda df: df.fillna(df[{self._filled_down!r}].ffill()))"
        return opening

    @staticmethod
    def _call(function: str, path: str, options: Options) -> str:
        arguments = [repr(path), *(f"{key}={value!r}" for key, value in options.items())]
        return f"pd.{function}({', '.join(arguments)})"

    def _cells_to_read(self) -> Iterator[tuple[str, object]]:
        layout = self._layout
        if below := [at for at, _ in layout.left_out[:MOST_SKIPPED] if at > layout.first]:
            yield "skiprows", [*range(layout.first), *below]
        elif layout.first:
            yield "skiprows", layout.first
        if len(self._places) < self._width:
            yield "usecols", self._places
        if self._header and self._width > len(self._header):
            yield "index_col", False
        if list(self._columns) != self._written or layout.is_header_joined:
            yield "header", 0 if self._header else None
            yield "names", list(self._columns)

    def _values_to_read(self) -> Iterator[tuple[str, object]]:
        columns, style = self._columns, self._style
        if style.decimal != ".":
            yield "decimal", style.decimal
        if style.thousands:
            yield "thousands", style.thousands
        if as_text := [name for name, column in columns.items() if column.must_stay_text(style)]:
            yield "dtype", dict.fromkeys(as_text, "str")
        if any(column.has_value_like_missing for column in columns.values()):
            gaps = {name: ["", *sorted(column.gaps)] for name, column in columns.items()}
            yield "keep_default_na", False
            yield "na_values", gaps if any(column.gaps for column in columns.values()) else [""]

    def _notes(self) -> Iterator[str]:
        layout, left_out = self._layout, self._layout.left_out
        if layout.overlong is not None:
            yield (
                f"Row {layout.overlong + 1} is the first with more cells than the table has columns. Such rows are "
                "cut, and their values may be in the wrong columns: tell the person."
            )
        if not layout.header:
            yield "Its first row looks like data, so it is read as having no header."
        if left_out:
            yield f"Left out as titles, units or totals: {_listed(left_out)}."
        if doubtful := [numbered for numbered in layout.doubtful if numbered not in left_out]:
            yield (
                f"Kept, but may be totals of the rows above: {_listed(doubtful)}. "
                "If they are, drop them and any like them before adding up. Say what you did."
            )
        headings = [found for found in layout.headings if found[0] > layout.first and found not in left_out]
        if headings and any(map(has_values, layout.sample)):
            yield f"Another table may start at {_listed(headings)}. If so, read each with skiprows and nrows."
        yield from self._notes_on_merges()
        if len(left_out) > MOST_SKIPPED:
            yield "The header is repeated among the rows: drop those rows, and then convert the numbers."
        if self._sheet and layout.rows and any(column.is_empty for column in self._columns.values()):
            yield "An empty column may hold formulas that were never calculated."
        for name, column in self._columns.items():
            for remark in column.remarks(self._style, prefers_comma=self._prefers_comma):
                yield f"{name!r} {remark}"

    def _notes_on_merges(self) -> Iterator[str]:
        for name in self._merged:
            if name not in self._filled_down:
                yield (
                    f"{name!r} has merged cells, whose value is read in their first row only. "
                    "Fill a label down before grouping, but not an amount, nor cells that are truly empty."
                )
        # Not every format tells of merges.
        labels = [str(row[self._places[0]]).strip() for row in self._layout.sample if row[self._places[0] :]]
        name, column = next(iter(self._columns.items()))
        if not self._merged and column.kind == "text" and labels[:1] != [""] and "" in labels:
            yield f"{name!r} has empty cells. If they stand for the label above, fill it down before grouping."

    def _sample(self) -> str:
        layout, names = self._layout, list(self._columns)
        rows = [*layout.sample, *([layout.last] if layout.rows > SAMPLE_ROWS else [])]
        lines = [_line([row[at] if at < len(row) else "" for at in self._places]) for row in rows]
        if layout.rows > len(rows):
            lines.insert(-1, _line(["…"] * len(names)))
        return "\n".join([_line(names), _line(["---"] * len(names)), *lines])


def _listed(rows: Sequence[Numbered]) -> str:
    shown = ", ".join(f"row {at + 1} {quoted(row)}" for at, row in rows[:_ROWS_NAMED])
    return f"{shown}, and {len(rows) - _ROWS_NAMED} more" if rows[_ROWS_NAMED:] else shown


def _line(cells: Row) -> str:
    shown = (brief(tables.escaped(cell), _CELL_CHARACTERS) for cell in cells[:_SAMPLE_COLUMNS])
    return f"| {' | '.join(shown)} |"


def _names(header: Row) -> list[str]:
    """Names without stray spaces, of which none is empty and no two are the same."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(tables.cell_text(cell).split()) or f"column {number}"
        while name in names:
            name = f"{name} {number}"
        names[name] = None
    return list(names)
