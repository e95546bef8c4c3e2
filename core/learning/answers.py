"""Help answers as documents: which one a wrong reply rested on, and putting one in the place of another."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from core.base.db import Row, Sql
from core.base.errors import RefusalError
from core.base.text import clip
from core.chat import Thread
from core.engine import source_store
from core.engine.citations import documents_among, keep_known, most_repeated
from core.learning import store
from core.learning.lesson import Lesson
from core.learning.reading import Material
from core.memory import knowledge
from core.workspaces import Workspace
from core.workspaces.secrets import Redactor


@dataclass(frozen=True)
class Doubted:
    """The documents behind replies that did not help."""

    replaceable: Lesson | None
    titles: dict[str, str]
    """Of them all, by locator."""

    def warnings(self, *, is_replacing: bool) -> list[str]:
        replaced, warnings = self.replaceable if is_replacing else None, []
        if replaced:
            warnings.append(
                f"It replaces lesson {replaced.id}, which the reply rested on. If that is right for other questions, "
                "discard this and write: /learn new answer"
            )
        staying = [
            title for where, title in self.titles.items() if not replaced or where != _locator(replaced)
        ]
        if staying:
            warnings.append(
                f"The reply that did not help rested on this, which stays in use: {clip('; '.join(staying), 200)}. "
                "If it is wrong, edit it, or undo it if /learned lists it."
            )
        return warnings


async def find_doubted(thread: Thread, material: Material) -> Doubted:
    """A lesson is replaceable only if all who have it now would get its correction."""
    origin, db = thread.run.origin, thread.run.db
    if not material.unhelpful:
        return Doubted(None, {})
    numbered, shown = await db.batch(source_store.numbered(origin), source_store.citable_texts(origin))
    documents = {row["number"]: row for row in documents_among(numbered)}
    cited: list[Row] = []
    for reply in material.unhelpful:
        numbers = keep_known(reply, documents)[1]
        cited += [documents[n] for n in numbers] or most_repeated(
            reply, material.question["text"], numbered, shown
        )
    titles = {row["locator"]: row["title"] for row in cited}
    is_public = await thread.visibility() == "public"
    replaceable = (
        lesson
        for lesson in await store.visible(db, origin.workspace, origin.audience)
        if lesson.is_indexed
        and _locator(lesson) in titles
        and (is_public or lesson.audience == origin.audience)
    )
    return Doubted(next(replaceable, None), titles)


def _document(lesson: Lesson) -> knowledge.KnowledgeDocument:
    return knowledge.KnowledgeDocument(
        lesson.workspace, lesson.audience, lesson.document_name, lesson.conversation
    )


def _locator(lesson: Lesson) -> str:
    return f"document {_document(lesson).source}"


def index(lesson: Lesson, redactor: Redactor) -> list[Sql]:
    return knowledge.put(_document(lesson), knowledge.page_of(lesson.text, lesson.link or None, redactor))


async def undo(
    lesson: Lesson, visible: Sequence[Lesson], workspace: Workspace, redactor: Redactor
) -> list[Sql]:
    """Remove a lesson of any kind. An answer that it replaced comes back, unless either has become a file."""
    if lesson.kind == "answer" and (later := [one.id for one in visible if one.builds_on == lesson.id]):
        raise RefusalError(f"Lesson {later[0]} has replaced that one, and would go with it. Undo that first.")
    old = next((one for one in visible if one.id == lesson.builds_on and one.is_replaced), None)
    if old is None or lesson.is_exported_answer:
        return [store.remove(lesson.id)]
    is_file = await asyncio.to_thread((workspace.path / old.path).exists)
    return store.remove_correction(lesson, old, [] if is_file else index(old, redactor))
