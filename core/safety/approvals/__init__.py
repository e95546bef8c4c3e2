"""The one gate before every tool call, and the approvals, grants, modes and pauses that it goes by."""

from core.base.db import Database
from core.chat import Chat
from core.chat.channel_claims import ChannelClaims
from core.chat.commands import Command
from core.engine.registry import Registry
from core.safety.approvals import pending
from core.safety.approvals.approval import APPROVAL, ApprovalKind
from core.safety.approvals.commands import GateCommands
from core.safety.approvals.gate import ApprovalGate
from core.safety.approvals.presses import Presses
from core.safety.approvals.store import erase, wake_waiting
from core.safety.audit import Audit

__all__ = ["ApprovalGate", "register", "wake_waiting"]


def register(registry: Registry, db: Database, chat: Chat, audit: Audit) -> None:
    controls = GateCommands(registry, audit)
    registry.add_run_kind(APPROVAL, ApprovalKind(chat, audit, ChannelClaims(db, chat.workspaces)), asks=True)
    registry.context_sources.append(pending.as_context)
    registry.erasers.append(erase)
    for command in (
        Command("decide", "Decide an approval", Presses(audit).decide, hidden=True),
        Command(
            "mode",
            "Show or set when tools need approval",
            controls.mode,
            "[ask|accept-edits|guarded|auto|plan]",
        ),
        Command(
            "permissions",
            "Show or change each tool's standing",
            controls.permissions,
            "[allow TOOL|deny TOOL|grants|revoke ID|reset]",
        ),
        Command("pause", "Freeze all writes and triggers in this workspace", controls.pause),
        Command("unpause", "Let writes run again", controls.unpause),
    ):
        registry.add_command(command)
