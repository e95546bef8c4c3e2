"""An iCalendar file to the occurrences within a stretch of time. It runs in a child process.

A rule can take hours to expand, and icalendar keeps a file's own time zones for all later files.
"""

import json
import re
import signal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

from core.automation.sources.text import digest, line, mentions, sheet
from core.base.decoding import decode
from core.base.errors import WatchbillError
from core.content.parsers.html import from_html
from core.engine.trigger_sources import MAX_EVENTS

_DESCRIPTION_CHARACTERS = 32_000

SERIES_SECONDS = 1.0

_PRIVATE = "Private event"
# Floating times and dates are placed only after the expansion, and zones lie up to 26 hours apart.
_MARGIN = timedelta(hours=26)
_BLOCKS = re.compile(r"(?m)^(?=BEGIN:VEVENT)|(?<=^END:VEVENT\n)")
_END = re.compile(r"(?m)^DTEND[^:\n]*:(\d{8})")
_REPEATS = re.compile(r"(?mi)^(RRULE|RDATE|RECURRENCE-ID)")
_HTML = re.compile(r"(?i)<(br|p|a|b|ul|div|html)[\s/>]")


def expand(content: bytes, zone: str, start: float, stop: float, titles: list[str]) -> bytes:
    """Return JSON: the `occurrences` that touch the stretch, and why any entries were `skipped`."""
    occurrences, skipped = {}, []
    first, last = datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(stop, UTC)
    for calendar in _parse(content, first - 2 * _MARGIN):
        own = icalendar.timezone.tzp.timezone(str(name)) if (name := calendar.get("X-WR-TIMEZONE")) else None
        for uid, entries in _series(calendar).items():
            hidden = any(_is_private(entry) for entry in entries if "RECURRENCE-ID" not in entry)
            names = [_title(entry, hidden) for entry in entries]
            if not any(mentions(name, titles) for name in names):
                continue
            try:
                with _limited():
                    for entry in _occurrences(entries, own, first - _MARGIN, last + _MARGIN):
                        begins, ends = (
                            _moment(_one(entry, key).dt, own or ZoneInfo(zone))
                            for key in ("DTSTART", "DTEND")
                        )
                        if begins <= last and ends >= first and mentions(_title(entry, hidden), titles):
                            found = _describe(entry, hidden, begins, ends, ZoneInfo(zone))
                            occurrences[digest(uid, begins.timestamp())] = found
            except Exception as error:
                # Anyone can send an invitation, and a bad one must not silence the rest of the calendar.
                reason = error if isinstance(error, WatchbillError) else "its times or its rule are not valid"
                skipped.append(f"{line(names[0], 60)!r}: {reason}")
    if len(occurrences) > MAX_EVENTS:
        raise WatchbillError(
            f"It has more than {MAX_EVENTS:,} events coming up. Narrow `titles`, or shorten `before`."
        )
    return json.dumps({"occurrences": occurrences, "skipped": skipped}).encode()


