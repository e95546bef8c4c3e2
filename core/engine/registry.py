"""Where built-in features and plugins add what they bring."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from aiohttp.web import RouteDef

from core.base.db import Row, Sql
from core.base.erasure import Erasure
from core.base.errors import WatchbillError
from core.chat import Attachment, MessageListener, Person, Thread
from core.chat.commands import Command, CommandTable
from core.engine.knowledge_sources import KnowledgeSource
from core.engine.sources import Sourced
from core.engine.tools import Call, Effect, Outcome, Tool, Toolbox
from core.engine.trigger_sources import TriggerSource
from core.models import AssistantMessage, Image, PromptMessage, ToolCall, ToolResult
from core.runs import Origin, Run, RunKind, ScheduleSource
from core.workspaces import Agent, Workspace


@dataclass(frozen=True)
class AgentContext:
    """A person's request to an agent."""

    thread: Thread
    person: Person
    agent: Agent
    text: str
    linked_files: list[Attachment] = field(default_factory=list, compare=False)
    """Context sources add the files of the messages that the request links to, for its turn to read."""
    event: str = ""
    """What a trigger's request is about. Nobody vouches for it."""


ToolSource = Callable[[Thread, Person, Agent], Awaitable[Iterable[Tool]]]
"""Yields tools that depend on the workspace or the person. Those that the agent does not name are dropped."""

ToolFilter = Callable[[Workspace, Tool], bool]
"""Whether a workspace has a tool."""

ContextSource = Callable[[AgentContext], Awaitable[Sourced | None]]
"""Text that the model is shown as data beside a request."""

RequestCheck = Callable[[AgentContext], Awaitable[str | None]]
"""Raises `RefusalError`, or returns what the workspace's hooks add to a request."""

AnswerListener = Callable[[AgentContext, str], Awaitable[None]]
"""Given the answer, after it is shown. Statements that it stages are committed with the turn's end."""

TurnListener = Callable[[AgentContext, bool], Awaitable[None]]
"""Told, as a turn ends, whether it showed an answer. It is not told of a message that was not meant for the bot."""

RequestListener = Callable[[Workspace, str], None]
"""Told the text of a request that has just been stored. Another process may be the one to answer it."""

Lookup = Callable[[Origin], Sql]
"""A query whose rows a prompt note or a tool finds in `Thread.looked_up`. A turn sends it with its first read."""

PromptNote = Callable[[Thread, Agent], str | None]
"""A paragraph for the system prompt. It must be the same from turn to turn."""

ReplyFilter = Callable[[AgentContext, str, bool], str]
"""Rewrites a reply. While it is not final, what it returns should only grow as the reply does."""

OutcomeFilter = Callable[[Call, Outcome], Awaitable[Outcome]]
"""Rewrites what a tool returned, after the gate has redacted it."""


@dataclass(frozen=True)
class AttachmentContents:
    """What a model is shown of a message's attachments, in this turn and later ones."""

    text: str
    images: tuple[Image, ...] = ()


AttachmentReader = Callable[[AgentContext, str, Sequence[Attachment]], Awaitable[AttachmentContents]]
"""Given the platform's id of the message. It may raise `Suspend`, and is then called again."""

ResultKeeper = Callable[[Run, str, str, ToolResult], str]
"""Given a call's step, its tool's name and its result. Keeps that, and returns a reference to show in its place."""

Eraser = Callable[[Erasure], Iterable[Sql]]
"""Removes a feature's own rows when something is forgotten or too old. It may be applied twice."""


@dataclass(frozen=True)
class RequestMessage:
    """A message of the requester's, as the model is shown it."""

    id: int
    """0 for words that are not a stored message, and are not remembered."""
    text: str
    images: tuple[Image, ...] = ()
    edits: int = 0
    """How often the message had been edited by then."""


@dataclass(frozen=True)
class History:
    """A conversation up to a turn."""

    messages: tuple[PromptMessage, ...] = ()
    preface: str = ""
    """Stands for what came before `messages`."""
    bookmark: Any = None
    """JSON with which the provider loads the same again, after a wait or a crash."""


@dataclass(frozen=True)
class FinishedCall:
    call: ToolCall
    effect: Effect | None
    """None for a tool that the agent does not have."""
    result: ToolResult

    @property
    def is_change(self) -> bool:
        """Whether its tool can change something, however the call went."""
        return self.effect not in (None, "read")


@dataclass(frozen=True)
class Draft:
    """An answer that has yet to be accepted, with the calls that led to it."""

    agent_context: AgentContext
    text: str
    steps: tuple[FinishedCall, ...]
    sent_back: int
    """How many earlier drafts were."""
    toolbox: Toolbox
    name: str
    """Names this draft within its run, the same after a wait or a crash."""
    cited: tuple[str, ...] = ()
    """The locators of the sources that it cites, of those that the model was shown."""


@dataclass(frozen=True)
class DraftReview:
    send_back: str = ""
    """What the model must mend. It takes more steps, and its next answer replaces this one."""
    footnote: str = ""
    """Markdown to add to an answer that stands."""
    text: str | None = None
    """What to show in the answer's place. If it is empty, nothing is shown."""
    without_tools: bool = False
    """Whether a model whose answer is sent back must do without its tools from here on."""


AnswerCheck = Callable[[Draft], Awaitable[DraftReview | None]]
"""Asked before a turn or a sub-agent ends. It must stop sending back by itself, and may raise `Suspend`."""

ImplicitTools = Callable[[AgentContext, Toolbox], Iterable[Tool]]
"""Tools that an agent has without naming them."""

SteeringSource = Callable[[AgentContext], Awaitable[Sequence[str]]]
"""News for the model, asked for before each step but the first."""


