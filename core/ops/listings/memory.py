"""Where a workspace's documents come from, and how its lessons stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from core.base.db import Database, Row
from core.chat import Chat
from core.chat.reach_store import Reach
from core.learning import store as lesson_store
from core.learning.lesson import Lesson, Status, status_of
from core.memory.knowledge import store
from core.ops.listings.secrecy import without_secrets
from core.workspaces import Workspace
from core.workspaces.sections.knowledge import FOLDER

_GRACE = timedelta(minutes=10)


@dataclass(frozen=True)
class KnowledgeOrigin:
    """The workspace's folder, or an entry under `knowledge` in workspace.yaml."""

    workspace: str
    name: str
    kind: str
    documents: int
    state: Literal["current", "overdue", "failed", "not synced yet"]
    at: datetime | None
    """Its last whole sync or, for the folder, the last change that was taken in."""
    every: timedelta | None = None
    failure: str = ""


async def origins(db: Database, chat: Chat, workspace: Workspace) -> list[KnowledgeOrigin]:
    syncs, newest = await db.batch(
        store.syncs(workspace.name), store.visible(Reach([workspace.name]), 1, source=FOLDER)
    )
    found = [
        KnowledgeOrigin(workspace.name, FOLDER, "folder", row["total"], "current", row["created_at"])
        for row in newest
    ]
    by_name, never = {row["name"]: row for row in syncs}, {"documents": 0, "synced_at": None, "failure": ""}
    for name, entry in workspace.config.knowledge.items():
        sync: Row = by_name.get(name, never)
        about, at = (workspace.name, name, entry.kind, sync["documents"]), sync["synced_at"]
        if sync["failure"]:
            failure = without_secrets(chat.redactor, sync["failure"])
            found.append(KnowledgeOrigin(*about, "failed", at, entry.every, failure))
        elif at is None:
            found.append(KnowledgeOrigin(*about, "not synced yet", at, entry.every))
        else:
            is_late = datetime.now(UTC) - at > 2 * entry.every + _GRACE
            found.append(KnowledgeOrigin(*about, "overdue" if is_late else "current", at, entry.every))
    return found


async def lessons(db: Database, reach: Reach, workspaces: Sequence[Workspace]) -> list[tuple[Lesson, Status]]:
    """What has been learned, newest first."""
    learned, found = await lesson_store.listed(db, reach), []
    for workspace in workspaces:
        own = [lesson for lesson in learned if lesson.workspace == workspace.name]
        found += [(lesson, status_of(lesson, own, workspace)) for lesson in own]
    return sorted(found, key=lambda pair: pair[0].id, reverse=True)
