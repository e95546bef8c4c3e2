"""The run of a workflow. Each time it wakes, it starts the steps that are ready and brings its card up to date."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from core.automation.workflows import locks, render, store
from core.automation.workflows.calls import request_covering, task_for
from core.automation.workflows.entry import enter
from core.automation.workflows.progress import StepProgress, WorkflowInput, outcome, standings, tries_of
from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Chat, Reply, Thread
from core.delegation import SUBAGENT, TASK, SubagentInput
from core.engine import source_store
from core.engine.agents.history import as_data
from core.engine.registry import Registry
from core.engine.sources import Source
from core.engine.tools.arguments import values_in
from core.runs import Budget, Ending, NewRun, Run, Suspend
from core.runs import store as runs
from core.safety.approvals.approval import APPROVAL
from core.safety.approvals.verdict import CallFacts
from core.safety.audit import Audit
from core.workspaces.workflows import Step, Workflow, fill

_MAX_PAUSE_SECONDS = 60
_CARD_SECONDS = 10


def subject(workflow: Workflow, step: Step, question: str) -> CallFacts:
    """What an approval step looks like to the workspace's rules, and to approvers."""
    why = "The workflow asks for it before going on."
    arguments = {"step": step.id, "question": question}
    return CallFacts(f"workflow:{workflow.name}", "", "write", arguments, concerns=(why,))


@dataclass(frozen=True)
class WorkflowKind:
    registry: Registry
    chat: Chat
    audit: Audit

    async def advance(self, run: Run) -> str:
        thread, job = await self.chat.open(run), load(WorkflowInput, run.input)
        if "began" not in run.journal and not any(tries_of(s, run.children()) for s in job.workflow.steps):
            await self._wait_to_begin(thread, job)
            run.record("began", True)
            source_store.record(run, {"request": _sources(job)})
        now = run.now()
        retries = {step.id: at for step in job.workflow.steps if (at := await _next_try(run, step))}
        steps = standings(job, run.children(), now, retries)
        ready = _ready(job.workflow, steps, {name for name, at in retries.items() if at <= now})
        frozen = await locks.frozen(run, job.lock) if job.lock else None
        starting = [] if frozen else ready
        children = [await self._new_try(thread, job, step, steps) for step in starting]
        for step in starting:
            steps[step.id] = StepProgress(
                "waiting" if step.approval else "running", "", steps[step.id].seconds or 0
            )
        if ready or any(standing.state in ("running", "waiting", "retrying") for standing in steps.values()):
            moments = [_next_look(run)]
            moments += [at for at in retries.values() if at > now]
            moments += [now + step.timeout for step in starting if step.timeout]
            moments += _enforce_timeouts(run, job.workflow, now)
            note = f"{frozen} No step or change begins until it is unlocked." if frozen else ""
            await thread.outbox.send("card", render.card(run, job, steps, waiting=note))
            raise Suspend(min(moments), children)
        verdict = "done" if all(standing.state == "done" for standing in steps.values()) else "failed"
        await thread.outbox.close("card", render.card(run, job, steps, verdict))
        await thread.outbox.send("result", Reply(render.result(job, steps), job.workflow.name))
        self.audit.note(run, f"workflow.{verdict}", job.workflow.name, success=verdict == "done")
        run.stage(runs.unless_signalled(run.id, len(run.signals)))
        return verdict

    async def _wait_to_begin(self, thread: Thread, job: WorkflowInput) -> None:
        run = thread.run
        try:
            waiting, children = await enter(self.registry, thread, job)
        except RefusalError as refusal:
            run.stage(runs.end(run.id, Ending("failed", f"It was not started. {refusal}")))
            raise Suspend from None
        if waiting:
            steps = standings(job, run.children(), run.now())
            await thread.outbox.send("card", render.card(run, job, steps, waiting=waiting))
            raise Suspend(_next_look(run), children)

    async def _new_try(
        self, thread: Thread, job: WorkflowInput, step: Step, steps: Mapping[str, StepProgress]
    ) -> NewRun:
        run, outputs = thread.run, {name: standing.output for name, standing in steps.items()}
        values = {**job.inputs, **outputs}
        work: object
        if step.tool:
            kind, work = TASK, task_for(job, step, outputs)
        elif step.approval:
            asked = subject(job.workflow, step, fill(step.approval, values.__getitem__))
            later = job.workflow.steps_after(step.id)
            kind, work = APPROVAL, await request_covering(self.registry, thread, job, asked, later)
        else:
            prompt = fill(step.prompt, lambda name: as_data(values[name]))
            kind, work = SUBAGENT, SubagentInput(step.agent_type, prompt, model=step.model)
        budget = replace(Budget.of(thread.workspace.config.limits), tokens=run.budget.tokens)
        return run.new_child(f"{step.id}:{len(tries_of(step, run.children())) + 1}", kind, work, budget)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        """Wait for the steps to end: one may yet succeed, and a retry must know."""
        if not all(child.finished for child in run.children()):
            run.stage(runs.end(run.id, ending, only_descendants=True))
            raise Suspend
        thread, job = await self.chat.open(run), load(WorkflowInput, run.input)
        steps = {
            name: replace(standing, state="skipped") if standing.state == "pending" else standing
            for name, standing in standings(job, run.children(), run.now()).items()
        }
        await thread.outbox.close("card", render.card(run, job, steps, ending.status, ending.reason))
        self.audit.note(
            run, f"workflow.{ending.status}", f"{job.workflow.name}: {ending.reason}", success=False
        )


