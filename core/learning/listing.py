"""`/learned`: list, show, undo and export the lessons that this channel can see."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.text import counted
from core.chat import Card, File
from core.chat.commands import Invocation
from core.engine.citations import linked
from core.learning import answers, cards, export, store
from core.learning.lesson import Lesson, Status, status_of
from core.safety.approvals.render import visible as spelled_out
from core.safety.audit import Audit

USAGE = "[show ID | undo ID | export [ID]]"
LISTED = 50
EXPLAINED: dict[Status, str] = {
    "waiting": "waits for an admin",
    "in use": "in use",
    "exported": "exported: its file is used",
    "replaced": "replaced by a later lesson",
    "outdated": "outdated: the skill's file has changed, and is used",
}


@dataclass(frozen=True)
class Learned:
    audit: Audit

    async def __call__(self, invocation: Invocation) -> str | Card:
        run, words = invocation.thread.run, invocation.arguments.strip().lower()
        found = re.fullmatch(r"(list|show|undo|export)?\s*#?([0-9]{1,18})?", words)
        action, number = (found[1] or ("show" if found[2] else "list"), found[2]) if found else ("", None)
        if not action or (action in ("show", "undo") and not number):
            raise RefusalError(f"Write `/learned {USAGE}`. `/learned` lists the numbers.")
        lessons = await store.visible(
            run.db, run.origin.workspace, run.origin.audience, waiting=action == "list"
        )
        if action == "list":
            return _list(invocation, lessons)
        chosen = [lesson for lesson in lessons if not number or lesson.id == int(number)]
        if not chosen:
            raise RefusalError(
                "I have learned nothing like that, of what this channel can see. Try `/learned`."
            )
        if action == "show":
            return await _show(invocation, chosen[0], lessons)
        if action == "undo":
            return await self._undo(invocation, chosen[0], lessons)
        return await self._export(invocation, chosen, lessons)

    async def _undo(self, invocation: Invocation, lesson: Lesson, lessons: Sequence[Lesson]) -> str:
        await invocation.require_admin("undo what I have learned")
        thread, run = invocation.thread, invocation.thread.run
        run.stage(*await answers.undo(lesson, lessons, thread.workspace, thread.redactor))
        self.audit.note(run, "lesson.undo", lesson.audited)
        return undone(lesson)

    async def _export(
        self, invocation: Invocation, chosen: Sequence[Lesson], lessons: Sequence[Lesson]
    ) -> str:
        await invocation.require_admin("export what I have learned")
        thread = invocation.thread
        if await thread.visibility() == "shared":
            raise RefusalError(
                "Other organisations would see the files, whose cases hold tools' results. "
                f"Use `watchbill learned export FOLDER --channel {thread.run.origin.audience}`."
            )
        files = export.files_of(chosen, lessons, thread.workspace)
        if not files:
            raise RefusalError("There is nothing to export: it has been exported or changed since.")
        await thread.outbox.send("export", File("learned.zip", export.zipped(files)))
        self.audit.note(thread.run, "lesson.export", ", ".join(str(lesson.id) for lesson in chosen))
        return f"Unpack the {counted(len(files), 'file')} in the workspace's folder, and commit them. {caution(chosen)}"


def undone(lesson: Lesson) -> str:
    is_back = lesson.kind == "answer" and lesson.builds_on and not lesson.is_exported_answer
    back = f" Lesson {lesson.builds_on} takes its place again." if is_back else ""
    return (
        f"Lesson {lesson.id} is undone, with its case and any changes built on it.{back} Exported files stay."
    )


def caution(exported: Sequence[Lesson]) -> str:
    private = ", ".join(str(lesson.id) for lesson in exported if not lesson.is_public)
    where = f"Files apply in all of the workspace's channels, and these lessons are private: {private}. "
    return f"{where if private else ''}Forgetting a thread does not reach files."


def _list(invocation: Invocation, lessons: Sequence[Lesson]) -> str:
    workspace = invocation.thread.workspace
    lines = [
        f"- **{lesson.id}** {linked(spelled_out(lesson.title), lesson.link)}, {lesson.created_at:%Y-%m-%d}, "
        + EXPLAINED[status_of(lesson, lessons, workspace)]
        for lesson in reversed(lessons[-LISTED:])
    ]
    if len(lessons) > LISTED:
        lines.append(f"- And {len(lessons) - LISTED} older ones, which `watchbill learned list` shows.")
    return (
        "\n".join(lines)
        or "Nothing that this channel can see has been learned. In a solved thread, write `/learn`."
    )


async def _show(invocation: Invocation, lesson: Lesson, lessons: Sequence[Lesson]) -> Card:
    thread = invocation.thread
    *first, last = cards.in_parts(lesson.diff, lesson.case_path, cards.shown_case(lesson.test_case))
    for number, part in enumerate(first, 1):
        card = Card(f"Lesson {lesson.id}, part {number} of {len(first) + 1}", verbatim=part)
        if invocation.call.private:
            await thread.tell(card, invocation.call.reply_route)
        else:
            await thread.outbox.send(f"part:{number}", card)
    facts = (
        ("Status", EXPLAINED[status_of(lesson, lessons, thread.workspace)]),
        ("Source", lesson.link or "a thread at the terminal"),
        ("Approved by", lesson.decider_name or "an admin"),
    )
    title = f"Lesson {lesson.id}. {spelled_out(lesson.title)}"
    return Card(
        title, facts=facts, verbatim=last, times=(("Learned", lesson.decided_at or lesson.created_at),)
    )
