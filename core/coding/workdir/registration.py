"""Offers the working directory's tools to agents, and tells them where they are."""

from collections.abc import Sequence
from dataclasses import replace

from core.chat import Person, Thread
from core.coding.workdir import cleanup, edit_tools, navigation, read_tools, run_tools
from core.coding.workdir.tool import WorkdirTool
from core.coding.workdir.workdirs import Workdirs
from core.engine.registry import Registry
from core.engine.tools import Tool
from core.engine.tools.toolbox import wants
from core.workspaces import Agent


def register(registry: Registry, workdirs: Workdirs, more: Sequence[WorkdirTool]) -> None:
    offers = [*read_tools.OFFERS, *edit_tools.OFFERS, *run_tools.OFFERS, *navigation.OFFERS, *more]
    if not workdirs.sandbox.host.confined:
        # Only the sandbox keeps their programs to reading.
        offers = [replace(offer, effect="write") if offer.group == "code" else offer for offer in offers]

    def wanted(agent: Agent) -> list[WorkdirTool]:
        return [offer for offer in offers if wants(agent, offer.name, offer.group)]

    async def tools(thread: Thread, _: Person, agent: Agent) -> list[Tool]:
        return [offer.tool(workdirs, thread.workspace.config) for offer in wanted(agent)]

    def whereabouts(thread: Thread, agent: Agent) -> str | None:
        if not wanted(agent):
            return None
        config = thread.workspace.config
        note = "Paths and commands start in this thread's own folder."
        if config.repositories:
            note += f" It holds git clones in: {', '.join(f'{name}/' for name in config.repositories)}."
        offline = workdirs.sandbox.host.confined and not config.sandbox_network
        return f"{note} Commands have no network." if offline else note

    registry.add_run_kind(cleanup.CLEAR, cleanup.ClearKind(workdirs.sandbox.job_folders))
    registry.add_run_kind(cleanup.CLEAR_COPIES, cleanup.ClearCopiesKind(workdirs.sandbox.job_folders))
    registry.erasers.append(cleanup.erase)
    registry.add_tool_source(tools, {offer.name: offer.group for offer in offers})
    registry.prompt_notes.append(whereabouts)
