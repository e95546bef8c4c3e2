"""What the three wire formats share: the request to write, and the answer being read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from core.models.options import served_name
from core.models.types import AssistantMessage, Image, Prompt, PromptMessage, ToolCall, ToolResult

Json = dict[str, Any]
Stop = Literal["done", "length", "refused"]
END_OF_STREAM: Json = {"type": "[DONE]"}
"""Stands for the last line of a Chat Completions stream, which is no JSON."""

_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), "done"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "done"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive", "prohibited_content"), "refused"),
}


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    """Cache reads and writes included."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    billed_usd: float | None = None
    """What the server says that it has charged."""


@dataclass(frozen=True)
class Dialect:
    """What one model on one server accepts."""

    api: str
    max_tokens_field: str = "max_tokens"
    thinks: bool = False
    temperature: bool = True
    tools: bool = True
    system: bool = True
    bare_schemas: bool = False
    cache_marks: bool = False
    late_tools: bool = False
    """Whether a tool can be declared where it was loaded, which leaves the cached front of the prompt alone."""
    stream_options: bool = True
    needs_reasoning: bool = False
    images: bool = True
    native: bool = True


class ModelExchange(ABC):
    """One request and its streamed answer, in one wire format."""

    path: ClassVar[str]

    def __init__(self, model: str, dialect: Dialect) -> None:
        self.model = model
        self.name = served_name(model)
        self.dialect = dialect
        self.stop: Stop | None = None
        """None until the server has said that the answer is whole."""
        self.unknown_stop = ""
        """The reason that it gave for stopping, if that is none that we know."""
        self.tokens = Tokens()

    @abstractmethod
    def request(self, prompt: Prompt) -> Json:
        """The body for a prompt that `history.fitted` has prepared."""

    @abstractmethod
    def read(self, event: Json) -> str:
        """Take in one event, and return the text that it adds."""

    def note_stop(self, reason: str) -> None:
        self.stop = _STOPS.get(reason.lower(), "done")
        self.unknown_stop = "" if reason.lower() in _STOPS else reason

    @abstractmethod
    def calls(self) -> list[ToolCall]: ...

    @abstractmethod
    def native(self) -> Any:
        """What the model wants back beyond text and calls; falsy if nothing."""


def loaded_names(messages: Iterable[PromptMessage]) -> list[str]:
    """The names of the tools that results have loaded, in that order."""
    return [name for message in messages if isinstance(message, ToolResult) for name in message.loads]


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


def openai_tokens(usage: Json, input_key: str, output_key: str) -> Tokens:
    """Read token counts in OpenAI's format.

    Gemini and Grok leave thinking out of the output, though they bill it and count it in the total.
    """
    details = usage.get(f"{input_key}_details") or {}
    read, written, total = (int(usage.get(key) or 0) for key in (input_key, output_key, "total_tokens"))
    cached = int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0)
    cost = usage.get("cost")
    # With a key of one's own, OpenRouter's cost is only its fee.
    billed = float(cost) if isinstance(cost, int | float) and not usage.get("is_byok") else None
    return Tokens(
        read, max(written, total - read), cached, int(details.get("cache_write_tokens") or 0), billed
    )


def result_text(result: ToolResult) -> str:
    """A tool's result as text, for the formats that have no error flag."""
    return f"Error: {result.text}" if result.is_error else result.text


def replayed(message: AssistantMessage, call_type: str, calls: list[Json]) -> list[Json]:
    """A copy of the message's native items with `calls` laid over theirs, whose ids may have been mended."""
    items = message.native.content if message.native else []
    if sum(item["type"] == call_type for item in items) != len(calls):
        return []
    remaining = iter(calls)
    return [item | (next(remaining) if item["type"] == call_type else {}) for item in items]
