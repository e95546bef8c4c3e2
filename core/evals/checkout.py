"""Writes out a workspace as it is in a git commit. The repository's own files and index stay as they are."""

import os
import subprocess
from pathlib import Path

from core.base.errors import WatchbillError
from core.base.git import NO_PROGRAMS, git_settings
from core.workspaces.problems import quote
from core.workspaces.scan import GLOBAL


def check_out(folder: Path, ref: str, target: Path) -> Path:
    """Make a workspaces folder in `target`, with this workspace and what all share, and return it. This blocks."""
    root = target / "workspaces"
    root.mkdir()
    if not (repository := _git(folder, "rev-parse", "--show-toplevel")):
        raise WatchbillError(f"--against needs {folder} to be in a git repository that this user may read.")
    if not (commit := _git(folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")):
        raise WatchbillError(f"Git knows no commit {quote(ref)}. In a shallow clone, fetch it first.")
    top = Path(repository).resolve()
    if not _write(top, commit, folder, root / folder.name):
        raise WatchbillError(f"{quote(ref)} does not have the folder {folder.name}. Choose a later commit.")
    shared = folder.parent / GLOBAL
    if shared.resolve().is_relative_to(top):
        _write(top, commit, shared, root / GLOBAL)
    elif shared.exists():
        (root / GLOBAL).symlink_to(shared.resolve())
    return root


def _write(top: Path, commit: str, folder: Path, target: Path) -> bool:
    path = "/".join(folder.resolve().relative_to(top).parts)
    index = {"GIT_INDEX_FILE": str(target.parent.parent / "index")}
    steps = (["read-tree", f"{commit}:{path}"], ["checkout-index", "--all", f"--prefix={target}/"])
    return all(_git(top, "-c", "core.sparseCheckout=false", *step, **index) is not None for step in steps)


def _git(folder: Path, *arguments: str, **variables: str) -> str | None:
    """What git prints, or None if it fails."""
    # In a git hook, these would point at the index and the folder of the commit under way.
    own = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        ended = subprocess.run(
            ["git", "-C", folder, *arguments],
            env=own | git_settings(NO_PROGRAMS) | variables,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise WatchbillError(f"--against needs git, which cannot be started: {error.strerror}.") from error
    return None if ended.returncode else os.fsdecode(ended.stdout).strip()
