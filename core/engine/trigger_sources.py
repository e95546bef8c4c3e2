"""What a trigger's source is: something that is looked at now and then, and reports what is new."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from core.workspaces import Workspace

SettingsT = TypeVar("SettingsT", bound=BaseModel)
MAX_EVENTS = 1000
"""In one poll. More are stored as one event, so a source had better leave the rest for the next."""


@dataclass(frozen=True)
class SourceEvent:
    id: str
    """A trigger fires once for each id, however often it is reported."""
    title: str
    """One line of plain text."""
    data: str = ""
    """Shown to the model as data."""
    group: str = ""
    """Events of one group share a thread."""
    resolved: bool = False
    """Whether it ends its group."""


@dataclass(frozen=True)
class Poll(Generic[SettingsT]):
    settings: SettingsT
    state: Any
    """What the last look left. None at the first, which should report nothing that was already there."""
    now: datetime
    zone: ZoneInfo
    workspace: Workspace
    secret: Callable[[str], Awaitable[str]]
    """The value of a variable that the operator's policy lends to the workspace."""


@dataclass(frozen=True)
class PollResult:
    events: Sequence[SourceEvent] = ()
    state: Any = None
    """JSON for the next poll. It is stored in the transaction that fires the events."""
    again_at: datetime | None = None
    """When to look next, if sooner than usual."""
    warnings: Sequence[str] = ()
    """What it had to pass over. They go to the log, and to `watchbill doctor`."""


@dataclass(frozen=True)
class TriggerSource(Generic[SettingsT]):
    name: str
    """Its key in a trigger."""
    settings: type[SettingsT]
    look: Callable[[Poll[SettingsT]], Awaitable[PollResult]]
    """Changes nothing outside, so it may be repeated. Raises `WatchbillError` with the cause and the cure,
    and `RefusalError` if it had better not be tried all day."""
    every_seconds: float = 60
    from_chat: bool = False
    """Whether `create_trigger` may use it. One that reads secrets or the host's files must not allow that."""
    yaml_only: tuple[str, ...] = ()
    """Keys of its settings that `create_trigger` may not use, even with `from_chat`."""
