"""Statements and their values."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from core.records import dump

Row = dict[str, Any]
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
# A `json` column takes it, but every operator on that value then fails.
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")


class Sql(NamedTuple):
    text: str
    params: Mapping[str, Any]
    keeps_plan: bool = False


def sql(text: str, /, **params: Any) -> Sql:
    return Sql(text, _all_storable(params))


def planned(text: str, /, **params: Any) -> Sql:
    """For a statement that every turn sends: a connection plans it once, without seeing its values.

    Each parameter takes its type from where it first stands, so cast any that could be mistaken.
    """
    return Sql(text, _all_storable(params), keeps_plan=True)


def as_json(value: object) -> str:
    """For a `json` column. Unlike `jsonb`, it keeps key order, which cached prompts depend on."""
    text = _encode(dump(value))
    return _ESCAPED_NUL.sub(lambda match: match[1] or "\ufffd", text) if "\\u0000" in text else text


def _all_storable(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _storable(value) for name, value in params.items()}


def _storable(value: Any) -> Any:
    """PostgreSQL refuses NUL and half a surrogate pair, and either would lose the whole message."""
    if isinstance(value, str):
        return value.replace("\0", "\ufffd").encode(errors="replace").decode()
    return [_storable(item) for item in value] if isinstance(value, list) else value
