"""Reads what a person has typed after a workflow's name: which words belong to which input."""

import re
from collections.abc import Sequence

from core.base.errors import RefusalError
from core.base.text import clip, inline_code
from core.workspaces.problems import nearest
from core.workspaces.workflow_inputs import Input
from core.workspaces.workflows import Workflow

MAX_TYPED = 20_000

# Phones and Macs turn quotes curly, and two hyphens into a dash.
DASHES = "(?:--|—|–)"
_QUOTES = (
    ('"', '"'),
    ('"', "”"),
    ("'", "'"),
    ("`", "`"),
    ("“„”", "”“"),
    ("“„", '"'),
    ("‘‚’", "’‘"),
    ("«", "»"),
)
"""The marks that open a value, and those that then close it."""
_QUOTED = "|".join(f"[{opens}][^{opens}{closes}]*+[{closes}]" for opens, closes in _QUOTES)
_OPENING_QUOTES = tuple("\"'“„‘«")
# What chat makes of an address: Slack links `example.com` by itself, and Discord's brackets hide a preview.
_LINKED = re.compile(r"\[([^\s\[\]]{1,2000})\]\(https?://\1/?\)|<(https?://[^\s<>]+)>")
_USE_QUOTES = "Put a pair of quotes around a value that has spaces."
_USAGE_CHOICES = 60

Word = re.Match[str]


def usage(workflow: Workflow) -> str:
    start = f"/{workflow.command}" if workflow.command else f"/workflow run {workflow.name}"
    return inline_code(f"{start} {usage_of_inputs(workflow)}")


def usage_of_inputs(workflow: Workflow) -> str:
    def hint(wanted: Input) -> str:
        if wanted.choices and len(listed := "|".join(wanted.choices)) <= _USAGE_CHOICES:
            return listed
        return {"string": "…", "boolean": "true|false"}.get(wanted.type, wanted.type.upper())

    return " ".join(
        f"{name}={hint(wanted)}" if wanted.default is None else f"[{name}={hint(wanted)}]"
        for name, wanted in workflow.inputs.items()
    )


def with_usage(workflow: Workflow, why: str) -> str:
    about = [f"- `{name}`: {i.description}" for name, i in workflow.inputs.items() if i.description]
    return "\n".join([f"{why} Write {usage(workflow)}.", *about])


def goes_by_position(workflow: Workflow) -> bool:
    """Whether each word is the next input. Otherwise, all words ahead of any NAME= are the first input."""
    return bool(workflow.command) or not all(wanted.is_free_text for wanted in workflow.inputs.values())


def assign(workflow: Workflow, typed: str) -> tuple[dict[str, str], bool]:
    """The text of each input that was given, and whether `--bg` was. Raises `RefusalError` if that is unclear."""
    try:
        if len(typed) > MAX_TYPED:
            raise RefusalError(f"The inputs are over {MAX_TYPED:,} characters.")
        everything = _words(workflow, _LINKED.sub(lambda link: link[1] or link[2], typed))
        words = [word for word in everything if not re.fullmatch(f"{DASHES}bg", word[0], re.IGNORECASE)]
        return _assign(workflow, words), len(words) < len(everything)
    except RefusalError as refusal:
        raise RefusalError(with_usage(workflow, str(refusal))) from None


def _words(workflow: Workflow, typed: str) -> list[Word]:
    name = r"(?P<name>\w[\w-]*)="
    if goes_by_position(workflow) and workflow.inputs:
        name = _name_pattern(workflow, typed)
    word = rf"(?:{name})?(?:(?P<quoted>{_QUOTED})(?!\S)|(?P<bare>(?(name)\S*|\S+)))"
    return list(re.finditer(word, typed, re.IGNORECASE))


