"""How templates write numbers and times. Each filter returns plain text, and a dash for None."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from core.base.text import clip, counted
from core.ops.figures import wording

NOTHING = "–"


def number(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}"


def compact(value: float | None) -> str:
    """Like 950, 12.4k or 3.1M."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value is not None and value >= size * 0.99995:
            return f"{float(value) / size:.1f}".removesuffix(".0") + letter
    return number(value)


def dollars(value: float | None) -> str:
    return NOTHING if value is None else wording.cost(value, unpriced_tokens=0)


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def duration(value: float | timedelta | None) -> str:
    """A number stands for seconds."""
    if value is None:
        return NOTHING
    return wording.duration(value.total_seconds() if isinstance(value, timedelta) else float(value))


def ago(moment: datetime | None) -> str:
    """Like "5 min ago", or "in 2 h" for what is to come."""
    if moment is None:
        return NOTHING
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if abs(seconds) < 60:
        return "just now" if seconds > -5 else "in a moment"
    minutes = abs(seconds) // 60
    span = f"{minutes:.0f} min" if minutes < 60 else duration(round(minutes / 60) * 3600)
    return f"{span} ago" if seconds > 0 else f"in {span}"


def web_address(text: str | None) -> str:
    """The text if a link may lead there, and otherwise nothing."""
    return text if text and re.match(r"https?://[^\s/]", text, re.IGNORECASE) else ""


def code_spans(markdown: str) -> list[str]:
    """Split one of our own sentences at its backticks: every second piece is code."""
    return markdown.split("`")


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (number, compact, percent, duration, ago, web_address, code_spans, clip, counted)
}
