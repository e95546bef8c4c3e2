"""Which git commit a folder is checked out at. It reads git's files, since every scan asks and git may be absent."""

import re
from contextlib import suppress
from pathlib import Path

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_SHOWN_DIGITS = 12


def commit_around(folder: Path) -> str | None:
    """The commit of the nearest checkout that holds the folder. See `commit_at`."""
    with suppress(OSError, RuntimeError):
        folder = folder.resolve()
    commits = map(commit_at, (folder, *folder.parents))
    return next((commit for commit in commits if commit is not None), None)


def commit_at(top: Path) -> str | None:
    """The commit of the checkout that begins at this folder. None if none does, and empty if it cannot be told."""
    git = top / ".git"
    if linked := _text(git):
        git = top / linked.removeprefix("gitdir: ")
    if not (head := _text(git / "HEAD")):
        return None
    if head.startswith("ref: "):
        # A worktree has its own HEAD, and shares the branches.
        shared, branch = git / _text(git / "commondir"), head.removeprefix("ref: ")
        head = _text(shared / branch) or _packed(shared, branch)
    return head[:_SHOWN_DIGITS] if _COMMIT.fullmatch(head) else ""


def _packed(git: Path, branch: str) -> str:
    lines = _text(git / "packed-refs").splitlines()
    return next((line.partition(" ")[0] for line in lines if line.endswith(f" {branch}")), "")


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.read_text(errors="replace").strip()
    return ""
