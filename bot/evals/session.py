"""Opens what an eval needs, and runs the cases on one version of a workspace at a time."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from adapters.platforms import PLATFORMS
from bot.services import connect_database, database_url, open_models
from bot.settings import Settings
from bot.wiring import wire
from bot.wiring.mcp import known_tools
from bot.wiring.parts import Parts
from core.base.concurrency import together
from core.base.db import Database, migrate
from core.base.errors import WatchbillError
from core.chat import Chat
from core.engine.tools import Tool
from core.engine.usage import Meter
from core.evals import server_tools
from core.evals.attempt import attempt
from core.evals.case import Case
from core.evals.knowledge import embed_knowledge, fill_knowledge
from core.evals.lessons import Lesson, taught
from core.evals.loading import Suite
from core.evals.meter import SceneMeter
from core.evals.report import Attempt, CaseResult, Report, Spent
from core.evals.scene import Scenes
from core.evals.scratch_store import scratch_database
from core.evals.stage import Stage, staged
from core.evals.surface import SceneSurface
from core.evals.tool_problems import tool_problems
from core.evals.tools import EvalRegistry
from core.mcp.tool_names import stems
from core.memory.consent import follow_settings
from core.models import ModelClient, ModelOptions, Prompt, UserMessage
from core.plugins.workspace_plugins import plugins_of
from core.safety.audit import Audit
from core.workspaces import BrokenFile, Workspace, Workspaces
from core.workspaces.secrets import Redactor

CONCURRENCY = 32


@dataclass(frozen=True)
class Options:
    repeat: int = 1
    model: str | None = None
    judge: str | None = None
    concurrency: int | None = None
    tell: Callable[[str], None] = lambda _: None
    """Given a line on what takes time."""
    on_attempt: Callable[[str, Attempt], None] = lambda *_: None
    on_spent: Callable[[Spent], None] = lambda _: None


@dataclass(frozen=True)
class Live:
    """The live database. An eval reads knowledge, lessons and MCP sign-ins from it, and never runs a turn there."""

    settings: Settings
    url: str
    db: Database
    redactor: Redactor

    def _parts(self, workspace: Workspace) -> Parts:
        chat = Chat({}, Workspaces.of(workspace), self.redactor)
        parts = Parts(self.settings, self.db, chat, Meter(ModelClient({})), Audit(self.redactor))
        wire(parts)
        return parts

    async def list_tools(
        self, workspace: Workspace, known: server_tools.Listings
    ) -> tuple[server_tools.Listings, list[str]]:
        return await server_tools.list_tools(self._parts(workspace).shared.mcp, workspace, known)

    def check_tools(self, workspace: Workspace, suite: Suite, listings: server_tools.Listings) -> None:
        """Refuse a `never_calls` that cannot fail. A call that is expected and cannot be made fails by itself."""
        known = known_tools(self._parts(workspace).registry, workspace, server_tools.tools_of(listings))
        unlisted = [stem for name, stem in stems(workspace).items() if name not in listings]
        files = suite.cases.values()
        if problems := [p for file in files for p in tool_problems(file, "never_calls", known, unlisted)]:
            raise BrokenFile(*problems)


@asynccontextmanager
async def open_live(settings: Settings, redactor: Redactor) -> AsyncIterator[Live]:
    async with database_url(settings) as url, connect_database(url) as db:
        await migrate(db)
        yield Live(settings, url, db, redactor)


@dataclass(frozen=True)
class Version:
    """One side of an eval."""

    workspace: Workspace
    lessons: Sequence[Lesson]
    listings: server_tools.Listings
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Session:
    live: Live
    options: Options
    models: ModelClient
    default: ModelOptions
    chosen: ModelOptions | None
    """Takes the place of all the workspace's models."""
    judge: ModelOptions
    """The same for every version."""
    cases: Mapping[str, Case]
    files: Mapping[str, dict[str, Path]]

    async def run(self, version: Version) -> Report:
        began, live, scenes = time.monotonic(), self.live, Scenes()
        platform = next(
            (c.partition(":")[0] for _, c in version.workspace.config.claims()), PLATFORMS[0].name
        )
        has_desk = any(case.channel == "desk" for case in self.cases.values())
        workspace = staged(
            taught(version.workspace, version.lessons), platform, self.chosen, has_desk=has_desk
        )
        chat = Chat({platform: SceneSurface(platform, scenes)}, Workspaces.of(workspace), live.redactor)
        meter = SceneMeter(self.models, self.default, scenes=scenes, on_spent=self.options.on_spent)
        tools = server_tools.tools_of(version.listings)

        async def listed(*_: object) -> list[Tool]:
            return tools

        async with scratch_database(live.url, live.db) as db:
            parts = Parts(live.settings, db, chat, meter, Audit(live.redactor), EvalRegistry(scenes=scenes))
            wire(parts)
            sources = parts.registry.tool_sources
            sources[sources.index(parts.shared.mcp.tools)] = listed
            parts.registry.context_sources.remove(parts.shared.mcp.missing_servers)
            stage = Stage(db, chat, parts.shared.engine, workspace, scenes)
            await follow_settings(db, [workspace])
            async with stage.working():
                notes = [
                    *version.notes,
                    *_left_out(version.workspace),
                    *await fill_knowledge(db, stage, version.lessons, self.options.tell),
                    *await embed_knowledge(db, parts.shared.recall.embedder, self.options.tell),
                ]
                results = await self._attempt_all(stage, meter)
        model = meter.model(workspace, "agent").model
        seconds = time.monotonic() - began
        return Report(
            workspace.name, workspace.digest, model, results, seconds, tuple(notes), workspace.commit
        )

    async def _attempt_all(self, stage: Stage, meter: Meter) -> tuple[CaseResult, ...]:
        used = [meter.model(stage.workspace, role) for role in ("agent", "reasoning", "fast")]
        local = {model.model: model for model in (*used, self.judge) if model.provider == "local"}
        for model in local.values():
            # Loading it would use up the few seconds that routing allows.
            await self.models.complete(
                model.model_copy(update={"max_tokens": 1}), Prompt("", (UserMessage("Hi"),))
            )
        attempts: dict[str, list[Attempt]] = {name: [] for name in self.cases}
        left = (name for _ in range(self.options.repeat) for name in self.cases)

        async def work() -> None:
            for name in left:
                made = await attempt(stage, self.cases[name], self.files[name], self.judge)
                attempts[name].append(made)
                self.options.on_attempt(name, made)

        await together(*(work() for _ in range(self.options.concurrency or (1 if local else CONCURRENCY))))
        return tuple(CaseResult(name, tuple(made)) for name, made in attempts.items())


