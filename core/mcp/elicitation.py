"""A server's questions, put to the person who asked for the call: a form in the thread, or a private link."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from jsonschema import Draft202012Validator
from mcp import types

from core.base.text import inline_code
from core.chat import Field, Reply
from core.engine.tools import Call
from core.mcp.markdown import link
from core.mcp.schemas import UnusableSchemaError, mend
from core.safety.questions import ask_and_hold

ANSWER_SECONDS = 600
MAX_QUESTIONS = 10
MAX_MESSAGE = 1_000
# What a menu holds on every platform. Past that, the choice is typed.
MAX_CHOICES = 25
MAX_CHOICE_LENGTH = 75


@dataclass
class Elicitation:
    call: Call
    server: str
    asked: int = 0

    async def answer(self, question: types.ElicitRequestParams) -> types.ElicitResult:
        if isinstance(question, types.ElicitRequestURLParams):
            agreed = await self.send_link(question) and (
                await self._ask("I sent you a link, privately. Confirm here once you have followed it.", ())
                is not None
            )
            return types.ElicitResult(action="accept" if agreed else "decline")
        try:
            schema, renamed = mend(question.requested_schema)
        except UnusableSchemaError:
            return types.ElicitResult(action="cancel")
        text = message = f"{self.server} asks: {question.message[:MAX_MESSAGE]}"
        while (answers := await self._ask(text, fields_of(schema))) is not None:
            try:
                content = {renamed.get(name, name): v for name, v in content_of(schema, answers).items()}
            except ValueError as fault:
                text = f"{message}\n\n{str(fault)[:300]}"
            else:
                return types.ElicitResult(action="accept", content=content)
        return types.ElicitResult(action="decline")

    async def send_link(self, question: types.ElicitRequestURLParams) -> bool:
        if not re.match(r"https?://[^/\s\[\]]+(/|$)", question.url):
            return False
        # The host is named apart, because a URL can begin with another one, as in https://bank.com@other.com.
        host = quote(urlsplit(question.url).netloc.rpartition("@")[2], safe=":")
        target = f"{link('Open the link', question.url)}\n\nIt leads to {inline_code(host, 1000)}."
        await self.call.thread.tell(
            Reply(f"{inline_code(self.server)} asks: {inline_code(question.message, 1000)}\n\n{target}")
        )
        return True

    async def _ask(self, text: str, fields: tuple[Field, ...]) -> Mapping[str, str] | None:
        self.asked += 1
        if self.asked > MAX_QUESTIONS:
            return None
        # A read runs again after a crash. An earlier answer then counts only for the very same question.
        digest = hashlib.sha256(repr((text, fields)).encode()).hexdigest()[:8]
        name = f"mcp.{self.call.step}.{self.asked}.{digest}"
        return await ask_and_hold(self.call.thread, name, text, fields, ANSWER_SECONDS)


def fields_of(schema: Mapping[str, Any]) -> tuple[Field, ...]:
    fields = []
    for name, part in schema["properties"].items():
        label, choices = str(part.get("title") or name), tuple(_choices(part))
        if part.get("type") == "array":
            label += f" (any of {', '.join(_choices(part['items']))}, with commas)"
        elif len(choices) > MAX_CHOICES or not all(0 < len(c) <= MAX_CHOICE_LENGTH for c in choices):
            label, choices = f"{label} (one of {', '.join(choices)})", ()
        elif description := part.get("description"):
            label += f": {description}"
        required = name in schema.get("required", ()) and "default" not in part
        fields.append(Field(name, label, choices, required))
    return tuple(fields)


def content_of(schema: Mapping[str, Any], answers: Mapping[str, str]) -> dict[str, Any]:
    """Convert a form's answers by the server's schema. Raises `ValueError` with a sentence for the person."""
    content = {}
    for name, part in schema["properties"].items():
        label = part.get("title") or name
        if typed := answers.get(name, "").strip():
            content[name] = _value(part, typed)
            if fault := next(Draft202012Validator(part).iter_errors(content[name]), None):
                raise ValueError(f"{label}: {fault.message}. Please answer again.")
        elif part.get("default") is not None:
            content[name] = part["default"]
        elif name in schema.get("required", ()):
            raise ValueError(f"{label} needs an answer.")
    return content


def _choices(part: Mapping[str, Any]) -> dict[str, Any]:
    """What the person reads, and the value that it stands for."""
    if part.get("type") == "boolean":
        return {"Yes": True, "No": False}
    if "enum" in part:
        return dict(zip(map(str, part.get("enumNames") or part["enum"]), part["enum"], strict=False))
    return {str(o.get("title") or o["const"]): o["const"] for o in part.get("anyOf", ()) if "const" in o}


def _value(part: Mapping[str, Any], typed: str) -> Any:
    """What does not convert stays text, for validation to name."""
    choices = _choices(part)
    if found := [label for label in choices if label == typed] or [
        label for label in choices if label.casefold() == typed.casefold()
    ]:
        return choices[found[0]]
    if part.get("type") == "array":
        return [_value(part["items"], item.strip()) for item in typed.split(",") if item.strip()]
    if part.get("type") in ("integer", "number") and re.fullmatch(r"[-+]?(\d{1,30}|\d{0,30}\.\d+)", typed):
        return float(typed) if "." in typed else int(typed)
    return typed
