"""A firing's input, and the run that an event calls for."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from core.automation.triggers.catalog import TriggerEntry
from core.engine.trigger_sources import SourceEvent
from core.runs import Budget, NewRun
from core.runs.types import FIRING
from core.workspaces import Workspace
from core.workspaces.secrets import Redactor

MAX_SEPARATE = 5
"""When more events than this wait, an agent gets them in batches."""
BATCH_EVENTS = 50
DATA_CHARACTERS = 20_000
"""Of a batch, whose events are whole. An event that is longer by itself is kept for the agent to read on in."""
_TITLE_CHARACTERS = 200
_SUMMARY_CHARACTERS = 1400
_ACCOUNT_CHARACTERS = 3000


@dataclass(frozen=True)
class Firing:
    trigger: str
    event: SourceEvent | None = None
    """None for a time, and for a message."""
    message_id: str | None = None
    """Its text stays in `messages`, where an edit or a deletion reaches it."""
    by_hand: bool = False
    again: int | None = None
    """The failed firing whose events it takes up."""
    summary: str = ""
    """Plain text for the card of a group."""
    members: Mapping[str, datetime] = field(default_factory=dict)
    """The alerts of a group that are firing, each with its start."""
    ended: Mapping[str, datetime] = field(default_factory=dict)
    links: tuple[tuple[str, str], ...] = ()
    """Labelled web addresses, for the card of a group."""
    account: str = ""
    """What the thread's timeline says beside the event's title."""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def new_firing(
    workspace: Workspace, entry: TriggerEntry, surface: str, firing: Firing, event_id: str
) -> NewRun:
    """The run for one event.

    A trigger takes its events one at a time, except that each group has a lane of its own.
    """
    group = firing.event and firing.event.group
    return NewRun(
        f"{entry.key}:{_digest(event_id)}",
        FIRING,
        entry.origin(surface),
        firing,
        lane=f"{entry.key}:{_digest(group)}" if group else entry.key,
        budget=Budget.of(workspace.config.limits),
    )


def fit(firing: Firing, redactor: Redactor) -> Firing:
    """Redact a firing, and cut its title and summary to fit a card."""

    def clean(text: str, most: int) -> str:
        # Cut after redacting, since half a secret has no shape to know it by.
        return _clipped(redactor.redact(text[: most + DATA_CHARACTERS]), most)

    event = firing.event and replace(
        firing.event,
        id="",
        title=clean(" ".join(firing.event.title.split()), _TITLE_CHARACTERS),
        data=redactor.redact(firing.event.data),
    )
    return replace(
        firing,
        event=event,
        summary=clean(firing.summary, _SUMMARY_CHARACTERS),
        links=tuple((redactor.redact(label), redactor.redact(url)) for label, url in firing.links),
        account=clean(firing.account, _ACCOUNT_CHARACTERS),
    )


def as_text(event: SourceEvent) -> str:
    return f"{event.title}\n{event.data}".strip()


def fold(events: Sequence[SourceEvent]) -> SourceEvent:
    return SourceEvent("", f"{len(events)} events came at once.", "\n\n".join(map(as_text, events)))


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 6]} [cut]"
