"""The prompt of one turn. It only grows, unless the model cannot hold it."""

import hashlib
from dataclasses import replace
from itertools import dropwhile

from core.base.db import as_json
from core.engine.agents.history import WITHHELD
from core.engine.agents.opening import Opening
from core.engine.registry import History, RequestMessage
from core.models import AssistantMessage, Prompt, PromptMessage, ToolResult, ToolSpec, UserMessage

_LEFT_OUT = "[Some earlier messages are left out.]"


class Transcript:
    def __init__(self, opening: Opening, past: History) -> None:
        self.tools: tuple[ToolSpec, ...] = ()
        self._opening = opening
        self.past = self._whole_past = past
        self.entries: list[RequestMessage | AssistantMessage | ToolResult] = []
        self.withheld: frozenset[str] = frozenset()
        """The places whose sources the model may no longer be shown."""
        self._prefixes: dict[int, str] = {}

    def add(self, *entries: RequestMessage | ToolResult) -> None:
        self.entries += entries

    def add_answer(self, message: AssistantMessage, prefix: str = "") -> None:
        self._prefixes[len(self.entries)] = prefix
        self.entries.append(message)

    @property
    def can_shrink(self) -> bool:
        return bool(self.past.messages or self.past.preface)

    def restore(self) -> None:
        """Undo every `shrink`, which has turned out not to help."""
        self.past = self._whole_past

    def shrink(self) -> None:
        """Leave out the older half of the history, and at last its preface."""
        messages = self.past.messages
        kept = messages[(len(messages) + 1) // 2 :]
        preface = (self.past.preface or _LEFT_OUT) if messages else ""
        self.past = replace(self.past, messages=kept, preface=preface)

    def _earlier(self) -> list[PromptMessage]:
        """A result whose call was left out goes with it."""
        messages = dropwhile(lambda message: message.role == "tool", self.past.messages)
        return [UserMessage(self.past.preface), *messages] if self.past.preface else list(messages)

    def prefix(self) -> str:
        """A digest of all that comes before this turn's own steps. Thinking is valid only behind the same."""
        front = [self._opening.system, self.tools, self._earlier(), *sorted(self.withheld)]
        return hashlib.sha256(as_json(front).encode()).hexdigest()[:16]

    def prompt(self, temperature: float | None) -> Prompt:
        past = self._earlier()
        *earlier, last = self._opening.requests
        messages: list[PromptMessage] = [*past, *(UserMessage(said.text, said.images) for said in earlier)]
        stable = len(messages)
        messages.append(
            UserMessage(f"{self._opening.beside_request(self.withheld)}\n{last.text}", last.images)
        )
        prefix = self.prefix() if self._prefixes else ""
        for index, entry in enumerate(self.entries):
            if isinstance(entry, RequestMessage):
                messages.append(UserMessage(entry.text))
            elif isinstance(entry, AssistantMessage) and self._prefixes[index] != prefix:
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
