"""How an agent keeps a plan: what it is told and shown, `update_plan`, and the guard on its writes.

Each version that a run has seen or written is in its journal, so guards and checks need no query.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.records import dump, load
from core.chat import TURN, Request, Thread
from core.delegation import hands_over_change
from core.delegation.plans import store
from core.delegation.plans.cards import checklist_card
from core.delegation.plans.plan import Plan
from core.delegation.subagent import FAILED, purpose_of
from core.engine.registry import AgentContext
from core.engine.sources import Sourced
from core.engine.tools import Call, Tool, Toolbox, ToolError
from core.runs import Ending, Run
from core.runs import store as runs
from core.workspaces import Agent
from core.workspaces.secrets import Redactor

PLAN, GOAL = "plan", "goal"
UPDATE_PLAN = "update_plan"

_SEEN = "plan:"
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_STEP = {
    "type": "object",
    "properties": {
        "text": _TEXT,
        "done_when": {**_TEXT, "description": "What can be observed once it is done."},
        "done": {"type": "boolean"},
    },
    "required": ["text", "done_when"],
}
_SCHEMA = {
    "type": "object",
    "properties": {
        "goal": _TEXT,
        "findings": _TEXTS,
        "steps": {"type": "array", "items": _STEP},
        "verification": {**_TEXTS, "description": "Commands that must succeed after the last edit."},
        "paused": {
            **_TEXT,
            "description": "Only if you must stop with open steps: what you need from a person.",
        },
    },
    "required": ["goal", "steps"],
}


@dataclass(frozen=True)
class PlanUpdate:
    id: str
    plan: Plan
    call: str = ""
    """The step of the call that wrote it. Empty for one that the run was shown."""


def versions(run: Run) -> list[PlanUpdate]:
    return [load(PlanUpdate, payload) for step, payload in run.journal.items() if step.startswith(_SEEN)]


def _note(run: Run, version: PlanUpdate) -> None:
    run.record(f"{_SEEN}{len(versions(run))}", version)


def serves(run: Run) -> str | None:
    """Whether the run does a round of a `PLAN` or of a `GOAL`, or None if neither."""
    return purpose if (purpose := purpose_of(run)) in (PLAN, GOAL) else None


def has_given_up(report: str) -> bool:
    return report.lstrip("*_# ").startswith(FAILED)


def must_plan(run: Run, agent: Agent) -> bool:
    return serves(run) is not None or (agent.planning and run.kind == TURN)


def prompt_note(thread: Thread, agent: Agent) -> str | None:
    if not must_plan(thread.run, agent) or serves(thread.run) == PLAN:
        return None
    return (
        f"Before you change anything, write a plan with {UPDATE_PLAN}. Mark each step done as soon as its "
        "done_when holds, and finish every step before you answer. A question needs no plan."
    )


async def context(agent_context: AgentContext) -> Sourced | None:
    run = agent_context.thread.run
    if run.kind != TURN or load(Request, run.input).starts_thread:
        return None
    kept = await store.find(run)
    if kept is None or not kept.plan.open_steps:
        return None
    # What a plan was drawn from is among this thread's sources already.
    if kept.run_kind == GOAL or (kept.run_kind and kept.requester != run.origin.requester):
        return Sourced(f"A plan that other work in this thread is busy with:\n{kept.plan.markdown}", ())
    _note(run, PlanUpdate(kept.id, kept.plan))
    paused = f"\n\nPaused: {kept.plan.paused}" if kept.plan.paused else ""
    return Sourced(
        f"This thread's unfinished plan, which “go ahead” refers to:\n{kept.plan.markdown}{paused}", ()
    )


async def guard(call: Call) -> None:
    run = call.thread.run
    lacks_plan = must_plan(run, call.agent) and not versions(run)
    if lacks_plan and (call.tool.effect != "read" or hands_over_change(call)):
        raise RefusalError(f"Write a plan with {UPDATE_PLAN} first, and then make this call again.")


def plan_tool(agent_context: AgentContext, _: Toolbox) -> Iterable[Tool]:
    run = agent_context.thread.run
    if must_plan(run, agent_context.agent) or (agent_context.agent.tools and versions(run)):
        description = "Write the whole plan, which people see as a checklist. Repeat what stays the same."
        yield Tool(UPDATE_PLAN, description, _SCHEMA, _update, effect="read", trust=None)


async def _update(call: Call) -> str:
    run = call.thread.run
    plan = load(Plan, _redacted(call.thread.redactor, dump(call.arguments))).checked()
    plan_id = await _save(call, plan)
    if serves(run) == GOAL and run.parent_id:
        run.stage(runs.signal(run.parent_id, None))
    elif not serves(run):
        await call.thread.outbox.send(PLAN, checklist_card(plan_id, plan))
    return f"Saved. Open steps: {len(plan.open_steps)}."


def _redacted(redactor: Redactor, value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(redactor, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(redactor, item) for item in value]
    return redactor.redact(value) if isinstance(value, str) else value


async def _save(call: Call, plan: Plan) -> str:
    run = call.thread.run
    owner = run.parent_id if serves(run) else None
    plan_id = next((version.id for version in versions(run)), str(owner or run.id))
    kept = await store.find(run, plan_id)
    seen = versions(run)
    if any(version.call == call.step for version in seen):
        return plan_id
    if any(version.call.partition(".")[0] == call.step.partition(".")[0] for version in seen):
        raise ToolError(f"Call {UPDATE_PLAN} once at a time.")
    if kept and seen and kept.plan != seen[-1].plan:
        _note(run, PlanUpdate(plan_id, kept.plan))
        raise ToolError(f"Not saved: a person has edited the plan. Go on from theirs:\n{kept.plan.markdown}")
    if kept and kept.run_id and not owner:
        run.stage(runs.end(kept.run_id, Ending("stopped", f"Taken up by {call.agent.name}.")))
    _note(run, PlanUpdate(plan_id, plan, call.step))
    run.stage(*store.save(run.origin, plan_id, plan, owner))
    return plan_id
