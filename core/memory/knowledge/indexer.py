"""Brings the index in step with the files of one source."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass

from core.base.db import Database, Sql
from core.base.errors import WatchbillError
from core.content.parsers import Unread, extract_each
from core.engine.knowledge_sources import MAX_DOCUMENTS, SourceFile
from core.memory.knowledge import store
from core.memory.knowledge.pages import Page, page_of
from core.memory.recall import WHOLE_WORKSPACE
from core.workspaces.secrets import Redactor

log = logging.getLogger(__name__)

_BATCH_FILES, _BATCH_BYTES = 200, 4 * 2**20
_TRANSACTION_STATEMENTS = 200
_EMPTY = Page("", None, "", [])


@dataclass(frozen=True)
class Indexer:
    db: Database
    redactor: Redactor
    workspace: str
    source: str

    async def versions(self) -> dict[str, str]:
        """The version of each stored file, by its path."""
        rows = await self.db.rows(store.versions(self.workspace, self.source))
        return {row["path"]: row["digest"] for row in rows}

    async def take(self, files: AsyncIterator[SourceFile]) -> None:
        """Store the files that have changed and then, if all were listed, drop those that were not."""
        stored, listed = await self.versions(), set[str]()
        batch, size = list[SourceFile](), 0
        async for file in files:
            listed.add(file.path)
            if len(listed) > MAX_DOCUMENTS:
                raise WatchbillError(f"It has over {MAX_DOCUMENTS:,} documents. Take a part of it.")
            if file.content is not None and file.version != stored.get(file.path):
                batch.append(file)
                size += len(file.content)
            if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
                await self._store(batch)
                batch, size = [], 0
        await self._store(batch)
        await self._write([store.remove(self._document(path))] for path in stored.keys() - listed)

    async def drop_other_sources(self, kept: Sequence[str]) -> None:
        rows = await self.db.rows(store.of_other_sources(self.workspace, [self.source, *kept]))
        gone = (store.KnowledgeDocument(self.workspace, WHOLE_WORKSPACE, row["name"]) for row in rows)
        await self._write([store.remove(document)] for document in gone)

    async def _store(self, files: Sequence[SourceFile]) -> None:
        unread = [Unread(file.path, file.media_type, file.content or b"", file.is_web_page) for file in files]
        pages = await asyncio.to_thread(self._pages, files, await extract_each(unread))
        await self._write(store.put(self._document(file.path, file.version), page) for file, page in pages)

    def _pages(
        self, files: Sequence[SourceFile], texts: Sequence[str | WatchbillError]
    ) -> list[tuple[SourceFile, Page]]:
        """A file that cannot be read keeps the copy that is stored."""
        pages = []
        for file, text in zip(files, texts, strict=True):
            try:
                if isinstance(text, WatchbillError):
                    raise text
                pages.append((file, page_of(text, file.link, self.redactor) if text.strip() else _EMPTY))
            except WatchbillError as error:
                log.warning("%s cannot take in %s/%s: %s", self.workspace, self.source, file.path, error)
        return pages

    def _document(self, path: str, version: str = "") -> store.KnowledgeDocument:
        return store.KnowledgeDocument(
            self.workspace, WHOLE_WORKSPACE, f"{self.source}/{path}", digest=version
        )

    async def _write(self, changes: Iterable[list[Sql]]) -> None:
        """Each document changes whole, and no transaction is long."""
        statements: list[Sql] = []
        for change in changes:
            statements += change
            if len(statements) >= _TRANSACTION_STATEMENTS:
                await self.db.batch(*statements)
                statements = []
        if statements:
            await self.db.batch(*statements)
