"""Joins the chat features."""

from bot.wiring.parts import Parts
from core.chat import DASHBOARD
from core.chat.admin_notices import ADMIN_NOTICE, AdminNoticeKind
from core.chat.flood_control import NOTICE, NoticeKind
from core.chat.inbox import SUGGESTIONS
from core.chat.suggestions import SuggestionsKind
from core.content import channels
from core.ops import feedback
from core.ops.dashboard import DashboardKind
from core.safety import access


def wire(parts: Parts) -> None:
    registry = parts.registry
    registry.commands.offer("agent", lambda workspace: [agent.name for agent in workspace.agents])
    registry.add_run_kind(NOTICE, NoticeKind(parts.chat))
    registry.add_run_kind(ADMIN_NOTICE, AdminNoticeKind(parts.chat))
    registry.add_run_kind(DASHBOARD, DashboardKind(parts.chat))
    registry.add_run_kind(SUGGESTIONS, SuggestionsKind(parts.chat))
    access.register(registry, parts.audit)
    feedback.register(registry)
    channels.register(registry)
