"""A run in the hands of a worker: its journal, its lease, and the one way to write."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Protocol

import psycopg

from core.base.db import Database, DatabaseDownError, Row, Sql
from core.base.errors import RefusalError
from core.base.records import dump, load
from core.runs import store
from core.runs.spans import Observer, Span, Tag, unobserved
from core.runs.types import Budget, Child, Ending, NewRun, Origin, Root

_LEASE_LOST = "WB001"
_OUTAGE_PAUSE_SECONDS = 0.5


class Suspend(BaseException):
    """Raised to wait for a signal, a child or a time. No `except Exception` turns it into a tool result."""

    def __init__(self, until: datetime | None = None, children: Sequence[NewRun] = ()) -> None:
        self.until = until
        self.children = children
        """Started in the transaction that suspends the run."""


class LeaseLost(BaseException):
    """The run is another worker's now. Nothing more may be stored or sent for it."""


class RunKind(Protocol):
    async def advance(self, run: "Run") -> object:
        """Carry the run to its result, or raise `Suspend`.

        Called from the top after every wait and crash, so it must skip what the journal already holds.
        """

    async def wind_up(self, run: "Run", ending: Ending) -> None:
        """Tidy up after a run that was stopped or has failed. May also be called more than once."""


class Run:
    """Writes are staged, and `checkpoint` commits them together, fenced. Call it before each outside call."""

    def __init__(
        self,
        db: Database,
        row: Row,
        lease: timedelta,
        nudge: Callable[[], object] = lambda: None,
        observe: Observer = unobserved,
    ) -> None:
        self.db = db
        self.id: int = row["id"]
        self.key: str = row["key"]
        self.kind: str = row["kind"]
        self.lane: str | None = row["lane"]
        self.parent_id: int | None = row["parent_id"]
        self.root = Root(row["root_kind"] or self.kind, row["root_key"] or self.key)
        self.detached: bool = row["detached"]
        self.input: Any = row["input"]
        self.origin = load(Origin, row)
        self.budget = load(Budget, row["budget"])
        self.delays: int = row["delays"]
        """How often it has been put off since it last waited."""
        self.is_held: bool = row["holds"] > 0
        """Of an approval: whether something was said that its agent has yet to weigh."""
        self.tokens: int = row["tokens"]
        self.created_at: datetime = row["created_at"]
        self.fence: int = row["fence"]
        self.tag = Tag(self.id, self.key, self.kind, self.origin.workspace, row["cause"])
        self.outlined: set[str] = {step["name"] for step in row["outline"]}
        """The names of the steps in its outline."""
        self.unsaved_steps: list[object] = []
        self.journal: dict[str, Any] = {}
        self.signals: list[Any] = []
        self.lease_ends = 0.0
        """On the monotonic clock, and never later than the database thinks."""
        self._children: dict[str, Child] = {}
        self._commits: int = row["commits"]
        self._claimed_at: tuple[datetime, float] = row["now"], time.monotonic()
        self._woken: bool = row["wakes"] > 0
        self._lease = lease
        self._nudge = nudge
        self._observe = observe
        self._staged: list[Sql] = []
        self._unsaved_records: list[tuple[str, object]] = []
        self._writing = asyncio.Lock()

    @property
    def resumed(self) -> bool:
        return self.fence > 1

    def holds_lease(self) -> bool:
        """Whether the lease still holds, by the clock alone. It is for the last moment before bytes leave."""
        return time.monotonic() < self.lease_ends

    def now(self) -> datetime:
        """The database's time."""
        then, clock = self._claimed_at
        return then + timedelta(seconds=time.monotonic() - clock)

    async def restore(self) -> None:
        """Read what earlier holders left. Not part of the claim, whose snapshot is older than its lock."""
        if self.resumed or self._woken:
            steps, signals = await self.db.batch(store.journal(self.id), store.signals(self.id))
            self.journal = {row["step"]: row["payload"] for row in steps}
            self.signals = [row["payload"] for row in signals]
            await self.refresh_children()

    async def refresh_children(self) -> None:
        self._children = {
            row["name"]: load(Child, row) for row in await self.db.rows(store.children(self.id))
        }

    def stage(self, *statements: Sql) -> None:
        self._staged += statements

    def record(self, step: str, payload: object) -> None:
        """Add a step to the journal, with the next checkpoint."""
        self.journal[step] = dump(payload)
        self._unsaved_records.append((step, self.journal[step]))

    @contextmanager
    def span(self, name: str, **facts: str | float) -> Iterator[Span]:
        """Time a step. Facts are names and numbers: never what a person, a model or a tool wrote."""
        span = Span(name, self.now().timestamp(), facts=facts)
        try:
            yield span
        except Suspend:
            span.outcome = "waiting"
            raise
        except RefusalError:
            span.outcome = "refused"
            raise
        except Exception as error:
            span.outcome, span.facts["error"] = "failed", type(error).__name__
            raise
        except BaseException:
            span.outcome = "interrupted"
            raise
        finally:
            span.seconds = self.now().timestamp() - span.began
            self._outline(span)

    def mark(
        self, name: str, since: datetime | None = None, outcome: str = "ok", **facts: str | float
    ) -> None:
        """Record a moment, or a step that ends now, as `span` records a step."""
        now = self.now()
        self._outline(
            Span(name, (since or now).timestamp(), (now - (since or now)).total_seconds(), outcome, facts)
        )

    def _outline(self, span: Span) -> None:
        """Add a span to the run's outline. The next commit stores it, and it is no reason for one."""
        times = {"at": round(span.began - self.created_at.timestamp(), 3), "seconds": round(span.seconds, 3)}
        self.unsaved_steps.append({"name": span.name, **times, "outcome": span.outcome, **span.facts})
        self.outlined.add(span.name)
        self._observe(self.tag, span)

    def spend(self, tokens: int, cost_usd: float) -> None:
        self.tokens += tokens
        self.stage(store.spend(self.id, tokens, cost_usd))

    def new_child(self, name: str, kind: str, child_input: object, budget: Budget | None = None) -> NewRun:
        key, budget = f"{self.key}/{name}", budget or self.budget
        return NewRun(key, kind, self.origin, child_input, None, self.id, budget, root=self.root)

    def child(self, name: str) -> Child | None:
        return self._children.get(name)

    def children(self, prefix: str = "") -> list[Child]:
        found = (child for name, child in self._children.items() if name.startswith(prefix))
        return sorted(found, key=lambda child: child.id)

    def join(self, name: str, kind: str, child_input: object, budget: Budget | None = None) -> Child:
        """The finished child of this name. Until there is one, start it, once, and raise `Suspend`."""
        if (child := self.child(name)) and child.finished:
            return child
        raise Suspend(children=() if child else (self.new_child(name, kind, child_input, budget),))

    def join_all(self, wanted: Mapping[str, tuple[str, object]], limit: int) -> list[Child]:
        """Like `join` for several children, by name, kind and input, with at most `limit` at work at once."""
        started = [child for name in wanted if (child := self.child(name))]
        at_work = sum(not child.finished for child in started)
        if len(started) == len(wanted) and not at_work:
            return started
        unstarted = [name for name in wanted if not self.child(name)]
        raise Suspend(
            children=[self.new_child(name, *wanted[name]) for name in unstarted[: max(0, limit - at_work)]]
        )

    async def spawn(
        self,
        name: str,
        kind: str,
        child_input: object,
        *,
        detached: bool = False,
        budget: Budget | None = None,
    ) -> Child:
        """Start a child now, once, and go on beside it."""
        while (child := self.child(name)) is None:
            await self.start(replace(self.new_child(name, kind, child_input, budget), detached=detached))
            await self.refresh_children()
        return child

    async def start(self, *runs: NewRun) -> None:
        self.stage(*map(store.start, runs))
        await self.checkpoint()
        self._nudge()

    async def publish(self, result: object) -> None:
        """Let the parent go on with the result now, while this run still tidies up."""
        self.stage(store.publish(self.id, result))
        await self.checkpoint()
        self._nudge()

    async def checkpoint(self) -> None:
        """Commit what is staged and make sure that the run is still ours, or raise `LeaseLost`."""
        if self._staged or self._unsaved_records or self._writing.locked():
            await self.commit()
        # Also after a commit: a worker that froze while it waited for the answer reads old news.
        await self.check_lease()

    async def check_lease(self) -> None:
        while self.lease_ends - time.monotonic() < self._lease.total_seconds() / 3:
            await self.commit()

    @asynccontextmanager
    async def checkpoint_meanwhile(self) -> AsyncIterator[None]:
        """Checkpoint during an outside call that changes nothing, and so needs only `check_lease` before it begins."""

        async def behind_the_request() -> None:
            await asyncio.sleep(0)
            await self.checkpoint()

        committing = asyncio.create_task(behind_the_request())
        try:
            yield
        except asyncio.CancelledError:
            committing.cancel()
            raise
        finally:
            await committing

    async def commit(self) -> None:
        """Write what is staged.

        It does not vouch for the lease afterwards, so use it only for the run's last write.
        """
        async with self._writing:
            statements, self._staged = self._staged, []
            if records := self._unsaved_records:
                statements, self._unsaved_records = [store.record(self.id, records), *statements], []
            self._commits += 1
            steps, self.unsaved_steps = self.unsaved_steps, []
            hold = store.hold(self.id, self.fence, self._commits, self._lease, steps)
            try:
                await self._outlast_outage(hold, *statements)
            except BaseException:
                # Memory and database may now disagree. The next commit fails, and the journal takes over.
                self._commits, self.lease_ends = -1, 0
                raise

    async def _outlast_outage(self, *statements: Sql) -> None:
        """Keep trying: giving up could drop the result of a tool that must not run again."""
        while True:
            began = time.monotonic()
            try:
                await self.db.batch(*statements)
            except DatabaseDownError:
                await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)
            except psycopg.Error as error:
                if error.sqlstate == _LEASE_LOST:
                    raise LeaseLost from error
                raise
            else:
                self.lease_ends = began + self._lease.total_seconds()
                return
