"""Adds a turn's steps to its thread's history as it goes, so that other turns know what it has found."""

from dataclasses import replace

from core.engine.agents import store
from core.engine.agents.opening import Opening
from core.engine.agents.transcript import Transcript
from core.engine.registry import AgentContext, Registry
from core.models import AssistantMessage

_KEPT = "kept:"


async def keep_steps(
    registry: Registry, agent_context: AgentContext, opening: Opening, transcript: Transcript, *, waits: bool
) -> None:
    """Stage the steps that the history lacks.

    A call goes in only together with its result, so that no other turn can come between them. What the model wrote
    beside a call that waits goes in at once.
    """
    run, entries = agent_context.thread.run, transcript.shown_entries()
    marks = [int(step.removeprefix(_KEPT)) for step in run.journal if step.startswith(_KEPT)]
    start = max(marks, default=0)
    last = entries[-1] if waits and entries else None
    end = len(entries) - isinstance(last, AssistantMessage)
    if waits and end in marks:
        return
    if marks and run.journal[f"{_KEPT}{start}"] and start < len(entries):
        entries[start] = replace(entries[start], text="")
    steps = entries[start:end]
    if waits:
        ahead = last.text if isinstance(last, AssistantMessage) and last.calls else ""
        steps += [AssistantMessage(ahead)] if ahead else []
        run.record(f"{_KEPT}{end}", bool(ahead))
    if marks:
        run.stage(store.take_in_asides(run.origin))
    await registry.memory.persist(
        agent_context, transcript.past, [*(() if marks else opening.requests), *steps]
    )
