"""Anthropic's Messages API."""

import json
from collections import defaultdict
from typing import Any

from core.models.types import AssistantMessage, Prompt, PromptMessage, ToolCall, ToolResult
from core.models.wire_format import Dialect, Json, ModelExchange, Tokens, loaded_names, replayed

_DEFAULT_LIMIT = 16_000
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
_THINKING = ("thinking", "redacted_thinking")


class AnthropicExchange(ModelExchange):
    path = "/v1/messages"

    def __init__(self, model: str, dialect: Dialect) -> None:
        super().__init__(model, dialect)
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._usage: Json = {}
        self._reason = ""

    def request(self, prompt: Prompt) -> Json:
        # With tools on offer, the next request is likely to repeat the whole of this one.
        marks = {prompt.stable, len(prompt.messages) if prompt.tools else 0}
        messages: list[Json] = []
        for count, message in enumerate(prompt.messages, 1):
            role = "assistant" if message.role == "assistant" else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            blocks = _blocks(message, late_tools=self.dialect.late_tools)
            messages[-1]["content"] += self._marked(blocks) if count in marks else blocks
        body: Json = {
            "model": self.name,
            "max_tokens": prompt.max_tokens or _DEFAULT_LIMIT,
            "messages": messages,
            "stream": True,
        }
        if prompt.system:
            body["system"] = self._marked([{"type": "text", "text": prompt.system}])
        if prompt.tools:
            late = loaded_names(prompt.messages) if self.dialect.late_tools else []
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                | ({"defer_loading": True} if tool.name in late else {})
                for tool in prompt.tools
            ]
        if prompt.temperature is not None:
            body["temperature"] = min(prompt.temperature, 1)
        return body

    def _marked(self, blocks: list[Json]) -> list[Json]:
        if self.dialect.cache_marks and blocks[-1]["type"] not in _THINKING:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
        return blocks

    def read(self, event: Json) -> str:
        match event.get("type"):
            case "content_block_delta" if key := _DELTA_FIELDS.get(event["delta"]["type"]):
                piece: str = event["delta"][key]
                self._pieces[event["index"]][key].append(piece)
                return piece if key == "text" else ""
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                return block.get("text") or ""
            case "message_start":
                self._count(event["message"].get("usage") or {})
            case "message_delta":
                self._count(event.get("usage") or {})
                self._reason = event["delta"].get("stop_reason") or self._reason
            case "message_stop" if self._reason:
                self.note_stop(self._reason)
        return ""

    def _count(self, usage: Json) -> None:
        self._usage |= {key: value for key, value in usage.items() if value is not None}
        fresh, output, read, written = (
            int(self._usage.get(f"{kind}_tokens", 0))
            for kind in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        self.tokens = Tokens(fresh + read + written, output, read, written)

    def calls(self) -> list[ToolCall]:
        return [
            ToolCall(
                block.get("id") or "",
                block["name"],
                "".join(self._pieces[index]["partial_json"]) or json.dumps(block.get("input") or {}),
            )
            for index, block in self._blocks.items()
            if block["type"] == "tool_use"
        ]

    def native(self) -> Any:
        if not any(block["type"] in _THINKING for block in self._blocks.values()):
            return None
        whole = [
            block
            | {
                key: (block.get(key) or "") + "".join(pieces)
                for key, pieces in self._pieces[index].items()
                if key != "partial_json"
            }
            for index, block in self._blocks.items()
        ]
        return [block for block in whole if block["type"] != "text" or block["text"].strip()]


def _blocks(message: PromptMessage, *, late_tools: bool) -> list[Json]:
    text: list[Json] = [{"type": "text", "text": message.text}] if message.text else []
    if isinstance(message, AssistantMessage):
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
            for call in message.calls
        ]
        return replayed(message, "tool_use", calls) or [*text, *calls]
    content = text + [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
        for image in message.images
    ]
    if isinstance(message, ToolResult):
        if late_tools and message.loads:
            # The API takes nothing else beside references.
            content = [{"type": "tool_reference", "tool_name": name} for name in message.loads]
        result = {"type": "tool_result", "tool_use_id": message.call_id, "is_error": message.is_error}
        return [result | {"content": content}]
    return content
