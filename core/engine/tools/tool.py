"""What a tool is, and what decides whether a call may run."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from core.base.errors import WatchbillError
from core.chat import Person, Thread
from core.engine.sources import Source, Trust
from core.models.types import Image, ToolSpec
from core.workspaces import Agent

Effect = Literal["read", "edit", "write"]
"""`edit` changes files only, and `write` is any other change. Notes that a tool stages on its run count as `read`."""


class ToolError(WatchbillError):
    """The call failed, and the model is told why."""


class UnknownOutcomeError(ToolError):
    """The call may or may not have taken effect, as after a time-out."""


@dataclass(frozen=True)
class Outcome:
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    sources: tuple[Source, ...] = ()
    """What it was made of, if the tool knows better than that it is its result."""
    loads: tuple[str, ...] = ()
    """The names of deferred tools that the model is shown from here on."""


@dataclass(frozen=True)
class Inspection:
    """What only the tool can tell the gate about a call."""

    concerns: tuple[str, ...] = ()
    """Sentences on why it must be confirmed, whatever the mode and grants."""
    preview: str = ""
    """What it would do, such as a diff, shown to approvers ahead of the arguments."""
    writes_shared_memory: bool = False
    """Whether it leaves text that other people's turns are shown."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema. Arguments are checked against it before anything else."""
    function: Callable[["Call"], Awaitable[Outcome | str]]
    effect: Effect = "write"
    idempotent: bool = False
    """Whether running it twice is as good as once, so that it may be repeated after a crash."""
    group: str = ""
    deferred: bool = False
    """Whether the model sees it only after loading or finding it."""
    third_party: bool = False
    """Whether `effect` is someone else's word. Its arguments are then searched for dangers even if it only reads."""
    background: bool = False
    """Whether an agent may run it as a background task."""
    inspect: Callable[["Call"], Awaitable[Inspection]] | None = None
    """Changes nothing. Raising `ToolError` spares people a call that cannot work."""
    asks: bool = False
    """Whether all it does is to put a card to people, which then stands for the call."""
    group_guide: str = ""
    """Advice on using its whole group, such as an MCP server's instructions. The model is shown it once."""
    max_output: int | None = None
    """The most characters of a result that a model is shown at once, if it has a limit of its own."""
    trust: Trust | None = "untrusted"
    """How far its results are trusted. None if they bring no text from outside the conversation."""
    contained: bool = False
    """Whether what it changes stays inside the thread's sandbox."""
    target: str = ""
    """A digest of where its calls go, such as a server's address. An approval holds for that target only."""

    @property
    def repeatable(self) -> bool:
        return self.effect == "read" or self.idempotent

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters)


@dataclass(frozen=True)
class Call:
    thread: Thread
    person: Person
    agent: Agent
    tool: Tool
    arguments: Mapping[str, Any]
    step: str
    """Names this call within its run, the same after a wait or a crash."""
    toolbox: Iterable[Tool] = ()
    """All the tools of the caller: the most that it may pass on."""
    is_literal: bool = False
    """Whether a person wrote its arguments out, as in a workflow's file, so that nothing read has shaped them."""


class Hearing(Protocol):
    """Lets what people say in the thread reach the model before a change is made."""

    async def has_news(self, call: Call, *, card_waits: bool) -> bool:
        """Whether anything was said that the model did not know when it made the call. It is shown that next."""


class Gate(Protocol):
    """Stands before every call. Its methods may raise `Suspend` to wait for a person."""

    async def as_called(self, tool: Tool, arguments: Mapping[str, Any]) -> Tool:
        """The tool, with the effect that these arguments give it."""

    async def admit(self, call: Call, hearing: Hearing | None) -> Call:
        """Return the call that may run now, or raise `RefusalError`. Asked again after every wait.

        An approver may have changed its arguments.
        """

    async def may_decide(self, thread: Thread, person: Person) -> bool:
        """Whether a person may decide an approval that the run waits for."""

    def drop_cards(self, thread: Thread) -> None:
        """Close the cards of calls that the model did not make again after hearing people."""

    async def ask_what_happened(self, thread: Thread, tool: str, arguments: str, step: str) -> Outcome:
        """Find out from a person how a call ended that began and left no result."""

    def note_interrupted(self, thread: Thread, tool: str) -> None:
        """Report a call of unknown outcome when its run is ending, and nobody will be asked."""

    def conclude(self, call: Call, outcome: Outcome) -> Outcome:
        """The outcome as the model and the journal get it."""
