"""MCP as the rest of the program sees it: a source of tools, a command and the pages for signing in."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from aiohttp import web

from core.base.concurrency import wait_for
from core.base.db import Database
from core.chat import Person, Thread
from core.engine.registry import AgentContext, Registry
from core.engine.sources import Sourced
from core.engine.tools import Call, Outcome, Tool, ToolError
from core.engine.tools.toolbox import LOAD_TOOLS
from core.mcp.accounts import Accounts
from core.mcp.command import McpCommand
from core.mcp.connection import Connection, SignInNeededError
from core.mcp.launch import ServerLaunch
from core.mcp.pool import Pool
from core.mcp.status import ServerStatus, status_of
from core.mcp.tool_names import may_use, stems
from core.workspaces import Agent, Workspace, Workspaces

if TYPE_CHECKING:
    from mcp import types

    from core.mcp.catalog import Catalog

FIRST_WAIT_SECONDS = 60
"""How long a turn waits for a server that is starting. A model that lacks its tools may make up the answer."""
STATUS_WAIT_SECONDS = 8


class McpService:
    def __init__(
        self,
        db: Database,
        workspaces: Workspaces,
        variables: Mapping[str, str],
        logs_dir: Path,
        secret_keys: Callable[[], list[bytes]],
        public_url: str,
        on_secret: Callable[[str], None],
    ) -> None:
        """`secret_keys` is first called, in a thread, when a token is stored or read."""
        self._workspaces = workspaces
        self._pool = Pool(db, workspaces, variables, logs_dir, on_secret, self._connection)
        self._accounts = Accounts(db, workspaces, self._pool, secret_keys, public_url, on_secret)
        self._built_in: list[Tool] = []
        self._warm = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()

    def register(self, registry: Registry) -> None:
        self._built_in = registry.tools
        registry.add_tool_source(self.tools)
        registry.context_sources.append(self.missing_servers)
        registry.add_command(McpCommand(self._pool, self._accounts, self._statuses).command)
        registry.routes.append(web.get("/mcp/client.json", self._accounts.client_document))
        registry.routes.append(web.get("/mcp/sign-in/{ticket}", self._accounts.page))
        registry.routes.append(web.get("/mcp/callback/{issuer}", self._accounts.page, allow_head=False))

    async def warm(self) -> None:
        """Connect in the background, now and after every change. Without it, servers start on first use."""
        self._warm = True
        await self.workspaces_changed([workspace.name for workspace in self._workspaces])

    async def workspaces_changed(self, names: Iterable[str]) -> None:
        for name in names:
            if (plan := self._pool.update(name)) and self._warm:
                for launch in plan.launches.values():
                    if not launch.per_person:
                        self._pool.get(launch)

    async def statuses(self, workspace: Workspace) -> list[ServerStatus]:
        """Start the workspace's servers, and wait until each has connected or failed."""
        return await self._statuses(workspace, None, seconds=None)

    def statuses_now(self, workspace: Workspace) -> list[ServerStatus]:
        """How the servers that serve everyone stand in a worker, without starting any or waiting for one."""
        plan, names = self._pool.plan(workspace), sorted(workspace.mcp_servers)
        return [status_of(name, plan, self._pool.shared(workspace.name, name)) for name in names]

    async def _statuses(
        self, workspace: Workspace, person: Person | None, seconds: float | None = STATUS_WAIT_SECONDS
    ) -> list[ServerStatus]:
        plan = self._pool.plan(workspace)
        connections = {
            name: self._pool.get(launch, launch.owner(person))
            for name, launch in plan.launches.items()
            if person or not launch.per_person
        }
        await _settle(connections.values(), seconds)
        return [status_of(name, plan, connections.get(name)) for name in sorted(workspace.mcp_servers)]

    async def _connections_for(self, thread: Thread, person: Person, agent: Agent) -> list[Connection]:
        """Start the servers that an agent may use, and wait for those that are starting."""
        connections = [
            self._pool.get(launch, launch.owner(person))
            for launch in self._pool.plan(thread.workspace).launches.values()
            if may_use(agent, launch.name, launch.stem)
        ]
        await _settle(connections, FIRST_WAIT_SECONDS)
        return connections

    async def missing_servers(self, agent_context: AgentContext) -> Sourced | None:
        """Tell the model whose tools it lacks, or it may make up what they would have returned."""
        thread, agent = agent_context.thread, agent_context.agent
        connections = await self._connections_for(thread, agent_context.person, agent)
        # A server that has once listed its tools keeps them on offer, and a call of one reports the outage.
        present = {one.launch.name for one in connections if one.catalog or one.needs_sign_in}
        lines = [
            f"The MCP server {name} is not available, so its tools are missing. "
            "Nothing can be looked up or changed there until an admin mends it. /mcp shows the cause."
            for name, stem in stems(thread.workspace).items()
            if name not in present and may_use(agent, name, stem)
        ]
        return Sourced("\n".join(lines), ()) if lines else None

    async def tools(self, thread: Thread, person: Person, agent: Agent) -> list[Tool]:
        tools: list[Tool] = []
        for connection in await self._connections_for(thread, person, agent):
            if connection.needs_sign_in:
                tools.append(self._accounts.sign_in_tool(connection.launch))
            elif connection.catalog:
                tools += connection.catalog.tools.values()
        return tools

    def _connection(self, launch: ServerLaunch, owner: str) -> Connection:
        return Connection(launch, partial(self._accounts.auth, launch, owner), partial(self._compile, launch))

    def _compile(
        self, launch: ServerLaunch, listed: list["types.Tool"], has_resources: bool, instructions: str
    ) -> "Catalog":
        from core.mcp.catalog import compile_catalog

        reserved = {LOAD_TOOLS, *(tool.name for tool in self._built_in)}
        return compile_catalog(launch, listed, has_resources, instructions, reserved, self._call)

    async def _call(self, call: Call) -> Outcome:
        """Make a call, after looking the server up afresh: its entry may have changed since the turn began."""
        from core.mcp.calls import carry_out

        launch = self._pool.plan(call.thread.workspace).launches.get(call.tool.group)
        if launch is None:
            raise ToolError(f"Not run: this workspace no longer has the MCP server {call.tool.group}.")
        if launch.target != call.tool.target:
            raise ToolError(f"Not run: the MCP server {call.tool.group} has just been pointed elsewhere.")
        owner = launch.owner(call.person)
        try:
            return await carry_out(self._pool.get(launch, owner), call)
        except SignInNeededError as error:
            self._pool.disconnect(launch, owner)
            raise ToolError(
                f"Not run. {await self._accounts.invite(launch, call, error.challenge)}"
            ) from error


async def _settle(connections: Iterable[Connection], seconds: float | None) -> None:
    """Wait for servers to connect or fail, for at most `seconds`.

    The wait counts from a connection's start, so a hung server costs it once and not every turn.
    """
    for connection in connections:
        if seconds is None:
            await connection.settled.wait()
        elif not connection.settled.is_set():
            await wait_for(connection.settled, connection.started_at + seconds - time.monotonic())
