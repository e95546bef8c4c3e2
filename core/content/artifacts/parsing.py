"""This process's use of `core.content.parsers`: a few files at a time, and their text redacted."""

import asyncio
from base64 import b64encode
from dataclasses import replace

from core.base.errors import WatchbillError
from core.content.parsers import Profile, Unread, extract, profile, shrink
from core.models import Image
from core.workspaces.secrets import Redactor

AT_ONCE = 3


class Parser:
    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def text(self, name: str, media_type: str, content: bytes, password: str | None = None) -> str:
        async with self._turns:
            text = await extract(name, media_type, content, password=password)
            return await asyncio.to_thread(self.redactor.redact, text)

    async def profiles(self, file: Unread, path: str) -> tuple[Profile, ...]:
        """Profile a file's tables. One that fails has none, and reading its text will say why."""
        try:
            async with self._turns:
                found = await profile(file, path)
        except WatchbillError:
            return ()
        return await asyncio.to_thread(tuple, map(self._redacted, found))

    def _redacted(self, table: Profile) -> Profile:
        redact = self.redactor.redact
        return replace(
            table,
            sheet=redact(table.sheet),
            columns=tuple(map(redact, table.columns)),
            sample=redact(table.sample),
            opening=redact(table.opening),
            notes=tuple(map(redact, table.notes)),
        )

    async def image(self, content: bytes) -> Image:
        async with self._turns:
            media_type, small = await shrink(content)
        return Image(media_type, b64encode(small).decode())
