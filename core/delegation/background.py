"""Children that work while their parent goes on: starting them, and how the parent hears of them."""

import json
from collections.abc import Iterable
from dataclasses import replace

from core.chat import TURN
from core.delegation.reports import notice_key, report_of
from core.delegation.task import TASK, TaskInput
from core.engine.agents.history import as_data
from core.engine.agents.loop import MODEL_CALL
from core.engine.agents.store import withdraw_notice
from core.engine.registry import AgentContext
from core.engine.tools import Call, Outcome, Tool, Toolbox, ToolError
from core.engine.tools.arguments import parse_arguments
from core.engine.tools.toolbox import is_named
from core.runs import Budget, Child, Run
from core.runs import store as runs

PREFIX = "background:"
TOOL = "run_in_background"
_PROGRESS_CHARACTERS = 300


async def start(call: Call, kind: str, work: object, limit: int, budget: Budget | None = None) -> Child:
    """A turn's child outlives it and reports to the thread. A sub-agent's child ends with it."""
    run, name = call.thread.run, f"{PREFIX}{call.step}"
    if run.child(name) is None and name not in run.journal:
        if run.tokens >= run.budget.tokens:
            raise ToolError("Not started: the token budget is spent.")
        rows = await run.db.rows(runs.open_in(run.origin))
        at_work = {row["key"] for row in rows if row["kind"] == kind and f"/{PREFIX}" in row["key"]}
        # The calls of one answer run side by side, so the database may not know of their children yet.
        beside = f"{name.rpartition('.')[0]}."
        at_work |= {f"{run.key}/{s}" for s, k in run.journal.items() if s.startswith(beside) and k == kind}
        if len(at_work) >= limit:
            raise ToolError(
                f"{limit} are already at work in this thread. Wait for one to finish, or cancel one."
            )
        run.record(name, kind)
    return await run.spawn(name, kind, work, detached=run.kind == TURN, budget=budget)


def mark_heard(run: Run, child: Child) -> None:
    """Note that the agent has been given the child's report, so that it does not get it again."""
    if f"heard:{child.id}" not in run.journal:
        run.record(f"heard:{child.id}", True)
        run.stage(withdraw_notice(notice_key(child.key), run.origin))


async def news(agent_context: AgentContext) -> list[str]:
    """Tell the agent how its background children are doing. Their ends reach a turn as notices instead."""
    run = agent_context.thread.run
    if not run.children(PREFIX):
        return []
    await run.refresh_children()
    told = []
    for child in run.children(PREFIX):
        if not child.finished:
            latest = await progress(run, child)
            if latest and f"progress:{child.id}:{latest[0]}" not in run.journal:
                run.record(f"progress:{child.id}:{latest[0]}", True)
                told.append(f"Watchbill: background work {child.id} is under way.\n{as_data(latest[1])}")
        elif run.kind != TURN and f"heard:{child.id}" not in run.journal:
            mark_heard(run, child)
            told.append(f"Watchbill: background work {child.id} has ended.\n{as_data(report_of(child).text)}")
    return told


async def progress(run: Run, child: Child) -> tuple[str, str] | None:
    """The name of a sub-agent's latest step, and what it said and called in it."""
    row = await run.db.row(runs.last_recorded(child.id, MODEL_CALL))
    if row is None or "completion" not in row["payload"]:
        return None
    message = row["payload"]["completion"]["message"]
    calls = ", ".join(call["name"] for call in message["calls"])
    return row["step"], f"{message['text'][:_PROGRESS_CHARACTERS]} {calls and f'[calls {calls}]'}".strip()


def task_tool(agent_context: AgentContext, toolbox: Toolbox) -> Iterable[Tool]:
    """Offer `run_in_background`, if a tool's author or the workspace has made any tool eligible."""
    config = agent_context.thread.workspace.config.background
    eligible = [
        tool.name for tool in toolbox if tool.background or is_named(config.tools, tool.name, tool.group)
    ]

    async def run_in_background(call: Call) -> Outcome | str:
        run, tool = call.thread.run, toolbox.find(call.arguments["tool"])
        arguments = parse_arguments(tool, json.dumps(call.arguments["arguments"]))
        task_input = TaskInput(tool.name, arguments, call.agent.name, config.retries)
        budget = replace(run.budget, seconds=config.timeout.total_seconds())
        if call.arguments.get("wait"):
            report = report_of(run.join(f"task:{call.step}", TASK, task_input, budget))
            return Outcome(report.text, is_error=not report.ok)
        child = await start(call, TASK, task_input, config.limit, budget)
        return f"Started as task {child.id}. You will be told its result, so do not poll."

    properties = {
        "tool": {"type": "string", "enum": eligible},
        "arguments": {"type": "object"},
        "wait": {"type": "boolean", "description": "Wait for the result instead of going on."},
    }
    if eligible:
        yield Tool(
            TOOL,
            "Call a slow tool as a background task.",
            {"type": "object", "properties": properties, "required": ["tool", "arguments"]},
            run_in_background,
            effect="read",
        )
