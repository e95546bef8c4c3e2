"""The keys of an agent's file and of workspace.yaml. Their descriptions reach editors through the schemas."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from core.models.options import ModelOptions
from core.workspaces.fields import Address, ApprovalMode, Duration, Glob, Name, Only, Section, Text
from core.workspaces.sections.access import AccessKeys
from core.workspaces.sections.delegation import DelegationKeys
from core.workspaces.sections.helpdesk import HelpDeskKeys
from core.workspaces.sections.knowledge import KnowledgeKeys
from core.workspaces.sections.memory import MemoryKeys
from core.workspaces.sections.plugins import PluginKeys
from core.workspaces.sections.recall import RecallKeys
from core.workspaces.sections.sandbox import SandboxKeys
from core.workspaces.sections.teams import TeamKeys
from core.workspaces.sections.triggers import TriggerKeys
from core.workspaces.sections.web import WebKeys
from core.workspaces.servers import Servers

ModelRole = Literal["agent", "reasoning", "fast"]


def _listed(value: object) -> object:
    return (
        [part.strip() for part in re.split(r"[,\n]", value) if part.strip()]
        if isinstance(value, str)
        else value
    )


def _alone(value: object) -> object:
    """Take one value as a list of one, unsplit: an argument's pattern may hold commas."""
    return [value] if isinstance(value, str) else value


_ONE_OR_MORE = str | list[str]
_Tools = Annotated[tuple[Glob, ...], BeforeValidator(_listed, json_schema_input_type=_ONE_OR_MORE)]
_Patterns = Annotated[tuple[str, ...], BeforeValidator(_alone, json_schema_input_type=_ONE_OR_MORE)]


class Agent(Section):
    """One agent: a file in a workspace's agents folder."""

    name: Name
    """What people call the agent. Case is ignored."""
    type: str = "general"
    """A label for the kind of work that it does."""
    description: str = ""
    """One sentence on which requests it should get."""
    system_prompt: Text
    """The agent's instructions."""
    length_guidance: str = ""
    """How long its answers should be."""
    temperature: float | None = Field(default=None, ge=0, le=2, allow_inf_nan=False)
    """Left out, the model's own default applies."""
    tools: tuple[Glob, ...] = ()
    """The tools that it may use, by name or glob."""
    keywords: tuple[Text, ...] = ()
    """Words and phrases that send a message to this agent."""
    priority: int = 50
    """Where several agents' keywords match, the higher number wins."""
    model_role: ModelRole = "agent"
    """Which of the workspace's models it uses."""
    read_only: bool = False
    """Whether it is kept from tools that change anything."""
    last_memory_key: Text | None = None
    """Its last result is stored under this key and shown to it next time."""
    planning: bool = False
    """Whether it must keep a plan, as a live checklist, before it changes anything."""
    verify: Literal["none", "claims", "judge", "inspector"] = "claims"
    """How its answers are checked: claims against its calls, and then also by a model or an inspector."""
    reflection: bool = False
    """Whether it looks over its answer once more after it has used tools."""
    calm: bool = False
    """Whether it answers a frustrated person more calmly and directly."""


class Models(Section):
    """A workspace's models, by role."""

    agent: ModelOptions | None = None
    """The everyday model. Left out, the installation's model is used."""
    reasoning: ModelOptions | None = None
    """For hard problems. Left out, `agent` is used."""
    fast: ModelOptions | None = None
    """For small jobs, such as choosing an agent. Left out, `agent` is used."""
    fallback: ModelOptions | None = None
    """Tried when another model fails."""


