"""One person's chat at a terminal: what they type goes through the inbox, like any platform's messages."""

import asyncio
import shlex
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from getpass import getuser
from itertools import count
from pathlib import Path
from socket import gethostname
from typing import Protocol

from filelock import FileLock, Timeout
from rich.console import Console

from adapters.terminal.pipe import MAX_CHARACTERS, Pipe
from adapters.terminal.screen import Screen, inert
from core.base.errors import UnavailableError, WatchbillError
from core.chat import Button, Channel, CommandCall, Field, Inbox, Message, Person
from core.runs import Origin

_SETTLE_SECONDS = 0.03
_POLLS_PER_REDRAW = 3
_OWN_HELP = "/new starts a thread, /quit leaves, Tab completes, Alt-Enter adds a line."


class _Input(Protocol):
    async def line(self) -> str | None: ...

    async def answer(self, label: str, field: Field) -> str | None: ...


@dataclass(frozen=True)
class ChatOptions:
    workspace: str = "default"
    thread: str | None = None
    message: str | None = None
    """Answer this alone, and leave."""


@contextmanager
def take_seat(folder: Path) -> Iterator[Screen]:
    """Take the first free seat, which names this terminal. After a crash, the same seat's work goes on."""
    user = Person(f"terminal:{getuser()}", getuser(), platform_admin=True, at_terminal=True)
    folder.mkdir(exist_ok=True)
    for number in count(1):
        try:
            lock = FileLock(folder / f"{user.name}-{number}.lock").acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            yield Screen(
                f"{user.key}@{gethostname()}/{number}", user, Console(highlight=False), folder / "files"
            )
        return


class TerminalSession:
    def __init__(self, inbox: Inbox, screen: Screen, chat_options: ChatOptions) -> None:
        self._inbox = inbox
        self._screen = screen
        self._chat_options = chat_options
        conversation = f"{screen.name}:{chat_options.thread or ''}"
        self._origin = Origin(
            chat_options.workspace, screen.channel_key, screen.name, conversation, screen.user.key
        )
        self._busy = False
        self._stopping: asyncio.Task[None] | None = None

    def interrupt(self) -> bool:
        """Stop the work in hand. False if there is none, or this was already tried."""
        if not self._busy or self._stopping or not sys.stdin.isatty():
            return False
        self._stopping = asyncio.create_task(self._command("stop"))
        return True

    async def run(self, completions: Iterable[str], history_file: Path) -> None:
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # type: ignore[union-attr]
        await self._settle()
        if self._chat_options.message is not None:
            piped = "" if sys.stdin.isatty() else await Pipe().read(whole=True)
            await self._say(f"{self._chat_options.message}\n\n{piped}".strip())
            return
        source: _Input = Pipe()
        if sys.stdin.isatty():
            from adapters.terminal.keyboard import Keyboard

            source = Keyboard([*completions, "/new", "/quit"], self._suggest, history_file)
            for card in reversed(await self._inbox.open_cards(self._origin)):
                self._screen.print("earlier", card)
        while (line := await source.line()) is not None and line.strip().lower() not in ("/quit", "/exit"):
            try:
                await self._take(line.strip(), source)
            except UnavailableError as error:
                if not sys.stdin.isatty():
                    raise
                self._screen.note(f"That was not stored, so please send it again. {error}")

    async def _take(self, line: str, source: _Input) -> None:
        word, _, rest = line.partition(" ")
        if word.lower() == "/new":
            name = rest.strip() or f"{datetime.now().astimezone():%m%d}-{uuid.uuid4().hex[:4]}"
            self._origin = replace(self._origin, conversation=f"{self._screen.name}:{name}")
            self._screen.offered = None
            again = ["watchbill", "chat", "-w", self._chat_options.workspace, "-t", name]
            self._screen.note(f"This is the thread {name}. To come back to it: {shlex.join(again)}")
        elif button := await self._button(line):
            await self._press(button, source)
        elif line:
            await self._say(line)
            if word.lower() == "/help":
                self._screen.note(_OWN_HELP)

    async def _suggest(self, command: str, typed: str) -> list[str]:
        return await self._inbox.suggest(self._channel(), command, typed)

    async def _button(self, line: str) -> Button | None:
        """The buttons of the card just shown, or else of the newest open one, answer to numbers and labels."""
        card = self._screen.offered or next(iter(await self._inbox.open_cards(self._origin)), None)
        buttons = card.buttons if card else ()
        return next((b for n, b in enumerate(buttons, 1) if line.lower() in (str(n), b.label.lower())), None)

    async def _press(self, button: Button, source: _Input) -> None:
        values = {}
        for field in button.form.fields if button.form else ():
            if (answer := await self._fill_in(field, source)) is None:
                self._screen.note("The form was not sent.")
                return
            if answer:
                values[field.name] = answer
        await self._command(button.command, values)
        await self._settle()

    async def _fill_in(self, field: Field, source: _Input) -> str | None:
        choices = f" ({' / '.join(field.choices)})" if field.choices else ""
        default = f" [{field.initial}]" if field.initial else "" if field.required else " (optional)"
        label = inert(f"{field.label}{choices}{default}: ")
        spelled = {choice.lower(): choice for choice in field.choices}
        while (typed := await source.answer(label, field)) is not None:
            typed = typed.strip() or field.initial
            answer = spelled.get(typed.lower(), "") if spelled else typed
            if answer or not (typed or field.required):
                return answer
            self._screen.note("Type one of the choices." if spelled else "That needs an answer.")
        return None

    def _channel(self) -> Channel:
        return self._screen.channel(self._chat_options.workspace)

    async def _command(self, line: str, values: dict[str, str] | None = None) -> None:
        origin = self._origin
        call = CommandCall(
            uuid.uuid4().hex,
            self._channel(),
            origin.conversation,
            origin.requester,
            line,
            values or {},
            pressed=True,
        )
        await self._inbox.command(call)

    async def _say(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise WatchbillError(f"A message holds at most {MAX_CHARACTERS:,} characters. Send a part of it.")
        conversation, user = self._origin.conversation, self._screen.user
        await self._inbox.receive(
            Message(
                uuid.uuid4().hex, self._channel(), conversation, user, text, datetime.now(UTC), addressed=True
            )
        )
        await self._settle()

    async def _settle(self) -> None:
        self._busy, self._stopping = True, None
        try:
            with self._screen.busy():
                for poll in count():
                    if not await self._inbox.is_busy(self._origin):
                        break
                    if poll % _POLLS_PER_REDRAW == 0:
                        self._screen.redraw()
                    await asyncio.sleep(_SETTLE_SECONDS)
        finally:
            self._busy = False
