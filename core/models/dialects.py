"""What a model accepts: a first guess from its name, corrected by what its server refuses."""

import re
from dataclasses import replace
from typing import Any

from core.models.endpoints import Endpoint
from core.models.options import ModelOptions
from core.models.wire_format import Dialect

_OPENAI_REASONING = re.compile(r"(gpt-[5-9]|o\d)(?!.*-chat)")
_OPENAI_CACHE_MARKS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_CLAUDE_REASONING = re.compile(r"claude-(opus-4-[7-9]|fable|mythos|[a-z]+-[5-9])")
_CLAUDE_LATE_TOOLS = re.compile(r"claude-(fable|mythos|[a-z]+-(4-[5-9]|[5-9]))")
_FIRST_VERSION_WITHOUT_TEMPERATURE = "2026-10-21"
SCHEMA_REFUSED = r"function_?declarations|invalid schema|input_schema|schema conversion|parse grammar"

# Servers agree on no error codes, so these match their wording. The first that changes something wins.
_LESSONS: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("", r"defer_loading|tool_reference|additional_tools", {"late_tools": False}),
    ("", SCHEMA_REFUSED, {"bare_schemas": True}),
    ("chat", r"v1/responses", {"api": "responses"}),
    ("", r"temperature", {"temperature": False}),
    ("chat", r"use .?max_completion_tokens", {"max_tokens_field": "max_completion_tokens"}),
    ("chat", r"(?<!use .)max_completion_tokens", {"max_tokens_field": "max_tokens"}),
    ("", r"not support .system.|system role not supported|instruction is not enabled", {"system": False}),
    ("chat", r"stream_options", {"stream_options": False}),
    ("", r"not support tool|support tool use|enable-auto-tool-choice|requires --jinja", {"tools": False}),
    ("", r"prompt_cache_breakpoint|cache_control", {"cache_marks": False}),
    (
        "chat",
        r"reasoning_content.*(passed back|missing)|missing.*reasoning_content",
        {"needs_reasoning": True},
    ),
    ("", r"thinking|encrypted.content|reasoning", {"native": False}),
    ("", r"image|multi-?modal|\bvision", {"images": False}),
)


def guess(model: ModelOptions, endpoint: Endpoint, anthropic_version: str) -> Dialect:
    if model.provider == "anthropic":
        thinks = bool(_CLAUDE_REASONING.match(model.vendor_name))
        temperature = not thinks and anthropic_version < _FIRST_VERSION_WITHOUT_TEMPERATURE
        late_tools = bool(_CLAUDE_LATE_TOOLS.match(model.vendor_name))
        return Dialect(
            "anthropic", thinks=thinks, temperature=temperature, cache_marks=True, late_tools=late_tools
        )
    thinks = model.provider == "openai" and bool(_OPENAI_REASONING.match(model.vendor_name))
    openai_itself = endpoint.host.endswith((".openai.com", ".openai.azure.com"))
    limit = "max_completion_tokens" if thinks or openai_itself else "max_tokens"
    return Dialect(
        model.api or ("responses" if thinks and openai_itself else "chat"),
        max_tokens_field=model.max_tokens_field or limit,
        thinks=thinks,
        temperature=not thinks,
        cache_marks=bool(_OPENAI_CACHE_MARKS.match(model.vendor_name)),
        # Other servers of the Responses API may drop such tools without a word.
        late_tools=endpoint.host.endswith(".openai.com"),
    )


def corrections(model: ModelOptions, dialect: Dialect, refusal: str) -> list[Dialect]:
    """The dialects that a refusal suggests. What the workspace chose is never overruled."""
    chosen = {key for key in ("api", "max_tokens_field") if getattr(model, key)}
    return [
        replace(dialect, **change)
        for api, pattern, change in _LESSONS
        if api in ("", dialect.api) and not chosen & change.keys() and re.search(pattern, refusal, re.I)
    ]


def lasting(dialect: Dialect) -> Dialect:
    """What is worth remembering: one broken image or stale signature says nothing of the next prompt."""
    return replace(dialect, images=True, native=True)
