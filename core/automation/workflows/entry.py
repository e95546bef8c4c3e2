"""What stands between a workflow's run and its first step: the workspace's rules, and then its lock."""

from functools import partial

from core.automation.workflows import lock_store, locks
from core.automation.workflows.calls import request_covering
from core.automation.workflows.progress import WorkflowInput
from core.chat import Person, Thread
from core.engine.registry import Registry
from core.runs import NewRun, Suspend
from core.safety.approvals.admission import admit_start, judge_start
from core.safety.approvals.verdict import Allow, CallFacts, Requirement, matching

_ASKS_ONCE = "It makes several changes, and asks for them together."


def start_subject(job: WorkflowInput) -> CallFacts:
    """What the start looks like to the workspace's rules, and to approvers. By itself it changes nothing."""
    concerns = (_ASKS_ONCE,) if job.asks_once else ()
    return CallFacts(f"workflow:{job.workflow.name}", "", "read", job.typed_inputs, concerns=concerns)


async def start_verdict(thread: Thread, person: Person, job: WorkflowInput) -> Allow | Requirement:
    """Raises `RefusalError` if a rule forbids it.

    A rule that asks, whatever the inputs, also decides who approves the workflow's own approval steps. Where those
    come ahead of every change, nobody is asked twice.
    """
    subject = start_subject(job)
    verdict = await judge_start(thread, person, subject)
    asking = [rule for rule in matching(thread.workspace.config, subject) if rule.action == "ask"]
    if job.asks_by_a_step and not any(rule.arguments for rule in asking):
        return Allow("its approval step asks")
    return verdict


async def enter(registry: Registry, thread: Thread, job: WorkflowInput) -> tuple[str | None, list[NewRun]]:
    """Say what the run still waits for, if anything, and which children it starts for that.

    Asked again after every wait, since the rules may have changed and the requester may have left. Raises
    `RefusalError` if it will never start.
    """
    run = thread.run
    person = await thread.requester(fresh=run.resumed)
    request = partial(request_covering, registry, thread, job, start_subject(job), job.workflow.steps)
    try:
        await admit_start(thread, person, await start_verdict(thread, person, job), request)
    except Suspend as wait:
        # A run that nobody has approved must not hold up the queue.
        if job.lock:
            run.stage(lock_store.leave(run.id))
        return "It needs approval to start.", list(wait.children)
    return (await locks.take(run, job.lock, job.ticket or run.id) if job.lock else None), []
