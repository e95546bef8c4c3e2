"""How far a workflow has come. It is read from its child runs, so that no second record can disagree."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from graphlib import TopologicalSorter
from typing import Any

from core.base.records import load
from core.chat.steps import StepState
from core.delegation import Report, report_of
from core.runs import Child
from core.safety.approvals.votes import ApprovalDecision
from core.workspaces.workflow_inputs import Value
from core.workspaces.workflows import Step, Workflow, fill, lock_name

WORKFLOW = "workflow"
UNSUCCESSFUL = ("failed", "stopped", "skipped")


@dataclass(frozen=True)
class StepProgress:
    """How far one step has come."""

    state: StepState
    output: str = ""
    seconds: float | None = None


@dataclass(frozen=True)
class WorkflowInput:
    """The input of a workflow's run. Later edits of the file do not reach it."""

    workflow: Workflow
    inputs: Mapping[str, str]
    started_by: str
    background: bool
    kept: Mapping[str, StepProgress] = field(default_factory=dict)
    """The steps that succeeded in the run that this one retries."""
    written: Mapping[str, Any] = field(default_factory=dict)
    """For each step, how its arguments' numbers and switches were written in the file."""
    from_event: tuple[str, ...] = ()
    """The inputs that hold an event's text. People wrote the others."""
    ticket: int = 0
    """Its place in a lock's queue: the id of the command or firing that asked for it."""
    asks_by_a_step: bool = False
    """Whether it has an approval step, and every tool step that changes something waits for one."""
    asks_once: bool = False
    """Whether one card at the start stands in for those that its calls would each show."""

    @property
    def typed_inputs(self) -> dict[str, Value]:
        return {name: self.workflow.inputs[name].value(text) for name, text in self.inputs.items()}

    @property
    def lock(self) -> str | None:
        if not self.workflow.lock:
            return None
        return lock_name(fill(self.workflow.lock, self.inputs.__getitem__)) or self.workflow.name


def tries_of(step: Step, children: Sequence[Child]) -> list[Child]:
    """A step's tries. Each try is a child named STEP:NUMBER."""
    return sorted(
        (child for child in children if child.name.partition(":")[0] == step.id),
        key=lambda child: child.id,
    )


def outcome(step: Step, child: Child) -> Report:
    """The report of a finished try."""
    if not (step.approval and child.result):
        return report_of(child)
    decision = load(ApprovalDecision, child.result)
    if decision.outcome == "expired":
        return Report(False, "Nobody approved it in time.")
    said = f"{decision.outcome.capitalize()} by {decision.names}. {decision.votes[-1].reason}"
    return Report(decision.outcome == "approved", said.strip())


def standings(
    job: WorkflowInput, children: Sequence[Child], now: datetime, retrying: Collection[str] = ()
) -> dict[str, StepProgress]:
    """How each step stands, in the order of the file."""
    steps, needs = {step.id: step for step in job.workflow.steps}, job.workflow.needs
    found = dict(job.kept)
    for name in TopologicalSorter(needs).static_order():
        if name in found:
            continue
        if tries := tries_of(steps[name], children):
            seconds = ((tries[-1].finished_at or now) - tries[0].created_at).total_seconds()
            state, output = _tried(steps[name], tries[-1])
            found[name] = StepProgress("retrying" if name in retrying else state, output, max(seconds, 0))
        elif lacking := [need for need in needs[name] if found[need].state in UNSUCCESSFUL]:
            found[name] = StepProgress("skipped", f"It needs {', '.join(lacking)}, which did not succeed.")
        else:
            found[name] = StepProgress("pending")
    return {name: found[name] for name in steps}


def _tried(step: Step, child: Child) -> tuple[StepState, str]:
    if not child.finished:
        return "waiting" if step.approval else "running", ""
    report = outcome(step, child)
    if report.ok:
        return "done", report.text
    cut_short = child.status != "done" and not step.approval
    warning = " What it had begun may have taken effect." if cut_short else ""
    return "stopped" if child.status == "stopped" else "failed", report.text + warning
