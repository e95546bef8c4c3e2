"""Joins the memory features."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.wiring.parts import Parts
from core.chat.commands import Command
from core.memory import timeline, working
from core.memory.command import USAGE, MemoryCommand
from core.memory.consent import follow_settings
from core.memory.dream import DREAM, DreamKind, dream
from core.memory.forget import FORGET, ForgetKind, forget
from core.memory.nightly import NIGHTLY, NightlyKind
from core.memory.provider import BuiltInMemory
from core.memory.resume import Resume
from core.memory.summaries import SUMMARY, SummaryKind
from core.memory.sweep import SWEEP, SweepKind
from core.runs import Scheduler


def wire(parts: Parts) -> None:
    registry, workspaces, recall = parts.registry, parts.chat.workspaces, parts.shared.recall
    registry.memory = BuiltInMemory(parts.meter, recall)
    timeline.register(registry, parts.meter)
    for tool in working.tools(parts.audit.redactor):
        registry.add_tool(tool)
    for command in (
        Command("memory", "Show or change what I remember", MemoryCommand(recall, parts.audit), USAGE),
        Command("dream", "Draw facts from this channel's new messages", dream),
        Command("resume", "List the latest conversations", Resume(parts.meter)),
        Command("forget", "Erase this thread, or yourself", forget, "[me]"),
    ):
        registry.add_command(command)
    scheduler = parts.shared.scheduler = Scheduler(parts.db, registry.schedule_sources)
    nightly = NightlyKind(workspaces, registry.erasers)
    registry.add_run_kind(NIGHTLY, nightly)
    registry.add_run_kind(SUMMARY, SummaryKind(workspaces, parts.meter))
    registry.add_run_kind(DREAM, DreamKind(parts.chat, parts.meter, parts.audit.redactor))
    registry.add_run_kind(FORGET, ForgetKind(registry.erasers, parts.audit))
    registry.add_run_kind(SWEEP, SweepKind(registry.exchange_erasers))
    registry.schedule_sources.append(nightly.schedules)

    @asynccontextmanager
    async def service() -> AsyncIterator[None]:
        await follow_settings(parts.db, workspaces)
        async with scheduler:
            yield

    parts.worker_services.append(service)
    parts.change_listeners.append(lambda _: follow_settings(parts.db, workspaces))