def _parse(content: bytes, first: datetime) -> list[icalendar.Component]:
    # Some programs fold a line in the middle of a character.
    text = decode(re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", content)).text.strip()
    if not text.upper().startswith("BEGIN:VCALENDAR"):
        raise WatchbillError(
            "It is not an iCalendar file, and may be a web page. Use the address in iCal format, or an .ics file."
        )
    if not text.upper().endswith("END:VCALENDAR"):
        raise WatchbillError("It is cut short: END:VCALENDAR is missing. Export it again.")
    lines = re.split(r"[\r\n]+", text)
    # A space at the end of a line counts only where the line goes on.
    text = "\n".join(
        a if b.startswith((" ", "\t")) and b.strip() else a.rstrip() for a, b in pairwise([*lines, ""])
    )
    # Most of a calendar is years of history, which would take most of the time.
    day = f"{first:%Y%m%d}"
    text = "".join(block for block in _BLOCKS.split(text) if not _ended_before(block, day))
    try:
        return list(icalendar.Calendar.from_ical(text.encode(), multiple=True))
    except ValueError:
        raise WatchbillError("It is not valid iCalendar. Export it again.") from None


def _ended_before(block: str, day: str) -> bool:
    end = _END.search(block) if block.startswith("BEGIN:VEVENT") else None
    return bool(end and end[1] < day and not _REPEATS.search(block))


def _series(calendar: icalendar.Component) -> dict[str, list[icalendar.Component]]:
    series = defaultdict(list)
    for entry in calendar.walk("VEVENT"):
        series[str(entry.get("UID") or (entry.get("SUMMARY"), entry.get("DTSTART")))].append(entry)
    return series


@contextmanager
def _limited() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise WatchbillError("its rule takes too long to work out")

    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, SERIES_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def _occurrences(
    entries: list[icalendar.Component], zone: tzinfo | None, first: datetime, last: datetime
) -> list[icalendar.Component]:
    """Expand repeating entries.

    `zone` is the calendar's own, in which Google means a rule that starts in UTC to repeat.
    """
    whole = [entry for entry in entries if "RECURRENCE-ID" not in entry]
    if whole and all(map(_is_cancelled, whole)):
        return []
    series = icalendar.Calendar()
    if isinstance(zone, ZoneInfo):
        series["X-WR-TIMEZONE"] = zone.key
    for entry in entries:
        _prepare(entry)
        series.add_component(entry)
    return [e for e in recurring_ical_events.of(series).between(first, last) if not _is_cancelled(e)]


def _prepare(entry: icalendar.Component) -> None:
    begins = _one(entry, "DTSTART").dt
    if (
        (name := _one(entry, "DTSTART").params.get("TZID"))
        and isinstance(begins, datetime)
        and not begins.tzinfo
    ):
        raise WatchbillError(f"the time zone {line(str(name), 60)!r} is unknown")
    for rule in _all(entry, "RRULE"):
        in_an_hour = len(rule.get("BYMINUTE", [0])) * len(rule.get("BYSECOND", [0]))
        if {"SECONDLY", "MINUTELY"} & set(rule["FREQ"]) or in_an_hour > 4:
            raise WatchbillError("it repeats by the minute or second, which is a job for a cron trigger")
        # A last day with no time is meant to be included, and the library would stop as it begins.
        if isinstance(begins, datetime) and type(until := rule.get("UNTIL", [None])[0]) is date:
            end = datetime.combine(until, time(23, 59, 59), begins.tzinfo)
            rule["UNTIL"] = [end.astimezone(UTC) if begins.tzinfo else end]


def _all(entry: icalendar.Component, key: str) -> list[Any]:
    value = entry.get(key, [])
    return value if isinstance(value, list) else [value]


def _one(entry: icalendar.Component, key: str) -> Any:
    return _all(entry, key)[0]


def _text(entry: icalendar.Component, key: str) -> str:
    return " ".join(map(str, _all(entry, key))).strip()


def _is_cancelled(entry: icalendar.Component) -> bool:
    return _text(entry, "STATUS").upper() == "CANCELLED"


def _is_private(entry: icalendar.Component) -> bool:
    """Whether an entry is private. RFC 5545 has a class that is not known count as private."""
    return _text(entry, "CLASS").upper() not in ("", "PUBLIC")


def _title(entry: icalendar.Component, hidden: bool) -> str:
    return _PRIVATE if hidden or _is_private(entry) else _text(entry, "SUMMARY") or "Untitled event"


def _moment(when: date, zone: tzinfo) -> datetime:
    moment = when if isinstance(when, datetime) else datetime.combine(when, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _describe(
    entry: icalendar.Component, hidden: bool, begins: datetime, ends: datetime, zone: ZoneInfo
) -> dict[str, Any]:
    title, day = _title(entry, hidden), _one(entry, "DTSTART").dt
    if isinstance(day, datetime):
        when, until = (f"{moment.astimezone(zone):%a %Y-%m-%d %H:%M %Z}" for moment in (begins, ends))
    else:
        last_day = max(day, _one(entry, "DTEND").dt - timedelta(days=1))
        when, until = (f"{each:%a %Y-%m-%d}, all day" for each in (day, last_day))
    fields, description = {"Title": title, "Starts": when, "Ends": until}, ""
    if not (hidden or _is_private(entry)):
        fields |= {
            "Location": _text(entry, "LOCATION"),
            "Organizer": _people(entry, "ORGANIZER"),
            "Attendees": _people(entry, "ATTENDEE"),
            "Link": _text(entry, "URL") or _text(entry, "X-GOOGLE-CONFERENCE"),
        }
        description = _text(entry, "DESCRIPTION")[:_DESCRIPTION_CHARACTERS]
    return {
        "title": f"{line(title, 150)} ({when})",
        # Google puts HTML there, although the standard has plain text.
        "data": sheet(fields, from_html(description) if _HTML.search(description) else description),
        "begins": begins.timestamp(),
        "ends": ends.timestamp(),
    }


def _people(entry: icalendar.Component, key: str) -> str:
    return ", ".join(
        f"{person.params.get('CN', '')} <{re.sub('(?i)^mailto:', '', person)}>".strip()
        for person in _all(entry, key)
    )
