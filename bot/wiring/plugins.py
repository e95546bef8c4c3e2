"""Joins plugins, and the one that is built in."""

import asyncio
from collections.abc import Callable
from functools import cache

from bot.settings import Settings, variables
from bot.wiring.parts import Parts
from core.delegation import background
from core.pages import publishing, store
from core.pages.serving import Server
from core.plans.keeping import UPDATE_PLAN
from core.plans.todos import UPDATE_TODOS
from core.plugins import joining
from core.plugins.calling import within
from core.plugins.roster import LOAD_SECONDS, Loader, Names
from core.registry import Registry
from core.secrets.lending import Lender
from core.skills.offering import LOAD_SKILL
from core.tools.toolbox import LOAD_TOOLS
from core.triggers.checks import sources_of
from core.workspaces import Workspaces
from core.workspaces.sections.triggers import BUILT_IN_SOURCES, Trigger

_IMPLICIT_TOOLS = (LOAD_SKILL, LOAD_TOOLS, UPDATE_PLAN, UPDATE_TODOS, background.TOOL)


def wire(parts: Parts) -> None:
    """Last, so that a built-in tool keeps its name whatever happens."""
    registry, workspaces = parts.registry, parts.chat.workspaces
    joining.register(registry, workspaces, parts.audit, Lender(variables, parts.audit.redactor))
    registry.add_route(Server(parts.db, workspaces).route)
    registry.erasers.append(store.erase)


def loader(settings: Settings, offline: Callable[[Settings, Workspaces], Registry]) -> Loader:
    async def names() -> Names:
        empty = Workspaces(settings.workspaces)
        registry = offline(settings, empty)
        groups = {tool.name: tool.group or tool.name for tool in registry.tools} | registry.sourced_tools
        return Names(
            groups=frozenset(groups.values()),
            tools=frozenset([*groups, *_IMPLICIT_TOOLS]),
            commands=frozenset(registry.commands.names),
            sources=frozenset([*BUILT_IN_SOURCES, *await sources_of(registry, empty.default)]),
            trigger_keys=frozenset(["name", *Trigger.model_fields]),
        )

    @cache
    def reserved() -> Names:
        # On a thread, since the first load is made from a loop that is already running.
        return within(10 * LOAD_SECONDS, lambda: asyncio.run(names()))

    pages = publishing.make_plugin(settings.base_url, is_public=bool(settings.public_url))
    return Loader({publishing.NAME: pages}, reserved)
