"""The kinds of value that the files share: names, globs, addresses and lengths of time."""

import re
from datetime import timedelta
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from core.workspaces.problems import quote

ApprovalMode = Literal["ask", "accept-edits", "plan", "guarded", "auto"]
STRICTEST_FIRST: tuple[ApprovalMode, ...] = ("plan", "ask", "accept-edits", "guarded", "auto")

_ADDRESS = r"^([A-Za-z][A-Za-z0-9_-]*): *(#?[^\s#,;<>@/][^\s#,;<>]*)$"
_DURATION = r"([0-9]{1,8}(?:\.[0-9]+)?)\s*([smhdw]|(?:sec|second|min|minute|hr|hour|day|week)s?)"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", text):
        raise ValueError(f"{quote(text)} is not a name: use up to 64 letters, digits, - and _, and no spaces")
    return text.lower()


def _glob(text: str) -> str:
    if not re.fullmatch(r"[^\s,;]+", text):
        raise ValueError(f"{quote(text)} is not one tool or glob: list each alone, like [grafana, deploy_*]")
    return text


def _address(text: str) -> str:
    match = re.fullmatch(_ADDRESS, text)
    if not match or not text.isprintable():
        raise ValueError(f'{quote(text)} is not an address: write PLATFORM:ID, or "PLATFORM:#channel"')
    platform, rest = match.groups()
    return f"{platform.lower()}:{rest.lower() if rest.startswith('#') else rest}"


def _variable(text: str) -> str:
    # The text is not repeated, as it may be the secret itself.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name := text.removeprefix("${").removesuffix("}")):
        raise ValueError("this is not a variable's name: write one like GITHUB_TOKEN, and never its value")
    return name


def _duration(value: object) -> timedelta:
    if not isinstance(value, timedelta):
        text = str(value).strip()
        # 1M may be a month.
        match = None if text.endswith("M") else re.fullmatch(_DURATION, text.lower())
        if not match:
            raise ValueError(f"{quote(text)} is not a length of time: write it like 30m, 12h or 3d")
        value = timedelta(seconds=float(match[1]) * _SECONDS[match[2][0]])
    if not timedelta(seconds=1) <= value <= timedelta(days=365):
        raise ValueError("the time is out of range: keep it between a second and 365 days")
    return value


_ONE_WORD = Field(json_schema_extra={"pattern": r"^\S+$"})
Name = Annotated[str, AfterValidator(_name), _ONE_WORD]
Glob = Annotated[str, AfterValidator(_glob), _ONE_WORD]
Address = Annotated[str, AfterValidator(_address), Field(json_schema_extra={"pattern": _ADDRESS})]
Text = Annotated[str, Field(min_length=1)]
Variable = Annotated[str, AfterValidator(_variable)]
Duration = Annotated[timedelta, BeforeValidator(_duration, json_schema_input_type=str)]

_T = TypeVar("_T")
Only = Annotated[tuple[_T, ...], Field(json_schema_extra={"x-blank-is-empty": True})]
"""A list that limits who or what is allowed. If it is empty, or its key has no value, it allows nothing.

Declare it as `Only[...] | None = None`, where None means that the key was left out and sets no limit.
"""


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, use_attribute_docstrings=True
    )


class ForeignSection(BaseModel):
    """A section that was written for another program. Its keys are ignored, unless they look like slips for ours."""

    model_config = ConfigDict(frozen=True, extra="ignore", use_attribute_docstrings=True)
