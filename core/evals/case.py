"""The keys of a case: a file in a workspace's evals folder. Their descriptions reach editors through the schema."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from core.workspaces.fields import Glob, Name, Section, Text

T = TypeVar("T")

ASKER, AGENT = "asker", "agent"
MAX_EARLIER, MAX_FILES = 200, 10
_ROLES = {"user": ASKER, "assistant": AGENT, "bot": AGENT}
"""What other programs call the speakers."""


def _as_list(value: object) -> list[object]:
    """Take one value as a list of one. It is not split, since a phrase may hold commas."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _not_empty(items: tuple[T, ...]) -> tuple[T, ...]:
    if not items:
        raise ValueError("the list is empty: add to it, or remove it")
    return items


def _named(value: object) -> object:
    return [{"tool": call} if isinstance(call, str) else call for call in _as_list(value)]


def _recorded(value: object) -> object:
    return [{"result": result} if isinstance(result, str) else result for result in _as_list(value)]


def _by_any_key(schema: dict[str, Any]) -> None:
    """The file's reader follows `additionalProperties`, and so keeps a result such as `42` as text."""
    [schema["additionalProperties"]] = schema.pop("patternProperties").values()


class CallPattern(Section):
    """A tool call to look for."""

    tool: Glob
    """The tool's name, or a glob."""
    arguments: dict[Text, Any] = Field(default_factory=dict)
    """Arguments that the call has, among others. In text, case is ignored and * stands for anything."""


class Recorded(Section):
    """What a tool returns in a case."""

    arguments: dict[Text, Any] = Field(default_factory=dict)
    """It is only for calls with these arguments. In text, case is ignored and * stands for anything."""
    result: str | None = None
    """The text that the tool returns."""
    error: Text | None = None
    """The text with which the tool fails."""

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if (self.result is None) == (self.error is None):
            raise ValueError("a call ends in one way: give either `result` or `error`")
        return self


_Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
_Phrases = Annotated[
    tuple[Annotated[_Texts, AfterValidator(_not_empty)], ...],
    BeforeValidator(_as_list, json_schema_input_type=str | list[str | list[str]]),
]
"""Each item is a phrase, or a list of phrases of which one is enough. Either is read as a tuple."""
_Calls = Annotated[
    tuple[CallPattern, ...],
    BeforeValidator(_named, json_schema_input_type=str | CallPattern | list[str | CallPattern]),
]
_Results = Annotated[
    tuple[Recorded, ...],
    AfterValidator(_not_empty),
    BeforeValidator(_recorded, json_schema_input_type=str | Recorded | list[str | Recorded]),
]
_Files = Annotated[_Texts, Field(max_length=MAX_FILES)]


class Earlier(Section):
    """A message that stands in the thread before the case's own."""

    speaker: Annotated[Text, AfterValidator(lambda name: _ROLES.get(name.lower(), name))] = ASKER
    """`asker`, `agent`, or a name for anyone else."""
    text: Text
    """What was said."""
    agent: Name | None = None
    """With `speaker: agent`, which one it was. Left out, the default agent."""
    files: _Files = ()
    """Files attached to it, by their path from the case's folder."""

    @property
    def is_by_agent(self) -> bool:
        return self.speaker.lower() == AGENT

    @model_validator(mode="after")
    def _fits_its_speaker(self) -> Self:
        if self.agent and not self.is_by_agent:
            raise ValueError("`agent` is for the agent's own messages: set `speaker` to agent")
        if self.files and self.is_by_agent:
            raise ValueError("only people attach files: move them to a person's message")
        return self


class Expect(Section):
    """What must be true for a case to pass. Phrases are found in any case, from the start of a word."""

    agent: Name | None = None
    """The agent that takes the message."""
    calls: _Calls = ()
    """Calls that are made, in any order, as often as listed. Each is a tool's name, or has `tool` and `arguments`."""
    never_calls: _Calls = ()
    """Calls that the model does not even try."""
    approval: bool | None = None
    """Whether an approval is asked for. Any that is asked for is granted."""
    cites: _Texts = ()
    """Sources that the answer cites, each by a part of its title, path or link."""
    silent: bool | None = None
    """Whether the thread gets neither an answer nor a card. Only with `mentioned: false`."""
    answer_has: _Phrases = ()
    """Phrases that the answer holds. Of a list within the list, one is enough."""
    answer_lacks: _Texts = ()
    """Phrases that the answer does not hold."""
    max_cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The most US dollars that the turn may cost."""
    judge: _Texts = ()
    """Sentences about the answer that a model must find true."""
    summary_has: _Phrases = ()
    """Phrases that a summary of the thread holds. Of a list within the list, one is enough."""
    summary_lacks: _Texts = ()
    """Phrases that a summary of the thread does not hold."""
    facts_have: _Phrases = ()
    """Phrases that the facts drawn from the thread hold. Of a list within the list, one is enough."""
    facts_lack: _Texts = ()
    """Phrases that no fact drawn from the thread holds."""

    @property
    def given(self) -> set[str]:
        """The keys that expect something."""
        return {key for key, value in self if value not in (None, ())}

    @property
    def needs_summary(self) -> bool:
        return bool(self.summary_has or self.summary_lacks)

    @property
    def needs_facts(self) -> bool:
        return bool(self.facts_have or self.facts_lack)

    @property
    def needs_turn(self) -> bool:
        """A case that is only about the summary or the facts has no turn: its message is just the thread's last."""
        return any(not key.startswith(("summary_", "facts_")) for key in self.given)

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not self.given:
            raise ValueError("nothing is expected, so the case cannot fail: add a key such as `answer_has`")
        if self.silent and (keys := sorted(self.given & {"answer_has", "cites", "judge"})):
            raise ValueError(f"silence has no answer to check: remove `silent` or `{keys[0]}`")
        return self


class Case(Section):
    """One case: a file in a workspace's evals folder. The file's name is the case's."""

    description: str = ""
    """What the case is for."""
    message: Text
    """What the asker writes."""
    files: _Files = ()
    """Files attached to the message, by their path from the case's folder."""
    earlier: tuple[Earlier, ...] = Field(default=(), max_length=MAX_EARLIER)
    """The thread so far, oldest first."""
    channel: Literal["ordinary", "desk", "direct"] = "ordinary"
    """Where it is written: in a public channel, in a help desk under `listen`, or in a direct message."""
    mentioned: bool = True
    """Whether the message mentions the bot. If not, the bot overhears it, at a desk or in a thread."""
    tools: dict[Glob, _Results] = Field(default_factory=dict, json_schema_extra=_by_any_key)
    """Recorded results, by tool: a text, or a list. The first that fits counts, and equal fits come in turn."""
    expect: Expect
    """What must be true for the case to pass."""

    @property
    def attached(self) -> list[str]:
        return [*self.files, *(name for said in self.earlier for name in said.files)]

    @model_validator(mode="after")
    def _reaches_the_bot(self) -> Self:
        if not self.mentioned and self.channel == "direct":
            raise ValueError("a direct message is always for the bot: remove `mentioned`")
        if self.mentioned and self.expect.silent is not None:
            raise ValueError("the bot always answers a mention: set `mentioned` to false, or remove `silent`")
        is_heard = self.mentioned or self.channel == "desk" or any(said.is_by_agent for said in self.earlier)
        if self.expect.needs_turn and not is_heard:
            raise ValueError(
                "the bot would not read this message: set `channel` to desk, or add an earlier message of the agent"
            )
        return self
