"""All that is checked before a workflow gets a run, whether a person or a trigger starts it."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from core.automation.workflows import locks
from core.automation.workflows.calls import agent_for, fixed_calls, tools_of
from core.automation.workflows.entry import start_subject, start_verdict
from core.automation.workflows.kind import subject
from core.automation.workflows.progress import WORKFLOW, WorkflowInput
from core.automation.workflows.typed import with_usage
from core.base.errors import RefusalError
from core.chat import Person, Thread
from core.delegation.subagent import built_in_types, find_agent
from core.engine.registry import AgentContext, Registry
from core.engine.tools import Tool
from core.runs import Budget, NewRun
from core.safety.approvals.admission import refuse_if_pointless
from core.safety.approvals.verdict import Requirement, requirement
from core.safety.approvals.votes import may_approve
from core.workspaces import ConfigFile, Problem, Workspace
from core.workspaces.problems import nearest
from core.workspaces.workflow_inputs import WrongValueError
from core.workspaces.workflows import Step, Workflow, unknown_agents, written_arguments


class MissingInputsError(RefusalError):
    """All that was given is right, and a required input was not given."""


def checked(workflow: Workflow, given: Mapping[str, str]) -> dict[str, str]:
    """The value of every input, in its one spelling. Raises `RefusalError` with the usage line."""
    if unknown := [name for name in given if name not in workflow.inputs]:
        raise RefusalError(with_usage(workflow, f"It has no input `{unknown[0]}` here."))
    inputs, missing = {}, []
    for name, wanted in workflow.inputs.items():
        text = given.get(name, wanted.default)
        if text is None or (wanted.default is None and not text):
            missing.append(f"`{name}`")
            continue
        try:
            inputs[name] = wanted.read(text)
        except WrongValueError as error:
            raise RefusalError(with_usage(workflow, f"`{name}` {error}")) from None
    if missing:
        raise MissingInputsError(with_usage(workflow, f"It needs {', '.join(missing)}."))
    return inputs


def agent_problems(workspace: Workspace, document: ConfigFile[Workflow]) -> list[Problem]:
    return unknown_agents(document, dict.fromkeys([*built_in_types(), *(a.name for a in workspace.agents)]))


async def new_run(registry: Registry, thread: Thread, person: Person, job: WorkflowInput, key: str) -> NewRun:
    """The run that carries out a workflow.

    Raises `RefusalError` if an input is wrong, a rule or a hook blocks it, its lock is frozen, or a step is bound
    to fail.
    """
    workflow, run = job.workflow, thread.run
    try:
        job = replace(job, inputs=_read_again(job), ticket=run.id, asks_once=False)
        await start_verdict(thread, person, job)
        if job.lock:
            await locks.refuse_if_closed(run, job.lock)
    except RefusalError as refusal:
        raise RefusalError(f"{workflow.name} was not started. {refusal}") from None
    request = [f"/workflow run {workflow.name}", *(f"{name}={value}" for name, value in job.inputs.items())]
    await registry.screen(AgentContext(thread, person, agent_for(workflow), " ".join(request)))
    tools = await tools_of(registry, thread, person, workflow)
    for step in workflow.steps:
        try:
            if step.id not in job.kept:
                await _check(thread, person, workflow, step, tools)
        except RefusalError as refusal:
            raise RefusalError(
                f"{workflow.name} was not started, because of its step `{step.id}`. {refusal}"
            ) from None
    if (document := thread.workspace.workflows.get(workflow.name)) and document.value is workflow:
        job = replace(job, written=written_arguments(document))
    job = replace(
        job,
        asks_by_a_step=_asks_by_a_step(workflow, tools),
        asks_once=await _saves_cards(thread, person, job, tools),
    )
    if isinstance(verdict := await start_verdict(thread, person, job), Requirement):
        await refuse_if_pointless(thread, person, start_subject(job), verdict)
    limits = Budget.of(thread.workspace.config.limits)
    budget = replace(limits, tokens=workflow.budget or limits.tokens)
    lane = None if job.background else run.origin.conversation
    return NewRun(key, WORKFLOW, run.origin, job, lane, budget=budget, root=run.root)


def _read_again(job: WorkflowInput) -> dict[str, str]:
    """A trigger's inputs come straight from its file and its event."""
    inputs = {}
    for name, text in job.inputs.items():
        try:
            inputs[name] = job.workflow.inputs[name].read(text)
        except WrongValueError as error:
            raise RefusalError(f"Its input `{name}` {error}") from None
    return inputs


def _asks_by_a_step(workflow: Workflow, tools: Mapping[str, Tool]) -> bool:
    approvals = [step for step in workflow.steps if step.approval]
    behind = {later.id for step in approvals for later in workflow.steps_after(step.id)}
    changes = {s.id for s in workflow.steps if s.tool and s.tool in tools and tools[s.tool].effect != "read"}
    return bool(approvals) and changes <= behind


async def _saves_cards(thread: Thread, person: Person, job: WorkflowInput, tools: Mapping[str, Tool]) -> bool:
    """Whether it is a command with no approval step, several of whose calls would ask the same people."""
    steps = job.workflow.steps
    if not job.workflow.command or any(step.approval for step in steps):
        return False
    ours = requirement(thread.workspace.config, start_subject(job))
    verdicts = [verdict for *_, verdict in await fixed_calls(thread, person, job, steps, tools)]
    return sum(isinstance(v, Requirement) and replace(v, reasons=ours.reasons) == ours for v in verdicts) > 1


async def _check(
    thread: Thread, person: Person, workflow: Workflow, step: Step, tools: Collection[str]
) -> None:
    workspace = thread.workspace
    if step.prompt:
        find_agent(workspace, step.agent_type)
    if step.model and not workspace.allowance.allows_model(step.model):
        raise RefusalError(f"The operator's policy does not allow {step.model} here.")
    if step.tool and step.tool not in tools:
        hint = f" Did you mean `{meant}`?" if (meant := nearest(step.tool, tools)) else ""
        raise RefusalError(f"There is no tool `{step.tool}` here.{hint}")
    if step.approval and await thread.visibility() == "direct":
        required = requirement(workspace.config, subject(workflow, step, step.approval))
        if (
            required.approvals > 1
            or not required.self_approval
            or not await may_approve(thread, person, required)
        ):
            raise RefusalError("Those who must approve it cannot see this chat. Start it in a channel.")
