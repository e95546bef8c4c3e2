"""What goes to a model and what comes back, in no vendor's format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from core.base.errors import WatchbillError


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be malformed."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Fields that the vendor added and wants back, such as Gemini's thought signature."""


@dataclass(frozen=True)
class VendorContent:
    """An answer in its vendor's own form, thinking and signatures included. Only `model` gets it back."""

    model: str
    content: Any


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: tuple[Image, ...] = ()
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class AssistantMessage:
    text: str
    calls: tuple[ToolCall, ...] = ()
    native: VendorContent | None = None
    role: Literal["assistant"] = "assistant"

    def portable(self) -> "AssistantMessage":
        """Make the message fit to follow another prefix. Only Anthropic ties thinking to what came before."""
        return (
            replace(self, native=None) if self.native and self.native.model.startswith("anthropic:") else self
        )


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    loads: tuple[str, ...] = ()
    """The names of the tools that the model has from here on, if the call was made to get them."""
    role: Literal["tool"] = "tool"


PromptMessage = UserMessage | AssistantMessage | ToolResult


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: tuple[PromptMessage, ...]
    tools: tuple[ToolSpec, ...] = ()
    temperature: float | None = None
    max_tokens: int | None = None
    stable: int = 0
    """How many leading messages the next turn will repeat unchanged: where a prompt cache is marked."""
    hides_written_calls: bool = False
    """Whether the answer's text ends where the model writes a tool call out in its own markup."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All input, cached or not."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0.0


@dataclass(frozen=True)
class Completion:
    message: AssistantMessage
    usage: Usage
    model: str
    """The model that answered, as `provider:NAME`. It is the fallback if that was needed."""
    stop: Literal["done", "length", "refused"] = "done"
    unknown_stop: str = ""
    """The server's reason, if the answer was cut short for one that we do not know. `stop` is then `length`."""
    wrote_call: bool = False
    """Whether the model wrote a call as text, which is left out of `message`."""


OnText = Callable[[str], None]
"""Receives all the visible text so far. When an attempt fails and another begins, the text starts over."""


class ModelError(WatchbillError):
    """A call failed for good. The message is one sentence that is fit for a chat thread."""

    def __init__(self, message: str, *, detail: str = "", outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage
        """Whether the server did not take the request up, and may later."""
        self.detail = detail
        """What the server said, for the operator's log."""


class ContextOverflowError(ModelError):
    """The prompt is longer than the model takes."""


class UnexplainedError(ModelError):
    """The server rejected a long prompt in words that we do not know. A shorter one shows whether it overflowed."""


class PolicyError(ModelError):
    """The vendor's policy forbids the request. It must not be sent again, nor to another model."""
