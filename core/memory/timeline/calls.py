"""Notes each tool call for its thread's timeline, with the start of what it returned."""

import json

from core.base.text import clip
from core.engine.tools import Call, Outcome
from core.memory import working
from core.memory.timeline import store
from core.memory.timeline.entries import READ_THREAD
from core.memory.timeline.steps import id_of_call

CALL_CHARACTERS = 300
"""Of its arguments, and of its result."""


async def note_call(call: Call, outcome: Outcome) -> Outcome:
    tool, run = call.tool, call.thread.run
    if tool.name == READ_THREAD or tool.group == working.GROUP:
        # Bookkeeping shows in no timeline.
        run.stage(store.add_event(run.id, "call", ""))
        return outcome
    # What is read from memory or from another channel has an audience of its own, which a copy would lose.
    has_own_audience = bool(outcome.sources) or tool.trust is None or tool.group == "artifacts"
    arguments = call.thread.redactor.redact(json.dumps(call.arguments, ensure_ascii=False)[:10_000])
    ending = "failed" if outcome.is_error else "succeeded"
    text = f"{call.agent.name} called {tool.name} {clip(arguments, CALL_CHARACTERS)}, which {ending}"
    call_id = None
    if outcome.text and not has_own_audience:
        text += f": {clip(' '.join(outcome.text[:10_000].split()), CALL_CHARACTERS)}"
        if len(outcome.text) > CALL_CHARACTERS:
            call_id = id_of_call(run, call.step)
    run.stage(store.add_event(run.id, "call", text, call_id=call_id))
    return outcome
