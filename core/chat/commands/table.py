"""What a command is, and how a typed line finds its entry."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from core.base.db import Row
from core.base.errors import RefusalError, WatchbillError
from core.chat import Card, CommandCall, Person, Thread
from core.runs import store as runs
from core.workspaces import Workspace
from core.workspaces.workflow_inputs import InputType

PROTECTED = frozenset(
    {"console", "stop", "pause", "unpause", "decide", "plan-decide", "learn-decide", "gate", "forget"}
)
"""The commands that no plugin may replace."""

_TYPED = re.compile(r"/([a-z][a-z0-9_-]*)(\s|$)", re.IGNORECASE)
_LATER_OPTIONS = re.compile(r"(?<=[\w\]]) +\[[^\]]*\]")
_LITERAL = re.compile(r"(?:^|\|)[\s\[]*([a-z][a-z-]*)")
_SUGGESTIONS = 25

Choices = Callable[[Workspace], Iterable[str]]


@dataclass(frozen=True)
class Invocation:
    thread: Thread
    person: Person
    arguments: str
    call: CommandCall

    async def require_admin(self, action: str) -> None:
        if not await self.thread.is_admin(self.person):
            raise RefusalError(f"Only this workspace's admins can {action}.")

    def require_thread(self) -> None:
        if not self.call.in_thread:
            raise RefusalError(
                f"That applies to one thread. There, mention me and write `/{self.call.line}`."
            )

    async def target(self, kind: str | None = None) -> Row:
        """The run whose id is the first argument. It must belong to this workspace and channel."""
        word = self.arguments.partition(" ")[0]
        run = self.thread.run
        row = (
            await run.db.row(runs.find(int(word), run.origin)) if re.fullmatch(r"[0-9]{1,18}", word) else None
        )
        if row is None or row["input"] is None or kind not in (None, row["kind"]):
            raise RefusalError("I have nothing with that number in this channel, or it has been erased.")
        return row


@dataclass(frozen=True)
class Option:
    """One argument of a command, for a platform that has a field for each."""

    name: str
    description: str
    type: InputType
    choices: tuple[str, ...]
    required: bool


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    handler: Callable[[Invocation], Awaitable[str | Card | None]]
    """Returns Markdown or a card. It changes things only by staging statements on its run."""
    usage: str = ""
    hidden: bool = False
    """Meant for buttons, and left out of help."""
    before_storing: Callable[[CommandCall], Awaitable[CommandCall]] | None = None
    """Runs in the gateway, within two seconds, to use up and remove values that must never be stored."""
    choices: Choices | None = None
    """What to suggest as its arguments, beside the literal words that `usage` can begin with."""
    for_anyone: bool = False
    """Also for people whom this workspace turns away. The handler decides what they may do."""
    options: tuple[Option, ...] | None = None
    """Set for a workspace's own command that platforms list. Their values arrive in `CommandCall.values`."""


class CommandTable:
    def __init__(self) -> None:
        self._commands: dict[str, Command] = {}
        self.sources: list[Callable[[Workspace], Iterable[Command]]] = []
        """Each yields commands that only some workspaces have. There, they hide ours of the same name."""
        self.add(Command("help", "List the commands", self._help))

    def add(self, command: Command) -> None:
        if command.name in self._commands:
            raise WatchbillError(f"Two commands are named {command.name}. Rename one.")
        self._commands[command.name] = command

    def offer(self, name: str, choices: Choices) -> None:
        self._commands[name] = replace(self._commands[name], choices=choices)

    def suggest(self, workspace: Workspace, name: str, typed: str, option: str | None = None) -> list[str]:
        """Complete a command's arguments or, if one is named, an option's value."""
        if not (command := self._all(workspace).get(name.lower())):
            return []
        if command.options is None:
            words = _LITERAL.findall(_LATER_OPTIONS.sub("", command.usage))
        else:
            words = list(next((o.choices for o in command.options if option in (None, o.name)), ()))
        offered = dict.fromkeys([*(command.choices(workspace) if command.choices else ()), *words])
        return [word for word in offered if word.lower().startswith(typed.lstrip().lower())][:_SUGGESTIONS]

    def for_menu(self, workspaces: Iterable[Workspace]) -> dict[str, list[Command]]:
        """The commands of these workspaces that a platform lists beside ours: each one's definitions, by name."""
        found: dict[str, list[Command]] = {}
        for workspace in workspaces:
            for command in self.typed_in(workspace):
                if command.options is not None:
                    found.setdefault(command.name, []).append(command)
        return dict(sorted(found.items()))

    def __iter__(self) -> Iterator[Command]:
        """Yield the commands that people type, in every workspace."""
        return iter(self.typed_in(None))

    @property
    def names(self) -> list[str]:
        """The names of all commands, hidden ones too."""
        return list(self._commands)

    def typed_in(self, workspace: Workspace | None) -> list[Command]:
        return [command for _, command in sorted(self._all(workspace).items()) if not command.hidden]

    def _all(self, workspace: Workspace | None) -> dict[str, Command]:
        own = [command for source in self.sources for command in source(workspace)] if workspace else []
        return self._commands | {command.name: command for command in own}

    def is_command(self, text: str, workspace: Workspace | None = None) -> bool:
        """Whether a message is meant as a command. A mistyped command counts, and `/tmp is full` does not."""
        match = _TYPED.match(text)
        name = match[1].lower() if match else None
        return bool(name and (name in self._all(workspace) or self._nearest(name, workspace)))

    async def prepare(self, call: CommandCall, workspace: Workspace) -> CommandCall:
        # Ours, whatever a plugin overrides, since a press on our button may carry a secret.
        command = self._all(None if call.pressed else workspace).get(call.line.partition(" ")[0].lower())
        return await command.before_storing(call) if command and command.before_storing else call

    def find(self, line: str, workspace: Workspace | None = None) -> tuple[Command, str]:
        name, *rest = line.strip().removeprefix("/").split(maxsplit=1) or ["help"]
        if command := self._all(workspace).get(name.lower()):
            return command, "".join(rest)
        nearest = self._nearest(name.lower(), workspace)
        hint = f"Did you mean `/{nearest}`?" if nearest else "Try `/help`."
        raise RefusalError(f"I have no such command. {hint}")

    def _nearest(self, name: str, workspace: Workspace | None) -> str | None:
        names = [command.name for command in self.typed_in(workspace)]
        return next(iter(get_close_matches(name, names, 1, 0.75)), None)

    async def _help(self, invocation: Invocation) -> str:
        commands = self.typed_in(invocation.thread.workspace)
        lines = [f"- `{f'/{c.name} {c.usage}'.strip()}`: {c.summary}" for c in commands]
        return "\n".join(["Ask me anything, or use a command:", "", *lines])
