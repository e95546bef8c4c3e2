"""Starts scheduled triggers, and polls watched sources."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from core.automation.triggers import catalog, failures, store
from core.automation.triggers.catalog import TriggerEntry
from core.automation.triggers.checks import source_of, sources_of
from core.automation.triggers.events import MAX_SEPARATE, Firing, fit, new_firing
from core.automation.triggers.times import next_time
from core.base.db import Database, as_json
from core.base.errors import RefusalError, WatchbillError
from core.chat import Chat, RunScope
from core.engine.registry import Registry
from core.engine.trigger_sources import Poll, PollResult, SourceEvent
from core.runs import Ending, NewRun, Run, Schedule, Scheduler
from core.runs import store as runs
from core.safety.approvals.store import EVERY_WORKSPACE
from core.safety.audit import Audit
from core.workspaces import Workspace
from core.workspaces.sections.triggers import BUILT_IN_SOURCES

log = logging.getLogger(__name__)

Secrets = Callable[[Workspace, str], Awaitable[str]]
LOOK_SECONDS = 120
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_SOONEST = timedelta(seconds=1)
_RETRY_MINUTES = 10
# For a poll that was stopped before it could say when the next is due.
_AT_THE_LATEST = timedelta(minutes=10)


async def schedules(db: Database, chat: Chat) -> list[Schedule]:
    """List the triggers' schedules.

    A held workspace has none, so that its times are caught up once when the pause ends.
    """
    held = {row["workspace"] for row in await db.rows(store.held_workspaces())}
    workspaces = {w.name: w for w in chat.workspaces if not held & {w.name, EVERY_WORKSPACE}}
    found = []
    for entry in await catalog.entries(db, list(workspaces.values())):
        trigger, state = entry.trigger, entry.state
        if state.paused or not (surface := chat.surface_of(trigger.channel)):
            continue
        if trigger.cron or trigger.at:
            run = new_firing(workspaces[entry.workspace], entry, surface, Firing(entry.id), entry.digest)
            # One time that a person has asked for fires however late. Recurring ones are not brought back.
            since = (state.resumed_at or entry.created_at) if trigger.cron else entry.created_at and _LONG_AGO
            found.append(Schedule(run, partial(next_time, trigger), since))
        elif trigger.source not in BUILT_IN_SOURCES:
            lane = f"{entry.key}:look"
            run = NewRun(f"{lane}:{entry.digest}", store.LOOK, entry.origin(surface), entry.id, lane)
            found.append(Schedule(run, partial(_next_look, state.look_at), _LONG_AGO))
    return found


def _next_look(planned: datetime | None, after: datetime) -> datetime:
    return planned if planned and planned > after > _LONG_AGO else after + _AT_THE_LATEST


@dataclass(frozen=True)
class PollKind:
    chat: Chat
    registry: Registry
    scheduler: Scheduler
    secrets: Secrets
    audit: Audit

    async def advance(self, run: Run) -> None:
        workspace = RunScope(run, self.chat.workspaces).workspace
        entry = await catalog.find(run.db, workspace, run.input)
        if run.journal or not entry or entry.state.paused or entry.trigger.source in BUILT_IN_SOURCES:
            return
        rows = await run.db.rows(store.seen(entry.workspace, entry.id, entry.digest))
        try:
            found, again_at = await self._look(run, workspace, entry, rows[0]["seen"] if rows else None)
            seen = as_json(found.state)
        except Exception as error:
            if not isinstance(error, WatchbillError):
                log.exception("Run %d: the source %s raised", run.id, entry.trigger.source)
            reason = (
                str(error) if isinstance(error, WatchbillError) else "Its source broke. The log has more."
            )
            # An outage ends by itself. A refusal does not, and a wrong password may get an account locked.
            most = failures.MAX_FAILURES if isinstance(error, RefusalError) else failures.MAX_FAILED_LOOKS
            in_a_row = failures.count(run, self.audit, entry, reason, most=most)
            again_at = run.now() + timedelta(minutes=min(2 ** (in_a_row - 1), _RETRY_MINUTES))
        else:
            run.stage(
                *map(runs.start, await self._firings(run, workspace, entry, found.events)),
                store.set_state(entry.workspace, entry.id, seen=seen, seen_with=entry.digest, failed_looks=0),
            )
        run.record("looked", True)
        run.stage(store.set_state(entry.workspace, entry.id, look_at=again_at), store.drop_old_looks(run))
        await run.checkpoint()
        self.scheduler.look_again()

    async def wind_up(self, run: Run, ending: Ending) -> None:
        """Do nothing: a poll changes nothing."""

    async def _look(
        self, run: Run, workspace: Workspace, entry: TriggerEntry, seen: object
    ) -> tuple[PollResult, datetime]:
        source, settings = source_of(await sources_of(self.registry, workspace), entry.trigger)
        look = Poll(
            settings, seen, run.now(), entry.trigger.zone, workspace, partial(self.secrets, workspace)
        )
        try:
            async with asyncio.timeout(LOOK_SECONDS):
                found = await source.look(look)
        except TimeoutError:
            raise WatchbillError(f"Its source did not answer within {LOOK_SECONDS} seconds.") from None
        for warning in found.warnings:
            log.warning("The trigger %s of %s: %s", entry.name, entry.workspace, warning)
        usual = run.now() + timedelta(seconds=source.every_seconds)
        return found, max(min(usual, found.again_at or usual), run.now() + _SOONEST)

    async def _firings(
        self, run: Run, workspace: Workspace, entry: TriggerEntry, events: Sequence[SourceEvent]
    ) -> list[NewRun]:
        def firing(event: SourceEvent) -> NewRun:
            content = fit(Firing(entry.id, event), self.audit.redactor)
            return new_firing(workspace, entry, run.origin.surface, content, event.id)

        keys = [new_firing(workspace, entry, "", Firing(entry.id), event.id).key for event in events]
        known = {row["key"] for row in await run.db.rows(store.known_runs(keys))} if keys else set()
        new = [event for event, key in zip(events, keys, strict=True) if key not in known]
        if len(new) > MAX_SEPARATE:
            # Outside their groups they share a lane, where the first to run takes over the rest.
            new = [event if event.resolved else replace(event, group="") for event in new]
        return await asyncio.to_thread(lambda: [firing(event) for event in new])
