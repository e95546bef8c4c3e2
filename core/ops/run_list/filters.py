"""Which runs are wanted, read from a page's address or from the command line's options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from core.base.db import Database
from core.base.errors import RefusalError
from core.ops.figures import people, periods
from core.ops.figures.periods import Period
from core.ops.figures.store import Scope
from core.runs.types import Status

STATUSES = ("open", *get_args(Status))
NONE = "-"
"""In the place of an agent, a model or a person: the runs that have none."""


@dataclass(frozen=True)
class RunFilter:
    scope: Scope
    period: Period | None = None
    kind: str = ""
    status: str = ""
    """`open` is any that has not finished. `failed` includes a turn whose model failed, whatever its status."""
    thumb: str = ""
    everything: bool = False
    """Whether commands, upkeep and children are wanted even if no kind or status asks for them."""


async def read(db: Database, workspaces: Sequence[str] | None, given: Mapping[str, str]) -> RunFilter:
    """`workspaces` are those that the reader may see, or None for all. Raises `RefusalError` for a bad value."""
    kind, status, thumb = (given.get(name, "").lower() for name in ("kind", "status", "thumb"))
    if status and status not in STATUSES:
        raise RefusalError(f"Choose a status from: {', '.join(STATUSES)}.")
    if thumb not in ("", "up", "down"):
        raise RefusalError("Choose the thumb up or down.")
    scope = await read_scope(db, workspaces, given)
    return RunFilter(scope, read_period(given), kind, status, thumb, bool(given.get("all")))


async def read_scope(db: Database, workspaces: Sequence[str] | None, given: Mapping[str, str]) -> Scope:
    if chosen := given.get("workspace"):
        workspaces = [chosen] if workspaces is None or chosen in workspaces else []
    agent, model, person = (
        "" if (name := given.get(field, "").strip()) == NONE else name or None
        for field in ("agent", "model", "person")
    )
    agent = agent and agent.lower().removeprefix("@")
    return Scope(workspaces, agent, model, person and await people.find(db, workspaces, person))


def read_period(given: Mapping[str, str]) -> Period | None:
    """Dates beat a named period."""
    if given.get("from") or given.get("to"):
        return periods.between(given.get("from", ""), given.get("to", ""))
    return periods.named(given["period"]) if given.get("period") else None