class MemoryProvider(Protocol):
    """All that a turn remembers. To replace the built-in one, set `Registry.memory`."""

    async def load_history(self, thread: Thread, bookmark: Any = None) -> History:
        """Load the conversation so far. It is not called for a message that starts its thread."""

    async def build_context(self, agent_context: AgentContext, history: History) -> Sequence[Sourced]:
        """Texts that the model is shown as data beside the request, once the hooks have let it pass."""

    async def persist(
        self,
        agent_context: AgentContext,
        shown: History,
        turn: Sequence[RequestMessage | AssistantMessage | ToolResult],
    ) -> None:
        """Stage a turn's new steps on its run, before each wait and at its end.

        `shown` is shorter than what was loaded if that overflowed.
        """


@dataclass
class Registry:
    """All that features have added. Append to a list, unless it has an `add_` method."""

    commands: CommandTable = field(default_factory=CommandTable)
    run_kinds: dict[str, RunKind] = field(default_factory=dict)
    standing_kinds: set[str] = field(default_factory=set)
    """The kinds of run that only keep a card standing. They do no work, so `/stop` leaves them alone."""
    asking_kinds: set[str] = field(default_factory=set)
    """The kinds of run that show a card and wait for a person to answer it."""
    tools: list[Tool] = field(default_factory=list)
    tool_sources: list[ToolSource] = field(default_factory=list)
    sourced_tools: dict[str, str] = field(default_factory=dict)
    """The group of each built-in tool that a source may yield, by its name."""
    tool_filters: list[ToolFilter] = field(default_factory=list)
    request_checks: list[RequestCheck] = field(default_factory=list)
    """Asked about what a person, a trigger or another workspace requests, before any model sees it."""
    context_sources: list[ContextSource] = field(default_factory=list)
    answer_listeners: list[AnswerListener] = field(default_factory=list)
    turn_listeners: list[TurnListener] = field(default_factory=list)
    request_listeners: list[RequestListener] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)
    prompt_notes: list[PromptNote] = field(default_factory=list)
    reply_filters: list[ReplyFilter] = field(default_factory=list)
    outcome_filters: list[OutcomeFilter] = field(default_factory=list)
    attachment_reader: AttachmentReader | None = None
    result_keeper: ResultKeeper = field(init=False, repr=False, compare=False)
    message_listener: MessageListener | None = None
    memory: MemoryProvider = field(init=False, repr=False, compare=False)
    answer_checks: list[AnswerCheck] = field(default_factory=list)
    implicit_tools: list[ImplicitTools] = field(default_factory=list)
    steering_sources: list[SteeringSource] = field(default_factory=list)
    guards: list[Callable[[Call], Awaitable[None]]] = field(default_factory=list)
    """Asked by the gate before anything else. Each may raise `RefusalError`."""
    erasers: list[Eraser] = field(default_factory=list)
    exchange_erasers: list[Eraser] = field(default_factory=list)
    """Told of the turns that drew on an erased message."""
    schedule_sources: list[ScheduleSource] = field(default_factory=list)
    trigger_sources: list[Callable[[Workspace], Awaitable[Iterable[TriggerSource[Any]]]]] = field(
        default_factory=list
    )
    knowledge_sources: list[Callable[[Workspace], Mapping[str, KnowledgeSource]]] = field(
        default_factory=list
    )
    routes: list[RouteDef] = field(default_factory=list)
    """Served on WATCHBILL_PORT."""

    def add_command(self, command: Command) -> None:
        self.commands.add(command)

    def add_run_kind(self, name: str, kind: RunKind, *, asks: bool = False, is_work: bool = True) -> None:
        if self.run_kinds.setdefault(name, kind) is not kind:
            raise WatchbillError(f"Two kinds of run are named {name}. Rename one.")
        if asks:
            self.asking_kinds.add(name)
        if not is_work:
            self.standing_kinds.add(name)

    def add_tool(self, tool: Tool) -> None:
        if any(known.name == tool.name for known in self.tools):
            raise WatchbillError(f"Two tools are named {tool.name}. Rename one.")
        self.tools.append(tool)

    def add_tool_source(self, source: ToolSource, groups: Mapping[str, str] | None = None) -> None:
        """Add a source of tools. With `groups`, by tool, a workspace can turn them off."""
        self.tool_sources.append(source)
        self.sourced_tools.update(groups or {})

    async def screen(self, agent_context: AgentContext) -> list[str]:
        """Pass a request by the hooks, and return what they add. Raises `RefusalError` if one blocks it."""
        return [text for check in self.request_checks if (text := await check(agent_context))]

    async def look_up(self, thread: Thread, *others: Sql) -> list[list[Row]]:
        """Read the lookups that the thread lacks, in one round trip with `others`, whose rows are returned."""
        due = [lookup for lookup in self.lookups if lookup not in thread.looked_up]
        queries = [*(lookup(thread.run.origin) for lookup in due), *others]
        found = list(await thread.run.db.batch(*queries)) if queries else []
        thread.looked_up.update(zip(due, found, strict=False))
        return found[len(due) :]

    async def tools_for(
        self, thread: Thread, person: Person, agent: Agent, *, without: ToolSource | None = None
    ) -> list[Tool]:
        if not agent.tools:
            return []
        sources = (source for source in self.tool_sources if source != without)
        tools = [
            *self.tools,
            *[t for source in sources for t in await source(thread, person, agent)],
        ]
        return self.kept_in(thread.workspace, tools)

    def kept_in(self, workspace: Workspace, tools: Iterable[Tool]) -> list[Tool]:
        return [tool for tool in tools if all(has(workspace, tool) for has in self.tool_filters)]
