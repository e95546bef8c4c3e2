"""The public interface. It imports nothing heavy, and holds no internal object: other modules translate."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, overload

from core.base.errors import WatchbillError
from core.plugins.declarations import (
    Declared,
    DeclaredCommand,
    DeclaredKnowledge,
    DeclaredSource,
    DeclaredTool,
)

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
N = TypeVar("N", bound=str | Callable[[Any], str | None])


class PluginError(WatchbillError):
    """A failure that people or the model can act on. Its message is shown, and no traceback is logged."""


def _no_secret(name: str) -> str:
    raise PluginError(f"{name} is not set.")


@dataclass(frozen=True, kw_only=True)
class Context(Generic[T]):
    """Where and for whom a function is called. What does not apply to a call is empty."""

    config: T
    workspace: str = ""
    channel: str = ""
    conversation: str = ""
    person: str = ""
    private: bool = True
    secret: Callable[[str], str] = _no_secret
    """The value of an operator's variable, if the policy lends it. It is redacted from then on."""


@dataclass(frozen=True, kw_only=True)
class Look(Generic[T]):
    settings: T
    state: Any = None
    """What the last look left. None at the first, which should report nothing that was already there."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    zone: tzinfo = UTC


@dataclass(frozen=True, kw_only=True)
class Event:
    id: str
    """A trigger fires once for each id, however often it is reported."""
    title: str
    data: str = ""
    group: str = ""
    resolved: bool = False


@dataclass(frozen=True, kw_only=True)
class Found:
    events: Sequence[Event] = ()
    state: Any = None
    """JSON for the next look."""


@dataclass(frozen=True, kw_only=True)
class Document:
    path: str
    """Names it within its source, the same at every sync."""
    text: str
    """Markdown."""
    link: str | None = None


@dataclass(frozen=True, kw_only=True)
class Exchange:
    id: str
    """The same if it is handed over again after a crash."""
    request: str
    answer: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """All up to `before`: of one conversation, of one person or, with neither, of the whole workspace."""

    before: datetime
    conversation: str | None = None
    person: str | None = None
    exchanges: tuple[str, ...] = ()
    """If there are any, only the exchanges of the conversation with these ids need to go."""


class MemoryProvider(Protocol):
    def recall(
        self, context: Context[Any], request: str, channels: frozenset[str], /
    ) -> str | Awaitable[str | None] | None:
        """Text to show beside a request, drawn only from what was said in `channels`."""

    def remember(self, context: Context[Any], exchange: Exchange, /) -> Awaitable[None] | None: ...

    def forget(self, context: Context[Any], erasure: Erasure, /) -> Awaitable[None] | None: ...


def _decorate(add: Callable[[F], F], function: F | None) -> F | Callable[[F], F]:
    if function is not None and not callable(function):
        raise PluginError("a tool or command is named after its function. Give only options, each by name")
    return add if function is None else add(function)


class Plugin:
    """A module's `plugin`. Its decorators return the function unchanged, and each may be sync or async."""

    def __init__(self, description: str = "", *, config: "type[BaseModel] | None" = None) -> None:
        self._declared = Declared(description, config)

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        group: str = ...,
        read_only: bool = ...,
        idempotent: bool = ...,
        background: bool = ...,
        publishes: bool = ...,
        timeout: float = ...,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: F | None = None,
        /,
        *,
        group: str = "",
        read_only: bool = False,
        idempotent: bool = False,
        background: bool = False,
        publishes: bool = False,
        timeout: float = 120,
    ) -> F | Callable[[F], F]:
        """A typed function with a docstring. An argument annotated `Context` is hidden from the model."""

        def add(function: F) -> F:
            tool = DeclaredTool(function, group, read_only, idempotent, background, publishes, timeout)
            self._declared.tools.append(tool)
            return function

        return _decorate(add, function)

    @overload
    def command(self, function: F, /) -> F: ...

    @overload
    def command(
        self, /, *, usage: str = ..., read_only: bool = ..., admin: bool = ...
    ) -> Callable[[F], F]: ...

    def command(
        self, function: F | None = None, /, *, usage: str = "", read_only: bool = False, admin: bool = False
    ) -> F | Callable[[F], F]:
        """A function of `(context, arguments)` that returns Markdown."""

        def add(function: F) -> F:
            self._declared.commands.append(DeclaredCommand(function, usage, read_only, admin))
            return function

        return _decorate(add, function)

    def trigger_source(
        self, settings: "type[BaseModel]", /, *, every_seconds: float = 60, from_chat: bool = False
    ) -> Callable[[F], F]:
        """A function of `(context, look)` that returns `Found`. It must be safe to repeat."""
        if not isinstance(settings, type):
            raise PluginError("a trigger source has no model for its settings. Write `trigger_source(Model)`")

        def add(function: F) -> F:
            self._declared.sources.append(DeclaredSource(function, settings, every_seconds, from_chat))
            return function

        return add

    def knowledge_source(self, settings: "type[BaseModel]", /) -> Callable[[F], F]:
        """A function of `(context, settings)` that returns every `Document` there is. It must be safe to repeat."""
        if not isinstance(settings, type):
            raise PluginError(
                "a knowledge source has no model for its settings. Write `knowledge_source(Model)`"
            )

        def add(function: F) -> F:
            self._declared.knowledge.append(DeclaredKnowledge(function, settings))
            return function

        return add

    def mark_read_only(self, *globs: str) -> None:
        """Have MCP tools run unasked although their server does not mark them."""
        self._declared.marks += globs

    def prompt_note(self, note: N, /) -> N:
        """A paragraph for every agent's system prompt, or a plain function from the config to one."""
        self._declared.notes.append(note)
        return note

    def skills(self, folder: str | Path, /) -> None:
        """Add a folder of skills, like a workspace's `skills/`. A relative path starts beside the module."""
        self._declared.skills.append(Path(folder))

    def mcp_server(self, name: str, /, **entry: Any) -> None:
        """Add an MCP server, with the keys of an entry under `mcp.servers`."""
        self._declared.servers[name] = entry

    def memory(self, provider: MemoryProvider, /) -> None:
        self._declared.memory = provider
