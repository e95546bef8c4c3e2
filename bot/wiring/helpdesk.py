"""Joins the help desk."""

from bot.wiring.parts import Parts
from core import helpdesk
from core.engine.tools import Tool
from core.helpdesk.hand_over import ESCALATE
from core.models.options import DEMO_MODEL
from core.workspaces import Workspace


def wire(parts: Parts) -> None:
    def suits_the_model(workspace: Workspace, tool: Tool) -> bool:
        """The demo model would call a person for every post, however it is told not to. The button stays."""
        is_hand_over = tool.name == ESCALATE and not tool.third_party
        return not (is_hand_over and parts.meter.model(workspace, "agent").name == DEMO_MODEL)

    helpdesk.register(parts.registry, parts.chat, parts.meter, parts.shared.recall)
    parts.registry.tool_filters.append(suits_the_model)
