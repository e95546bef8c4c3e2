"""The calls that await approval in a thread, for the other turns of that thread to know of."""

import json

from core.base.db import Row
from core.base.records import load
from core.base.text import without_middle
from core.chat import TURN
from core.engine.registry import AgentContext
from core.engine.sources import Source, Sourced
from core.runs import Run
from core.safety.approvals import store
from core.safety.approvals.approval import ApprovalRequest
from core.safety.approvals.verdict import CallFacts

_FINDING_CHARACTERS = 3000
_HEADING = (
    "Earlier requests are in hand. These calls await approval, and run once approved. "
    "One that the latest message changes or objects to is withdrawn without your help:"
)


async def waiting_calls(run: Run) -> list[CallFacts]:
    return [_subject(row) for row in await run.db.rows(store.waiting_beside(run))]


def _subject(row: Row) -> CallFacts:
    return load(ApprovalRequest, row["input"]).subject


async def as_context(agent_context: AgentContext) -> Sourced | None:
    """List the waiting calls, and what triggers and sub-agents read on the way. A turn's is in the history."""
    run = agent_context.thread.run
    if run.kind != TURN or run.input["starts_thread"]:
        return None
    if not (waiting := await run.db.rows(store.waiting_beside(run))):
        return None
    lines = [_HEADING]
    lines += [
        f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)[:300]}"
        for call in map(_subject, waiting)
    ]
    rows = await run.db.rows(store.findings(run, [row["parent_id"] for row in waiting]))
    findings = [
        load(Source, row | {"text": without_middle(row["text"], _FINDING_CHARACTERS)})
        for row in reversed(rows)
    ]
    lines += [f"\nOn the way, that work read {source.name}:\n{source.text}" for source in findings]
    return Sourced("\n".join(lines), tuple(findings))
