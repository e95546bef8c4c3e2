"""Skills: instructions that stay out of the prompt until a trigger matches or an agent loads them."""

from core.chat.commands import Command
from core.content.skills import selection, store
from core.engine.registry import Registry

__all__ = ["register"]


def register(registry: Registry) -> None:
    registry.lookups.append(store.learned_skills)
    registry.prompt_notes.append(selection.note)
    registry.context_sources.append(selection.triggered)
    registry.implicit_tools.append(selection.tools)
    registry.add_command(Command("skills", "List this workspace's skills", selection.listing))
