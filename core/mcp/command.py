"""The `mcp` command."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.text import counted, inline_code
from core.chat import Person
from core.chat.commands import Command, Invocation
from core.mcp.accounts import Accounts
from core.mcp.launch import ServerLaunch
from core.mcp.pool import Pool
from core.mcp.status import ServerStatus
from core.mcp.store import request_reload
from core.workspaces import Workspace

_USAGE = "[tools [SERVER] | reload | login SERVER | logout SERVER]"


@dataclass(frozen=True)
class McpCommand:
    pool: Pool
    accounts: Accounts
    statuses: Callable[[Workspace, Person], Awaitable[list[ServerStatus]]]

    @property
    def command(self) -> Command:
        return Command(
            "mcp", "Show the MCP servers and their tools, restart them, or sign in", self._run, _USAGE
        )

    async def _run(self, invocation: Invocation) -> str | None:
        thread, person = invocation.thread, invocation.person
        verb, *rest = invocation.arguments.split(maxsplit=1) or ["list"]
        server = "".join(rest).strip()
        if not thread.workspace.mcp_servers:
            return "This workspace has no MCP servers. `watchbill mcp add` adds one."
        match verb.lower():
            case "list":
                return "\n".join(f"- {_line(s)}" for s in await self.statuses(thread.workspace, person))
            case "tools":
                only = server and _named(thread.workspace, server)
                statuses = await self.statuses(thread.workspace, person)
                return "\n\n".join(_with_tools(s) for s in statuses if only in ("", s.name))
            case "reload":
                await invocation.require_admin("restart its MCP servers")
                thread.run.stage(request_reload(thread.workspace.name))
                return "Every worker is restarting this workspace's MCP servers. Calls under way will finish."
            case "login":
                invitation = await self.accounts.invitation(await self._signable(invocation, server), person)
                # Not returned: an answer is journalled, and may be shown to the whole thread.
                await thread.tell(invitation, invocation.call.reply_route)
                return None
            case "logout":
                launch = await self._signable(invocation, server)
                await self.accounts.sign_out(launch, person)
                return f"Signed out of {inline_code(launch.name)}."
        raise RefusalError(f"Write `/mcp {_USAGE}`.")

    async def _signable(self, invocation: Invocation, server: str) -> ServerLaunch:
        plan = self.pool.plan(invocation.thread.workspace)
        name = _named(plan.workspace, server)
        if (launch := plan.launches.get(name)) is None:
            raise RefusalError(
                f"{inline_code(name)} is not in use. {plan.skipped.get(name, 'It is disabled.')}"
            )
        if not launch.entry.oauth:
            raise RefusalError(
                f"{inline_code(name)} has no `oauth` in its entry, so there is nothing to sign in to."
            )
        if not launch.per_person:
            await invocation.require_admin("sign in or out for everyone")
        return launch


def _named(workspace: Workspace, typed: str) -> str:
    for name in workspace.mcp_servers:
        if name.lower() == typed.lower():
            return name
    raise RefusalError(
        f"Name one of these servers: {', '.join(map(inline_code, sorted(workspace.mcp_servers)))}."
    )


def _line(status: ServerStatus) -> str:
    line = f"{inline_code(status.name)}: {status.state}"
    if status.state == "needs sign-in":
        return f"{line}. Write {inline_code(f'/mcp login {status.name}')}."
    if status.state == "connected":
        line += f", {counted(len(status.tools), 'tool')}"
        line += f", {len(status.dropped)} left out" if status.dropped else ""
    return f"{line}. {inline_code(status.problem, 1000)}" if status.problem else line


def _with_tools(status: ServerStatus) -> str:
    offered = [f"- `{tool.name}` ({tool.effect})" for tool in status.tools]
    dropped = [
        f"- {inline_code(name, 200)} is left out: {inline_code(reason, 1000)}"
        for name, reason in status.dropped.items()
    ]
    return "\n".join([_line(status), *offered, *dropped])
