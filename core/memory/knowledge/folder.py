"""Keeps the index in step with each workspace's `knowledge` folder."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import AsyncIterator
from pathlib import Path

from core.base.concurrency import Background
from core.base.db import Database
from core.base.errors import UnavailableError, WatchbillError
from core.content.parsers import MAX_BYTES
from core.engine.knowledge_sources import SourceFile
from core.memory.knowledge.indexer import Indexer
from core.workspaces import Workspace, Workspaces
from core.workspaces.secrets import Redactor
from core.workspaces.sections.knowledge import FOLDER

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_SHARE_OF_A_CORE = 0.005
_LITTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")

Stamps = dict[str, tuple[int, int]]


def _scan(workspace: Path) -> Stamps:
    """A link that leads out of the folder is not followed: it could show everyone the bot's own secrets."""
    stamps, inside = {}, workspace.resolve() / FOLDER
    for folder, below, names in os.walk(workspace / FOLDER):
        below[:] = [name for name in below if not name.startswith(_LITTER)]
        for file in (
            Path(folder, name) for name in names if not (name.startswith(_LITTER) or name.endswith("~"))
        ):
            if file.is_file() and file.resolve().is_relative_to(inside):
                stat, name = file.stat(), file.relative_to(workspace / FOLDER).as_posix()
                stamps[name] = stat.st_mtime_ns, stat.st_size
    return stamps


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


class KnowledgeFolders:
    def __init__(self, db: Database, workspaces: Workspaces, redactor: Redactor) -> None:
        self._db = db
        self._workspaces = workspaces
        self._redactor = redactor
        self._seen: dict[str, Stamps] = {}
        self._sources: dict[str, list[str]] = {}
        self._busy: set[str] = set()

    async def watch(self) -> None:
        """Keep the index current. No workspace waits for another.

        Only a change on this worker's disk makes it write, so workers do not undo each other.
        """
        async with Background() as background:
            while True:
                began = time.monotonic()
                for workspace in [one for one in self._workspaces if one.name not in self._busy]:
                    name, sources = workspace.name, list(workspace.config.knowledge)
                    try:
                        stamps = await asyncio.to_thread(_scan, workspace.path)
                    except OSError as error:
                        log.warning("The knowledge of %s is not in step yet: %s", name, error)
                        continue
                    if (stamps, sources) != (self._seen.get(name), self._sources.get(name)):
                        self._busy.add(name)
                        background.start(self._bring_in(workspace, stamps, sources))
                scanning = time.monotonic() - began
                await asyncio.sleep(min(max(_POLL_SECONDS, scanning / _SHARE_OF_A_CORE), 30))

    async def _bring_in(self, workspace: Workspace, stamps: Stamps, sources: list[str]) -> None:
        name, indexer = workspace.name, Indexer(self._db, self._redactor, workspace.name, FOLDER)
        try:
            await indexer.drop_other_sources(sources)
            await indexer.take(_files(workspace.path / FOLDER, stamps, self._seen.get(name, {})))
        except UnavailableError as error:
            log.warning("The knowledge of %s is not in step yet: %s", name, error)
            return
        except WatchbillError as error:
            log.warning("Cannot take in all of %s: %s", workspace.path / FOLDER, error)
        finally:
            self._busy.discard(name)
        self._seen[name], self._sources[name] = stamps, sources
