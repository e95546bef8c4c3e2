"""What the thread sees of a turn: that it is at work, the growing reply, and its tool calls.

Where the platform has a Stop button of its own, the calls show inside the reply. Elsewhere they get a card.
"""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from core.base.concurrency import cancel
from core.base.records import load
from core.base.text import clip, counted, printable
from core.chat import Button, Card, LiveMessage, Reply, Thread
from core.chat.steps import StepLine, StepState, draw_steps
from core.engine.agents.presence import Presence
from core.engine.registry import AgentContext, ReplyFilter
from core.models import ToolCall
from core.runs import NewRun

_PROGRESS = "progress"
_STEPS_IN_REPLY = "steps in reply"
STOPPED_CHARACTERS = 20_000
_STEPS_SHOWN = 12
_PAUSE_TRIES, _PAUSE_SECONDS = 5, 0.25


class Display:
    """Shows a run's replies and steps in its thread. Replaying a journal through it sends nothing twice."""

    def __init__(self, thread: Thread) -> None:
        self.author = ""
        self.presence = Presence(thread)
        self._filters: Sequence[Callable[[str, bool], str]] = ()
        self._thread = thread
        self._replies = 0
        self._said: list[str] = []
        self._streaming = ""
        self._reply = LiveMessage(thread.outbox, "reply:0")
        self._steps: dict[str, StepLine] = {}
        self._closed_steps: set[str] = set()
        """Those that ended in an earlier reply."""
        self._waiting_steps: set[str] = set()
        """Those that an earlier reply left waiting. They run again at each wake, which is no news."""
        self._progress = LiveMessage(thread.outbox, _PROGRESS)
        self._placing: asyncio.Task[None] | None = None
        self._has_card = thread.outbox.has(_PROGRESS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._placing:
            await cancel(self._placing)
        await self.presence.abandon()
        await self._reply.abandon()
        await self._progress.abandon()

    def speak_as(self, agent_context: AgentContext, filters: Sequence[ReplyFilter]) -> None:
        self.author = agent_context.agent.name
        self.presence.name(self.author)
        self._filters = [partial(rewrite, agent_context) for rewrite in filters]

    def filtered(self, text: str, *, final: bool) -> str:
        for rewrite in self._filters:
            text = rewrite(text, final)
        return text

    def stream(self, text: str) -> None:
        """Show text that the model is still writing."""
        if text.strip():
            self.presence.note("writing")
            self._streaming = text
            self._reply.show(self._draft)

    def add(self, text: str) -> None:
        self.conclude(text)

    def conclude(self, text: str) -> None:
        """Add text that shows even on a display which holds all else back."""
        self._streaming = ""
        if text.strip():
            self._said.append(text.strip())

    def cut_short(self, last_word: str) -> None:
        """End a very long reply early. Posting it takes minutes, and someone has asked to stop."""
        text = "\n\n".join(self._said)
        if len(text) > STOPPED_CHARACTERS:
            self._said = [clip(text, STOPPED_CHARACTERS), last_word]

    def _draft(self) -> Reply:
        text = "\n\n".join(filter(None, [*self._said, self._streaming.lstrip()]))
        return Reply(self.filtered(text, final=False), self.author, tuple(self._steps_in_reply().values()))

    async def close_reply(self) -> None:
        """End the message, without whatever was streamed and never added. Later text starts a new one."""
        if self._placing:
            await self._placing
        run, key = self._thread.run, f"steps:{self._replies}"
        # A replay gets here before it has met the calls that were waiting.
        if key not in run.journal and (steps := self._steps_in_reply()):
            run.record(key, steps)
        steps = load(dict[str, StepLine], run.journal.get(key, {}))
        self._closed_steps |= {name for name, step in steps.items() if step.state != "waiting"}
        self._waiting_steps |= steps.keys() - self._closed_steps
        text = self.filtered("\n\n".join(self._said), final=True) if self._said else ""
        await self._reply.finish(Reply(text, self.author, tuple(steps.values())) if text or steps else None)
        self._replies += 1
        self._said, self._streaming = [], ""
        self._reply = LiveMessage(self._thread.outbox, f"reply:{self._replies}")

    def report(self, step: str, call: ToolCall, state: StepState) -> None:
        """Show how a tool call stands. One that waits before it has run is left to its approval's card."""
        before = self._steps.get(step)
        if state == "waiting" and before is None:
            return
        self._steps[step] = StepLine(self.filtered(_summary(call), final=True), state)
        if state == "running":
            self.presence.note("working")
        if step in self._waiting_steps and state in ("running", "waiting"):
            return
        if state == "running" or (before and before.state == "running"):
            self._show_steps()

    def _show_steps(self) -> None:
        if self._has_card:
            self._progress.show(lambda: self._card(working=True))
        elif _STEPS_IN_REPLY in self._thread.run.journal:
            self._reply.show(self._draft)
        elif self._placing is None:
            self._placing = asyncio.create_task(self._place_steps())

    async def _place_steps(self) -> None:
        """Settle, for the rest of the run, where its steps show."""
        if await self.presence.is_native():
            self._thread.run.record(_STEPS_IN_REPLY, True)
        else:
            self._has_card = True
        self._show_steps()

    def _steps_in_reply(self) -> dict[str, StepLine]:
        if _STEPS_IN_REPLY not in self._thread.run.journal:
            return {}
        return {name: step for name, step in self._steps.items() if name not in self._closed_steps}

    @property
    def is_ahead(self) -> bool:
        """Whether all its text has a message already, so that whatever is posted now comes below it."""
        has_content = self._said or self._steps_in_reply() or (self._placing and not self._placing.done())
        return not has_content or self._thread.outbox.has(f"reply:{self._replies}")

    async def has_open_reply(self) -> bool:
        """Whether the thread shows part of a reply that has not been closed."""
        if self._placing:
            await self._placing
        await self._reply.settle()
        return self._thread.outbox.has(f"reply:{self._replies}")

    async def prepare_for(self, children: Sequence[NewRun]) -> None:
        """Get ready for children that the run is about to start and wait for, which may have something to show."""

    async def pause(self) -> None:
        """Before a wait, bring the card up to date, if the platform's pace allows that soon."""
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
        text = draw_steps(list(self._steps.values()), last=_STEPS_SHOWN)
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
    return printable(" ".join(words))


class NoDisplay(Display):
    """Shows nothing of the work: for a run whose words go to its parent, or a turn that may stay silent."""

    def stream(self, text: str) -> None:
        pass

    def add(self, text: str) -> None:
        pass

    def report(self, step: str, call: ToolCall, state: StepState) -> None:
        pass
