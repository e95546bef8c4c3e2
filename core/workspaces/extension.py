"""How plugins join a workspace while it is built. Running their code is another package's job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from core.workspaces.config import WorkspaceConfig
from core.workspaces.files import ConfigFile
from core.workspaces.policy import Allowance
from core.workspaces.problems import Problem
from core.workspaces.scan import WorkspaceFolder
from core.workspaces.servers import McpServer
from core.workspaces.skills import Skill


@dataclass(frozen=True)
class PluginAdditions:
    """What plugins add to a workspace's definition. Its own files replace a skill or server of the same name."""

    skills: Mapping[str, Skill] = field(default_factory=dict)
    servers: Mapping[str, McpServer] = field(default_factory=dict)
    read_only: tuple[str, ...] = ()
    """Globs on MCP tools that count as marked by their server."""
    digests: Mapping[str, str] = field(default_factory=dict)
    problems: Sequence[Problem] = ()

    @property
    def commands(self) -> Mapping[str, str]:
        """Each command that they add, and the name of its plugin."""
        return {}


@dataclass(frozen=True)
class Definition:
    """A workspace before its plugins."""

    settings: ConfigFile[WorkspaceConfig]
    allowance: Allowance
    own: WorkspaceFolder
    shared: WorkspaceFolder
    servers: frozenset[str]


Extender = Callable[[Definition, PluginAdditions], PluginAdditions]
"""Also given what it returned for the last build. It blocks, and reports faults as problems."""
