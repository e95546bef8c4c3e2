"""This process's connections: one for each server, or for each person where they sign in themselves."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from core.base.db import Database, DatabaseDownError
from core.mcp import store
from core.mcp.connection import Connection
from core.mcp.launch import LaunchPlan, ServerLaunch, plan
from core.workspaces import Workspace, Workspaces

log = logging.getLogger(__name__)

POLL_SECONDS = 2
IDLE_SECONDS = 900


class Pool:
    def __init__(
        self,
        db: Database,
        workspaces: Workspaces,
        variables: Mapping[str, str],
        logs_dir: Path,
        on_secret: Callable[[str], None],
        connect: Callable[[ServerLaunch, str], Connection],
    ) -> None:
        self._db = db
        self._workspaces = workspaces
        self._variables = variables
        self._logs_dir = logs_dir
        self._on_secret = on_secret
        self._connect = connect
        self._plans: dict[str, LaunchPlan] = {}
        self._connections: dict[tuple[str, str, str], Connection] = {}
        self._running: dict[Connection, asyncio.Task[None]] = {}
        self._watch: asyncio.Task[None] | None = None

    def plan(self, workspace: Workspace) -> LaunchPlan:
        known = self._plans.get(workspace.name)
        if known and known.workspace is workspace:
            return known
        made = self._plans[workspace.name] = plan(workspace, self._variables, self._logs_dir)
        for name, reason in made.skipped.items():
            if not known or known.skipped.get(name) != reason:
                log.warning("MCP server %s of %s is skipped: %s", name, workspace.name, reason)
        for launch in made.launches.values():
            for secret in launch.secrets:
                self._on_secret(secret)
        self._drop(
            key
            for key, connection in self._connections.items()
            if key[0] == workspace.name and made.launches.get(key[1]) != connection.launch
        )
        return made

    def find(self, workspace: str, server: str) -> ServerLaunch | None:
        found = self._workspaces.get(workspace)
        return self.plan(found).launches.get(server) if found else None

    def shared(self, workspace: str, server: str) -> Connection | None:
        """The connection that serves everyone, if there is one. Nothing is started."""
        return self._connections.get((workspace, server, ""))

    def get(self, launch: ServerLaunch, owner: str = "") -> Connection:
        """The connection to a server, started if need be. One that ended for want of a sign-in is tried afresh."""
        key = launch.workspace, launch.name, owner
        connection = self._connections.get(key)
        if connection is None or connection.closed:
            connection = self._connections[key] = self._connect(launch, owner)
            # The context of whichever run came first must not stick to a connection that all share.
            task = self._running[connection] = asyncio.create_task(
                connection.run(), context=contextvars.Context()
            )
            task.add_done_callback(lambda _: self._running.pop(connection).result())
            self._watch = self._watch or asyncio.create_task(
                self._keep_watch(), context=contextvars.Context()
            )
        connection.used_at = time.monotonic()
        return connection

    def update(self, name: str) -> LaunchPlan | None:
        """Close what the workspace no longer has. Servers whose entries are unchanged stay up."""
        if workspace := self._workspaces.get(name):
            return self.plan(workspace)
        self._plans.pop(name, None)
        self._drop(key for key in self._connections if key[0] == name)
        return None

    def disconnect(self, launch: ServerLaunch, owner: str) -> None:
        self._drop({(launch.workspace, launch.name, owner)} & self._connections.keys())

    async def close(self) -> None:
        if self._watch:
            self._watch.cancel()
        for connection in self._running:
            connection.abort()
        await asyncio.gather(*self._running.values(), *filter(None, [self._watch]), return_exceptions=True)

    def _drop(self, keys: Iterable[tuple[str, str, str]]) -> None:
        for key in list(keys):
            self._connections.pop(key).close()

    async def _keep_watch(self) -> None:
        seen: dict[str, int] | None = None
        while True:
            with suppress(DatabaseDownError):
                rows = await self._db.rows(store.reloads())
                counts = {row["workspace"]: row["count"] for row in rows}
                for (workspace, _, _), connection in self._connections.items():
                    if seen is not None and counts.get(workspace) != seen.get(workspace):
                        connection.restart()
                seen = counts
            long_ago = time.monotonic() - IDLE_SECONDS
            self._drop(key for key, c in self._connections.items() if key[2] and c.used_at < long_ago)
            await asyncio.sleep(POLL_SECONDS)