def _name_pattern(workflow: Workflow, typed: str) -> str:
    """Matches `env=`, and what can only mean that: `env = `, `--env=`, `--env ` and, as Discord shows it, `env: `.

    Free text has colons and dashes of its own. Where there can be any, they count only if the line begins so.
    """
    known = f"(?:{'|'.join(map(re.escape, workflow.inputs))})"
    dashes, colon = DASHES, ":(?!//)"
    has_free_text = any(wanted.is_free_text for wanted in workflow.inputs.values())
    if has_free_text and not re.match(rf"\s*(?:{DASHES}{known}\s|{known}{colon})", typed, re.IGNORECASE):
        dashes, colon = "--", "(?!)"
    option = rf"(?P<option>{DASHES}(?={known}=)|{dashes}(?={known}\s++(?!{DASHES})\S))"
    name = rf"(?P<name>\w[\w-]*(?==)|{known}(?(option)(?=\s)|(?=\s+=|{colon})))"
    return rf"{option}?{name}(?:=|\s+=\s*|:\s*|\s+)"


def _assign(workflow: Workflow, words: Sequence[Word]) -> dict[str, str]:
    unnamed = [word for word in words if not word["name"]]
    if option := next((word[0] for word in unnamed if re.fullmatch(r"--[\w-]{1,30}", word[0])), None):
        if (name := option[2:].lower()) in workflow.inputs:
            raise RefusalError(f"Give `{name}` its value as `{name}=VALUE`.")
        raise RefusalError(
            f"Besides the inputs, the only option is `--bg`. Put quotes around a value that holds `{option}`."
        )
    if words and not workflow.inputs:
        raise RefusalError("It takes no inputs.")
    given = _named(workflow, words)
    if not unnamed:
        return given
    first = next(iter(workflow.inputs))
    if first in given and not words[0]["name"]:
        raise RefusalError(f"`{first}` is given twice.")
    free = [name for name in workflow.inputs if name not in given] if goes_by_position(workflow) else [first]
    alone, rest = unnamed[: max(len(free) - 1, 0)], unnamed[max(len(free) - 1, 0) :]
    if any(_lacks_its_closing_quote(word) for word in alone):
        raise RefusalError(_USE_QUOTES)
    given |= {name: _value(word) for name, word in zip(free, alone, strict=False)}
    if free and len(rest) == 1:
        given[free[-1]] = _value(rest[0])
    elif free and rest and workflow.inputs[free[-1]].is_free_text and _are_neighbours(rest, words):
        given[free[-1]] = rest[0].string[rest[0].start() : rest[-1].end()]
    elif rest:
        raise RefusalError(f"There is no input left for {inline_code(clip(rest[-1][0], 60))}. {_USE_QUOTES}")
    return given


def _named(workflow: Workflow, words: Sequence[Word]) -> dict[str, str]:
    given: dict[str, str] = {}
    may_go_on = False
    for word in words:
        if not word["name"]:
            # In `reason=disk full`, the second word is no value of its own.
            if may_go_on:
                raise RefusalError(_USE_QUOTES)
            continue
        if (name := word["name"].lower()) not in workflow.inputs:
            meant = nearest(name, workflow.inputs)
            hint = (
                f"Did you mean `{meant}`?"
                if meant
                else "If that is part of a value, put the value in quotes."
            )
            raise RefusalError(f"It has no input `{name[:64]}`. {hint}")
        if _lacks_its_closing_quote(word):
            raise RefusalError(_USE_QUOTES)
        if name in given:
            raise RefusalError(f"`{name}` is given twice.")
        given[name], wanted = _value(word), workflow.inputs[name]
        is_open_ended = wanted.type == "string" and not wanted.choices and not word["quoted"]
        may_go_on = is_open_ended or not goes_by_position(workflow)
    return given


def _are_neighbours(some: Sequence[Word], words: Sequence[Word]) -> bool:
    return not any(word["name"] for word in words[words.index(some[0]) : words.index(some[-1])])


def _lacks_its_closing_quote(word: Word) -> bool:
    return (word["bare"] or "").startswith(_OPENING_QUOTES)


def _value(word: Word) -> str:
    return word["quoted"][1:-1] if word["quoted"] else word["bare"]
