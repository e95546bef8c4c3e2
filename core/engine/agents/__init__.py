"""Agents at work: who answers, what they are shown, and the turn that they take."""

from core.chat import TURN, Chat
from core.engine import source_store
from core.engine.agents import commands, last_results
from core.engine.agents.loop import Engine
from core.engine.agents.turn import TurnKind

__all__ = ["Engine", "register"]


def register(chat: Chat, engine: Engine) -> None:
    registry = engine.registry
    registry.add_run_kind(TURN, TurnKind(chat, engine))
    registry.context_sources.append(last_results.recall)
    registry.answer_listeners.append(last_results.keep)
    registry.erasers.append(source_store.erase)
    commands.register(registry)
