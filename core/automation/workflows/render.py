"""A workflow as its thread sees it: one card, and what its steps gave."""

import re
from collections.abc import Mapping

from core.automation.workflows.progress import StepProgress, WorkflowInput
from core.base.text import clip
from core.chat import Button, Card, Field, Form
from core.chat.steps import StepLine, draw_steps
from core.runs import Run
from core.workspaces.workflows import Step

_CARD_CHARACTERS = 1500
_VALUE_CHARACTERS = 200
_RESULT_CHARACTERS = 12_000


def duration(seconds: float) -> str:
    """Spelled as a workflow's file spells a timeout, such as 45s or 30m."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f}{unit}"
    return f"{seconds:.0f}s"


def _line(name: str, standing: StepProgress) -> StepLine:
    took = "" if standing.seconds is None else f", {duration(standing.seconds)}"
    return StepLine(name, standing.state, f"{standing.state}{took}")


def card(
    run: Run,
    job: WorkflowInput,
    steps: Mapping[str, StepProgress],
    verdict: str = "",
    why: str = "",
    waiting: str = "",
) -> Card:
    """Draw the workflow's card. Without a verdict, it is still at work, or `waiting` says what holds it up."""
    inputs = ", ".join(f"{name}={clip(value, _VALUE_CHARACTERS)}" for name, value in job.inputs.items())
    asks_a_model = run.tokens or any(step.prompt for step in job.workflow.steps)
    facts = {
        "Run": str(run.id),
        "Started by": job.started_by,
        "Inputs": clip(" ".join(inputs.split()), 800),
        "Lock": job.lock or "",
        "Tokens": f"{run.tokens:,} of {run.budget.tokens:,}" if asks_a_model else "",
        "Why": clip(why, _VALUE_CHARACTERS),
        # A card's text is not Markdown.
        "Waiting": waiting.replace("`", ""),
    }
    form = Form("Output of a step", (Field("step", "Which step?", tuple(steps)),))
    buttons = [Button("Show output", f"workflow output {run.id}", form=form)]
    if verdict in ("failed", "stopped") or any(s.state in ("failed", "stopped") for s in steps.values()):
        buttons.append(Button("Retry", f"workflow retry {run.id}"))
    if not verdict:
        buttons.append(Button("Stop", f"stop {run.id}", "danger"))
    return Card(
        f"Workflow {job.workflow.name}: {verdict or ('waiting' if waiting else 'running')}",
        draw_steps([_line(name, standing) for name, standing in steps.items()], characters=_CARD_CHARACTERS),
        tuple((label, value) for label, value in facts.items() if value),
        buttons=tuple(buttons),
        times=(("Started", run.created_at),),
    )


def output(step: Step, standing: StepProgress, most: int | None = None) -> str:
    """A step's output as Markdown. What no agent wrote goes in a fence that it cannot close."""
    text = clip(standing.output, most) if most else standing.output
    if text and not step.prompt:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        text = f"{fence}\n{text}\n{fence}"
    return f"**{step.id}**: {standing.state}\n\n{text}".strip()


def result(job: WorkflowInput, steps: Mapping[str, StepProgress]) -> str:
    """What the last steps gave, and why any failed."""
    needed = {need for needs in job.workflow.needs.values() for need in needs}
    shown = [
        step
        for step in job.workflow.steps
        if steps[step.id].state != "skipped" and (step.id not in needed or steps[step.id].state != "done")
    ]
    return "\n\n".join(output(step, steps[step.id], _RESULT_CHARACTERS // len(shown)) for step in shown)