def _next_look(run: Run) -> datetime:
    """The card is renewed ever more rarely, so that a wait of days costs a few dozen edits."""
    return run.now() + max(timedelta(seconds=_CARD_SECONDS), (run.now() - run.created_at) / 4)


def _sources(job: WorkflowInput) -> list[Source]:
    written = [value for step in job.workflow.steps for value in values_in(step.arguments)]
    return [
        Source("the workflow", "\n".join(written), "trusted"),
        *(
            Source("the event", value) if name in job.from_event else Source("an input", value, "trusted")
            for name, value in job.inputs.items()
        ),
        *(Source(f"the output of {name}", standing.output) for name, standing in job.kept.items()),
    ]


async def _next_try(run: Run, step: Step) -> datetime | None:
    """When a step whose last try failed is due again, if it is. A signal lists tries that a person retried."""
    tries = tries_of(step, run.children())
    if not tries or not (last := tries[-1]).finished or outcome(step, last).ok:
        return None
    if any(last.id in retried for retried in run.signals):
        return last.created_at
    if len(tries) > step.retries or last.status == "stopped" or f"held:{last.id}" in run.journal:
        return None
    if await run.db.row(store.needs_a_person(last.id)):
        # The evidence is in the journal of a finished run, which anyone's `/forget` erases.
        run.record(f"held:{last.id}", True)
        return None
    return (last.finished_at or run.now()) + timedelta(seconds=min(2 ** len(tries), _MAX_PAUSE_SECONDS))


def _ready(workflow: Workflow, steps: Mapping[str, StepProgress], due_again: set[str]) -> list[Step]:
    ready = [
        step
        for step in workflow.steps
        if (steps[step.id].state == "pending" or step.id in due_again)
        and all(steps[need].state == "done" for need in workflow.needs[step.id])
    ]
    free = workflow.concurrency - sum(standing.state == "running" for standing in steps.values())
    return [step for step in ready if step.approval] + [step for step in ready if not step.approval][:free]


def _enforce_timeouts(run: Run, workflow: Workflow, now: datetime) -> list[datetime]:
    """End the tries whose time is up, and return when that of the others will be."""
    deadlines = []
    for step in workflow.steps:
        for child in tries_of(step, run.children()):
            if not step.timeout or child.finished:
                continue
            if (deadline := child.created_at + step.timeout) > now:
                deadlines.append(deadline)
            else:
                reason = f"It passed its timeout of {render.duration(step.timeout.total_seconds())}."
                run.stage(runs.end(child.id, Ending("failed", reason)))
    return deadlines
