"""Keeps the index in step with each workspace's `knowledge` folder."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from core.base.concurrency import Background
from core.base.db import Database
from core.base.errors import WatchbillError
from core.content.parsers import MAX_BYTES
from core.engine.knowledge_sources import SourceFile
from core.memory.knowledge.indexer import Indexer
from core.workspaces import Workspace, Workspaces
from core.workspaces.secrets import Redactor
from core.workspaces.sections.knowledge import FOLDER

log = logging.getLogger(__name__)

_POLL_SECONDS, _LONGEST_POLL_SECONDS = 2, 10
_SHARE_OF_A_CORE = 0.01
_LITTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")

Stamps = dict[str, tuple[int, int]]


def _scan(workspace: Path) -> tuple[Stamps, float]:
    """Stamp each file, and say how much processor time that took.

    A link that leads out of the folder is not followed: it could show everyone the bot's own secrets.
    """
    stamps, top, inside, began = {}, workspace / FOLDER, workspace.resolve() / FOLDER, time.thread_time()
    for folder, below, names in os.walk(top) if top.resolve() == inside else ():
        below[:] = [name for name in below if not name.startswith(_LITTER)]
        prefix = Path(folder).relative_to(top)
        for name in (name for name in names if not (name.startswith(_LITTER) or name.endswith("~"))):
            file = Path(folder, name)
            if file.is_file() and (not file.is_symlink() or file.resolve().is_relative_to(inside)):
                stat = file.stat()
                stamps[(prefix / name).as_posix()] = stat.st_mtime_ns, stat.st_size
    return stamps, time.thread_time() - began


def _read(folder: Path, path: str) -> SourceFile:
    try:
        with (folder / path).open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
    except OSError as error:
        log.warning("Cannot take in %s: %s", folder / path, error)
        return SourceFile(path, "")
    return SourceFile(path, hashlib.sha256(content).hexdigest(), content)


async def _files(folder: Path, stamps: Stamps, before: Stamps) -> AsyncIterator[SourceFile]:
    for path in sorted(stamps):
        is_same = stamps[path] == before.get(path)
        yield SourceFile(path, "") if is_same else await asyncio.to_thread(_read, folder, path)


async def take_folder(db: Database, redactor: Redactor, workspace: Workspace) -> None:
    """Bring the index in step with a workspace's folder, once."""
    stamps, _ = await asyncio.to_thread(_scan, workspace.path)
    await Indexer(db, redactor, workspace.name, FOLDER).take(_files(workspace.path / FOLDER, stamps, {}))


@dataclass(frozen=True)
class KnowledgeFolders:
    db: Database
    workspaces: Workspaces
    redactor: Redactor
    _watched: set[str] = field(default_factory=set, init=False)

    async def watch(self) -> None:
        """Watch each workspace in a task of its own, so that none waits for another."""
        async with Background() as background:
            while True:
                for name in {workspace.name for workspace in self.workspaces} - self._watched:
                    self._watched.add(name)
                    background.start(self._keep_in_step(name))
                await asyncio.sleep(_POLL_SECONDS)

    async def _keep_in_step(self, name: str) -> None:
        """Only a change on this worker's disk makes it write, so workers do not undo each other."""
        indexer = Indexer(self.db, self.redactor, name, FOLDER)
        seen: Stamps = {}
        seen_sources, seconds = None, 0.0
        try:
            while workspace := self.workspaces.get(name):
                sources = list(workspace.config.knowledge)
                try:
                    stamps, seconds = await asyncio.to_thread(_scan, workspace.path)
                    if (stamps, sources) != (seen, seen_sources):
                        await indexer.drop_other_sources(sources)
                        await indexer.take(_files(workspace.path / FOLDER, stamps, seen))
                        seen, seen_sources = stamps, sources
                except (OSError, WatchbillError) as error:
                    log.warning("The knowledge of %s is not in step yet: %s", name, error)
                    await asyncio.sleep(_LONGEST_POLL_SECONDS)
                await asyncio.sleep(
                    min(max(_POLL_SECONDS, seconds / _SHARE_OF_A_CORE), _LONGEST_POLL_SECONDS)
                )
        finally:
            self._watched.discard(name)
