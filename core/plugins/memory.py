"""A plugin's memory provider, in the place of recall. A thread's history and working memory stay built in."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.base.db import Sql
from core.base.erasure import Erasure
from core.base.errors import RefusalError, UnavailableError
from core.base.records import load
from core.chat import RunScope, Thread
from core.chat.store import visible_channels
from core.engine.registry import AgentContext, History, MemoryProvider, RequestMessage
from core.engine.sources import ANYWHERE, Source, Sourced
from core.memory import working
from core.memory.consent import require_consent
from core.models import AssistantMessage, ToolResult
from core.plugins import interface
from core.plugins.calls import CrashError, call
from core.plugins.contexts import Contexts
from core.plugins.loading import LoadedPlugin
from core.plugins.workspace_plugins import plugins_of
from core.runs import Ending, NewRun, Origin, Run
from core.runs import store as runs
from core.workspaces import Workspaces

log = logging.getLogger(__name__)

FORGET = "plugin-forget"
TURN_SECONDS = 10
FORGET_SECONDS = 120
MAX_RECALLED = 20_000


def _for_the_log(error: interface.PluginError | TimeoutError) -> str:
    """Describe an error by what the provider meant to say: any other exception may quote what people wrote."""
    if isinstance(error, TimeoutError):
        return "it took too long"
    return "it raised" if isinstance(error, CrashError) else str(error)


@dataclass(frozen=True)
class PluginMemory:
    built_in: MemoryProvider
    contexts: Contexts

    async def load_history(self, thread: Thread, bookmark: Any = None) -> History:
        return await self.built_in.load_history(thread, bookmark)

    async def build_context(self, agent_context: AgentContext, history: History) -> Sequence[Sourced]:
        thread = agent_context.thread
        if not (plugin := plugins_of(thread.workspace).memory_plugin):
            return await self.built_in.build_context(agent_context, history)
        visible = visible_channels(thread.run.origin.audience)
        channels = frozenset(row["key"] for row in await thread.run.db.rows(visible))
        recalled = await self._ask(plugin, agent_context, "recall", agent_context.text, channels)
        blocks = [await working.context(agent_context)]
        if text := thread.redactor.redact(str(recalled or ""))[:MAX_RECALLED]:
            # The plugin does not say which channel it drew on, so each that it was offered counts.
            drawn_on = (Source("the plugin's memory", "", "recalled", audience=key) for key in channels)
            blocks.append(
                Sourced(text, (Source("the plugin's memory", text, "recalled", said_in=ANYWHERE), *drawn_on))
            )
        return [block for block in blocks if block]

    async def persist(
        self,
        agent_context: AgentContext,
        shown: History,
        turn: Sequence[RequestMessage | AssistantMessage | ToolResult],
    ) -> None:
        await self.built_in.persist(agent_context, shown, turn)

    async def remember(self, agent_context: AgentContext, answer: str) -> None:
        thread, run = agent_context.thread, agent_context.thread.run
        if plugin := plugins_of(thread.workspace).memory_plugin:
            try:
                await require_consent(thread, agent_context.person)
            except RefusalError:
                return
            request, answer = (
                agent_context.text.removeprefix(f"{agent_context.person.name}: "),
                thread.redactor.redact(answer),
            )
            exchange = interface.Exchange(id=run.key, request=request, answer=answer, at=run.created_at)
            await self._ask(plugin, agent_context, "remember", exchange)

    async def _ask(
        self, plugin: LoadedPlugin, agent_context: AgentContext, method: str, *arguments: object
    ) -> object:
        """Call the provider. If it fails, the turn goes on without it."""
        context = await self.contexts.of_thread(plugin, agent_context.thread, agent_context.person)
        await agent_context.thread.run.checkpoint()
        try:
            function = getattr(plugin.code.declared.memory, method)
            return await call(plugin.name, TURN_SECONDS, function, context, *arguments)
        except (interface.PluginError, TimeoutError) as error:
            log.warning("The plugin %s could not %s: %s", plugin.name, method, _for_the_log(error))
            return None


@dataclass(frozen=True)
class _Order:
    plugin: str
    before: datetime
    conversation: str | None
    person: str | None
    exchanges: tuple[str, ...] = ()


@dataclass(frozen=True)
class PluginForgetKind:
    """A run of its own, so that it outlasts a crash and a provider that is down."""

    workspaces: Workspaces
    contexts: Contexts

    def erase(self, erasure: Erasure) -> list[Sql]:
        """A plugin that is broken just now may be the provider."""
        if not (workspace := self.workspaces.get(erasure.workspace)):
            return []
        workspace_plugins, nobody = plugins_of(workspace), Origin.nobody(erasure.workspace)
        names = (
            [workspace_plugins.memory_plugin.name]
            if workspace_plugins.memory_plugin
            else workspace_plugins.faults.keys() - workspace_plugins.loaded.keys()
        )
        key = f"{FORGET}:{erasure.workspace}:{erasure.subject}:{erasure.before.isoformat()}"
        orders = [
            _Order(name, erasure.before, erasure.conversation, erasure.person, erasure.exchanges)
            for name in names
        ]
        return [runs.start(NewRun(f"{key}:{order.plugin}", FORGET, nobody, order)) for order in orders]

    async def advance(self, run: Run) -> None:
        workspace, order = RunScope(run, self.workspaces).workspace, load(_Order, run.input)
        workspace_plugins = plugins_of(workspace)
        plugin = workspace_plugins.loaded.get(order.plugin)
        if plugin is None and order.plugin in workspace_plugins.faults:
            raise UnavailableError(f"The plugin {order.plugin} is broken, and may have something to forget.")
        if plugin and (provider := plugin.code.declared.memory) is not None:
            context = await self.contexts.of_workspace(plugin, workspace)
            erasure = interface.Erasure(
                before=order.before,
                conversation=order.conversation,
                person=order.person,
                exchanges=order.exchanges,
            )
            await run.checkpoint()
            try:
                await call(plugin.name, FORGET_SECONDS, provider.forget, context, erasure)
            except (interface.PluginError, TimeoutError) as error:
                why = _for_the_log(error)
                raise UnavailableError(f"The plugin {plugin.name} could not forget: {why}") from None

    async def wind_up(self, run: Run, ending: Ending) -> None:
        log.error(
            "A plugin of %s was to forget something, and has not: %s", run.origin.workspace, ending.reason
        )
