"""What sub-agents and tasks have in common: a report, which a background one brings to its thread."""

from dataclasses import dataclass, replace

from core.base.records import load
from core.base.text import without_middle
from core.chat import Chat, Thread
from core.engine.agents.notices import announce, tell_if_interrupted
from core.engine.tools import Gate
from core.runs import Budget, Child, Ending, Run
from core.runs import store as runs

REPORT_CHARACTERS = 30_000
_NOTICE = "notice"


@dataclass(frozen=True)
class Report:
    ok: bool
    text: str


def report_of(child: Child) -> Report:
    """The report of a finished child."""
    if child.result:
        return load(Report, child.result)
    return Report(False, child.ending.reason if child.ending else "It ended without a result.")


def notice_key(run_key: str) -> str:
    return f"{run_key}/{_NOTICE}"


async def deliver(thread: Thread, noun: str, report: Report) -> Report:
    """Stage the report with the run's end, so that a detached run's report arrives exactly once."""
    report = Report(report.ok, without_middle(report.text, REPORT_CHARACTERS))
    if (run := thread.run).detached:
        # What its starter left, or work that starts work would never end. One token allows one model call.
        starter = await run.db.row(runs.find(run.parent_id or run.id, run.origin))
        left = max(1, run.budget.tokens - (starter["tokens"] if starter else 0))
        budget = replace(Budget.of(thread.workspace.config.limits), tokens=left)
        headline = (
            f"Background {noun} {run.id} has {'finished' if report.ok else 'failed'}. Pass on what matters."
        )
        run.stage(*announce(run, _NOTICE, run.origin, budget, headline, report.text))
    return report


async def deliver_ending(chat: Chat, gate: Gate, run: Run, noun: str, ending: Ending) -> None:
    """Tell the thread of a change that was cut short, and that a detached run has failed.

    Whoever stopped a run knows that already.
    """
    thread = await chat.open(run)
    await tell_if_interrupted(gate, thread, ending)
    if ending.status == "failed" and run.detached:
        await deliver(thread, noun, Report(False, ending.reason))
