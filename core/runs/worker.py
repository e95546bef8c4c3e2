"""Claims due runs, carries them side by side, and keeps their leases alive."""

import asyncio
import logging
import os
import socket
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import psycopg

from core.base.concurrency import Background, cancel, wait_for
from core.base.db import Database, DatabaseDownError, Row, Sql
from core.base.errors import UnavailableError, WatchbillError
from core.base.records import load
from core.runs import store
from core.runs.run import LeaseLost, Run, RunKind, Suspend
from core.runs.spans import Observer, Span, unobserved, working_on
from core.runs.types import FIRING, Ending, Status
from core.runs.wakeups import Waker

log = logging.getLogger(__name__)

SWEEP_SECONDS = 1
WORKSPACE_SHARE = 0.8
TRIGGERS_SHARE = 1 / 16
MAX_CRASHES = 20
MAX_DELAY_SECONDS = 30
MAX_DELAYS = 24 * 3600 // MAX_DELAY_SECONDS


@dataclass
class _Held:
    run: Run
    task: asyncio.Task[None]
    winding_up: bool
    interrupted: bool = False

    def interrupt(self) -> None:
        if not self.interrupted:
            self.interrupted = True
            self.task.cancel()


class Worker:
    """Works while its block is open. On leaving it lets runs finish for a while, then hands them back."""

    def __init__(
        self,
        db: Database,
        wakeups: Waker,
        kinds: Mapping[str, RunKind],
        surfaces: Sequence[str],
        *,
        slots: int,
        lease_seconds: float,
        drain_seconds: float,
        observe: Observer = unobserved,
    ) -> None:
        self._db = db
        self._wakeups = wakeups
        self._kinds = kinds
        self._surfaces = surfaces
        self._slots = slots
        self._lease = timedelta(seconds=lease_seconds)
        self._drain_seconds = drain_seconds
        self._observe = observe
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._held: dict[int, _Held] = {}
        self._nudged = asyncio.Event()
        self._draining = False
        self._background = Background()

    async def __aenter__(self) -> Self:
        self._claiming = asyncio.create_task(self._keep_claiming())
        self._background.start(self._keep_renewing())
        for surface in self._surfaces:
            self._background.start(self._wakeups.listen(surface, self._nudge))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._draining = True
        self._nudged.set()
        async with self._background:
            await self._claiming
            if tasks := [held.task for held in self._held.values()]:
                await asyncio.wait(tasks, timeout=self._drain_seconds)
                await cancel(*tasks)

    @property
    def slots_in_use(self) -> int:
        return len(self._held)

    def _nudge(self) -> bool:
        """Look for work now. False if there is no room for it here."""
        self._nudged.set()
        return not self._draining and len(self._held) < self._slots

    async def _keep_claiming(self) -> None:
        while not self._draining:
            self._nudged.clear()
            try:
                await self._claim()
            except psycopg.errors.UniqueViolation:
                continue  # Another worker took a different run of the same lane at the same moment.
            except DatabaseDownError as error:
                log.warning("Cannot look for work: %s", error)
            except Exception:
                log.exception("Cannot look for work")
            await wait_for(self._nudged, SWEEP_SECONDS)

    async def _claim(self) -> None:
        if len(self._held) >= self._slots:
            return
        began = time.monotonic()
        triggered = sum(held.run.root.kind == FIRING for held in self._held.values())
        claim = store.claim(
            worker=self._name,
            surfaces=self._surfaces,
            kinds=list(self._kinds),
            free=self._slots - len(self._held),
            share=max(1, int(self._slots * WORKSPACE_SHARE)),
            free_for_triggers=max(2, int(self._slots * TRIGGERS_SHARE)) - triggered,
            held=list(self._held),
            load=Counter(held.run.origin.workspace for held in self._held.values()),
            lease=self._lease,
        )
        for row in await self._db.rows(claim):
            run = Run(self._db, row, self._lease, self._nudge, self._observe)
            run.lease_ends = began + self._lease.total_seconds()
            task = asyncio.create_task(self._carry(run, row))
            self._held[run.id] = _Held(run, task, winding_up=row["ending"] is not None)
            task.add_done_callback(lambda _, run_id=run.id: self._drop(run_id))  # type: ignore[misc]

    def _drop(self, run_id: int) -> None:
        del self._held[run_id]
        self._nudged.set()

    async def _keep_renewing(self) -> None:
        """Renew the leases for ever. This is also how a stop reaches a run on any worker."""
        while True:
            await asyncio.sleep(min(1, self._lease.total_seconds() / 5))
            if not (holding := dict(self._held)):
                continue
            began = time.monotonic()
            try:
                fences = {run_id: held.run.fence for run_id, held in holding.items()}
                # Behind its own runs' queries, a busy worker would pass for dead, and lose them to the next.
                rows = await self._db.urgent_rows(store.renew(fences, self._lease))
            except DatabaseDownError:
                continue
            ours = {row["id"]: row for row in rows}
            for run_id, held in holding.items():
                row = ours.get(run_id)
                if row is None or (row["ending"] and not held.winding_up):
                    held.interrupt()
                elif row["renewed"] and held.run.lease_ends:
                    held.run.lease_ends = began + self._lease.total_seconds()

    async def _carry(self, run: Run, row: Row) -> None:
        with working_on(run.tag):
            if row["crashed"]:
                run.mark("crash", row["due_since"], "failed")
            else:
                run.mark("queue", row["due_since"])
            await self._attempt(run, row)

    async def _attempt(self, run: Run, row: Row) -> None:
        try:
            await self._advance(run, row)
        except LeaseLost:
            run.mark("lease_lost", outcome="failed")
            log.warning("Run %d: lease lost; it goes on from its journal", run.id)
            await self._release(run)
        except asyncio.CancelledError:
            await self._release(run)
        except UnavailableError as error:
            log.warning("Run %d is put off: %s", run.id, error)
            run.mark("put_off", outcome="failed", error=type(error).__name__)
            await self._release(run, min(2 ** min(row["delays"], 10), MAX_DELAY_SECONDS))
        except Exception as error:
            known = isinstance(error, WatchbillError)
            log.error("Run %d failed: %s", run.id, error, exc_info=not known)
            run.mark("error", outcome="failed", error=type(error).__name__)
            reason = str(error) if known else "Something went wrong on my side, and the log has the details."
            last = store.finish(run.id, "failed", None) if row["ending"] else None
            await self._release(run, 0, last or store.end(run.id, Ending("failed", reason)))
            if last:
                self._report_end(run, "failed")

    async def _advance(self, run: Run, row: Row) -> None:
        kind = self._kinds[run.kind]
        if row["crashes"] > MAX_CRASHES + (MAX_CRASHES if row["ending"] else 0):
            raise WatchbillError("Every worker that took this up died, so I gave up.")
        if row["delays"] > MAX_DELAYS:
            raise WatchbillError("A service that I need stayed out of reach for a day, so I gave up.")
        await run.restore()
        status: Status = "done"
        try:
            if row["ending"]:
                ending = load(Ending, row["ending"])
                await kind.wind_up(run, ending)
                run.stage(store.finish(run.id, status := ending.status, None))
            else:
                run.stage(store.finish(run.id, "done", await kind.advance(run)))
        except Suspend as wait:
            status = "waiting"
            run.mark("wait")
            run.stage(*map(store.start, wait.children), store.suspend(run.id, row["wakes"], wait.until))
        else:
            if run.children():
                run.stage(store.end(run.id, Ending("stopped", "No longer needed."), only_descendants=True))
        await run.commit()
        if status != "waiting":
            self._report_end(run, status)

    def _report_end(self, run: Run, status: Status) -> None:
        seconds = (run.now() - run.created_at).total_seconds()
        self._observe(run.tag, Span("run", run.created_at.timestamp(), seconds, status))

    async def _release(self, run: Run, delay_seconds: float = 0, verdict: Sql | None = None) -> None:
        """Hand a run back, dropping what it had staged: its next holder starts from the journal."""
        release = store.release(run.id, run.fence, delay_seconds, run.unsaved_steps)
        fenced = [store.hold(run.id, run.fence, None, self._lease), verdict] if verdict else []
        try:
            await self._db.batch(*fenced, release)
        except (DatabaseDownError, psycopg.Error) as error:
            log.warning("Run %d is left until its lease ends: %s", run.id, error)
