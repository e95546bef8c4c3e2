"""The run behind `/learn`: it drafts a lesson, tries it out, and keeps its card until an admin has decided."""

from dataclasses import dataclass
from datetime import timedelta

from core.base.errors import RefusalError, UnavailableError, WatchbillError
from core.base.records import load
from core.base.text import inline_code
from core.chat import Chat, Thread
from core.content.skills.learned import file_version, in_force
from core.content.skills.store import learned_skills
from core.engine.usage import Meter
from core.evals.evaluator import Evaluator
from core.learning import cards, store
from core.learning.lesson import Lesson
from core.learning.preparing import prepare
from core.learning.trial import Scores, try_out
from core.runs import Ending, Run, Suspend

KEPT_OPEN = timedelta(days=7)
_PROGRESS, _CARD = "progress", "card"
_DRAFTED, _SCORES, _ENDED = "drafted", "scores", "ended"
_GONE = "What the draft was drawn from has been edited, deleted or made private. Write `/learn` again."


@dataclass(frozen=True)
class LearnInput:
    hint: str
    hint_message: str | None


async def what_changed(thread: Thread, lesson: Lesson) -> str | None:
    """Why a draft no longer fits the skill or the answer that it was made for."""
    run, files = thread.run, thread.workspace.skills
    if lesson.kind == "answer":
        others = await store.visible(run.db, lesson.workspace, lesson.audience) if lesson.builds_on else ()
        if any(other.id == lesson.builds_on and not other.is_indexed for other in others):
            return f"Lesson {lesson.builds_on} has been replaced or exported since this draft was made. See `/learned`."
        return None
    base = in_force(files, await run.db.rows(learned_skills(run.origin))).get(lesson.name)
    if (file_version(files, lesson.name), base["id"] if base else None) == (
        lesson.file_version,
        lesson.builds_on,
    ):
        return None
    return (
        f"The skill {inline_code(lesson.name)} has changed since this draft was made. Write `/learn` again."
    )


@dataclass(frozen=True)
class LearnKind:
    chat: Chat
    meter: Meter
    evaluator: Evaluator

    async def advance(self, run: Run) -> None:
        thread = await self.chat.open(run)
        if _ENDED not in run.journal:
            try:
                await self._prepare(thread)
                await _await_decision(thread)
            except UnavailableError:
                raise
            except WatchbillError as error:
                # Not raised further: a run that fails drops what it has staged, and that is the model's cost.
                run.record(_ENDED, str(error))
        await _close(thread, run.journal.get(_ENDED, _GONE))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await _close(await self.chat.open(run), ending.reason)

    async def _prepare(self, thread: Thread) -> None:
        run = thread.run
        if _DRAFTED not in run.journal:
            wanted = load(LearnInput, run.input)
            person = await thread.requester()
            await thread.outbox.send(_PROGRESS, cards.working(run.id, "Writing a draft."))
            run.record(_DRAFTED, await prepare(thread, self.meter, person, wanted.hint, wanted.hint_message))
            await run.checkpoint()
        if _SCORES not in run.journal:
            draft = await _draft(thread)
            doing = "Running the cases without the draft, and with it."
            await thread.outbox.send(_PROGRESS, cards.working(run.id, doing))
            run.record(_SCORES, await try_out(thread, self.evaluator, draft))
            await run.checkpoint()


async def _draft(thread: Thread) -> Lesson:
    if lesson := await store.find(thread.run.db, thread.run.id, thread.run.origin):
        return lesson
    raise RefusalError(_GONE)


async def _await_decision(thread: Thread) -> None:
    """Show the card, and raise `Suspend` until it is learned. Raises `RefusalError` if it never will be."""
    run, lesson = thread.run, await _draft(thread)
    if lesson.state == "learned":
        return
    if lesson.state == "declined":
        raise RefusalError(f"{lesson.decider_name or 'An admin'} discarded the draft.")
    if changed := await what_changed(thread, lesson):
        raise RefusalError(changed)
    if run.now() >= run.created_at + KEPT_OPEN:
        raise RefusalError(f"Nobody decided within {KEPT_OPEN.days} days.")
    offer = await _offer(thread, lesson)
    for number, part in enumerate(offer.above()):
        await thread.outbox.send(f"part:{number}", part)
    run.stage(store.offer(lesson.id))
    await thread.outbox.send(_CARD, offer.asking())
    await thread.outbox.send(_PROGRESS, None)
    raise Suspend(run.created_at + KEPT_OPEN)


async def _offer(thread: Thread, lesson: Lesson) -> cards.Offer:
    run = thread.run
    scores, is_shared = load(Scores, run.journal[_SCORES]), await thread.visibility() == "shared"
    # A channel may have turned private since the cases ran, and outsiders are not told of the workspace's files.
    seen = {one.case_name for one in await store.visible(run.db, lesson.workspace, lesson.audience)}
    nameable = {*seen, lesson.case_name, *(() if is_shared else scores.worse_in_files)}
    parts = cards.in_parts(lesson.diff, lesson.case_path, cards.shown_case(lesson.test_case))
    return cards.Offer(lesson, parts, scores, run.journal[_DRAFTED], nameable)


async def _close(thread: Thread, reason: str) -> None:
    """End with the lesson if it has been learned, also by a press at this very moment, and else without a trace."""
    run, outbox = thread.run, thread.outbox
    run.stage(store.drop_draft(run.id))
    await run.checkpoint()
    if lesson := await store.find(run.db, run.id, run.origin):
        await outbox.send(_PROGRESS, None)
        await outbox.close(_CARD, (await _offer(thread, lesson)).learned())
        return
    for number in range(cards.MAX_PARTS):
        await outbox.send(f"part:{number}", None)
    if outbox.has(_CARD):
        await outbox.send(_PROGRESS, None)
    await outbox.close(_CARD if outbox.has(_CARD) else _PROGRESS, cards.nothing_learned(reason))