def _left_out(workspace: Workspace) -> list[str]:
    notes = ["The workspace's hooks did not run."] if workspace.hooks else []
    if plugin := plugins_of(workspace).memory_plugin:
        notes.append(f"The built-in memory took the place of the plugin {plugin.name}.")
    return notes


@asynccontextmanager
async def open_session(
    live: Live, workspaces: Sequence[Workspace], suite: Suite, options: Options
) -> AsyncIterator[Session]:
    """`workspaces` are the versions that will be run, with the current one first."""
    current, settings = workspaces[0], live.settings.model_copy(update={"fallback_model": None})
    named = [one.model for w in workspaces for role, one in w.config.models if one and role != "fallback"]
    for name in filter(None, (options.model, options.judge)):
        if not current.allowance.allows_model(name):
            raise WatchbillError(f"The operator's policy does not allow {name} in {current.name}.")
    if options.model:
        settings, named = settings.model_copy(update={"model": options.model}), []
    async with open_models(settings, [*named, *filter(None, [options.judge])]) as (models, default):
        meter = Meter(models, default)
        chosen = meter.model(current, "agent", default.model) if options.model else None
        judge = meter.model(current, "reasoning", options.judge or (chosen.model if chosen else None))
        cases = {name: file.value for name, file in suite.cases.items()}
        yield Session(live, options, models, default, chosen, judge, cases, suite.attached())
