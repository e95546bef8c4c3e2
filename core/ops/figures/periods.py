"""The time that a question is about, in whole hours or days of UTC, as budgets count them."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from core.base.errors import RefusalError

MAX_DAYS = 366
OFFERED = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days"}
"""What the console's filters offer, with a label for each."""
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
_DAYS = re.compile(r"([1-9][0-9]{0,5}) ?d(?:ays?)?")
_DATE = re.compile(r"([12]\d{3})(?:[-–/. ](\d\d?)[-–/. ](\d\d?)|(\d\d)(\d\d))")


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    """The first moment after it."""
    label: str
    span: Literal["hour", "day"] = "day"

    @property
    def steps(self) -> list[datetime]:
        """The start of each of its hours or days."""
        step = HOUR if self.span == "hour" else DAY
        return [self.start + step * number for number in range((self.end - self.start) // step)]

    @property
    def whole_weeks(self) -> tuple[datetime, datetime]:
        """The start and end of the weeks, from Monday on, that lie within it. They are equal if there are none."""
        days_before, days_after = -self.start.weekday() % 7, self.end.weekday()
        if self.end - self.start < DAY * (days_before + 7 + days_after):
            return self.end, self.end
        return self.start + DAY * days_before, self.end - DAY * days_after


def named(text: str) -> Period:
    """Read `today`, `24h` or a number of days such as `7d`. The hour or day under way is the last of them."""
    now, text = datetime.now(UTC), text.strip().lower()
    if re.fullmatch(r"24 ?h(ours)?", text):
        end = now.replace(minute=0, second=0, microsecond=0) + HOUR
        return Period(end - DAY, end, "last 24 hours", "hour")
    if not (typed := _DAYS.fullmatch({"today": "1d", "week": "7d", "month": "30d"}.get(text, text))):
        raise RefusalError("Give the period as `today`, `24h` or a number of days, such as `7d`.")
    days, end = int(typed[1]), _midnight(now.date()) + DAY
    _check_length(days)
    return Period(end - DAY * days, end, "today" if days == 1 else f"last {days} days")


def between(first: str, last: str) -> Period:
    """Read two dates, both of which are included. Without the last, the period ends today."""
    if not first.strip():
        raise RefusalError("Give the first day too.")
    start, end = day(first), day(last) if last else datetime.now(UTC).date()
    if not last and end < start:
        raise RefusalError("The first day is still to come, in UTC. Choose an earlier one.")
    check_order(start, end)
    _check_length((end - start).days + 1)
    return Period(_midnight(start), _midnight(end) + DAY, f"{start} to {end}" if start != end else str(end))


def day(text: str) -> date:
    """Read a date that begins with its year. In any other, day and month could be mistaken for each other."""
    if typed := _DATE.fullmatch(unicodedata.normalize("NFKC", text).strip()):
        with suppress(ValueError):
            return date(*(int(part) for part in typed.groups() if part))
    raise RefusalError("Give each day as a date with its year first, such as 2026-03-31.")


def check_order(first: date, last: date) -> None:
    if last < first:
        raise RefusalError("The last day is before the first. Swap them.")


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _check_length(days: int) -> None:
    if days > MAX_DAYS:
        raise RefusalError(f"A period may have {MAX_DAYS} days at most. Choose a shorter one.")
