"""Joins the built-in features to one registry. Wiring opens nothing, and imports nothing heavy."""

from bot.settings import Settings
from bot.wiring import (
    chat,
    console,
    evals,
    helpdesk,
    inquiries,
    mcp,
    memory,
    plans,
    plugins,
    recall,
    review,
    sandbox,
    sources,
    triggers,
    web,
    workflows,
)
from bot.wiring.parts import Parts
from core import delegation, learning
from core.base.db import Database
from core.chat import COMMAND, Chat
from core.chat.commands import CommandKind, CommandTable
from core.delegation import teams
from core.engine import agents
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.evals import save
from core.models import ModelClient
from core.ops import status, usage
from core.ops.figures import tally
from core.ops.telemetry import command as trace
from core.safety import approvals, audit, questions
from core.safety.hooks import Hooks
from core.workspaces import Workspaces
from core.workspaces.secrets import Redactor


def wire(parts: Parts) -> None:
    registry, hooks = parts.registry, Hooks(parts.audit.redactor)
    registry.add_run_kind(COMMAND, CommandKind(parts.chat, registry.commands))
    hooks.register(registry)
    registry.guards.append(hooks.before_tool)
    engine = agents.Engine(registry, parts.meter, approvals.ApprovalGate(parts.audit, registry.guards))
    parts.shared.engine = engine
    agents.register(parts.chat, engine)
    delegation.register(parts.chat, engine)
    approvals.register(registry, parts.db, parts.chat, parts.audit)
    questions.register(registry, parts.chat)
    usage.register(registry, parts.meter, parts.audit)
    parts.worker_services.append(lambda: tally.in_background(parts.db))
    audit.register(registry, parts.audit)
    status.register(registry)
    trace.register(registry, parts.audit)
    save.register(registry, parts.meter, parts.audit)
    teams.register(registry, parts.chat)
    for feature in (mcp, chat, recall, memory, web, sandbox, review, sources, workflows, evals, console):
        feature.wire(parts)
    plans.wire(parts, engine)
    helpdesk.wire(parts)
    inquiries.wire(parts)
    learning.register(registry, parts.chat, parts.meter, parts.audit, parts.evaluator)
    triggers.wire(parts, engine)
    plugins.wire(parts)

    async def judge_waiting_calls_again(_: list[str]) -> None:
        await parts.db.batch(approvals.wake_waiting())

    parts.change_listeners.append(judge_waiting_calls_again)


def offline_registry(settings: Settings, workspaces: Workspaces) -> Registry:
    """Build a registry only to ask what there is. It has no database, model or platform."""
    nowhere = Chat({}, workspaces)
    parts = Parts(settings, Database(""), nowhere, Meter(ModelClient({})), audit.Audit(Redactor()))
    wire(parts)
    return parts.registry


def built_in_commands(settings: Settings) -> CommandTable:
    return offline_registry(settings, Workspaces(settings.workspaces)).commands
