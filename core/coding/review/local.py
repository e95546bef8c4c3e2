"""The merge agent on a repository of the person who runs it. The branch's code runs only in the sandbox."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from core.base.errors import WatchbillError
from core.coding.review.config import CONFIG, GateConfig, read_config
from core.coding.review.diffs import read_diff
from core.coding.review.findings import ReviewFinding, Verdict
from core.coding.review.fix_plan import PlannedFix
from core.coding.review.merge_agent import TextChange, mend
from core.coding.review.query import Query
from core.coding.review.worktree import GIT, OUTPUT_BYTES, Worktree, ask, find_ruff, in_sandbox, plain_file
from core.coding.sandbox import JobResult, Sandbox, finish
from core.coding.sandbox.folders import hand_over
from core.coding.sandbox.process import spawn

_PREFIX = "watchbill-gate-"
_DEFAULT_BRANCHES = (
    "refs/remotes/origin/HEAD",
    *(
        f"refs/{place}/{name}"
        for place in ("remotes/origin", "heads")
        for name in ("main", "master", "trunk")
    ),
)
_INSTALLED = (".venv", "venv", "node_modules")
# Git sets these for a hook, and they would turn the worktree's commands on the person's own checkout.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def worktree_at(root: Path) -> Worktree:
    async def run(argv: Sequence[str], seconds: float) -> JobResult:
        env = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
        async with spawn(argv, env, root, sys.maxsize, "none") as running:
            return await finish(running, seconds, OUTPUT_BYTES)

    return Worktree(root, run, str(find_ruff()))


async def find_repository(folder: Path) -> Worktree | None:
    top = (await ask(worktree_at(folder), *GIT, "rev-parse", "--show-toplevel")).removesuffix("\n")
    return worktree_at(Path(top)) if top else None


async def config_of(repository: Worktree, diff: str) -> GateConfig:
    """The default branch's, or else the checkout's. The work under review cannot name its own owner."""
    refs = (await ask(repository, *GIT, "for-each-ref", "--format=%(refname)", *_DEFAULT_BRANCHES)).split()
    for ref in filter(refs.__contains__, _DEFAULT_BRANCHES):
        if text := await ask(repository, *GIT, "cat-file", "blob", f"{ref}:{CONFIG}"):
            return await asyncio.to_thread(read_config, text.encode())
    if not (file := await asyncio.to_thread(plain_file, repository.root, CONFIG)):
        return GateConfig()
    config = await asyncio.to_thread(lambda: read_config(file.read_bytes()))
    return GateConfig(test=config.test) if CONFIG in read_diff(diff) else config


async def mend_checkout(
    sandbox: Sandbox,
    repository: Worktree,
    query: Query,
    findings: Sequence[ReviewFinding],
    planned_fixes: Sequence[PlannedFix],
    test: str | None,
) -> Verdict:
    """Try the fixes on a checkout. Fixes that pass are left in the checkout's files, uncommitted."""
    names = {c.finding.file for c in planned_fixes}
    if not await asyncio.to_thread(lambda: any(plain_file(repository.root, name) for name in names)):
        return Verdict(tuple(findings))
    async with _sandboxed_copy(sandbox, repository) as tree:
        work = await mend(tree, findings, planned_fixes, query.diff, test)
    await asyncio.to_thread(_deliver, repository.root, work.changes)
    return work.verdict


@asynccontextmanager
async def _sandboxed_copy(sandbox: Sandbox, repository: Worktree) -> AsyncIterator[Worktree]:
    """Copy the checkout as it is now, with its uncommitted work and without what git ignores."""
    installed = await asyncio.to_thread(_installed, repository.root)
    shown = [*sandbox.host.shown, *installed, *await asyncio.to_thread(_pythons)]
    sandbox = Sandbox(replace(sandbox.host, shown=shown, confined=True), sandbox.job_folders)
    await sandbox.require()
    listed = await ask(repository, *GIT, "ls-files", "--cached", "--others", "--exclude-standard", "-z")
    async with sandbox.job_folders.scratch() as job_folder:
        tree = await in_sandbox(sandbox, job_folder)
        await asyncio.to_thread(_copy, repository.root, tree.root, listed.split("\0")[:-1], installed)
        yield tree


def _installed(checkout: Path) -> list[Path]:
    """The checkout's packages. A link does not count, since the branch could point it anywhere."""
    folders = (checkout / name for name in _INSTALLED)
    return [folder for folder in folders if folder.is_dir() and not folder.is_symlink()]


def _pythons() -> list[Path]:
    """Watchbill may be installed beside the test runner, in an environment that is not active."""
    prefixes = dict.fromkeys([sys.prefix, sys.base_prefix, str(Path(sys.executable).resolve().parents[1])])
    return [Path(prefix) for prefix in prefixes if prefix not in ("/", "/usr")]


def _copy(checkout: Path, root: Path, names: Sequence[str], installed: Sequence[Path]) -> None:
    for name in dict.fromkeys(names):
        source, copy = checkout / name, root / name
        is_inside = source.parent.resolve().is_relative_to(checkout.resolve())
        if (
            is_inside
            and copy.parent.resolve().is_relative_to(root)
            and (source.is_symlink() or source.is_file())
        ):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy, follow_symlinks=False)
    for path in root.rglob("*"):
        if not path.is_symlink():
            hand_over(path)
    for folder in installed:
        if not os.path.lexists(root / folder.name):
            (root / folder.name).symlink_to(folder)


def _deliver(checkout: Path, changes: dict[str, TextChange]) -> None:
    """Write the fixes into the checkout.

    The fixes were tested together, so none is made if any of their files has been edited meanwhile.
    """
    drafts = {}
    try:
        for name, change in changes.items():
            if not (path := plain_file(checkout, name)) or path.read_bytes() != change.before:
                raise WatchbillError(f"{name} was edited while the tests ran. Run the gate again.")
            drafts[path] = draft = path.with_name(f".{_PREFIX}{path.name}")
            draft.unlink(missing_ok=True)
            draft.write_bytes(change.after)
            shutil.copymode(path, draft)
            with suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
