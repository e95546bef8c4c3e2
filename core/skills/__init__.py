"""Skills: instructions that stay out of the prompt until a trigger matches or an agent loads them."""

from core.commands import Command
from core.registry import Registry
from core.skills import offering

__all__ = ["register"]


def register(registry: Registry) -> None:
    registry.prompt_notes.append(offering.note)
    registry.context_sources.append(offering.triggered)
    registry.implicit_tools.append(offering.tools)
    registry.add_command(Command("skills", "List this workspace's skills", offering.listing))
