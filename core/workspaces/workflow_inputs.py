"""One input of a workflow: what it takes, and how a typed value is read."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from core.base.text import clip, inline_code
from core.workspaces.fields import Section
from core.workspaces.problems import nearest, quote, suggest

InputType = Literal["string", "integer", "number", "boolean"]
Value = str | int | float | bool

MAX_CHOICES = 1000
MAX_DIGITS = 15
"""Longer numbers lose their last digits on the way to many tools."""

_CHOICES_NAMED = 12
_PATTERN_BYTES = 1 << 20
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), "true"),
    **dict.fromkeys(("false", "no", "n", "off", "0"), "false"),
}
_INTEGER = re.compile(r"[-+]?[0-9]+")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?")


class WrongValueError(ValueError):
    """Its text is Markdown that follows the input's name, such as "must be true or false"."""


@lru_cache(maxsize=1024)
def _whole_matcher(pattern: str) -> Callable[[str], object]:
    """RE2 takes time in proportion to the text, so no pattern can hold up a worker."""
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, _PATTERN_BYTES
    try:
        compiled = re2.compile(pattern, options)
    except re2.error:
        raise ValueError(
            f"{quote(pattern)} is not a pattern, or is too complex: "
            "write a regular expression with no look-around or back-references"
        ) from None
    return lambda text: compiled.fullmatch(text.encode(errors="replace").decode())


def _pattern(text: str) -> str:
    _whole_matcher(text)
    return text


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")


# Values stay as they were written, so that YAML makes nothing else of `no` or `1.10`. `type` says what they mean.
_Written = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=Value)]


class Input(Section):
    """A value that is typed when the workflow is started."""

    description: str = ""
    """What to type."""
    type: InputType = "string"
    """What an argument that is only `${name}` gets."""
    choices: Annotated[tuple[_Written, ...], Field(max_length=MAX_CHOICES)] | None = None
    """The only values that it takes. They may be typed in any case."""
    pattern: Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_pattern)] | None = None
    """A regular expression that the whole value must match, in the same case."""
    default: _Written | None = None
    """Without one, the input is required."""

    @property
    def is_free_text(self) -> bool:
        return self.type == "string" and self.choices is None and self.pattern is None

    @cached_property
    def spelled_choices(self) -> tuple[str, ...]:
        """The choices as `read` returns them."""
        return tuple(dict.fromkeys(map(self._of_its_type, self.choices or ())))

    def read(self, typed: str) -> str:
        """The one spelling of a value that rules, locks and steps all see. Raises `WrongValueError`."""
        if self.is_free_text:
            return typed
        text = self._of_its_type(typed.strip())
        if self.choices:
            text = self._chosen(text, self.spelled_choices)
        if self.pattern and not _whole_matcher(self.pattern)(text):
            raise WrongValueError(f"must match {inline_code(self.pattern)}, and {_shown(typed)} does not.")
        return text

    def value(self, text: str) -> Value:
        """What a text from `read` stands for."""
        found: Value = text if self.type == "string" else json.loads(text)
        return found

    def _of_its_type(self, typed: str) -> str:
        word = _folded(typed)
        if self.type == "string":
            return typed
        if self.type == "boolean":
            if word not in _SWITCHES:
                raise WrongValueError(f"must be true or false, not {_shown(typed)}.")
            return _SWITCHES[word]
        if not (_INTEGER if self.type == "integer" else _NUMBER).fullmatch(word[:100]) or len(word) > 100:
            kind = "a whole number" if self.type == "integer" else "a number, like 0.5"
            raise WrongValueError(f"must be {kind}, not {_shown(typed)}.")
        if abs(number := float(word)) >= 10**MAX_DIGITS:
            raise WrongValueError(f"must have at most {MAX_DIGITS} digits. A longer id is a string.")
        return json.dumps(int(number) if number.is_integer() else number)

    @staticmethod
    def _chosen(text: str, choices: Sequence[str]) -> str:
        if text in choices:
            return text
        if len(alike := {choice for choice in choices if _folded(choice) == _folded(text)}) == 1:
            return alike.pop()
        named = ", ".join(map(_shown, choices[:_CHOICES_NAMED])) + ", …" * (len(choices) > _CHOICES_NAMED)
        meant = nearest(text, choices, 0.5)
        hint = f" Did you mean {_shown(meant)}?" if meant else ""
        raise WrongValueError(f"must be one of {named}, not {_shown(text)}.{hint}")

    def faults(self) -> Iterator[tuple[str, str, str]]:
        """Yield the key, the cause and the cure of a mistake in how it is defined."""
        if self.choices is not None and not (self.choices and all(self.choices)):
            yield "choices", "has an empty choice, or none", "List them like [staging, prod]."
        elif self.choices and self.type == "boolean":
            yield "choices", "is a boolean, and so has no other choices", "Remove choices or type."
        elif self.pattern and self.type != "string":
            yield "pattern", f"has a pattern, which is for text, and the type {self.type}", "Remove one."
        elif fault := Input(type=self.type, pattern=self.pattern).fault_among(self.choices or ()):
            yield "choices", f"has a choice that {fault}", "Change the choice."
        elif self.default is not None and (fault := self.fault_among([self.default])):
            if self.choices:
                cause = f"has the default {quote(self.default)}, which is not among its choices"
                yield "default", cause, suggest(self.default, self.choices)
            else:
                yield "default", f"has a default that {fault}", "Change the default."

    def fault_among(self, values: Sequence[str]) -> str | None:
        """What is wrong with the first value that it does not take, in plain text."""
        try:
            for value in values:
                self.read(value)
        except WrongValueError as error:
            return str(error).replace("`", "'").removesuffix(".")
        return None


def _shown(text: str) -> str:
    return inline_code(clip(text, 60)) if text.replace("`", "").strip() else "an empty text"
