"""`/learn`, and the press that decides a draft."""

from dataclasses import dataclass
from datetime import timedelta

from core.base.errors import RefusalError
from core.chat.commands import Invocation
from core.learning import answers, store
from core.learning.kind import LearnInput, what_changed
from core.learning.lesson import LEARN
from core.learning.reading import read_material
from core.learning.trial import runnable_suite
from core.memory.consent import require_consent
from core.runs import Budget, NewRun
from core.runs import store as runs
from core.safety.audit import Audit

MAX_LESSONS = 200
MAX_AN_HOUR = 10
MAX_HINT = 1000


async def learn(invocation: Invocation) -> None:
    thread, hint = invocation.thread, invocation.arguments.strip()
    run, origin = thread.run, thread.run.origin
    invocation.require_thread()
    if thread.for_bot:
        raise RefusalError("Only a person can ask me to learn.")
    if len(hint) > MAX_HINT:
        raise RefusalError(f"A hint holds at most {MAX_HINT:,} characters. Write the rest in the thread.")
    await require_consent(thread, invocation.person)
    [counts] = await run.db.rows(store.counts(origin, timedelta(hours=1)))
    if counts["unfinished"]:
        raise RefusalError("This thread has a draft already. Decide it first, or `/stop` it.")
    if counts["lately"] >= MAX_AN_HOUR:
        raise RefusalError(f"This workspace has made {MAX_AN_HOUR} drafts within an hour. Try again later.")
    if counts["lessons"] >= MAX_LESSONS:
        raise RefusalError(
            f"This workspace has {MAX_LESSONS} lessons. An admin can `/learned export` them, and then undo some."
        )
    await read_material(thread, invocation.person, hint)
    await runnable_suite(thread.workspace)
    key = f"{LEARN}:{origin.workspace}:{origin.conversation}:{counts['ever']}"
    wanted = LearnInput(hint, invocation.call.id if hint else None)
    run.stage(
        runs.start(NewRun(key, LEARN, origin, wanted, budget=Budget.of(thread.workspace.config.limits)))
    )


@dataclass(frozen=True)
class Decide:
    audit: Audit

    async def __call__(self, invocation: Invocation) -> None:
        thread, run, person = invocation.thread, invocation.thread.run, invocation.person
        card, choice = await invocation.target(LEARN), invocation.arguments.partition(" ")[2]
        if not invocation.call.pressed or thread.for_bot or choice not in ("yes", "no"):
            raise RefusalError("Decide a draft with the buttons of its card.")
        await invocation.require_admin("decide what I learn")
        lesson = await store.find(run.db, card["id"], run.origin)
        if lesson is None or lesson.state != "offered" or card["ending"]:
            run.stage(store.wake(card["id"]))
            raise RefusalError("That draft no longer waits for a decision.")
        if choice == "no":
            run.stage(*store.decide(run, lesson, "declined", person))
            self.audit.note(run, "lesson.discard", lesson.audited)
            return
        if changed := await what_changed(thread, lesson):
            run.stage(store.wake(lesson.id))
            self.audit.note(run, "lesson.learn", f"{lesson.audited}: outdated", success=False)
            raise RefusalError(changed)
        if thread.workspace.config.memory.read_only:
            raise RefusalError("This workspace's memory is read-only, so nothing was learned.")
        run.stage(*store.decide(run, lesson, "learned", person))
        if lesson.kind == "answer":
            run.stage(*answers.index(lesson, thread.redactor))
            if lesson.builds_on:
                run.stage(store.replace_answer(lesson.builds_on))
        self.audit.note(run, "lesson.learn", lesson.audited)
