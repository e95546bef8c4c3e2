"""Turns the JSON text of a call's arguments into data that fits the tool's schema."""

import json
from collections.abc import Mapping
from itertools import islice
from typing import Any

from core.base.db import as_json
from core.engine.tools.tool import Tool, ToolError
from core.models.types import ToolSpec

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 50

_NOT_AN_OBJECT = f"The arguments must be one JSON object, nested at most {MAX_DEPTH} deep."


def parse_arguments(
    tool: Tool | ToolSpec, text: str, written: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Convert the arguments by the tool's schema, or raise `ToolError` with what is needed to mend the call.

    `written` is for arguments that come from a file: the same data, with each value as it was typed there.
    """
    # jsonschema takes long to import, and many processes never call a tool.
    from jsonschema.exceptions import best_match

    from core.engine.tools.conversion import Converter, read_json

    if len(text) > MAX_CHARACTERS:
        raise ToolError(f"The arguments are over {MAX_CHARACTERS:,} characters. Send less at a time.")
    converter = Converter(tool.parameters)
    try:
        given, spelled = read_json(text.strip() or "{}")
        _check_data(given)
        if converter.validator.is_valid(given):
            return dict(given)
        arguments: dict[str, Any] = converter.convert(given, written or spelled)
        _check_data(arguments)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON ({error}). Call {tool.name} again.") from None
    errors = (best_match([error]) for error in islice(converter.validator.iter_errors(arguments), 5))
    if faults := [f"{error.json_path}: {error.message[-300:]}" for error in errors]:
        raise ToolError(
            "\n".join([f"The arguments do not fit {tool.name}. Mend them and call it again.", *faults])
        )
    return arguments


def _check_data(arguments: Any) -> None:
    """Refuse what could not be stored and shown as it is: NaN, an overflow, half a character or NUL."""
    if json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode() != as_json(arguments).encode():
        raise ValueError("it holds a NUL character")
    if not isinstance(arguments, dict) or _is_deeper(arguments, MAX_DEPTH):
        raise ToolError(_NOT_AN_OBJECT)


def _is_deeper(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return depth == 0 or any(
        _is_deeper(v, depth - 1) for v in (value.values() if isinstance(value, dict) else value)
    )


def values_in(data: object) -> list[str]:
    """Every text and number in a call's arguments, however deep."""
    if isinstance(data, Mapping):
        data = list(data.values())
    if isinstance(data, list):
        return [value for item in data for value in values_in(item)]
    if data is None or isinstance(data, bool):
        return []
    return [str(data).removesuffix(".0") if isinstance(data, float) else str(data)]
