"""Forms as modals.

A modal holds five fields, and only a button can open the next. The answers so far wait in that button's message,
which only their author sees, so any gateway can go on at any time.
"""

import re
from dataclasses import dataclass

from adapters.discord import payloads
from adapters.discord.api import Json
from adapters.discord.payloads import clip
from adapters.markdown import units
from core.base.errors import RefusalError
from core.chat import Field, Form

_PAGE, _MOST_FIELDS = 5, 30
_SELECT, _TEXT_INPUT, _LABEL = 3, 4, 18
_LABEL_LIMIT, _ANSWER_LIMIT = 45, 1000
_CARRIED_LIMIT = 5900
# An embed's field cannot be empty.
_UNANSWERED = "—"


@dataclass(frozen=True)
class FormPage:
    run_id: int
    command: str
    start: int = 0

    @property
    def id(self) -> str:
        return f"page{self.start}:{self.run_id}:{self.command}"


def page_of(custom_id: str) -> FormPage | None:
    match = re.fullmatch(r"page(\d{1,2}):(\d{1,18}):(.*)", custom_id, re.DOTALL)
    return FormPage(int(match[2]), match[3], int(match[1])) if match else None


def modal(form: Form, page: FormPage) -> Json:
    if len(form.fields) > _MOST_FIELDS:
        raise RefusalError(f"That form has {len(form.fields)} fields, and I can show {_MOST_FIELDS} at most.")
    carried = (len(form.fields) - 1) // _PAGE * _PAGE
    longest = min(_ANSWER_LIMIT, _CARRIED_LIMIT // carried - _LABEL_LIMIT) if page.start < carried else None
    return {
        "custom_id": page.id if carried else page.command,
        "title": clip(form.title, _LABEL_LIMIT),
        "components": [_labelled(field, longest) for field in form.fields[page.start :][:_PAGE]],
    }


def _labelled(field: Field, longest: int | None) -> Json:
    label = clip(field.label, _LABEL_LIMIT)
    whole = {"description": clip(field.label, 100)} if label != field.label else {}
    return {"type": _LABEL, "label": label, "component": _input(field, longest)} | whole


def _input(field: Field, longest: int | None) -> Json:
    common = {"custom_id": field.name, "required": field.required}
    if field.choices and len(field.choices) <= 25 and all(0 < units(c) <= 100 for c in field.choices):
        options = [{"label": choice, "value": choice} for choice in field.choices]
        return common | {"type": _SELECT, "options": options, "min_values": int(field.required)}
    hint = {"placeholder": clip(" / ".join(field.choices), 100)} if field.choices else {}
    size = {"max_length": longest} if longest else {}
    initial = {"value": field.initial} if field.initial else {}
    return (
        common
        | hint
        | size
        | initial
        | {"type": _TEXT_INPUT, "style": 1 if field.secret or field.choices else 2}
    )


def values(submitted: Json) -> dict[str, str]:
    inputs = [label["component"] for label in submitted["components"]]
    given = {i["custom_id"]: i.get("value") or next(iter(i.get("values") or ()), "") for i in inputs}
    return {name: value for name, value in given.items() if value}


def earlier_values(form: Form, page: FormPage, message: Json) -> dict[str, str]:
    shown = zip(form.fields, message["embeds"][0]["fields"], strict=False) if page.start else ()
    return {field.name: answer["value"] for field, answer in shown if answer["value"] != _UNANSWERED}


def interlude(form: Form, page: FormPage, given: dict[str, str]) -> Json | None:
    """The message that leads from a page to the next. None after the last."""
    following = FormPage(page.run_id, page.command, page.start + _PAGE)
    if following.start >= len(form.fields):
        return None
    answers = [
        {"name": clip(field.label, _LABEL_LIMIT), "value": given.get(field.name, "").strip() or _UNANSWERED}
        for field in form.fields[: following.start]
    ]
    return payloads.text(
        f"That is {following.start} of {len(form.fields)}. Nothing is sent before the last."
    ) | {
        "embeds": [{"fields": answers}],
        "components": payloads.rows([payloads.button("Continue", following.id, "primary")]),
        "flags": payloads.EPHEMERAL,
    }
