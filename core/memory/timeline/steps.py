"""Finds a model's steps in the journal of the run that took them."""

from collections.abc import Iterator
from typing import Any

from core.engine.agents.loop import MODEL_CALL
from core.models import AssistantMessage
from core.runs import Run


def step_of_remark(run: Run, message: AssistantMessage) -> str | None:
    """The journal's step in which the model wrote this beside its calls. None for an answer or a draft.

    What is written beside a call that waits is stored ahead of the call, and so comes without it.
    """
    ids = [call.id for call in message.calls]
    for step, written in _latest_first(run):
        written_ids = [call["id"] for call in written.get("calls", ())]
        if message.text and written["text"] == message.text and ids in ([], written_ids):
            return step if written_ids else None
    return None


def id_of_call(run: Run, name: str) -> str | None:
    """The id under which the history keeps the result of a call, given its `Call.step`. None if no model made it."""
    number, _, index = name.partition(".")
    for step, written in _latest_first(run):
        if step.startswith(f"{MODEL_CALL}{number}."):
            return {str(at): call["id"] for at, call in enumerate(written.get("calls", ()))}.get(index)
    return None


def _latest_first(run: Run) -> Iterator[tuple[str, dict[str, Any]]]:
    for step, payload in reversed(run.journal.items()):
        if step.startswith(MODEL_CALL) and isinstance(payload, dict) and "completion" in payload:
            yield step, payload["completion"]["message"]
