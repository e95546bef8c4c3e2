"""The form in which an approver changes a call's arguments."""

import json
from collections.abc import Mapping
from typing import Any

from core.base.errors import RefusalError
from core.chat import Field, Form
from core.engine.tools import ToolError
from core.engine.tools.arguments import parse_arguments
from core.models import ToolSpec
from core.runs import Run
from core.safety.approvals import store
from core.safety.approvals.render import visible

# The most that a form holds on both Slack and Discord.
_FIELDS = 5
_CHARACTERS = 3000
_WHOLE = "json"


async def is_allowed(run: Run, approval_id: int) -> bool:
    """Not for a workflow's step: its inputs, rules and lock were checked for the arguments that it has."""
    return await run.db.row(store.workflow_of_step(approval_id)) is None


def form(arguments: Mapping[str, Any]) -> Form | None:
    """A field for each argument or, with too many, one for all. None if they cannot be shown faithfully."""
    if len(arguments) > _FIELDS:
        fields = [
            Field(_WHOLE, "Arguments, as JSON", initial=json.dumps(arguments, ensure_ascii=False, indent=1))
        ]
    else:
        fields = [
            Field(f"a{index}", visible(name) or "(no name)", required=False, initial=_written(value))
            for index, (name, value) in enumerate(arguments.items())
        ]
    fits = all(
        len(field.initial) <= _CHARACTERS and visible(field.initial) == field.initial for field in fields
    )
    return Form("Edit and approve", tuple(fields)) if fields and fits else None


def edited(spec: ToolSpec, arguments: Mapping[str, Any], values: Mapping[str, str]) -> Mapping[str, Any]:
    """Read the form back. An emptied field drops its argument. This blocks."""
    if len(arguments) > _FIELDS:
        text = values.get(_WHOLE, "")
    else:
        typed = {name: values.get(f"a{index}", "") for index, name in enumerate(arguments)}
        kept = {
            name: _read(text, arguments[name])
            for name, text in typed.items()
            if text or arguments[name] == ""
        }
        text = json.dumps(kept)
    try:
        return parse_arguments(spec, text)
    except ToolError as error:
        raise RefusalError(f"The card stays as it was. {error}") from None


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _read(text: str, before: object) -> object:
    """A platform may trim a field, which is no edit."""
    if text.strip() == _written(before).strip():
        return before
    try:
        return text if isinstance(before, str) else json.loads(text)
    except (ValueError, RecursionError):
        return text
