"""What a column holds, judged by all its values.

Values are compared by shape, in which every digit is a 9, so a million amounts come down to a few shapes.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

_MOST_SHAPES = 500
_EXAMPLES = 3
_NINES = str.maketrans("012345678", "9" * 9)
_KINDS: dict[type, str] = {int: "number", float: "number", date: "date", datetime: "date"}
_APART = "\x1f"
# What pandas reads as missing. In a column of text, such as NA for North America, it is a value.
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "<NA>"}
_DATE = re.compile(
    r"(?:9999[-/.]99?[-/.]99?|99?[-/.]99?[-/.](?:99|9999)|99?[ -][^\W\d]{3,9}\.?[ -](?:99|9999))(?:[ T,].*)?"
)
_DAY_AND_MONTH = re.compile(r"99?([-/.])99?\1(9999|99)")
_ABOVE_12 = r"(?:1[3-9]|2\d|3[01])"
_DAY_FIRST = re.compile(rf"{_APART} *{_ABOVE_12}[-/.]")
_MONTH_FIRST = re.compile(rf"{_APART} *\d\d?[-/.]{_ABOVE_12}[-/.]")
# A leading zero, or more digits than a float keeps.
_CODE = re.compile(rf"{_APART} *(?:0\d+|\d{{16,}}) *{_APART}")
_SIGN = r"[-+−(]?"
_DECORATED = re.compile(rf"{_SIGN}(?:[^\w\s]|[A-Z]{{1,3}}[$ ])? ?{_SIGN}\d[\d.,'\s]*(?:[^\d\s]{{1,4}})?\)?")
# In 0.875, the mark cannot separate thousands.
_FRACTION = re.compile(rf"{_APART} *[-+]?0([.,])")
_TOTAL_WORD = (
    r"(?:\b(?:grand |sub-? ?)?(?:totals?|totale|totaal|sum|"
    r"(?:zwischen)?summe|gesamt(?:summe|ergebnis)?|ergebnis|итого?)\b"
    r"|[合小総集总][計计])"
)
TOTAL = re.compile(rf"{_TOTAL_WORD}:?", re.IGNORECASE)
TOTAL_LABEL = re.compile(rf"{_TOTAL_WORD}.{{0,40}}|.{{1,60}}{_TOTAL_WORD}:?", re.IGNORECASE)
"""Such as "North Total" or "Total (all regions)", but also "Total Energies"."""


@dataclass(frozen=True)
class NumberStyle:
    decimal: str
    thousands: str = ""

    @cached_property
    def shape(self) -> re.Pattern[str]:
        point = re.escape(self.decimal)
        grouped = f"9{{1,3}}(?:{re.escape(self.thousands)}999)+|" if self.thousands else ""
        return re.compile(rf"[-+]?(?:(?:{grouped}9+)(?:{point}9*)?|{point}9+)(?:[eE][-+]?9+)?")


PLAIN, DECIMAL_COMMA, GROUPED_BY_POINTS = NumberStyle("."), NumberStyle(","), NumberStyle(",", ".")
# pandas takes only ASCII for a separator, so numbers with no-break spaces get a note instead.
_STYLES = (
    PLAIN,
    NumberStyle(".", ","),
    NumberStyle(".", "'"),
    DECIMAL_COMMA,
    GROUPED_BY_POINTS,
    NumberStyle(",", " "),
)


def kind_of(cell: object) -> str:
    """Whether one cell is a number, a date, text or empty, however it is written."""
    if not isinstance(cell, str):
        return _KINDS.get(type(cell), "text")
    shape = cell.strip().translate(_NINES)
    if _DATE.fullmatch(shape):
        return "date"
    return "number" if _DECORATED.fullmatch(shape) else "text" if shape else "empty"


class Column:
    def __init__(self) -> None:
        self._types: set[type] = set()
        """Of a workbook's cells that are not text."""
        self._shapes: dict[str, str] = {}
        """With an example of each."""
        self._decimal_marks: set[str] = set()
        """Marks that were seen after a lone zero."""
        self.has_gaps = False
        self._is_code = self._day_first = self._month_first = False

    def add(self, cells: Sequence[object]) -> None:
        distinct = set(cells)
        texts = [cell for cell in distinct if isinstance(cell, str)]
        if len(texts) < len(distinct):
            self._types |= set(map(type, distinct)) - {str}
        self.has_gaps = self.has_gaps or "" in distinct
        joined = _APART.join(texts)
        if len(self._shapes) < _MOST_SHAPES:
            examples = dict(zip(joined.translate(_NINES).split(_APART), texts, strict=False))
            self._shapes = examples | self._shapes
        else:
            self._shapes |= {word: word for word in _MISSING.intersection(texts)}
        joined = f"{_APART}{joined}{_APART}"
        self._is_code = self._is_code or bool(_CODE.search(joined))
        self._decimal_marks.update(_FRACTION.findall(joined))
        if any(_DAY_AND_MONTH.match(shape.strip()) for shape in self._shapes):
            self._day_first = self._day_first or bool(_DAY_FIRST.search(joined))
            self._month_first = self._month_first or bool(_MONTH_FIRST.search(joined))

    @cached_property
    def _values(self) -> dict[str, str]:
        return {shape.strip(): text for shape, text in self._shapes.items() if shape.strip() not in _MISSING}

    @property
    def is_empty(self) -> bool:
        return not self._types and not any(map(str.strip, self._shapes))

    @property
    def has_value_like_missing(self) -> bool:
        return self.kind == "text" and any(shape.strip() in _MISSING - {""} for shape in self._shapes)

    @property
    def gaps(self) -> set[str]:
        """The words that stand for a missing number or date in it."""
        return set() if self.kind == "text" else _MISSING.intersection(self._shapes) - {""}

    @property
    def is_padded(self) -> bool:
        return any(shape != shape.strip() for shape in self._shapes)

    @cached_property
    def kind(self) -> str:
        kinds = set(map(kind_of, self._values))
        kinds |= {_KINDS.get(found, "text") for found in self._types}
        if self._is_code or len(kinds) != 1:
            return "empty" if self.is_empty else "text"
        return kinds.pop()

    def fits(self, style: NumberStyle) -> bool:
        """Whether pandas reads all of it as numbers in that style."""
        is_possible = self.kind == "number" and style.thousands not in self._decimal_marks
        return is_possible and all(map(style.shape.fullmatch, self._values))

    @property
    def has_points(self) -> bool:
        return self.kind == "number" and any("." in shape for shape in self._values)

    def must_stay_text(self, style: NumberStyle) -> bool:
        """Whether pandas would turn it into wrong numbers, as it would 02134, or 31.01.2026 beside 1.234,5."""
        marks = re.compile(rf"[-+]?[9.{style.decimal}{style.thousands}]+")
        looks_numeric = bool(self._values) and all(map(marks.fullmatch, self._values))
        return self._is_code or (looks_numeric and not self.fits(style))

    def remarks(self, style: NumberStyle, *, prefers_comma: bool) -> Iterable[str]:
        """What code must do about this column, each as the rest of a sentence that begins with its name."""
        others = [text for shape, text in self._values.items() if kind_of(shape) != "number"]
        has_numbers = len(others) < len(self._values) or self._types & {int, float}
        if self.kind == "number" and not self.fits(style):
            odd = (text for shape, text in self._values.items() if not style.shape.fullmatch(shape))
            examples = _examples(odd) or _examples(self._values.values())
            yield f"holds numbers written as text, like {examples}: convert them, and keep their signs."
        elif self.kind == "number" and self._is_ambiguous(style, prefers_comma):
            role = "decimal mark" if style.decimal in "".join(self._values) else "thousands separator"
            example = max(self._values.values(), key=len)
            yield f"has numbers like {example!r}, whose mark is read as a {role}: check that, and say so."
        elif has_numbers and 0 < len(others) <= _EXAMPLES * 2 and not self._is_code:
            yield f"holds numbers, but also {_examples(others)}: convert it, and say what you left out."
        if self.kind == "date" and (found := _DAY_AND_MONTH.match(next(iter(self._values), ""))):
            yield self._date_order(found[1])
        if totals := [text for text in others if TOTAL_LABEL.fullmatch(text.strip())]:
            yield f"has rows labelled {_examples(totals)}: if they are totals, leave them out."
        if alike := _spelled_alike(text for shape, text in self._shapes.items() if "9" not in shape):
            yield f"spells one value in several ways, like {_examples(alike, ascii)}: unify them before grouping."

    def _is_ambiguous(self, style: NumberStyle, prefers_comma: bool) -> bool:
        """Whether it has values like 1,234, and none that show what the mark means."""
        marks = ",." if prefers_comma or style != PLAIN else ","
        marked = [shape for shape in self._values if any(mark in shape for mark in marks)]
        return (
            bool(marked)
            and not self._decimal_marks
            and all(re.fullmatch(r"[-+]?9{1,3}[.,]999", shape) for shape in marked)
        )

    def _date_order(self, mark: str) -> str:
        if self._day_first and self._month_first:
            return "has some dates with the day first and some with the month first: tell the person."
        if self._day_first or (mark == "." and not self._month_first):
            return "has the day first: use pd.to_datetime(..., dayfirst=True)."
        if self._month_first:
            return "has the month first."
        return "may have the day or the month first: ask, or say which you assumed."


def style_of(columns: Sequence[Column], *, prefers_comma: bool) -> NumberStyle:
    """The way of writing numbers that fits most columns, and of those the most usual."""
    styles = sorted(_STYLES, key=lambda style: prefers_comma and style not in (PLAIN, DECIMAL_COMMA))
    if prefers_comma and any(column.has_points for column in columns):
        styles.insert(0, GROUPED_BY_POINTS)
    return max(styles, key=lambda style: sum(column.fits(style) for column in columns))


def _spelled_alike(labels: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for label in sorted(labels):
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if key and first.setdefault(key, label).strip() != label.strip():
            return [first[key], label]
    return []


def brief(text: str, most: int) -> str:
    """Shorten a text without cutting an ASCII word, since half a secret would not be redacted."""
    return text if len(text) <= most else re.sub(r"[!-~]+$", "", text[:most]) + "…"


def _examples(texts: Iterable[str], written: Callable[[str], str] = repr) -> str:
    return ", ".join(written(brief(text, 40)) for text in sorted(texts)[:_EXAMPLES])