class Rule(Section):
    """What happens to the tool calls that match."""

    tool: _Tools
    """Globs on a tool's name or group."""
    arguments: dict[Text, _Patterns] = Field(default_factory=dict)
    """Globs on arguments, by name or dotted path. Each argument must match one of its globs."""
    action: Literal["allow", "ask", "deny"] = "ask"
    """Whether the call runs unasked, needs approval or is refused."""
    reason: str = ""
    """Shown on the card, or with the refusal."""
    requesters: Only[Address] | None = None
    """Who may ask for it. Left out, anyone may."""
    approvers: tuple[Address, ...] = ()
    """Who may approve it. Left out, the workspace's approvers may."""
    approvals: int = Field(default=1, ge=1)
    """How many different people must approve."""
    self_approval: bool | None = None
    """Whether the requester counts among them."""
    expires: Duration | None = None
    """How long the approval waits, like 30m, 12h or 3d. Left out, `approval_expires` applies."""

    @model_validator(mode="after")
    def _means_something(self) -> Self:
        if not self.tool or not all(self.arguments.values()):
            raise ValueError('an empty list matches no call: give it a glob, or "*" for all')
        about_asking = {
            "approvers": bool(self.approvers),
            "approvals": self.approvals > 1,
            "self_approval": self.self_approval is not None,
            "expires": self.expires is not None,
        }
        if self.action != "ask" and (keys := ", ".join(key for key, given in about_asking.items() if given)):
            raise ValueError(f"a rule to {self.action} asks nobody: remove {keys}, or make the action ask")
        if self.action == "deny" and self.requesters:
            raise ValueError("a rule to deny refuses everyone: remove requesters, or make the action ask")
        return self


class Limits(Section):
    """What one turn may spend."""

    steps: int = Field(default=50, ge=1)
    """Rounds of tool calls."""
    tokens: int = Field(default=2_000_000, ge=1)
    """Tokens, in and out."""
    seconds: float = Field(default=1800, gt=0, allow_inf_nan=False)
    """Seconds of work. Waiting for a person does not count."""


class DailyBudget(Section):
    """What may be spent in one UTC day."""

    tokens: int | None = Field(default=None, ge=0)
    """Tokens, in and out."""
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """US dollars."""


class Budgets(Section):
    """Daily budgets. What is left out has no limit."""

    workspace: DailyBudget = DailyBudget()
    """For everyone together."""
    person: DailyBudget = DailyBudget()
    """For each person."""


class Mcp(Section):
    """MCP settings."""

    servers: Servers = Field(default_factory=dict)
    """Servers by name. Each replaces one of the same name from another file."""


class WorkspaceConfig(
    AccessKeys,
    DelegationKeys,
    HelpDeskKeys,
    KnowledgeKeys,
    MemoryKeys,
    PluginKeys,
    RecallKeys,
    SandboxKeys,
    TeamKeys,
    TriggerKeys,
    WebKeys,
):
    """A workspace's settings: its workspace.yaml."""

    description: str = ""
    """What the workspace is for."""
    channels: tuple[Address, ...] = ()
    """The channels that it serves, as PLATFORM:ID or PLATFORM:#name."""
    suggested_prompts: tuple[Text, ...] = Field(default=("What can you help me with?",), max_length=4)
    """Up to four requests to offer in Slack's agent view and at the terminal."""
    default_agent: Name | None = None
    """Who answers when nothing points to another agent."""
    approval_mode: ApprovalMode = "ask"
    """When a tool needs a person's approval."""
    admins: tuple[Address, ...] = ()
    """The users, groups or roles that run the workspace, as PLATFORM:ID."""
    approvers: tuple[Address, ...] = ()
    """The users, groups or roles that may approve tool calls, as PLATFORM:ID."""
    models: Models = Models()
    """The models to use, by role."""
    allow_guests: bool = False
    """Whether guest accounts may use the agents."""
    allow_outsiders: bool = False
    """Whether people from other organisations, in shared channels, may use the agents."""
    rules: tuple[Rule, ...] = ()
    """Which tool calls are allowed, need approval or are denied."""
    approval_expires: Duration = Field(default="7d", validate_default=True)
    """How long an approval waits, like 30m, 12h or 3d."""
    limits: Limits = Limits()
    """What one turn may spend."""
    budgets: Budgets = Budgets()
    """What may be spent in one UTC day."""
    mcp: Mcp = Mcp()
    """MCP servers."""

    def claims(self) -> Iterator[tuple[tuple[str, int], str]]:
        """Yield each channel that the workspace serves, after its place in the file."""
        for key, channels in (("channels", self.channels), ("listen", self.listen)):
            yield from (((key, index), channel) for index, channel in enumerate(channels))
