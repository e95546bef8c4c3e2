"""Workflows: steps for agents, tools and approvers, each a child run, in the order that a file gives."""

from core.automation.workflows import lock_store, locks
from core.automation.workflows.commands import USAGE, WorkflowCommands, choices
from core.automation.workflows.kind import WorkflowKind
from core.automation.workflows.lock_commands import LockCommands, fixed_names, list_locks
from core.automation.workflows.progress import WORKFLOW
from core.automation.workflows.start import agent_problems
from core.chat import Chat
from core.chat.commands import Command
from core.engine.registry import Registry
from core.safety.audit import Audit

__all__ = ["agent_problems", "register"]


def register(registry: Registry, chat: Chat, audit: Audit) -> None:
    commands, by_hand = WorkflowCommands(registry, audit), LockCommands(audit)
    registry.add_run_kind(WORKFLOW, WorkflowKind(registry, chat, audit))
    for command in (
        Command("workflow", "Run workflows, and follow them", commands.handle, USAGE, choices=choices),
        Command(
            "lock", "Freeze the workflows that take a lock", by_hand.lock, "NAME REASON", choices=fixed_names
        ),
        Command("unlock", "Lift a freeze", by_hand.unlock, "NAME [force]", choices=fixed_names),
        Command("locks", "Show who holds or has frozen each lock", list_locks),
    ):
        registry.add_command(command)
    registry.commands.sources.append(commands.of)
    registry.guards.append(locks.hold_back_while_frozen)
    registry.erasers.append(lock_store.erase)
