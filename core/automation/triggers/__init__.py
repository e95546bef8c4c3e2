"""Triggers: times, webhooks, messages and watched sources that start an agent or a workflow in a channel."""

from functools import partial

from aiohttp import web

from core.automation.triggers import command, groups, polling, store, webhooks
from core.automation.triggers.checks import problems
from core.automation.triggers.failures import COMPLAINT, FailureNoticeKind
from core.automation.triggers.firing import FiringKind
from core.automation.triggers.message_matching import MessageMatcher
from core.automation.triggers.tool import GROUP, NAME, TriggerTool
from core.base.db import Database
from core.chat import Chat
from core.chat.channel_claims import ChannelClaims
from core.chat.commands import Command
from core.engine.agents import Engine
from core.runs import Scheduler
from core.runs.types import FIRING
from core.safety.audit import Audit

__all__ = ["problems", "register"]


def register(
    db: Database, chat: Chat, engine: Engine, scheduler: Scheduler, secrets: polling.Secrets, audit: Audit
) -> None:
    registry, claims = engine.registry, ChannelClaims(db, chat.workspaces)
    registry.add_run_kind(FIRING, FiringKind(chat, engine, claims, audit))
    registry.add_run_kind(store.LOOK, polling.PollKind(chat, registry, scheduler, secrets, audit))
    registry.add_run_kind(COMPLAINT, FailureNoticeKind(chat, claims))
    registry.schedule_sources.append(partial(polling.schedules, db, chat))
    registry.routes.append(web.post(webhooks.PATH, webhooks.Webhooks(db, chat, secrets).receive))
    registry.message_listener = MessageMatcher(db)
    registry.guards.append(groups.refuse_if_resolved)
    registry.erasers.append(store.erase)
    registry.add_tool_source(TriggerTool(registry, scheduler, audit).tools, {NAME: GROUP})
    handler, summary = command.TriggersCommand(chat, scheduler, audit), "List, pause, run or delete triggers"
    registry.add_command(Command("triggers", summary, handler, command.USAGE, choices=command.choices))
