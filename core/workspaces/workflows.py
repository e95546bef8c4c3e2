"""A workflow's file: its steps, what each waits for, and the `${...}` that carry values between them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, ValidationError, model_validator

from core.models.options import ModelOptions
from core.workspaces.fields import Duration, Glob, Name, Section, Text
from core.workspaces.files import MAX_PROBLEMS, ConfigFile, read_file
from core.workspaces.problems import BrokenFile, Problem, quote, suggest
from core.workspaces.values import Place
from core.workspaces.workflow_inputs import Input, Value

MAX_STEPS = 50
MAX_INPUTS = 20
LOCK_CHARACTERS = 100

_REFERENCE = re.compile(r"\$\$\{|\$\{([^{}]*)(\}?)")
_ACTIONS = ("prompt", "tool", "approval")


def fill(template: Any, value_of: Callable[[str], str], typed: Mapping[str, Value] | None = None) -> Any:
    """Replace each reference in a text, or in the texts of nested data. What is inserted is not read again.

    A text that is nothing but a reference to one of `typed` becomes that value, of whatever type.
    """

    def inserted(match: re.Match[str]) -> str:
        if match[1] is None:
            return "${"
        return value_of(match[1].strip().lower() if match[2] else match[0])

    if isinstance(template, dict):
        return {key: fill(item, value_of, typed) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, value_of, typed) for item in template]
    if not isinstance(template, str):
        return template
    whole = _REFERENCE.fullmatch(template)
    if typed and whole and whole[2] and (name := whole[1].strip().lower()) in typed:
        return typed[name]
    return _REFERENCE.sub(inserted, template)


def lock_name(text: str) -> str:
    """A lock's name as one short word, so that `/lock` can name it however a run's inputs were typed."""
    return "-".join(unicodedata.normalize("NFKC", text).replace("`", " ").casefold().split())[
        :LOCK_CHARACTERS
    ]


def references(template: Any) -> list[str]:
    names: list[str] = []

    def note(name: str) -> str:
        names.append(name)
        return ""

    fill(template, note)
    return names


def _inputs(given: object) -> object:
    if isinstance(given, list) and all(isinstance(name, str) for name in given):
        given = dict.fromkeys(given)
    return {name: keys or {} for name, keys in given.items()} if isinstance(given, dict) else given


def _model(name: str) -> str:
    try:
        return ModelOptions(model=name).model
    except ValidationError as error:
        raise error.errors()[0]["ctx"]["error"] from None


def _command(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,30}", name := text.removeprefix("/").lower()):
        raise ValueError(
            f"{quote(text)} cannot be a command: use up to 31 ASCII letters, digits, - and _, a letter first"
        )
    return name


_Inputs = Annotated[
    dict[Name, Input],
    Field(max_length=MAX_INPUTS),
    BeforeValidator(_inputs, json_schema_input_type=dict[str, Input | None] | list[Name]),
]
_Model = Annotated[str, AfterValidator(_model)]
# A run stores its workflow, and must be able to read it back.
_Timeout = Annotated[Duration, PlainSerializer(lambda time: f"{time.total_seconds():f}s")]


class Step(Section):
    """One step. It has a prompt, a tool or an approval."""

    id: Name
    """What other steps call it. `${id}` inserts its result."""
    prompt: Text | None = None
    """A task for an agent."""
    agent_type: Name = Field(default="general-purpose", alias="agentType")
    """Who gets the prompt: a built-in type of sub-agent, or an agent of the workspace."""
    model: _Model | None = None
    """The agent's model for this step, as provider:NAME."""
    tool: Glob | None = None
    """A tool to call, with no model involved."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """The tool's arguments."""
    approval: Text | None = None
    """A question that the workspace's approvers must approve."""
    depends_on: tuple[Name, ...] = Field(default=(), alias="dependsOn")
    """The steps that must succeed first, besides those whose results it inserts."""
    retries: int = Field(default=0, ge=0, le=10)
    """How often it is tried again after failing."""
    timeout: _Timeout | None = None
    """How long one try may take, waiting for people included."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(getattr(self, key) is not None for key in _ACTIONS) != 1:
            raise ValueError(f"{self.id!r} must do one thing: give it a prompt, a tool or an approval")
        for key, applies in (
            ("agent_type", self.prompt),
            ("model", self.prompt),
            ("arguments", self.tool),
            ("retries", not self.approval),
        ):
            field = Step.model_fields[key]
            if not applies and getattr(self, key) != field.get_default(call_default_factory=True):
                raise ValueError(f"{field.alias or key} does nothing in a step like {self.id!r}: remove it")
        return self

    @cached_property
    def references(self) -> dict[str, list[str]]:
        """The names in `${...}`, by the key that they stand under."""
        return {key: references(getattr(self, key)) for key in ("prompt", "arguments", "approval")}


class Workflow(Section):
    """One workflow: a file in a workspace's workflows folder."""

    name: Name
    """What people call the workflow. Case is ignored."""
    description: str = ""
    """One sentence on what it does."""
    command: Annotated[str, AfterValidator(_command)] | None = None
    """A command that starts it: `deploy` makes `/deploy`."""
    lock: Text | None = None
    """Runs with the same lock go one at a time. It may insert inputs, like deploy-${env}."""
    budget: int | None = Field(default=None, ge=1, le=10**12)
    """The most tokens that its steps may use together. Left out, the workspace's limit for a turn applies."""
    concurrency: int = Field(default=4, ge=1, le=MAX_STEPS)
    """How many steps may be at work at once. Approval steps do not count."""
    inputs: _Inputs = Field(default_factory=dict)
    """Values that are typed at the start. `${name}` inserts one."""
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    """Each starts as soon as those that it depends on have succeeded."""

    @cached_property
    def needs(self) -> dict[str, list[str]]:
        """The steps that each step waits for."""
        ids = [step.id for step in self.steps]
        return {
            step.id: [
                name
                for name in ids
                if name in step.depends_on or any(name in names for names in step.references.values())
            ]
            for step in self.steps
        }

    def steps_after(self, step_id: str) -> list[Step]:
        """The steps that wait for this one, directly or through others."""
        after = {step_id}
        for name in TopologicalSorter(self.needs).static_order():
            if not after.isdisjoint(self.needs[name]):
                after.add(name)
        return [step for step in self.steps if step.id in after and step.id != step_id]


