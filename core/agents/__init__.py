"""Agents at work: who answers, what they are shown, and the turn that they take."""

from core.agents import commands, last_results
from core.agents.loop import Engine
from core.agents.turn import TurnKind
from core.chat import TURN, Chat

__all__ = ["Engine", "register"]


def register(chat: Chat, engine: Engine) -> None:
    registry = engine.registry
    registry.add_run_kind(TURN, TurnKind(chat, engine))
    registry.context_sources.append(last_results.recall)
    registry.answer_listeners.append(last_results.keep)
    commands.register(registry)
