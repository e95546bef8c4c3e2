"""What the thread sees of a turn: a sign of life, the growing reply, and one card of steps."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from core.chat import Button, Card, Live, Reply, Thread
from core.concurrency import Background
from core.models import ToolCall
from core.registry import Occasion, ReplyFilter
from core.runs import NewRun
from core.text import counted
from core.tools.calls import State

_PROGRESS = "progress"
_STEPS_SHOWN = 12
_SIGNS: dict[State, str] = {"running": "⏳", "waiting": "✋", "done": "✓", "failed": "✗"}
_FIRST_SIGN_SECONDS, _FRESH_SIGN_SECONDS = 2, 6
_PAUSE_TRIES, _PAUSE_SECONDS = 5, 0.25


class Voice:
    """Replaying a journal through it sends nothing twice, since the outbox knows each slot."""

    def __init__(self, thread: Thread, *, new_thread: bool = False) -> None:
        self.author = ""
        self._filters: Sequence[Callable[[str, bool], str]] = ()
        self._thread = thread
        self._replies = 0
        self._said: list[str] = []
        self._reply = Live(thread.outbox, "reply:0")
        self._steps: dict[str, tuple[str, State]] = {}
        self._progress = Live(thread.outbox, _PROGRESS)
        self._background = Background()
        self._answering = False
        self._has_sign = new_thread and not thread.run.resumed

    async def __aenter__(self) -> Self:
        self._background.start(self._keep_showing_life())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._background.__aexit__()
        await self._reply.abandon()
        await self._progress.abandon()

    async def _keep_showing_life(self) -> None:
        """The gateway gave the first sign. It lapses, and any reply in the thread clears it."""
        seconds: float = _FRESH_SIGN_SECONDS if self._has_sign else _FIRST_SIGN_SECONDS
        while True:
            await asyncio.sleep(seconds)
            if not self._answering:
                conversation = self._thread.run.origin.conversation
                seconds = await self._thread.surface.show_activity(conversation, active=True)

    def speak_as(self, occasion: Occasion, filters: Sequence[ReplyFilter]) -> None:
        self.author = occasion.agent.name
        self._filters = [partial(rewrite, occasion) for rewrite in filters]

    def filtered(self, text: str, *, final: bool) -> str:
        for rewrite in self._filters:
            text = rewrite(text, final)
        return text

    def stream(self, text: str) -> None:
        """Show text that the model is still writing."""
        if text.strip():
            self._answering = True
            parts = [*self._said, text.lstrip()]
            self._reply.show(lambda: self._joined(parts, final=False))

    def add(self, text: str) -> None:
        if text.strip():
            self._said.append(text.strip())

    def _joined(self, parts: Sequence[str], *, final: bool) -> Reply:
        return Reply(self.filtered("\n\n".join(parts), final=final), self.author)

    async def close_reply(self) -> None:
        """End the message, without whatever was streamed and never added. Later text starts a new one."""
        self._answering = True
        await self._reply.finish(self._joined(self._said, final=True) if self._said else None)
        self._replies += 1
        self._said = []
        self._reply = Live(self._thread.outbox, f"reply:{self._replies}")

    def report(self, step: str, call: ToolCall, state: State) -> None:
        before = self._steps.get(step)
        self._steps[step] = _summary(call), state
        if state == "running" or (before and before[1] == "running"):
            self._progress.show(lambda: self._card(working=True))

    @property
    def is_ahead(self) -> bool:
        """Whether all its text has a message already, so that whatever is posted now comes below it."""
        return not self._said or self._thread.outbox.has(f"reply:{self._replies}")

    async def prepare_for(self, children: Sequence[NewRun]) -> None:
        """Before it starts runs to wait for, which may have something to show."""

    async def pause(self) -> None:
        """Before a wait: bring the card up to date, if the platform's pace allows that soon."""
        await self._progress.settle()
        outbox = self._thread.outbox
        for _ in range(_PAUSE_TRIES):
            if not outbox.has(_PROGRESS) or await outbox.draft(_PROGRESS, self._card(working=True)):
                return
            await asyncio.sleep(_PAUSE_SECONDS)

    async def close_progress(self) -> None:
        await self._progress.settle()
        if self._thread.outbox.has(_PROGRESS):
            await self._thread.outbox.close(_PROGRESS, self._card(working=False))

    def _card(self, *, working: bool) -> Card:
        lines = [f"{_SIGNS[state]} {summary}" for summary, state in self._steps.values()]
        if len(lines) > _STEPS_SHOWN:
            lines[:-_STEPS_SHOWN] = [f"… {len(lines) - _STEPS_SHOWN} earlier"]
        text = self._joined(["\n".join(lines)], final=True).markdown
        if working:
            stop = Button("Stop", f"stop {self._thread.run.id}", "danger")
            return Card(f"{self.author} is working", text, buttons=(stop,))
        return Card(f"{self.author} took {counted(len(self._steps), 'step')}", text)


def _summary(call: ToolCall) -> str:
    """The tool's name and its short arguments."""
    values: list[object] = []
    with suppress(ValueError, AttributeError, RecursionError):
        values = list(json.loads(call.arguments).values())
    short = [str(value) for value in values if isinstance(value, str | int | float) and len(str(value)) <= 60]
    words = [call.name[:64], *short]
    while len(" ".join(words)) > 100:
        words.pop()  # Whole, since half a secret would pass the redactor.
    return "".join(filter(str.isprintable, " ".join(" ".join(words).split())))


class Silence(Voice):
    """For a run whose words go to its parent, and not to the thread."""

    def stream(self, text: str) -> None:
        pass

    def add(self, text: str) -> None:
        pass

    def report(self, step: str, call: ToolCall, state: State) -> None:
        pass
