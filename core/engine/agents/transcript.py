"""The prompt of one turn. It only grows, until it is too long: then old results and old messages give way."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import dropwhile

from core.base.db import as_json
from core.engine.agents.history import WITHHELD
from core.engine.agents.opening import Opening
from core.engine.registry import History, RequestMessage
from core.models import AssistantMessage, Prompt, PromptMessage, ToolResult, ToolSpec, UserMessage
from core.models.wire_format import loaded_names

_LEFT_OUT = "[Some earlier messages are left out.]"
_SHORT_CHARACTERS = 1000
"""A result up to this size would gain too little as a reference."""
_IMAGE_CHARACTERS = 6000
"""The text that takes about as many tokens as an image."""


class Transcript:
    def __init__(self, opening: Opening, past: History) -> None:
        self.tools: tuple[ToolSpec, ...] = ()
        self._opening = opening
        self.past = self._whole_past = past
        self.entries: list[RequestMessage | AssistantMessage | ToolResult] = []
        self.withheld: frozenset[str] = frozenset()
        """The places whose sources the model may no longer be shown."""
        self._prefixes: dict[int, str] = {}
        self._references: dict[int, str] = {}
        """What stands in the place of a result, by its position among the entries."""
        self._references_before_shrinking: dict[int, str] | None = None

    def add(self, *entries: RequestMessage | ToolResult) -> None:
        self.entries += entries

    def add_answer(self, message: AssistantMessage, prefix: str = "") -> None:
        self._prefixes[len(self.entries)] = prefix
        self.entries.append(message)

    def shown_entries(self) -> list[RequestMessage | AssistantMessage | ToolResult]:
        """The entries, with references in the place of the results that have given way."""
        return [
            replace(entry, text=self._references[position], images=())
            if isinstance(entry, ToolResult) and position in self._references
            else entry
            for position, entry in enumerate(self.entries)
        ]

    def _long_results(self) -> dict[int, ToolResult]:
        return {
            position: entry
            for position, entry in enumerate(self.entries)
            if isinstance(entry, ToolResult)
            and position not in self._references
            and entry.call_id not in self.withheld
            and _size(entry) > _SHORT_CHARACTERS
        }

    def results_beyond(self, characters: int) -> dict[int, ToolResult]:
        """Choose the oldest results to give way, if those that the model has already seen pass this size.

        Half goes at once, because each such change costs the provider's cache.
        """
        last_step = max(self._prefixes, default=0)
        seen = {position: result for position, result in self._long_results().items() if position < last_step}
        return _older_half(seen) if sum(map(_size, seen.values())) > characters else {}

    def results_to_shrink(self) -> dict[int, ToolResult]:
        """Choose the results to give way after an overflow. None do while the history is the larger part."""
        results = self._long_results()
        history = len(self.past.preface) + sum(len(message.text) for message in self.past.messages)
        return {} if history >= sum(map(_size, results.values())) else _older_half(results)

    def refer(self, references: Mapping[int, str]) -> None:
        """Put references in the place of results, by their positions."""
        self._references = {**self._references, **references}

    @property
    def can_shrink(self) -> bool:
        return bool(self.past.messages or self.past.preface or self._long_results())

    def restore(self) -> None:
        """Undo every `shrink`, which has turned out not to help."""
        self.past = self._whole_past
        if self._references_before_shrinking is not None:
            self._references, self._references_before_shrinking = self._references_before_shrinking, None

    def shrink(self, references: Mapping[int, str]) -> None:
        """Use the references or, without any, leave out the older half of the history, and at last its preface."""
        if self._references_before_shrinking is None:
            self._references_before_shrinking = self._references
        if references:
            self.refer(references)
            return
        messages = self.past.messages
        kept = messages[(len(messages) + 1) // 2 :]
        preface = (self.past.preface or _LEFT_OUT) if messages else ""
        self.past = replace(self.past, messages=kept, preface=preface)

    def _earlier(self) -> list[PromptMessage]:
        """A result whose call was left out goes with it."""
        messages = dropwhile(lambda message: message.role == "tool", self.past.messages)
        return [UserMessage(self.past.preface), *messages] if self.past.preface else list(messages)

    def prefix(self) -> str:
        """A digest of all that comes before the next step. Thinking is valid only behind the same."""
        return self._prefix_at(len(self.entries), self._front_digest())

    def _front_digest(self) -> str:
        front = [self._opening.system, self.tools, self._earlier(), *sorted(self.withheld)]
        return hashlib.sha256(as_json(front).encode()).hexdigest()[:16]

    def _prefix_at(self, position: int, front: str) -> str:
        replaced = sum(earlier < position for earlier in self._references)
        return f"{front}+{replaced}" if replaced else front

    def loaded_names(self) -> list[str]:
        """The names of the tools that the results in the prompt have loaded, oldest first."""
        results = (entry for entry in self.entries if isinstance(entry, ToolResult))
        return loaded_names([*self._earlier(), *results])

    def prompt(self, temperature: float | None) -> Prompt:
        past = self._earlier()
        *earlier, last = self._opening.requests
        messages: list[PromptMessage] = [*past, *(UserMessage(said.text, said.images) for said in earlier)]
        stable = len(messages)
        messages.append(
            UserMessage(f"{self._opening.beside_request(self.withheld)}\n{last.text}", last.images)
        )
        front = self._front_digest() if self._prefixes else ""
        for index, entry in enumerate(self.shown_entries()):
            if isinstance(entry, RequestMessage):
                messages.append(UserMessage(entry.text))
            elif isinstance(entry, AssistantMessage) and self._prefixes[index] != self._prefix_at(
                index, front
            ):
                messages.append(entry.portable())
            elif isinstance(entry, ToolResult) and entry.call_id in self.withheld:
                messages.append(ToolResult(entry.call_id, WITHHELD))
            else:
                messages.append(entry)
        return Prompt(
            self._opening.system,
            tuple(messages),
            self.tools,
            temperature,
            stable=stable,
            hides_written_calls=True,
        )


def _size(result: ToolResult) -> int:
    return len(result.text) + _IMAGE_CHARACTERS * len(result.images)


def _older_half(results: Mapping[int, ToolResult]) -> dict[int, ToolResult]:
    """The first results, until they make up half the size of all."""
    chosen, left = {}, sum(map(_size, results.values())) / 2
    for position, result in results.items():
        if left <= 0:
            break
        chosen[position] = result
        left -= _size(result)
    return chosen
