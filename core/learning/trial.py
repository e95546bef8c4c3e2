"""Lessons in evals, and the trial of a draft: the same cases, without it and with it."""

import asyncio
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from core.base.concurrency import cancel
from core.base.db import Database
from core.base.errors import RefusalError, WatchbillError
from core.chat import Thread
from core.engine.usage.meter import charge, check_budgets
from core.evals import lessons as in_evals
from core.evals.case import Case
from core.evals.evaluator import Evaluator
from core.evals.loading import Suite, load_suite
from core.evals.report import Report, Spent
from core.learning import store
from core.learning.lesson import Lesson, status_of, with_standing_cases
from core.workspaces import Workspace

log = logging.getLogger(__name__)

MAX_CASES = 300


@dataclass(frozen=True)
class Scores:
    total: int
    before: int
    after: int
    own_before: str
    own_after: str
    worse: tuple[str, ...]
    worse_in_files: tuple[str, ...]
    """Those of `worse` that are the workspace's files, and so have no channel."""
    errors: int


async def learned_for_everyone(db: Database, workspace: Workspace, suite: Suite) -> in_evals.Learned:
    audience = await store.public_audience(db, workspace.name)
    return await _learned(await store.visible(db, workspace.name, audience), workspace, suite)


async def _learned(lessons: Sequence[Lesson], workspace: Workspace, suite: Suite) -> in_evals.Learned:
    cases = _cases_of(with_standing_cases(lessons, workspace), suite)
    return in_evals.Learned(await asyncio.to_thread(_in_use, lessons, workspace), cases)


def _in_use(lessons: Sequence[Lesson], workspace: Workspace) -> list[in_evals.Lesson]:
    """An answer's file may have been exported without a bot having seen it yet. This blocks."""
    return [
        _for_eval(one)
        for one in lessons
        if status_of(one, lessons, workspace) == "in use"
        and (one.skill or not (workspace.path / one.path).exists())
    ]


def _for_eval(lesson: Lesson) -> in_evals.Lesson:
    if skill := lesson.skill:
        return in_evals.Lesson(
            "skill", lesson.name, skill["instructions"], skill["description"], tuple(skill["triggers"])
        )
    return in_evals.Lesson("document", PurePosixPath(lesson.path).name, lesson.text, link=lesson.link)


def _cases_of(lessons: Sequence[Lesson], suite: Suite) -> dict[str, Case]:
    """The lessons' cases, without those that have been exported: known by their name, or by what they say."""
    names, in_files = (
        {PurePosixPath(name).name for name in suite.cases},
        [f.value for f in suite.cases.values()],
    )
    cases = {lesson.case_name: Case.model_validate(lesson.test_case) for lesson in lessons}
    return {name: case for name, case in cases.items() if name not in names and case not in in_files}


async def runnable_suite(workspace: Workspace) -> Suite:
    """The workspace's own cases. Raises `RefusalError` if no draft could be tried out on them."""
    suite = await asyncio.to_thread(load_suite, workspace)
    if suite.problems:
        raise RefusalError("Some of this workspace's cases have faults. `watchbill check` names them.")
    if len(suite.cases) > MAX_CASES:
        raise RefusalError(
            f"This workspace has over {MAX_CASES} cases, which is more than I run from chat. "
            "Move some to a folder whose name begins with _."
        )
    return suite


async def try_out(thread: Thread, evaluator: Evaluator, draft: Lesson) -> Scores:
    """Run the cases that this channel can see. Raises `RefusalError` as soon as a budget is used up."""
    run, workspace = thread.run, thread.workspace
    suite = await runnable_suite(workspace)
    lessons = await store.visible(run.db, workspace.name, run.origin.audience)
    now = await _learned(lessons, workspace, suite)
    cases = {**now.cases, draft.case_name: Case.model_validate(draft.test_case)}
    kept = list(now.lessons)
    if old := next((one for one in lessons if one.id == draft.builds_on and one.kind == "answer"), None):
        kept = [one for one in kept if one != _for_eval(old)]
        cases.pop(old.case_name, None)
    versions = [now.lessons, [*kept, _for_eval(draft)]]
    before, after = await _run_within_budgets(thread, evaluator, versions, cases)
    scores = scores_of(before, after, draft.case_name, suite.cases)
    if not scores.total:
        raise WatchbillError(
            "No case could be run, so the draft is untested. Is the model up? Try again later."
        )
    return scores


async def _run_within_budgets(
    thread: Thread,
    evaluator: Evaluator,
    versions: Sequence[Sequence[in_evals.Lesson]],
    cases: Mapping[str, Case],
) -> list[Report]:
    """Each call is charged and committed as it ends, so a trial that is stopped or killed has paid too."""
    run, news = thread.run, asyncio.Event()

    def pay(spent: Spent) -> None:
        charge(run, spent.model, spent.tokens, spent.cost)
        news.set()

    await check_budgets(thread)
    trial = asyncio.create_task(evaluator.run(thread.workspace.name, versions, cases, on_spent=pay))
    trial.add_done_callback(lambda _: news.set())
    try:
        while not trial.done():
            await run.checkpoint()
            await check_budgets(thread)
            await news.wait()
            news.clear()
    finally:
        await cancel(trial)
    try:
        return trial.result()
    except WatchbillError as error:
        # It may quote files and name paths, which are not for a channel.
        log.warning("Run %d: the cases could not be run. %s", run.id, error)
        raise WatchbillError("The cases could not be run. The log and `watchbill eval` say why.") from error


def scores_of(before: Report, after: Report, own: str, in_files: Collection[str]) -> Scores:
    """Only cases that ran on both sides count, or an outage on one side would look like a gain or a loss."""
    was, now = ({case.name: case.status for case in report.cases} for report in (before, after))
    ran = [name for name in now if "error" not in (was[name], now[name])]
    worse = tuple(name for name in ran if (was[name], now[name]) == ("passed", "failed"))
    return Scores(
        len(ran),
        sum(was[name] == "passed" for name in ran),
        sum(now[name] == "passed" for name in ran),
        was[own],
        now[own],
        worse,
        tuple(name for name in worse if name in in_files),
        len(now) - len(ran),
    )
