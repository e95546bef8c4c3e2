"""The current workspaces of a folder, and the watch that keeps them current."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType

from core.workspaces.command_clashes import BuiltInCommands
from core.workspaces.config import WorkspaceConfig
from core.workspaces.extension import Extender
from core.workspaces.problems import Problem
from core.workspaces.scan import Scan, scan
from core.workspaces.snapshot import DEFAULT, Snapshot, SnapshotSources, build
from core.workspaces.workspace import AgentRegistry, Workspace

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
SETTLE_SECONDS = 0.3


class Workspaces:
    """Holds only an empty `default` until `load` is called."""

    def __init__(
        self,
        root: Path,
        policy_file: Path | None = None,
        platforms: Mapping[str, str] | None = None,
        extend: Extender | None = None,
        secret_variables: tuple[str, ...] = (),
        built_in_commands: BuiltInCommands | None = None,
    ) -> None:
        """`platforms` gives each platform's name and a regex for its ids. Without it, any address passes.

        `secret_variables` are globs on the platforms' own variables, which a policy must name exactly.
        """
        self.root = root
        self._sources = SnapshotSources(
            root, policy_file, platforms, extend, secret_variables, built_in_commands
        )
        default = Workspace(DEFAULT, root / DEFAULT, WorkspaceConfig(), AgentRegistry())
        self._now = Snapshot(workspaces={DEFAULT: default})

    @classmethod
    def of(cls, workspace: Workspace) -> "Workspaces":
        """Hold this one workspace as it is, beside an empty `default`. They are not to be loaded or watched."""
        held = cls(workspace.path.parent)
        held._now.workspaces[workspace.name] = workspace
        return held

    def get(self, name: str) -> Workspace | None:
        return self._now.workspaces.get(name.lower())

    def __iter__(self) -> Iterator[Workspace]:
        return iter(self._now.workspaces.values())

    @property
    def default(self) -> Workspace:
        return self._now.workspaces[DEFAULT]

    @property
    def claims(self) -> Mapping[str, str]:
        """Each claimed channel, as PLATFORM:ID or PLATFORM:#name, and the name of its workspace."""
        return MappingProxyType(self._now.claims)

    def on_platform(self, platform: str) -> list[Workspace]:
        """The default workspace, and those that claim a channel there."""
        claimants = {name for claim, name in self.claims.items() if claim.startswith(f"{platform}:")}
        return [workspace for workspace in self if workspace.name in {DEFAULT, *claimants}]

    @property
    def problems(self) -> list[Problem]:
        return list(self._now.problems)

    @property
    def unreadable(self) -> list[str]:
        """Workspaces whose channels are not known: any unclaimed channel may be theirs."""
        return sorted(self._now.unreadable)

    def load(self) -> list[str]:
        """Read what changed, and return the names of the workspaces that came, went or changed. Blocks."""
        found = self._scan()
        return [] if found == self._now.scan else self._adopt(build(self._sources, found, self._now))

    async def watch(self, on_change: Callable[[list[str]], Awaitable[None]] | None = None) -> None:
        """Apply edits until cancelled. Problems that `load` has already found are the caller's to show."""
        while True:
            # Polled, because shared volumes send no notice of a change.
            await asyncio.sleep(POLL_SECONDS)
            try:
                changed = await self._poll()
                if changed and on_change:
                    await on_change(changed)
            except Exception:
                log.exception("Could not apply a change in %s", self.root)

    async def _poll(self) -> list[str]:
        found = await asyncio.to_thread(self._scan)
        while found != self._now.scan:
            # While it is saved, a file is briefly empty or absent, which would drop its channels.
            await asyncio.sleep(SETTLE_SECONDS)
            built, found = await asyncio.to_thread(self._build_and_rescan, found)
            if found == built.scan:
                known = set(self._now.problems)
                for problem in built.problems:
                    if problem not in known:
                        log.warning("%s", problem)
                return self._adopt(built)
        return []

    def _build_and_rescan(self, found: Scan) -> tuple[Snapshot, Scan]:
        return build(self._sources, found, self._now), self._scan()

    def _scan(self) -> Scan:
        return scan(self.root, self._sources.policy_file)

    def _adopt(self, now: Snapshot) -> list[str]:
        before, self._now = self._now, now
        old = before.workspaces if before.scan else {}
        changed = {name for name in old | now.workspaces if old.get(name) != now.workspaces.get(name)}
        changed |= {name for _, name in before.claims.items() ^ now.claims.items()}
        return sorted(changed | (before.unreadable ^ now.unreadable))
