"""A workspace as the rest of the program sees it: settings and agents, fixed at one moment."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from core.models.options import ModelOptions
from core.workspaces.config import Agent, ModelRole, WorkspaceConfig
from core.workspaces.extension import PluginAdditions
from core.workspaces.files import ConfigFile, short_hash
from core.workspaces.hooks import Hook
from core.workspaces.policy import Allowance
from core.workspaces.problems import Problem
from core.workspaces.servers import McpServer
from core.workspaces.skills import Skill
from core.workspaces.workflows import Workflow

ASSISTANT = Agent(
    name="assistant",
    type="conversational",
    description="General questions and conversation that no other agent covers.",
    system_prompt=(
        "You are a helpful assistant in a team's chat. Give the answer first, in plain words. "
        "If you do not know something, say so. Never claim to have done what you have not."
    ),
    length_guidance="Keep it short, unless asked for detail.",
    priority=10,
)


class AgentRegistry:
    """The built-in assistant and the given agents. Of two with one name, the later counts."""

    def __init__(self, agents: Iterable[Agent] = ()) -> None:
        latest = {agent.name: agent for agent in (ASSISTANT, *agents)}
        self._agents = {a.name: a for a in sorted(latest.values(), key=lambda a: (-a.priority, a.name))}

    def get(self, name: str) -> Agent | None:
        return self._agents.get(name.lower())

    def __iter__(self) -> Iterator[Agent]:
        return iter(self._agents.values())

    def __len__(self) -> int:
        return len(self._agents)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AgentRegistry) and self._agents == other._agents

    def __hash__(self) -> int:
        return hash(tuple(self))


@dataclass(frozen=True)
class Workspace:
    name: str
    path: Path
    config: WorkspaceConfig
    agents: AgentRegistry
    own_agents: tuple[str, ...] = ()
    """The names of those agents that are neither global nor built in."""
    allowance: Allowance = field(default_factory=Allowance)
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    """Those that are not enabled too."""
    mcp_sources: Mapping[str, Path] = field(default_factory=dict)
    hooks: tuple[Hook, ...] = ()
    hooks_problem: Problem | None = None
    """Why `hooks` may lack a guard. Whatever a hook could block is then blocked."""
    workflows: Mapping[str, ConfigFile[Workflow]] = field(default_factory=dict, compare=False)
    """Compared through `file_digests`, since moving a line changes nothing."""
    skills: Mapping[str, Skill] = field(default_factory=dict)
    plugins: PluginAdditions = field(default_factory=PluginAdditions)
    config_file: ConfigFile[WorkspaceConfig] | None = field(default=None, compare=False)
    """For the lines of faults that only a feature can find."""
    file_digests: Mapping[str, str] = field(default_factory=dict)
    """Of the versions in use, by path within the workspace, `_global/PATH`, or `policy`."""
    commit: str = field(default="", compare=False)
    """The git commit that its folder is checked out at, if any. The files may have been edited since."""

    @cached_property
    def digest(self) -> str:
        """The version of its configuration: a hash of the files in use."""
        return short_hash(repr(sorted(self.file_digests.items())))

    @property
    def screens_requests(self) -> bool:
        """Whether a message must pass hooks, and so may not join a turn that has begun."""
        return bool(self.hooks_problem) or any(hook.event == "UserPromptSubmit" for hook in self.hooks)

    @property
    def default_agent(self) -> Agent:
        implied = self.own_agents[0] if len(self.own_agents) == 1 else ASSISTANT.name
        return self.agents.get(self.config.default_agent or implied) or ASSISTANT

    def model(self, role: ModelRole) -> ModelOptions | None:
        """The role's model, else that of `agent`. None leaves the choice to the installation."""
        chosen: ModelOptions | None = getattr(self.config.models, role)
        return chosen or self.config.models.agent
