"""Pages of runs, newest first, with their figures and without anyone's words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from core.base.db import Database
from core.base.db.store import PLAN_AFRESH
from core.ops.figures import people, tally, wording
from core.ops.figures.store import Scope
from core.ops.run_list import store
from core.ops.run_list.filters import RunFilter
from core.ops.telemetry import outline
from core.ops.telemetry.outline import Outline

_LOOKED_AT = 100
"""A filter that fewer than one in so many of the latest runs pass is rare, and its runs are looked up instead."""


@dataclass(frozen=True)
class ListedRun:
    outline: Outline
    audience: str
    agent: str
    model: str
    """The one that it used most."""
    person: str
    person_name: str
    has_failed: bool
    ups: int
    downs: int

    @property
    def id(self) -> int:
        return self.outline.id

    @property
    def state(self) -> str:
        """Its status, unless that would hide that its model failed."""
        return "failed" if self.has_failed else self.outline.status

    @property
    def cost(self) -> str:
        return (
            wording.cost(self.outline.cost_usd, self.outline.unpriced_tokens) if self.outline.tokens else ""
        )


@dataclass(frozen=True)
class Listing:
    runs: list[ListedRun]
    has_more: bool
    missing_before: datetime | None
    """Set while older runs, which might belong on this page, are still being counted after an upgrade."""


async def read(
    db: Database, wanted: RunFilter, most: int, before: int | None = None, among: Sequence[int] | None = None
) -> Listing:
    """`before` is the last run of the previous page, and `among` the only runs that may be listed."""
    missing_before = await tally.catch_up(db)
    runs = await _read(db, wanted, most + 1, before, among)
    return Listing(runs[:most], len(runs) > most, None if len(runs) > most else missing_before)


async def by_id(db: Database, workspaces: Sequence[str], ids: Sequence[int]) -> dict[int, ListedRun]:
    """Those of the runs that belong to the workspaces, and have been tallied."""
    runs = await _read(db, RunFilter(Scope(workspaces), everything=True), len(ids), None, ids)
    return {run.id: run for run in runs}


async def _read(
    db: Database, wanted: RunFilter, most: int, before: int | None, among: Sequence[int] | None
) -> list[ListedRun]:
    rows = await db.rows(PLAN_AFRESH, store.newest(wanted, most, before, among, latest=most * _LOOKED_AT))
    if len(rows) < most and among is None:
        rows = await db.rows(PLAN_AFRESH, store.newest(wanted, most, before, among))
    if not rows:
        return []
    outlines = await outline.without_children(db, [row["id"] for row in rows])
    names = await people.names(db, ((row["workspace"], row["person"]) for row in rows))
    columns = ("audience", "agent", "model", "person", "has_failed", "ups", "downs")
    return [
        ListedRun(
            outlines[row["id"]], person_name=names[row["person"]], **{name: row[name] for name in columns}
        )
        for row in rows
        if row["id"] in outlines
    ]
