"""The folders that jobs work in: one for each thread, and scratch ones. Idle ones are removed."""

import asyncio
import fcntl
import hashlib
import logging
import os
import subprocess
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from core.base.errors import WatchbillError

log = logging.getLogger(__name__)

# Not `nobody`, who owns the embedded servers. Neither distributions nor systemd hand this number out.
GUEST = 60999
HOME = "/home/agent"
_SWEEP_SECONDS = 3600
_DOOMED = ".removing-"
_DIGITS = 24
_EDIT_SECONDS = 120


def is_root() -> bool:
    return os.geteuid() == 0


def hand_over(target: int | Path) -> None:
    """Make something the property of the user that jobs run as."""
    if is_root():
        os.chown(target, GUEST, GUEST)


@dataclass(frozen=True)
class JobFolder:
    """Jobs can change what is in `files` and `home`, and nothing else of it."""

    path: Path

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def home(self) -> Path:
        return self.path / "home"

    @property
    def passwd(self) -> Path:
        return self.path / "passwd"

    @asynccontextmanager
    async def editing(self) -> AsyncIterator[None]:
        """Let one edit happen at a time, on any worker: sub-agents share the folder, and one would undo another's."""
        lock = os.open(self.path / "editing", os.O_WRONLY | os.O_CREAT, 0o600)
        deadline = time.monotonic() + _EDIT_SECONDS
        try:
            while not _take(lock):
                if time.monotonic() > deadline:
                    raise WatchbillError("Nothing was changed, as another edit has not finished. Try again.")
                await asyncio.sleep(0.02)
            yield
        finally:
            os.close(lock)

    def prepare(self) -> None:
        for folder in (self.files, self.home):
            folder.mkdir(exist_ok=True)
            hand_over(folder)
        if not self.passwd.exists():
            user, group = (GUEST, GUEST) if is_root() else (os.getuid(), os.getgid())
            self.passwd.write_text(f"agent:x:{user}:{group}::{HOME}:/bin/bash\n")
            self.passwd.chmod(0o644)


@dataclass(frozen=True)
class JobFolders:
    """All job folders, which processes share. One in use is locked, and its time is that of its last use."""

    folder: Path
    idle_seconds: float

    def _path(self, workspace: str, conversation: str) -> Path:
        digest = hashlib.sha256(f"{workspace}\n{conversation}".encode()).hexdigest()[:_DIGITS]
        return self.folder / f"{workspace}-{digest}"

    def of(self, workspace: str, conversation: str) -> JobFolder:
        """A thread's folder, which may not exist. Unlike `enter`, this does not count as a use."""
        return JobFolder(self._path(workspace, conversation))

    @asynccontextmanager
    async def enter(self, workspace: str, conversation: str) -> AsyncIterator[JobFolder]:
        job_folder = self.of(workspace, conversation)
        lock = await asyncio.to_thread(self._occupy, job_folder)
        try:
            yield job_folder
        finally:
            os.utime(lock)
            os.close(lock)

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[JobFolder]:
        async with self.enter("_scratch", uuid.uuid4().hex) as job_folder:
            try:
                yield job_folder
            finally:
                await asyncio.to_thread(_remove, job_folder.path)

    def _occupy(self, job_folder: JobFolder) -> int:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        while True:
            job_folder.path.mkdir(exist_ok=True)
            # A sweep may take the folder away at any point before it is locked.
            with suppress(FileNotFoundError):
                lock = os.open(job_folder.path, os.O_RDONLY)
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH)
                    if os.path.samestat(os.fstat(lock), job_folder.path.stat()):
                        os.utime(lock)
                        job_folder.prepare()
                        return os.dup(lock)
                finally:
                    os.close(lock)

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.to_thread(self.sweep)
            await asyncio.sleep(_SWEEP_SECONDS)

    def discard(self, workspace: str, conversation: str) -> None:
        """Remove a thread's folder. If it is in use, a later sweep finishes the job."""
        with suppress(FileNotFoundError):
            _doom(self._path(workspace, conversation))
        self.sweep()

    def sweep(self, workspace: str | None = None, unused_since: float = 0) -> None:
        """Remove the idle folders, and those of this workspace that are unused since then."""
        # Every job folder's name has a dash. A volume of its own has a lost+found that only root may open.
        for path in self.folder.glob("*-*"):
            with suppress(FileNotFoundError):
                lock = os.open(path, os.O_RDONLY)
                try:
                    if _take(lock):
                        used = os.fstat(lock).st_mtime
                        is_old = path.name[: -_DIGITS - 1] == workspace and used <= unused_since
                        if is_old or time.time() - used > self.idle_seconds or path.name.startswith(_DOOMED):
                            _remove(_doom(path))
                finally:
                    os.close(lock)


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _doom(path: Path) -> Path:
    return path.rename(path.with_name(_DOOMED + uuid.uuid4().hex))


def _remove(path: Path) -> None:
    """Remove a tree with programs that, unlike `shutil.rmtree`, cope with read-only folders and any depth."""
    for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
        done = subprocess.run([*command, path], capture_output=True, check=False, env={"PATH": os.defpath})
    if done.returncode:
        log.warning("Cannot remove %s: %s", path, done.stderr[:200])
