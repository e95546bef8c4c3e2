"""A sheet's merged cells. Only the first of each holds the value, and readers take the others for empty."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from core.content.parsers.profiles.cells import Row, filled
from core.content.parsers.profiles.columns import kind_of

Range = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell, and of the last."""


class Merges:
    def __init__(self, ranges: Iterable[Range] = ()) -> None:
        self.across: dict[int, dict[int, int]] = defaultdict(dict)
        """By row, the first and last column of each merge that is several columns wide."""
        self.down: dict[int, dict[int, int]] = defaultdict(dict)
        """By first row, the column and last row of each merge that is several rows high."""
        for (top, left), (bottom, right) in ranges:
            if right > left:
                self.across[top][left] = right
            if bottom > top:
                self.down[top][left] = bottom

    def columns_from(self, first_row: int) -> set[int]:
        """The columns that have cells merged downwards, in that row or below."""
        return {column for top, merges in self.down.items() if top >= first_row for column in merges}

    def with_labels_repeated(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Give a label to each row that it spans. A number is not repeated, as it would be counted again."""
        spanning: dict[int, tuple[int, object]] = {}
        for at, row in enumerate(rows):
            labels = {column: label for column, (bottom, label) in spanning.items() if at <= bottom}
            for column, bottom in self.down.get(at, {}).items():
                if column < len(row) and kind_of(row[column]) != "number":
                    spanning[column] = bottom, row[column]
            yield [labels.get(*cell) for cell in enumerate(row)] if labels and filled(row) else row
