"""Deletes the folders of threads that are forgotten or too old, and the copies of uploads that are gone.

Each is a run, so that no crash can skip it.
"""

import asyncio
from dataclasses import dataclass

from core.base.db import Sql
from core.base.erasure import Erasure
from core.base.records import load
from core.coding.sandbox import JobFolders
from core.coding.workdir.copies import Copies
from core.runs import Ending, NewRun, Origin, Run
from core.runs import store as runs

CLEAR = "clear-folders"
CLEAR_COPIES = "clear-copies"
"""The database starts it, whenever an original is deleted."""


def erase(erasure: Erasure) -> list[Sql]:
    """Start the run that deletes the folders. A folder is its thread's, and holds no record of who asked for what."""
    if erasure.person:
        return []
    key = f"{CLEAR}:{erasure.workspace}:{erasure.subject}:{erasure.before.timestamp()}"
    return [runs.start(NewRun(key, CLEAR, Origin.nobody(erasure.workspace), erasure))]


@dataclass(frozen=True)
class ClearKind:
    job_folders: JobFolders

    async def advance(self, run: Run) -> None:
        erasure = load(Erasure, run.input)
        if erasure.conversation:
            await asyncio.to_thread(self.job_folders.discard, erasure.workspace, erasure.conversation)
        else:
            await asyncio.to_thread(self.job_folders.sweep, erasure.workspace, erasure.before.timestamp())

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await self.advance(run)


@dataclass(frozen=True)
class ClearCopiesKind:
    job_folders: JobFolders

    async def advance(self, run: Run) -> None:
        thread = run.origin.workspace, run.input["conversation"]
        await Copies(run.db, *thread, self.job_folders.of(*thread)).remove_outdated()

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await self.advance(run)
