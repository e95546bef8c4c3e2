"""A sub-agent's own to-do list, which nobody else sees."""

from collections.abc import Iterable

from core.delegation import SUBAGENT
from core.delegation.plans.tracking import has_given_up, serves
from core.delegation.verifier import UnsupportedClaim, code
from core.engine.registry import AgentContext, Draft
from core.engine.tools import Call, Tool, Toolbox
from core.memory.checklist import MOST_OPEN, Checklist
from core.runs import Run

UPDATE_TODOS = "update_todos"


def todo_tool(agent_context: AgentContext, toolbox: Toolbox) -> Iterable[Tool]:
    run = agent_context.thread.run
    if run.kind == SUBAGENT and not serves(run) and any(toolbox):
        texts = {"type": "array", "items": {"type": "string"}, "maxItems": MOST_OPEN}
        yield Tool(
            UPDATE_TODOS,
            "Keep your own to-do list for a long task: add items, and complete items by their text.",
            {"type": "object", "properties": {"add": texts, "complete": texts}},
            _update,
            effect="read",
            trust=None,
        )


async def _todos(run: Run) -> Checklist:
    await run.checkpoint()
    name = f"todo/{run.id}"
    return Checklist.of(
        run.origin, name, await run.db.rows(Checklist.query(run.origin, name, with_done=MOST_OPEN))
    )


async def _update(call: Call) -> str:
    run = call.thread.run
    todos = await _todos(run)
    run.stage(
        *map(todos.complete, call.arguments.get("complete", ())),
        *map(todos.add, map(call.thread.redactor.redact, call.arguments.get("add", ()))),
    )
    return (await _todos(run)).markdown or "The list is empty."


async def check_todos(draft: Draft) -> list[UnsupportedClaim]:
    if has_given_up(draft.text) or all(step.call.name != UPDATE_TODOS for step in draft.steps):
        return []
    left = [code(item.text) for item in (await _todos(draft.agent_context.thread.run)).items if not item.done]
    cure = "Do and complete them, or report that you failed."
    return [UnsupportedClaim(f"To-dos are still open: {', '.join(left[:5])}.", cure)] if left else []
