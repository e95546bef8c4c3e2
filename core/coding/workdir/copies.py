"""Keeps a thread's folder in step with its originals in the database: uploads, and long tool results.

Jobs can put a link anywhere in the folder, so a copy is written where they cannot reach, and then moved into a
folder that was opened without following links. A record out of their reach says which copies were made.
"""

import asyncio
import os
import stat
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from core.base.db import Database, Row
from core.coding.sandbox import JobFolder
from core.coding.sandbox.folders import hand_over
from core.content.artifacts import originals_store

_READ_ONLY = 0o444
"""So that code does not save over an upload by mistake."""


@dataclass(frozen=True)
class Copies:
    db: Database
    workspace: str
    conversation: str
    job_folder: JobFolder

    async def update(self) -> None:
        """Remove the copies of originals that are gone, and make those that are missing."""
        if not await asyncio.to_thread(self._is_behind, await self._originals()):
            return
        async with self.job_folder.editing():
            originals = await self._originals()
            await asyncio.to_thread(self._remove_all_but, originals)
            for original in await asyncio.to_thread(self._missing, originals):
                await self._copy(original)

    async def remove_outdated(self) -> None:
        # The thread may have no folder, or lose it meanwhile.
        with suppress(FileNotFoundError):
            async with self.job_folder.editing():
                await asyncio.to_thread(self._remove_all_but, await self._originals())

    @property
    def _records(self) -> Path:
        """Has a file for each copy, which is named by its original's id and holds its path."""
        return self.job_folder.path / "copies"

    @property
    def _draft(self) -> Path:
        return self.job_folder.path / "arriving"

    async def _originals(self) -> dict[str, Row]:
        rows = await self.db.rows(originals_store.in_thread(self.workspace, self.conversation))
        return {row["id"]: row for row in rows if row["is_whole"]}

    def _is_behind(self, originals: Mapping[str, Row]) -> bool:
        return bool(self._outdated(originals) or self._missing(originals))

    def _outdated(self, originals: Mapping[str, Row]) -> list[Path]:
        return [record for record in self._records.glob("*") if record.name not in originals]

    def _missing(self, originals: Mapping[str, Row]) -> list[Row]:
        return [
            original
            for key, original in originals.items()
            if not ((self._records / key).exists() and self._is_plain_file(original["path"]))
        ]

    def _is_plain_file(self, path: str) -> bool:
        file = self.job_folder.files / path
        with suppress(OSError):
            return stat.S_ISDIR(file.parent.lstat().st_mode) and stat.S_ISREG(file.lstat().st_mode)
        return False

    def _remove_all_but(self, originals: Mapping[str, Row]) -> None:
        self._draft.unlink(missing_ok=True)
        for record in self._outdated(originals):
            # It is empty if its writer died, and then no copy was made.
            if path := record.read_text("utf-8"):
                with self._cleared(path):
                    pass
            record.unlink()

    async def _copy(self, original: Row) -> None:
        with await asyncio.to_thread(self._draft.open, "wb") as draft:
            for number in range(original["parts"]):
                if not (part := await self.db.row(originals_store.part(original["id"], number))):
                    return  # It has just been deleted, and the run that clears up waits for the lock.
                await asyncio.to_thread(draft.write, part["content"])
        await asyncio.to_thread(self._move_in, original)

    def _move_in(self, original: Row) -> None:
        hand_over(self._draft)
        self._draft.chmod(_READ_ONLY)
        self._records.mkdir(exist_ok=True)
        with self._cleared(original["path"]) as (folder, name):
            (self._records / original["id"]).write_text(original["path"], "utf-8")
            os.replace(self._draft, name, dst_dir_fd=folder)

    @contextmanager
    def _cleared(self, path: str) -> Iterator[tuple[int, str]]:
        """Open a copy's folder, with nothing at the copy's name. Whatever else is in the way is moved aside."""
        folder_name, name = path.split("/")
        place = self.job_folder.files / folder_name
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            place.rename(place.with_name(_aside(folder_name)))
        place.mkdir(exist_ok=True)
        # A job may have made it unreadable. Older systems cannot change a mode without following links.
        with suppress(NotImplementedError):
            os.chmod(place, 0o755, follow_symlinks=False)  # noqa: PTH101
        folder = os.open(place, os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            hand_over(folder)
            with suppress(FileNotFoundError):
                if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                    os.rename(name, _aside(name), src_dir_fd=folder, dst_dir_fd=folder)
                os.unlink(name, dir_fd=folder)
            yield folder, name
        finally:
            os.close(folder)


def _aside(name: str) -> str:
    return f"{name}.{uuid.uuid4().hex[:8]}"
