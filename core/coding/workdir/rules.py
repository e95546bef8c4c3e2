"""Which paths of a thread's folder agents may use."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from core.content.artifacts import originals
from core.content.artifacts.originals import RESULTS, UPLOADS
from core.workspaces import WorkspaceConfig


def matcher(patterns: Iterable[str]) -> Any:
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", patterns)


def in_git(path: str) -> bool:
    return ".git" in path.lower().split("/")


def _spelled_out(patterns: Sequence[str], repository: str) -> Iterator[str]:
    """Yield the patterns in forms that mean the same to git's sparse checkout as to us, relative to the repository."""
    for pattern in patterns:
        bare = pattern.strip("/")
        first, _, rest = bare.partition("/")
        forms = [f"/{bare}" if "/" in pattern.rstrip("/") else f"**/{bare}"]
        if repository and first in (repository, "*"):
            forms.append(f"/{rest or '*'}")
        for form in forms:
            yield from (form, f"{form}/**")


class PathRules:
    """A pattern counts from the top of each repository, and from the thread's folder."""

    def __init__(self, config: WorkspaceConfig) -> None:
        self._allowed, self._blocked = config.allowed_paths, config.blocked_paths
        self.limited = self._allowed is not None or bool(self._blocked)
        self._handed_in = tuple(f"{originals.folder_in(config, name)}/" for name in (UPLOADS, RESULTS))
        self._matchers = {
            name: [matcher(_spelled_out(patterns, name)) for patterns in (self._allowed or (), self._blocked)]
            for name in (["", *config.repositories] if self.limited else ())
        }

    def sparse(self, repository: str) -> str:
        """What git is to check out. Empty for everything."""
        allowed = (
            ["/*"] if self._allowed is None else list(_spelled_out(self._allowed, repository)) or ["!/*"]
        )
        blocked = [f"!{form}" for form in _spelled_out(self._blocked, repository)]
        return "".join(f"{line}\n" for line in [*allowed, *blocked]) if self.limited else ""

    def _matches(self, path: str, which: int) -> bool:
        first, _, rest = path.partition("/")
        name, path = (first, rest) if first in self._matchers else ("", path)
        return bool(self._matchers[name][which].match_file(path))

    def allows(self, path: str) -> bool:
        """Whether agents may use a file, by its resolved path."""
        if not self.limited:
            return True
        # `allowed_paths` names parts of repositories, and would shut out every upload.
        is_allowed = self._allowed is None or path.startswith(self._handed_in) or self._matches(path, 0)
        return is_allowed and not self._matches(path, 1)

    def forbidden(self, top: Path) -> list[str]:
        """What is there and may not be used. A folder that holds nothing else stands for its files."""
        found: dict[str, tuple[list[str], bool]] = {}
        for folder, folders, files, _ in os.fwalk(top, topdown=False) if self.limited else ():
            here = folder.removeprefix(str(top)).lstrip("/")
            here += "/" if here else ""
            if in_git(here):
                continue
            # What a link points to is judged by its own name.
            files = [here + name for name in files if not (top / here / name).is_symlink()]
            masks = [path for path in files if not self.allows(path)]
            usable = len(masks) < len(files) or ".git" in folders
            for name in folders:
                below, usable_below = found.pop(f"{here}{name}/", ([], False))
                masks, usable = masks + below, usable or usable_below
            found[here] = [here] if masks and here and not usable else masks, usable
        return found.get("", ([], False))[0]
