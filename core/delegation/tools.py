"""The tools with which an agent delegates. They change nothing themselves: a child's calls pass the gate."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from core.base.records import load
from core.chat import Person, Thread
from core.delegation import background
from core.delegation.reports import Report, report_of
from core.delegation.subagent import SUBAGENT, SubagentInput, built_in_types, find_agent, run_batch
from core.delegation.task import TASK
from core.engine.tools import Call, Outcome, Tool, ToolError
from core.engine.tools.toolbox import is_named, wants
from core.runs import Child, Ending, Suspend
from core.runs import store as runs
from core.safety.approvals import store as approvals
from core.workspaces import Agent

GROUP = "subagents"
MAX_BATCH = 200
_DELEGATE = "delegate:"


def _depth(thread: Thread) -> int:
    return load(SubagentInput, thread.run.input).depth if thread.run.kind == SUBAGENT else 0


async def subagent_tools(thread: Thread, _person: Person, agent: Agent) -> list[Tool]:
    if _depth(thread) >= thread.workspace.config.subagents.max_depth or not wants(agent, GROUP, *_TOOLS):
        return []
    agents = built_in_types() | {known.name: known for known in thread.workspace.agents}
    text, number = {"type": "string", "minLength": 1}, {"type": "integer", "minimum": 1, "maximum": 2**62}
    narrower = {"type": "array", "items": text, "description": "Globs that narrow its tools."}
    job = _schema({"agent": {"type": "string", "enum": list(agents)}, "prompt": text}, tools=narrower)
    schemas = {
        "delegate": job,
        "spawn_subagent": job,
        "batch_task": _schema(
            {"tasks": {"type": "array", "items": job, "minItems": 1, "maxItems": MAX_BATCH}}
        ),
        "wait_for_subagents": _schema({}, ids={"type": "array", "items": number, "maxItems": MAX_BATCH}),
        "subagent_status": _schema({"id": number}),
        "follow_up_subagent": _schema({"id": number, "prompt": text}),
        "cancel_subagent": _schema({"id": number}),
    }
    menu = "".join(f"\n{name}: {known.description or known.type}" for name, known in agents.items())
    return [
        # What a sub-agent has read is among the thread's sources already.
        Tool(
            name,
            description + menu * (name == "delegate"),
            schemas[name],
            function,
            "read",
            group=GROUP,
            trust=None,
        )
        for name, (function, description) in _TOOLS.items()
    ]


def _schema(required: Mapping[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "properties": {**required, **optional}, "required": list(required)}


def _may_change(agent: Agent) -> bool:
    return bool(agent.tools) and not agent.read_only


def hands_over_change(call: Call) -> bool:
    """Whether the call starts a child that may change something."""
    if call.tool.name == background.TOOL:
        return any(tool.name == call.arguments["tool"] and tool.effect != "read" for tool in call.toolbox)
    if call.tool.group != GROUP or call.tool.name not in ("delegate", "spawn_subagent", "batch_task"):
        return False
    jobs = call.arguments["tasks"] if call.tool.name == "batch_task" else [call.arguments]
    return any(_may_change(find_agent(call.thread.workspace, job["agent"])) for job in jobs)


async def _assignments(call: Call, *jobs: Mapping[str, Any]) -> list[SubagentInput]:
    planning = (await approvals.standing(call.thread)).mode == "plan"
    assignments = []
    for job in jobs:
        agent = find_agent(call.thread.workspace, job["agent"])
        if planning and _may_change(agent):
            raise ToolError(
                f"In plan mode only read-only agents may be used, such as explore, and not {agent.name}."
            )
        allowed = [
            tool.name for tool in call.toolbox if is_named(job.get("tools", ["*"]), tool.name, tool.group)
        ]
        assignments.append(
            SubagentInput(agent.name, job["prompt"], tuple(allowed), depth=_depth(call.thread) + 1)
        )
    return assignments


def _told(label: str, report: Report) -> str:
    return f"{label} {'finished' if report.ok else 'failed'}:\n{report.text}"


async def _delegate(call: Call) -> Outcome:
    run, name = call.thread.run, f"{_DELEGATE}{call.step}"
    # A child that exists keeps what it was given, whatever the mode has become.
    if name not in run.journal and not run.child(name):
        [assignment] = await _assignments(call, call.arguments)
        # No await from here on: the calls of one answer run side by side, and each must count the others.
        begun = [run.child(step) for step in run.journal if step.startswith(_DELEGATE)]
        if sum(not (c and c.finished) for c in begun) >= call.thread.workspace.config.subagents.concurrency:
            raise Suspend
        run.record(name, True)
        run.stage(runs.start(run.new_child(name, SUBAGENT, assignment)))
    if not (child := run.child(name)) or not child.finished:
        raise Suspend
    report = report_of(child)
    return Outcome(_told(f"Sub-agent {child.id}", report), is_error=not report.ok)


async def _batch(call: Call) -> str:
    reports = run_batch(call.thread, f"batch:{call.step}", await _assignments(call, *call.arguments["tasks"]))
    return "\n\n".join(_told(f"Task {number}", report) for number, report in enumerate(reports, 1))


async def _spawn(call: Call) -> str:
    [assignment] = await _assignments(call, call.arguments)
    return await _start(call, assignment)


async def _start(call: Call, assignment: SubagentInput) -> str:
    child = await background.start(
        call, SUBAGENT, assignment, call.thread.workspace.config.subagents.concurrency
    )
    return f"Started as sub-agent {child.id}. You will be told when it ends, so do not poll."


async def _find(call: Call, run_id: int) -> tuple[Child, Any]:
    """Find the run's own child or, for a turn, one that the same person's earlier turn started in this thread."""
    run = call.thread.run
    row = await run.db.row(runs.find(run_id, run.origin))
    if row and row["input"] and row["kind"] in (SUBAGENT, TASK):
        theirs = (row["conversation"], row["requester"]) == (run.origin.conversation, run.origin.requester)
        if row["parent_id"] == run.id or (theirs and run.parent_id is None):
            return load(Child, row), row
    raise ToolError(f"You have no sub-agent or task {run_id}.")


async def _describe(call: Call, child: Child) -> str:
    run = call.thread.run
    if child.finished:
        background.mark_heard(run, child)
        return _told(str(child.id), report_of(child))
    latest = await background.progress(run, child)
    return f"{child.id} is {child.status}, and you will be told when it ends. {latest[1] if latest else ''}".strip()


async def _wait(call: Call) -> str:
    run = call.thread.run
    ids = call.arguments.get("ids") or [child.id for child in run.children(background.PREFIX)]
    found = [await _find(call, run_id) for run_id in ids]
    # Described before waiting, so that one which ends early does not report to the thread by itself.
    told = [await _describe(call, child) for child, _ in found]
    if any(row["parent_id"] == run.id and not child.finished for child, row in found):
        raise Suspend
    return "\n\n".join(told) or "You have started none."


async def _status(call: Call) -> str:
    return await _describe(call, (await _find(call, call.arguments["id"]))[0])


async def _follow_up(call: Call) -> str:
    run, prompt = call.thread.run, call.arguments["prompt"]
    child, row = await _find(call, call.arguments["id"])
    if row["kind"] != SUBAGENT:
        raise ToolError("A task takes no follow-up.")
    message = {"text": prompt, "key": f"{run.key} {call.step}"}
    if f"followed:{call.step}" not in run.journal:
        run.record(f"followed:{call.step}", True)
        if not row["ending"]:
            run.stage(runs.signal(child.id, message))
        await run.checkpoint()
    if {"payload": message} in await run.db.rows(runs.signals(child.id)):
        return f"Sub-agent {child.id} will get that at its next step."
    earlier = load(SubagentInput, row["input"])
    [now] = await _assignments(
        call, {"agent": earlier.agent, "prompt": prompt, "tools": earlier.allowed or ()}
    )
    return await _start(call, replace(now, previous=child.id))


async def _cancel(call: Call) -> str:
    child, _ = await _find(call, call.arguments["id"])
    if child.finished:
        return await _describe(call, child)
    call.thread.run.stage(runs.end(child.id, Ending("stopped", f"Cancelled by {call.agent.name}.")))
    return f"{child.id} is cancelled."


_TOOLS: dict[str, tuple[Callable[[Call], Awaitable[Outcome | str]], str]] = {
    "delegate": (
        _delegate,
        "Give a task to a sub-agent and wait for its report. It sees only your prompt. The agents:",
    ),
    "batch_task": (_batch, "Give tasks to several sub-agents at once, and wait for all their reports."),
    "spawn_subagent": (_spawn, "Start a sub-agent in the background, and get its id."),
    "wait_for_subagents": (_wait, "Wait for background work, by default all that you have started."),
    "subagent_status": (_status, "How background work stands, with its report if it has finished."),
    "follow_up_subagent": (_follow_up, "Tell a sub-agent more. A finished one goes on under a new id."),
    "cancel_subagent": (_cancel, "Stop background work."),
}
GROUPS = dict.fromkeys(_TOOLS, GROUP)
