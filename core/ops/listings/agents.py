"""Agents with their models and tools, and MCP servers with their health, as a worker has them now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from core.base.errors import UnavailableError
from core.base.records import load
from core.base.text import clip
from core.chat import Chat, Person, Thread
from core.engine.registry import Registry
from core.engine.tools import Tool, Toolbox
from core.engine.tools.toolbox import LOAD_TOOLS
from core.engine.usage import Meter
from core.mcp import McpService, ServerStatus
from core.ops.inquiry import Inquirer
from core.ops.listings.secrecy import without_secrets
from core.ops.viewer import Viewer
from core.runs import Origin
from core.safety.approvals import store as approvals
from core.safety.approvals.verdict import Allow, CallFacts, Deny, GateState, decide, depends_on_arguments
from core.workspaces import Agent

TOPIC = "agents"
_DESCRIPTION_CHARACTERS = 200


@dataclass(frozen=True)
class ToolStanding:
    """How the gate would decide a call whose arguments raise nothing, outside any thread."""

    name: str
    description: str
    effect: str
    verdict: Literal["runs", "asks", "refused"]
    reason: str
    depends_on_arguments: bool


@dataclass(frozen=True)
class AgentState:
    model: str
    tool_count: int
    asking_count: int
    tools: list[ToolStanding]
    """Only of the agent that was asked about."""


@dataclass(frozen=True)
class ServerHealth:
    state: str
    problem: str
    tool_count: int
    dropped: dict[str, str]


@dataclass(frozen=True)
class WorkspaceState:
    mode: str
    paused: bool
    agents: dict[str, AgentState]
    servers: dict[str, ServerHealth]


async def ask_worker(
    viewer: Viewer, chat: Chat, inquirer: Inquirer, workspaces: Sequence[str], agent: str | None = None
) -> dict[str, WorkspaceState]:
    """Each workspace's state, with one agent's tools. Raises `UnavailableError` if no worker answers."""
    if not (surface := viewer.origin.surface if viewer.origin else next(iter(chat.surfaces), None)):
        raise UnavailableError("No chat platform is set up.")
    origin = Origin(workspaces[0], "", surface, "", viewer.key)
    answer = await inquirer.ask(origin, TOPIC, {"workspaces": list(workspaces), "agent": agent})
    return load(dict[str, WorkspaceState], answer)


@dataclass(frozen=True)
class Answerer:
    """The worker's side. It starts no server, and waits for none."""

    registry: Registry
    meter: Meter
    mcp: McpService

    async def __call__(self, thread: Thread, question: dict[str, Any]) -> dict[str, WorkspaceState]:
        origin, known = thread.run.origin, filter(None, map(thread.workspaces.get, question["workspaces"]))
        return {
            workspace.name: await self._workspace(
                thread.as_if(replace(origin, workspace=workspace.name)), question["agent"]
            )
            for workspace in known
        }

    async def _workspace(self, thread: Thread, detailed: str | None) -> WorkspaceState:
        workspace, agents = thread.workspace, {}
        servers, gate = self.mcp.statuses_now(workspace), await approvals.standing(thread, in_thread=False)
        for agent in workspace.agents:
            tools = [_standing(thread, tool, gate) for tool in await self._tools(thread, agent, servers)]
            agents[agent.name] = AgentState(
                self.meter.model(workspace, agent.model_role).model,
                len(tools),
                sum(tool.verdict == "asks" for tool in tools),
                [_told(thread, tool) for tool in tools] if agent.name == detailed else [],
            )
        return WorkspaceState(
            gate.mode, gate.paused, agents, {one.name: _health(thread, one) for one in servers}
        )

    async def _tools(self, thread: Thread, agent: Agent, servers: Sequence[ServerStatus]) -> list[Tool]:
        person = Person(thread.run.origin.requester, "")
        offered = await self.registry.tools_for(thread, person, agent, without=self.mcp.tools)
        offered += self.registry.kept_in(
            thread.workspace, (tool for server in servers for tool in server.tools)
        )
        return [tool for tool in Toolbox(offered, agent) if tool.name != LOAD_TOOLS]


def _standing(thread: Thread, tool: Tool, gate: GateState) -> ToolStanding:
    config, call = thread.workspace.config, CallFacts(tool.name, tool.group, tool.effect, {})
    about = tool.name, tool.description, tool.effect
    depends = depends_on_arguments(config, tool.name, tool.group)
    verdict = decide(config, call, gate, lambda _: True)
    if isinstance(verdict, Deny):
        return ToolStanding(*about, "refused", verdict.reason, depends)
    reserved = isinstance(decide(config, call, gate, lambda _: False), Deny)
    only = " A rule keeps it for certain people." * reserved
    if isinstance(verdict, Allow):
        return ToolStanding(
            *about, "runs", f"{verdict.reason[0].upper()}{verdict.reason[1:]}.{only}", depends
        )
    return ToolStanding(
        *about, "asks", (" ".join(verdict.reasons) or f"The mode is {gate.mode}.") + only, depends
    )


def _told(thread: Thread, tool: ToolStanding) -> ToolStanding:
    description = thread.redactor.redact(tool.description.partition("\n")[0])
    return replace(tool, description=clip(description, _DESCRIPTION_CHARACTERS))


def _health(thread: Thread, server: ServerStatus) -> ServerHealth:
    entry = thread.workspace.mcp_servers[server.name]
    is_personal = server.state == "needs sign-in" and entry.oauth and entry.oauth.per == "person"
    return ServerHealth(
        "each person signs in" if is_personal else server.state,
        without_secrets(thread.redactor, server.problem),
        len(server.tools),
        server.dropped,
    )
