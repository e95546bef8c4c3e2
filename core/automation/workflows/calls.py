"""The calls that a workflow's steps make, and those among them that one approval can cover."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.automation.workflows.progress import WorkflowInput
from core.chat import Person, Thread
from core.delegation import TaskInput
from core.engine.registry import Registry
from core.engine.tools import Tool, ToolError
from core.engine.tools.arguments import parse_arguments
from core.safety.approvals import store as approvals
from core.safety.approvals.admission import judge
from core.safety.approvals.approval import ApprovalRequest
from core.safety.approvals.covering import CoveredCall, that_fit
from core.safety.approvals.verdict import Allow, CallFacts, Deny, Requirement
from core.safety.danger import dangers
from core.workspaces import Agent
from core.workspaces.workflows import Step, Workflow, fill


def agent_for(workflow: Workflow) -> Agent:
    """Stands for the workflow where hooks and tools ask which agent it is."""
    tools = tuple(step.tool for step in workflow.steps if step.tool)
    return Agent(name=workflow.name, system_prompt="-", tools=tools)


def runner_name(workflow: Workflow) -> str:
    return f"workflow-{workflow.name}"[:64]


async def tools_of(registry: Registry, thread: Thread, person: Person, workflow: Workflow) -> dict[str, Tool]:
    return {tool.name: tool for tool in await registry.tools_for(thread, person, agent_for(workflow))}


def is_fixed(job: WorkflowInput, step: Step) -> bool:
    """Whether people wrote all of a step's arguments, so that no earlier step and no event has shaped them."""
    return all(name in job.inputs and name not in job.from_event for name in step.references["arguments"])


def task_for(job: WorkflowInput, step: Step, outputs: Mapping[str, str]) -> TaskInput:
    arguments = fill(step.arguments, {**job.inputs, **outputs}.__getitem__, job.typed_inputs)
    written, runner = job.written.get(step.id), runner_name(job.workflow)
    return TaskInput(step.tool or "", arguments, runner, written=written, is_literal=is_fixed(job, step))


async def fixed_calls(
    thread: Thread, person: Person, job: WorkflowInput, steps: Sequence[Step], tools: Mapping[str, Tool]
) -> list[tuple[Step, CallFacts, Allow | Requirement]]:
    """The fixed calls of these steps that change something or would ask, with the gate's verdict as of now.

    One that is denied or always confirmed is left out, since no earlier approval counts for it.
    """
    found, standing = [], await approvals.standing(thread)
    for step in steps:
        if not (tool := tools.get(step.tool or "")) or step.id in job.kept or not is_fixed(job, step):
            continue
        task = task_for(job, step, {})
        try:
            arguments = await asyncio.to_thread(
                parse_arguments, tool, json.dumps(task.arguments), task.written
            )
        except ToolError:
            continue
        subject = CallFacts(tool.name, tool.group, tool.effect, arguments, target=tool.target)
        verdict = await judge(thread, person, subject, standing)
        if isinstance(verdict, Deny) or (isinstance(verdict, Allow) and tool.effect == "read"):
            continue
        if not await asyncio.to_thread(dangers, tool.name, arguments):
            found.append((step, subject, verdict))
    return found


async def request_covering(
    registry: Registry, thread: Thread, job: WorkflowInput, subject: CallFacts, steps: Sequence[Step]
) -> ApprovalRequest:
    """A request for approval whose card also shows the fixed calls of these steps, and covers their first tries."""
    request = ApprovalRequest(subject, runner_name(job.workflow), job.started_by)
    if not any(step.tool for step in steps):
        return request
    person = await thread.requester()
    tools = await tools_of(registry, thread, person, job.workflow)
    calls = [
        CoveredCall(f"{thread.run.key}/{step.id}:1", call.tool, call.arguments, call.target)
        for step, call, _ in await fixed_calls(thread, person, job, steps, tools)
    ]
    return replace(request, covers=await asyncio.to_thread(lambda: that_fit(request.shown, calls)))
