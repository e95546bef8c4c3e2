"""The ways to put a question: from code, and by a model through `ask_user`."""

import asyncio
import json
import time
from collections.abc import Mapping

from core.base.records import load
from core.chat import Field, Thread
from core.engine.tools import Call, Tool
from core.safety.questions.question import MAX_BUTTONS, QUESTION, Question, QuestionAnswer

_POLL_SECONDS = 0.25
_GRACE_SECONDS = 30


def ask(thread: Thread, name: str, question: Question) -> QuestionAnswer | None:
    """Ask the requester, and raise `Suspend` until the question is closed. Return None if nobody answered."""
    result = thread.run.join(name, QUESTION, question).result
    return load(QuestionAnswer, result) if result else None


async def ask_and_hold(
    thread: Thread, name: str, text: str, fields: tuple[Field, ...], seconds: float
) -> Mapping[str, str] | None:
    """Ask without suspending, as an open MCP call must. Return None if it is declined or unanswered."""
    question = Question("A tool asks", text, seconds, () if fields else ("Yes",), fields)
    deadline = time.monotonic() + seconds + _GRACE_SECONDS
    child = await thread.run.spawn(name, QUESTION, question)
    while not child.finished and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)
        await thread.run.refresh_children()
        child = thread.run.child(name) or child
    given = load(QuestionAnswer, child.result) if child.result else None
    return given.values if given and not given.skipped else None


def ask_user_tool() -> Tool:
    label = {"type": "string", "minLength": 1, "maxLength": 45}
    choice = {"type": "string", "minLength": 1, "maxLength": 75}
    choices = {"type": "array", "items": choice, "maxItems": 25, "uniqueItems": True}
    form_field = {"type": "object", "properties": {"label": label, "choices": choices}, "required": ["label"]}
    properties = {
        "question": {"type": "string", "minLength": 1, "maxLength": 1000},
        "choices": choices,
        "fields": {"type": "array", "items": form_field, "maxItems": 4},
    }
    return Tool(
        "ask_user",
        "Ask the person a question and wait for the answer. Give choices, or fields for a form, or neither.",
        {"type": "object", "properties": properties, "required": ["question"]},
        _ask_user,
        asks=True,
        trust="trusted",
        effect="read",
    )


async def _ask_user(call: Call) -> str:
    choices = tuple(call.arguments.get("choices", ()))
    fields = [(item["label"], tuple(item.get("choices", ()))) for item in call.arguments.get("fields", ())]
    if (choices and fields) or len(choices) > MAX_BUTTONS or not (choices or fields):
        fields, choices = [("Your answer", choices), *fields], ()
    form = tuple(Field(f"f{index}", *item) for index, item in enumerate(fields))
    seconds = call.thread.workspace.config.approval_expires.total_seconds()
    question = Question(
        f"{call.agent.name} asks",
        call.thread.redactor.redact(call.arguments["question"]),
        seconds,
        choices,
        form,
    )
    given = ask(call.thread, f"question:{call.step}", question)
    if given is None or given.skipped:
        return "They chose not to answer." if given else "Nobody answered in time."
    answers = [{asked.label: given.values[asked.name]} for asked in form]
    return f"{given.by_name} answered: {json.dumps(given.choice or answers, ensure_ascii=False)}"