def read_workflow(path: Path) -> ConfigFile[Workflow]:
    document = read_file(path, Workflow)
    if problems := [*_input_faults(document), *_unknown_names(document)] or list(_cycle(document)):
        raise BrokenFile(*problems[:MAX_PROBLEMS])
    return document


def written_arguments(document: ConfigFile[Workflow]) -> dict[str, Any]:
    """Each step's arguments, with every number, switch and null as the text that stands in the file."""

    def written(value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {key: written(item, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [written(item, (*place, index)) for index, item in enumerate(value)]
        return document.spellings.get(place)

    steps = enumerate(document.value.steps)
    return {step.id: written(step.arguments, ("steps", index, "arguments")) for index, step in steps}


def _input_faults(document: ConfigFile[Workflow]) -> Iterator[Problem]:
    inputs = document.value.inputs
    for name, wanted in inputs.items():
        for key, cause, cure in wanted.faults():
            yield document.problem(("inputs", name, key), f"the input {name!r} {cause}", cure)
    for name in dict.fromkeys(references(document.value.lock)):
        if name not in inputs:
            cure = suggest(name, inputs) if inputs else "Add it under inputs."
            yield document.problem(("lock",), f"the lock inserts {quote(name)}, which is no input", cure)


def _unknown_names(document: ConfigFile[Workflow]) -> Iterator[Problem]:
    workflow = document.value
    ids = [step.id for step in workflow.steps]
    names = dict.fromkeys([*ids, *workflow.inputs])
    for index, step in enumerate(workflow.steps):
        place = ("steps", index)
        if step.id in ids[:index] or step.id in workflow.inputs:
            cause = f"{step.id!r} already names {'an input' if step.id in workflow.inputs else 'a step'}"
            yield document.problem((*place, "id"), cause, "Rename one of the two.")
        for name in [name for name in step.depends_on if name not in ids][:MAX_PROBLEMS]:
            cause = f"{step.id!r} depends on {name!r}, which is no step"
            yield document.problem((*place, "dependsOn"), cause, suggest(name, ids))
        for key, used in step.references.items():
            for name in [name for name in dict.fromkeys(used) if name not in names][:MAX_PROBLEMS]:
                cause = f"{step.id!r} inserts {quote(name)}, which is no step or input"
                cure = f"{suggest(name, names)} Write $${{ for a plain ${{."
                yield document.problem((*place, key), cause, cure)


def _cycle(document: ConfigFile[Workflow]) -> Iterator[Problem]:
    needs = document.value.needs
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        cause = f"steps wait for each other in a cycle: {' → '.join(circle)}"
        cure = "Remove one of these from a dependsOn or a ${...}."
        yield document.problem(("steps", list(needs).index(circle[0]), "dependsOn"), cause, cure)


def unknown_agents(document: ConfigFile[Workflow], known: Collection[str]) -> list[Problem]:
    return [
        document.problem(
            ("steps", index, "agentType"),
            f"no agent or type of sub-agent is named {step.agent_type!r}",
            suggest(step.agent_type, known),
        )
        for index, step in enumerate(document.value.steps)
        if step.agent_type not in known
    ]
