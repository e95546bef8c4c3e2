"""The merge agent's own git worktree, wherever its programs run."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.coding.sandbox import Job, JobFolder, JobResult, Sandbox

FILE_BYTES = 1_000_000
TEST_SECONDS = 1800
OUTPUT_BYTES = 20_000_000
GIT = ("git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")


@dataclass(frozen=True)
class Worktree:
    root: Path
    """With no link in it."""
    run: Callable[[Sequence[str], float], Awaitable[JobResult]]
    """Runs a program at its top, for at most so many seconds."""
    ruff: str


async def in_sandbox(sandbox: Sandbox, job_folder: JobFolder, folder: str = "") -> Worktree:
    """The worktree at a folder of a job's files."""
    ruff = await asyncio.to_thread(find_ruff)

    async def run(argv: Sequence[str], seconds: float) -> JobResult:
        # Nobody has approved the branch's code, so it is offline whatever the workspace allows.
        job = Job(argv, job_folder, folder, network=False, shown=[ruff], needs=argv[-1].split())
        return await sandbox.run(job, seconds, OUTPUT_BYTES)

    return Worktree(await asyncio.to_thread(job_folder.files.resolve) / folder, run, str(ruff))


def find_ruff() -> Path:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    return Path(find_ruff_bin()).resolve()


async def ask(tree: Worktree, *argv: str) -> str:
    """What a program prints, without its complaints. Empty if it fails."""
    done = await tree.run(["sh", "-c", 'exec "$@" 2>/dev/null', "sh", *argv], 120)
    return done.output if done.ok else ""


def plain_file(root: Path, name: str) -> Path | None:
    """The path of a small file in the repository, or None if it leads through a link or into .git."""
    if not name.isprintable() or name.startswith("/") or {"..", ".git"} & set(name.lower().split("/")):
        return None
    path = root / name
    is_plain = os.path.realpath(path) == str(path) and os.path.isfile(path)  # noqa: PTH113 - it raises for no name
    return path if is_plain and path.stat().st_size <= FILE_BYTES else None
