"""The stage is the real inbox and worker on the scratch schema, cut off from all that reaches outside."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import count

from core.base.concurrency import wait_for
from core.base.db import Database
from core.base.records import dump
from core.chat import TURN, Chat, Inbox, Thread
from core.delegation import SUBAGENT, TASK
from core.engine.agents import Engine
from core.engine.agents.turn import TurnKind
from core.evals import store
from core.evals.scene import Scene, Scenes, desk_of
from core.helpdesk.cards import HELP_CARD
from core.memory.dream import DREAM
from core.memory.knowledge.sync import SYNC
from core.memory.summaries import SUMMARY
from core.models import ModelOptions
from core.plugins.memory import PluginMemory
from core.runs import NO_SURFACE, Ending, NewRun, Run, RunKind, Worker
from core.runs import store as runs
from core.runs.spans import Span, Tag
from core.safety.approvals.approval import APPROVAL
from core.safety.approvals.votes import Vote
from core.workspaces import Workspace
from core.workspaces.config import Budgets, Models

_AS_THEY_ARE = (SUBAGENT, TASK, HELP_CARD, SUMMARY, DREAM, SYNC)
"""With turns, approvals and errands, the only kinds of run that the stage's worker takes."""
_ERRAND = "errand"
_POLL_SECONDS = 0.2
_SLOTS, _LEASE_SECONDS = 1000, 3600

Errand = Callable[[Thread], Awaitable[None]]


def staged(workspace: Workspace, platform: str, model: ModelOptions | None, *, has_desk: bool) -> Workspace:
    """The workspace as an eval has it: no hook that would run, no daily budget, and no model to fall back on."""
    models = Models(agent=model) if model else workspace.config.models.model_copy(update={"fallback": None})
    listen = (desk_of(platform),) if has_desk or workspace.config.listen else ()
    changes = {"models": models, "budgets": Budgets(), "listen": listen}
    # These never run either, but that a workspace has them changes how it routes.
    hooks = tuple(hook for hook in workspace.hooks if hook.event == "UserPromptSubmit")
    return replace(workspace, config=workspace.config.model_copy(update=changes), hooks=hooks)


@dataclass
class _LocalWakeups:
    """Wakes the stage's own worker, and no other."""

    nudges: dict[str, Callable[[], bool]] = field(default_factory=dict)

    def wake(self, surface: str) -> None:
        if nudge := self.nudges.get(surface):
            nudge()

    async def listen(self, surface: str, nudge: Callable[[], bool]) -> None:
        self.nudges[surface] = nudge


@dataclass(frozen=True)
class _FreshTurns:
    """A router remembers the model's choices, which would make each repeat a copy of the first."""

    chat: Chat
    engine: Engine

    async def advance(self, run: Run) -> None:
        await TurnKind(self.chat, self.engine).advance(run)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await TurnKind(self.chat, self.engine).wind_up(run, ending)


@dataclass(frozen=True)
class _Granted:
    """The real approval, for which enough people have voted already."""

    approvals: RunKind
    voters: int

    async def advance(self, run: Run) -> object:
        votes = (Vote(f"{run.origin.surface}:{n}", "An approver", "approve") for n in range(self.voters))
        run.signals = list(map(dump, votes))
        return await self.approvals.advance(run)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await self.approvals.wind_up(run, ending)


@dataclass(frozen=True)
class _Errands:
    """Does the eval's own work in a scene. Storing a message and calling a model take a run."""

    chat: Chat
    waiting: dict[str, Errand] = field(default_factory=dict)

    async def advance(self, run: Run) -> None:
        await self.waiting.pop(run.key)(await self.chat.open(run))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        pass


class Stage:
    def __init__(
        self, db: Database, chat: Chat, engine: Engine, workspace: Workspace, scenes: Scenes
    ) -> None:
        """`chat` has one surface, and `workspace` is `staged`. The engine's registry is the stage's to change."""
        self.db, self.engine, self.workspace, self.scenes = db, engine, workspace, scenes
        self.redactor = chat.redactor
        [self.platform] = chat.surfaces
        registry = engine.registry
        # Hooks, and a plugin that keeps its memory elsewhere.
        registry.request_checks.clear()
        registry.answer_listeners.clear()
        if isinstance(registry.memory, PluginMemory):
            registry.memory = registry.memory.built_in
        voters = max((rule.approvals for rule in workspace.config.rules), default=1)
        self._errands = _Errands(chat)
        self._kinds: dict[str, RunKind] = {
            **{kind: registry.run_kinds[kind] for kind in _AS_THEY_ARE},
            TURN: _FreshTurns(chat, engine),
            APPROVAL: _Granted(registry.run_kinds[APPROVAL], voters),
            _ERRAND: self._errands,
        }
        self._wakeups = _LocalWakeups()
        self._numbers = count(1)
        self.inbox = Inbox(db, chat.workspaces, self._wakeups, registry.commands, chat.redactor)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        async with Worker(
            self.db,
            self._wakeups,
            self._kinds,
            [self.platform, NO_SURFACE],
            slots=_SLOTS,
            lease_seconds=_LEASE_SECONDS,
            drain_seconds=0,
            observe=self._observe,
        ):
            yield

    def _observe(self, tag: Tag, span: Span) -> None:
        if span.name == "run" and (scene := self.scenes.around(tag.key)):
            scene.run_ended.set()

    def new_key(self) -> str:
        return f"{self.platform}:C{next(self._numbers)}"

    async def carry_out(self, run: NewRun) -> None:
        await self.db.batch(runs.start(run))
        self._wakeups.wake(run.origin.surface)
        await self.settle(run.origin.audience)

    async def send_on(self, scene: Scene, errand: Errand) -> None:
        """Have an errand done in a scene, with whatever that starts."""
        key = f"{scene.key}:{_ERRAND}-{next(self._numbers)}"
        self._errands.waiting[key] = errand
        await self.carry_out(NewRun(key, _ERRAND, scene.origin, None))

    async def settle(self, audience: str) -> None:
        """Return when a channel's runs have ended, or wait for a person."""
        run_ended = scene.run_ended if (scene := self.scenes.get(audience)) else asyncio.Event()
        while True:
            run_ended.clear()
            if not await self.db.rows(store.at_work(audience, self._kinds)):
                return
            await wait_for(run_ended, _POLL_SECONDS)
