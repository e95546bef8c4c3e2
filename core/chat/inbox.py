"""Stores what adapters hear, once, and starts the run that it calls for.

When a method returns, the event is safe to acknowledge. When it raises `UnavailableError`, it is not.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Protocol

from core.base.db import Database, Row, Sql
from core.base.records import load
from core.chat import access_store, change_store, flood_control, slash_store, store
from core.chat.channel_claims import ChannelClaims
from core.chat.follow_ups import Meant, is_for_bot
from core.chat.inputs import Channel, CommandCall, Message, Request, top_of
from core.chat.outputs import Card, Form
from core.chat.permissions import may_use
from core.runs import Budget, NewRun, Origin
from core.runs import store as runs
from core.runs.spans import Observer, Span, Tag, unobserved
from core.runs.wakeups import Waker
from core.workspaces import Workspace, Workspaces
from core.workspaces.secrets import Redactor

TURN = "turn"
COMMAND = "command"
DASHBOARD = "dashboard"
SUGGESTIONS = "suggestions"
_RECENT = timedelta(days=1)


class CommandLookup(Protocol):
    def is_command(self, text: str, workspace: Workspace) -> bool: ...

    async def prepare(self, call: CommandCall, workspace: Workspace) -> CommandCall: ...

    def suggest(self, workspace: Workspace, name: str, typed: str, option: str | None) -> list[str]: ...

    def for_menu(self, workspaces: Iterable[Workspace]) -> Mapping[str, object]: ...


class MessageListener(Protocol):
    """Is shown the messages that ask the bot nothing and begin a thread."""

    def question(self, workspace: Workspace, message: Message) -> Sql:
        """A query whose rows `runs_for` needs. It is sent with the statements that store the message."""

    async def runs_for(self, workspace: Workspace, message: Message, answer: Sequence[Row]) -> list[NewRun]:
        """The runs that a message starts. It may be asked again about the same message."""


class Inbox:
    def __init__(
        self,
        db: Database,
        workspaces: Workspaces,
        wakeups: Waker,
        commands: CommandLookup,
        redactor: Redactor,
        observe: Observer = unobserved,
        message_listener: MessageListener | None = None,
        request_listeners: Sequence[Callable[[Workspace, str], None]] = (),
    ) -> None:
        self._db = db
        self._workspaces = workspaces
        self._claims = ChannelClaims(db, workspaces)
        self._wakeups = wakeups
        self._commands = commands
        self._redactor = redactor
        self._observe = observe
        self._message_listener = message_listener
        self._request_listeners = request_listeners

    async def receive(self, message: Message) -> bool:
        """Store a message, and return whether that started a turn which is sure to answer.

        A secret in it is never stored, so no model sees it.
        """
        message = message.redacted(self._redactor.redact)
        channel = message.channel
        workspace = await self._claims.workspace_of(channel)
        if message.app and {message.app.key, message.app.alias} & set(workspace.config.bots):
            message = replace(message, sender=message.app, app=None)
        human = message.sender.standing != "bot"
        if human and message.addressed and self._commands.is_command(message.text, workspace):
            await self._typed_command(workspace, message)
            return False
        at_desk = human and await self._claims.is_among(channel, workspace.config.listen)
        if not human:
            alert = flood_control.as_named_bot(workspace, message)
            if alert and await self._db.rows(access_store.bot_has_a_turn(workspace, alert)):
                return await self._start_turn(workspace, alert, Request.of(alert))
        elif (meant := await self._is_for_bot(workspace, message, at_desk)) != "no":
            overheard = not message.addressed and (at_desk or meant == "perhaps")
            request = replace(Request.of(message), overheard=overheard, at_desk=at_desk)
            if not message.app or await self._db.rows(access_store.bot_has_a_turn(workspace, message)):
                is_aside = meant == "perhaps" and not message.starts_thread
                started = await self._start_turn(workspace, message, request, is_aside=is_aside)
                if not overheard:
                    return started
            elif not overheard:
                await self._decline(workspace, message, flood_control.APP_HAS_NO_TURNS)
                return False
        await self._hear(workspace, message)
        return False

    async def _hear(self, workspace: Workspace, message: Message) -> None:
        """Store a message that is not plainly for the bot, and show it to the triggers."""
        channel, human = message.channel, message.sender.standing != "bot"
        heard = [
            *store.note_channel(channel),
            store.add_message(workspace.name, message, aside=human),
            *_holds(message),
        ]
        if self._message_listener and message.starts_thread:
            post = replace(message, text=message.full_text)
            answer = await self._db.rows(*heard, self._message_listener.question(workspace, post))
            for run in await self._message_listener.runs_for(workspace, post, answer):
                await self._start(run)
        else:
            await self._db.batch(*heard)
            if human and not message.starts_thread:
                self._wakeups.wake(channel.surface)

    async def _typed_command(self, workspace: Workspace, message: Message) -> None:
        """Start a command that was typed as a message.

        Commands approve calls and change settings, so one that an app posted for a person is not run.
        """
        if message.app:
            await self._decline(workspace, message, flood_control.APP_RUNS_NO_COMMANDS)
            return
        line = message.text.removeprefix("/")
        call = CommandCall(message.id, message.channel, message.conversation, message.sender.key, line)
        await self.command(replace(call, private=False, attachments=message.attachments))

    async def _decline(self, workspace: Workspace, message: Message, reason: str) -> None:
        """Tell the sender why, in private. The notice has the key of the message's turn, so only one of them runs."""
        notice = NewRun(_key_of(message), flood_control.NOTICE, _origin_of(workspace, message), reason)
        await self._start(notice, *store.note_channel(message.channel))

    async def _start_turn(
        self, workspace: Workspace, message: Message, request: Request, *, is_aside: bool = False
    ) -> bool:
        channel, began = message.channel, time.time()
        turn = NewRun(
            key=_key_of(message),
            kind=TURN,
            origin=_origin_of(workspace, message),
            input=request,
            lane=message.conversation,
            budget=Budget.of(workspace.config.limits),
        )
        *_, started, [pace] = await self._db.batch(
            *store.note_channel(channel),
            store.add_message(workspace.name, message, turn.key, aside=is_aside),
            *_holds(message),
            runs.start(turn),
            access_store.pace(workspace, turn),
        )
        if pace["flood_began"]:
            await self._start(flood_control.flood_notice(workspace, turn))
        elif started:
            self._wake(turn, started[0], began)
            for listener in self._request_listeners if may_use(workspace, message.sender) else ():
                listener(workspace, message.full_text)
        return bool(started)

    async def _is_for_bot(self, workspace: Workspace, message: Message, at_desk: bool) -> Meant:
        if message.addressed:
            return "yes"
        if not may_use(workspace, message.sender):
            return "no"
        if message.starts_thread:
            return "perhaps" if at_desk else "no"
        if (thread := await self._db.row(store.standing_of(workspace.name, message))) is None:
            return "no"
        is_asker = at_desk and thread["opener"] == message.sender.key
        agents = [agent.name for agent in workspace.agents]
        meant = is_for_bot(message, thread["partner"], thread["others"], agents, is_asker=is_asker)
        # While a card waits, people talk it over, and its own turn hears those who may decide it.
        return "no" if meant == "perhaps" and thread["turn_waits"] else meant

    async def command(self, call: CommandCall, *, key: str | None = None) -> None:
        """Store a command or a press, and start its run. `key` names the run, in place of the channel and the id.

        Commands have no lane: they must not queue behind the turn that they are about.
        """
        channel, call = call.channel, replace(call, line=self._redactor.redact(call.line))
        if not call.pressed:
            call = replace(call, values={name: self._redactor.redact(v) for name, v in call.values.items()})
        workspace = await self._claims.workspace_of(channel)
        origin = Origin(workspace.name, channel.key, channel.surface, call.conversation, call.sender)
        run = NewRun(key or _key_of(call), COMMAND, origin, await self._commands.prepare(call, workspace))
        await self._start(run, *store.note_channel(channel))

    async def dashboard(
        self, surface: str, person: str, event_id: str, after: CommandCall | None = None
    ) -> None:
        """Have a person's dashboard shown afresh, once the command behind their press has acted."""
        origin = Origin(self._workspaces.default.name, person, surface, person, person)
        await self._start(NewRun(f"{person}:{event_id}", DASHBOARD, origin, after and _key_of(after), person))

    async def suggest_prompts(self, channel: Channel, person: str, event_id: str) -> None:
        """Have requests suggested to someone who has opened their direct messages with the bot."""
        workspace = await self._claims.workspace_of(channel)
        origin = Origin(workspace.name, channel.key, channel.surface, top_of(channel.key), person)
        run = NewRun(f"{channel.key}:{event_id}", SUGGESTIONS, origin, None)
        await self._start(run, *store.note_channel(channel))

    async def _start(self, run: NewRun, *statements: Sql) -> None:
        began = time.time()
        if stored := await self._db.row(*statements, runs.start(run)):
            self._wake(run, stored, began)

    def _wake(self, run: NewRun, stored: Row, began: float) -> None:
        self._wakeups.wake(run.origin.surface)
        tag = Tag(stored["id"], run.key, run.kind, run.origin.workspace)
        self._observe(tag, Span("ingest", began, time.time() - began))

    async def edit(self, message: Message, *, may_ask: bool = True) -> bool:
        """Store a message as it is now, for later turns to see. True if this call started a turn.

        A person's message that now addresses the bot is answered, unless it has been before. Pass
        `may_ask=False` for a change that its sender did not make, such as a link's preview.
        """
        message = message.redacted(self._redactor.redact)
        by_person = may_ask and message.sender.standing != "bot" and not message.app
        [before] = await self._db.rows(
            *change_store.edit(message, by_person=by_person),
            change_store.hold_cards(message),
            change_store.treatment(message, _key_of(message)),
        )
        self._wakeups.wake(message.channel.surface)
        asks = by_person and message.addressed
        # Of an old message that was never stored, nothing says whether it was answered.
        is_known = before["stored"] or datetime.now(UTC) - message.sent_at < _RECENT
        if not asks or before["answered"] or not is_known:
            return False
        if before["in_history"]:
            message = replace(message, text=message.full_text, starts_thread=False)
        return await self.receive(message)

    async def delete(self, channel: Channel, message_ids: Sequence[str]) -> None:
        """Forget deleted messages, the bot's too. Work that one of them asked for ends."""
        await self._db.batch(*change_store.delete(channel.key, message_ids))
        self._wakeups.wake(channel.surface)

    async def remembered(self, channel: Channel, since: datetime) -> dict[str, str]:
        """Each stored message's conversation, by its id: for a catch-up to find what was deleted."""
        rows = await self._db.rows(store.remembered(channel.key, since))
        return {row["platform_id"]: row["conversation"] for row in rows}

    async def feedback(
        self, channel: Channel, message_id: str, person_key: str, up: bool, removed: bool
    ) -> None:
        """Record a thumb, or take it back. One on anything but an agent's reply is dropped."""
        await self._db.batch(
            change_store.feedback(channel.key, message_id, person_key, up=up, removed=removed)
        )

    async def suggest(
        self, channel: Channel, command: str, typed: str, option: str | None = None
    ) -> list[str]:
        """Suggest whole argument strings that complete `typed`, or the values of one option."""
        return self._commands.suggest(await self._claims.workspace_of(channel), command, typed, option)

    async def is_workflow_command(self, name: str) -> bool:
        """Whether a slash command is a workflow's, or was: `/deploy stop` must never come to mean `/stop`."""
        name = name.lower()
        noting = [slash_store.note(name)] if name in self._commands.for_menu(self._workspaces) else []
        return await self._db.row(*noting, slash_store.find(name)) is not None

    async def note_channel(self, *channels: Channel) -> None:
        for channel in channels:
            await self._db.batch(*store.note_channel(channel))

    async def note_new_key(self, old: str, new: str) -> None:
        """Have claims and triggers follow a channel to which the platform has given another id."""
        await self._db.batch(store.pin(old, new))

    async def public_channels(self, surface: str) -> list[str]:
        """The keys of the channels that are stored as public, and in which the bot has worked."""
        return [row["key"] for row in await self._db.rows(store.public_channels(surface))]

    async def note_group_change(self, group: str) -> None:
        """Make every process ask the platform again before it relies on a user group's members."""
        await self._db.batch(store.note_group_change(group))

    async def form(self, run_id: int, command: str) -> Form | None:
        """The form behind a button that a run still shows."""
        contents = [row["content"] for row in await self._db.rows(store.outbox(run_id))]
        cards = [
            load(Card, content) for content in contents if isinstance(content, dict) and "buttons" in content
        ]
        return next((b.form for card in cards for b in card.buttons if b.command == command), None)

    async def open_cards(self, origin: Origin) -> list[Card]:
        """The cards of a conversation whose buttons still work, newest first."""
        return [load(Card, row["content"]) for row in await self._db.rows(store.open_cards(origin))]

    async def is_busy(self, origin: Origin) -> bool:
        """Whether any run of the conversation has work to do now, as opposed to waiting for someone."""
        open_runs = await self._db.rows(runs.open_in(origin))
        # A background shell runs until it is stopped, and nobody waits for it.
        return any(run["kind"] != "shell" and (run["status"] != "waiting" or run["due"]) for run in open_runs)

    async def direct_channels(self, surface: str, limit: int) -> list[str]:
        """The keys of those that were used last."""
        return [row["key"] for row in await self._db.rows(store.direct_channels(surface, limit))]

    async def heard_until(self, surface: str) -> datetime | None:
        row = await self._db.row(store.heard_until(surface))
        return row["heard_until"] if row else None

    async def mark_heard(self, surface: str, until: datetime) -> None:
        await self._db.batch(store.mark_heard(surface, until))


def _holds(message: Message) -> list[Sql]:
    may_have_cards = not message.starts_thread or message.channel.visibility == "direct"
    return [change_store.hold_cards(message)] if may_have_cards else []


def _key_of(event: CommandCall | Message) -> str:
    return f"{event.channel.key}:{event.id}"


def _origin_of(workspace: Workspace, message: Message) -> Origin:
    channel = message.channel
    return Origin(workspace.name, channel.key, channel.surface, message.conversation, message.sender.key)
