"""The plain data of a run."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

Status = Literal["queued", "running", "waiting", "done", "failed", "stopped"]
FIRING = "trigger"
"""The kind of run in which a trigger's work begins. It also begins the key of all that work."""
NO_SURFACE = ""
"""The surface of a run that shows nothing, which any worker may take."""


@dataclass(frozen=True)
class Origin:
    """Where a run was asked for, and by whom. Children inherit it."""

    workspace: str
    audience: str
    surface: str
    """Only a worker that can speak on this surface takes the run."""
    conversation: str
    requester: str

    @classmethod
    def nobody(cls, workspace: str, audience: str = "") -> "Origin":
        """The origin of upkeep, which no person asks for and any worker may take."""
        return cls(workspace, audience, NO_SURFACE, "", "")


@dataclass(frozen=True)
class Budget:
    steps: int = 50
    tokens: int = 2_000_000
    seconds: float = 1800
    """Of work. Waiting for a person does not count."""

    @classmethod
    def of(cls, limits: BaseModel) -> "Budget":
        """The budget that a workspace's `limits` give."""
        return cls(**limits.model_dump())


@dataclass(frozen=True)
class Root:
    """The run that began the work that another is part of."""

    kind: str
    key: str


@dataclass(frozen=True)
class NewRun:
    key: str
    """Starting a second run with the same key does nothing."""
    kind: str
    origin: Origin
    input: object
    lane: str | None = None
    """Runs of one lane go one at a time, oldest first. One that waits gives way."""
    parent_id: int | None = None
    budget: Budget = field(default_factory=Budget)
    detached: bool = False
    """Whether it goes on when its parent finishes."""
    root: Root | None = None
    """None for a run that begins work of its own."""


@dataclass(frozen=True)
class Ending:
    status: Literal["failed", "stopped"]
    reason: str
    """One sentence, fit for the thread."""


@dataclass(frozen=True)
class Child:
    id: int
    key: str
    kind: str
    status: Status
    result: Any
    ending: Ending | None
    tokens: int
    created_at: datetime
    finished_at: datetime | None
    name: str = ""
    """What its parent calls it."""

    @property
    def finished(self) -> bool:
        """Whether the run has ended, or has published its result and only tidies up."""
        return self.status in ("done", "failed", "stopped") or self.result is not None
