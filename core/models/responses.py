"""OpenAI's Responses API, with nothing stored at OpenAI: reasoning travels encrypted in the history."""

import json
from typing import Any

from core.models.failures import from_error
from core.models.types import AssistantMessage, Image, Prompt, ToolCall, ToolResult
from core.models.wire_format import (
    Dialect,
    Json,
    ModelExchange,
    data_url,
    openai_tokens,
    replayed,
    result_text,
)

_SMALLEST_LIMIT = 16


class ResponsesExchange(ModelExchange):
    path = "/responses"

    def __init__(self, model: str, dialect: Dialect) -> None:
        super().__init__(model, dialect)
        self._items: list[Json] = []
        self._refused = False
        self._gap = ""

    def request(self, prompt: Prompt) -> Json:
        items: list[Json] = []
        if prompt.system:
            items.append({"role": "system", "content": self._parts(prompt.system, (), marked=True)})
        # The assistant's own text cannot carry a cache mark.
        marked = max(
            (i for i in range(prompt.stable) if prompt.messages[i].role != "assistant"), default=None
        )
        # Strict is the default here, and would make every optional parameter required.
        tools = {tool.name: {"type": "function", **vars(tool), "strict": False} for tool in prompt.tools}
        loaded: list[Json] = []
        for index, message in enumerate(prompt.messages):
            if isinstance(message, AssistantMessage):
                items += _assistant(message)
            elif isinstance(message, ToolResult):
                output = self._parts(result_text(message), message.images, marked=index == marked)
                items.append({"type": "function_call_output", "call_id": message.call_id, "output": output})
                loaded += (tools.pop(name) for name in message.loads if self.dialect.late_tools)
            else:
                content = self._parts(message.text, message.images, marked=index == marked)
                items.append({"role": "user", "content": content})
            if loaded and not _has_result_at(prompt, index + 1):
                items.append({"type": "additional_tools", "role": "developer", "tools": loaded})
                loaded = []
        body: Json = {"model": self.name, "input": items, "stream": True, "store": False}
        if self.dialect.thinks:
            body["include"] = ["reasoning.encrypted_content"]
        if tools:
            body["tools"] = list(tools.values())
        if prompt.temperature is not None:
            body["temperature"] = prompt.temperature
        if prompt.max_tokens:
            body["max_output_tokens"] = max(prompt.max_tokens, _SMALLEST_LIMIT)
        return body

    def _parts(self, text: str, images: tuple[Image, ...], *, marked: bool) -> list[Json]:
        parts: list[Json] = [{"type": "input_text", "text": text}]
        parts += ({"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images)
        if marked and self.dialect.cache_marks:
            parts[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        return parts

    def read(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta" as kind:
                self._refused |= kind == "response.refusal.delta"
                text: str = self._gap + event["delta"]
                self._gap = ""
                return text
            case "response.output_item.done":
                self._items.append(event["item"])
                if event["item"]["type"] == "message":
                    self._gap = "\n\n"
            case "response.completed" | "response.incomplete" as kind:
                response = event["response"]
                self.tokens = openai_tokens(response.get("usage") or {}, "input_tokens", "output_tokens")
                if (
                    self._refused
                    or (response.get("incomplete_details") or {}).get("reason") == "content_filter"
                ):
                    self.stop = "refused"
                else:
                    self.stop = "done" if kind == "response.completed" else "length"
            case "response.failed":
                raise from_error(json.dumps(event["response"].get("error")))
        return ""

    def calls(self) -> list[ToolCall]:
        return [
            ToolCall(item.get("call_id") or "", item["name"], item.get("arguments") or "")
            for item in self._items
            if item["type"] == "function_call"
        ]

    def native(self) -> Any:
        # Reasoning without its content is a reference to something that was not stored.
        bare = any(
            item["type"] == "reasoning" and not (item.get("encrypted_content") or item.get("content"))
            for item in self._items
        )
        return None if bare else self._items


def _has_result_at(prompt: Prompt, index: int) -> bool:
    return index < len(prompt.messages) and isinstance(prompt.messages[index], ToolResult)


def _assistant(message: AssistantMessage) -> list[Json]:
    calls: list[Json] = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    plain = [{"role": "assistant", "content": message.text}] if message.text else []
    return replayed(message, "function_call", calls) or [*plain, *calls]
