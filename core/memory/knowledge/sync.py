"""The runs that sync the sources under `knowledge` in workspace.yaml, and tell the admins when one fails."""

import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from core.base.db import DatabaseDownError, Row
from core.base.errors import WatchbillError
from core.base.text import clip
from core.chat import Card, Chat, RunScope, admin_notices
from core.engine.knowledge_sources import SourceFile, Sync
from core.engine.registry import Registry
from core.memory.knowledge import store
from core.memory.knowledge.indexer import Indexer
from core.runs import Ending, NewRun, Origin, Run, Schedule
from core.runs import store as runs
from core.workspaces.files import short_hash
from core.workspaces.sections.knowledge import KnowledgeEntry

log = logging.getLogger(__name__)

SYNC = "knowledge-sync"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_FAILURE_CHARACTERS = 1000


def sync_run(workspace: str, name: str, occasion: str) -> NewRun:
    lane = f"{SYNC}:{workspace}:{name}"
    return NewRun(f"{lane}:{occasion}", SYNC, Origin.nobody(workspace), name, lane)


def _mark(entry: KnowledgeEntry) -> str:
    """What is stored begins with this hash of its settings, so that editing them takes all again."""
    return short_hash(entry.model_dump_json(exclude={"every", "token"})) + " "


def has_synced(sync: Row, entry: KnowledgeEntry) -> bool:
    """Whether a row of `store.syncs` stands for a copy that was taken with these settings."""
    return bool(sync["synced_at"] and sync["revision"].startswith(_mark(entry)))


def _later(every: timedelta, moment: datetime) -> datetime:
    return moment + every


@dataclass(frozen=True)
class SyncKind:
    chat: Chat
    registry: Registry

    async def schedules(self) -> list[Schedule]:
        """A source that is new or has been edited has a new schedule, whose first slot has long passed."""
        return [
            Schedule(
                sync_run(workspace.name, name, short_hash(entry.model_dump_json())),
                partial(_later, entry.every),
                _LONG_AGO,
            )
            for workspace in self.chat.workspaces
            for name, entry in workspace.config.knowledge.items()
        ]

    async def advance(self, run: Run) -> None:
        workspace, name = RunScope(run, self.chat.workspaces).workspace, run.input
        if (entry := workspace.config.knowledge.get(name)) is None:
            return
        indexer = Indexer(run.db, self.chat.redactor, workspace.name, name)
        last = next(
            (row for row in await run.db.rows(store.syncs(workspace.name)) if row["name"] == name), {}
        )
        mark = _mark(entry)
        versions = {path: _without(mark, version) for path, version in (await indexer.versions()).items()}
        sync = Sync(workspace, entry, versions, _without(mark, last.get("revision", "")))
        try:
            await indexer.take(self._files(run, sync, mark))
        except DatabaseDownError:
            raise
        except WatchbillError as error:
            sync.faults.insert(0, str(error))
        failure = clip(self.chat.redactor.redact("\n".join(sync.faults)), _FAILURE_CHARACTERS)
        run.stage(store.note_sync(workspace.name, name, mark + sync.revision, failure))
        if failure:
            log.warning("Cannot sync %s of %s: %s", name, workspace.name, failure)
        if failure and not last.get("failure"):
            self._tell_admins(run, failure)

    async def _files(self, run: Run, sync: Sync, mark: str) -> AsyncIterator[SourceFile]:
        entry, is_empty = sync.entry, True
        sources = {
            kind: source
            for of in self.registry.knowledge_sources
            for kind, source in of(sync.workspace).items()
        }
        if entry.kind not in sources:
            raise WatchbillError(f"No source is named {entry.kind}. Run `watchbill check`.")
        async for file in sources[entry.kind](sync):
            is_empty = False
            yield replace(file, version=mark + file.version, link=entry.link_to(file.path) or file.link)
            if not run.holds_lease():
                await run.check_lease()
        if is_empty:
            raise WatchbillError("It has no documents. Check its address, or remove it from workspace.yaml.")

    def _tell_admins(self, run: Run, failure: str) -> None:
        workspace = RunScope(run, self.chat.workspaces).workspace
        facts = (
            ("Workspace", workspace.name),
            ("Meanwhile", "I answer from the copy that I have, and keep trying."),
        )
        card = Card(f"I could not sync {run.input}", failure, facts)
        run.stage(*map(runs.start, admin_notices.notices(self.chat, workspace, run.key, card)))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        run.stage(store.note_sync(run.origin.workspace, run.input, None, ending.reason))
        if ending.status == "failed" and self.chat.workspaces.get(run.origin.workspace):
            self._tell_admins(run, ending.reason)


def _without(mark: str, version: str) -> str:
    return version.removeprefix(mark) if version.startswith(mark) else ""
