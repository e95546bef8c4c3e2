"""Gives the scratch schema the knowledge that the live bot would have, and nothing of its threads or memory."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from core.base.errors import WatchbillError
from core.evals import store
from core.evals.lessons import Lesson
from core.evals.scratch_store import ScratchDatabase
from core.evals.stage import Stage
from core.memory.knowledge import store as documents
from core.memory.knowledge.folder import take_folder
from core.memory.knowledge.pages import page_of
from core.memory.knowledge.sync import has_synced, sync_run
from core.memory.recall import WHOLE_WORKSPACE, Embedder
from core.memory.recall.backlog import Backlog
from core.memory.recall.store import count_unembedded
from core.workspaces.sections.knowledge import FOLDER

_WORTH_TELLING = 100


async def fill_knowledge(
    db: ScratchDatabase, stage: Stage, lessons: Sequence[Lesson], tell: Callable[[str], None]
) -> list[str]:
    """Copy what the bot has, and read what it lacks or what has changed. Return notes for the report."""
    workspace, notes = stage.workspace, []
    await db.batch(
        *store.copy_knowledge(db.live_schema, workspace.name, [FOLDER, *workspace.config.knowledge])
    )
    await take_folder(db, stage.redactor, workspace)
    copied = {row["name"]: row for row in await db.rows(documents.syncs(workspace.name))}
    for name, entry in workspace.config.knowledge.items():
        if name not in copied or not has_synced(copied[name], entry):
            tell(f"Reading {name}, of which the bot has no copy.")
            notes += await _sync(stage, name)
    for lesson in lessons:
        if lesson.kind == "document":
            page = await asyncio.to_thread(page_of, lesson.text, lesson.link or None, stage.redactor)
            document = documents.KnowledgeDocument(workspace.name, WHOLE_WORKSPACE, f"learned/{lesson.name}")
            await db.batch(*documents.put(document, replace(page, title=page.title or lesson.name)))
    return notes


async def _sync(stage: Stage, name: str) -> list[str]:
    await stage.carry_out(sync_run(stage.workspace.name, name, "eval"))
    [synced] = [
        row for row in await stage.db.rows(documents.syncs(stage.workspace.name)) if row["name"] == name
    ]
    if synced["failure"] and not synced["documents"]:
        raise WatchbillError(
            f"The cases need the knowledge of {name}, which cannot be read. {synced['failure']}"
        )
    return [f"Not all of {name} could be read. {synced['failure']}"] if synced["failure"] else []


async def embed_knowledge(db: ScratchDatabase, embedder: Embedder, tell: Callable[[str], None]) -> list[str]:
    """Give a vector to each passage that came without one. Return notes for the report."""
    notes = []
    if embedder.is_on:
        backlog = Backlog(db, embedder)
        try:
            await backlog.prepare()
            [left] = await db.rows(count_unembedded())
            if left["count"] > _WORTH_TELLING:
                tell(f"Embedding {left['count']:,} passages of knowledge.")
            while await backlog.step():
                pass
        except WatchbillError as error:
            notes.append(f"Knowledge was searched by words alone. {error}")
    await db.batch(store.ANALYZE)
    return notes
