"""Slash commands, presses and forms. Slack retries none of them, so the person is told if one is not stored."""

import asyncio
import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass

from slack_bolt.async_app import AsyncAck, AsyncApp

from adapters.deadline import TRY_AGAIN, in_time
from adapters.slack import blocks, keys
from adapters.slack.api import Api, Json
from adapters.slack.directory import Directory
from adapters.slack.manifest import MAIN_COMMAND
from adapters.slack.message_text import plain
from adapters.slack.surface import SlackSurface
from core.base.concurrency import Background
from core.base.errors import WatchbillError
from core.chat import ON_PAGE, CommandCall, Inbox, Reply

log = logging.getLogger(__name__)

STORE_SECONDS = 2.5


@dataclass(frozen=True)
class _Asker:
    user: str
    conversation: str
    route: str | None = None
    typed: bool = False


class Interactions:
    def __init__(
        self, api: Api, directory: Directory, surface: SlackSurface, inbox: Inbox, background: Background
    ) -> None:
        self._api = api
        self._directory = directory
        self._surface = surface
        self._inbox = inbox
        self._background = background

    def attach(self, app: AsyncApp) -> None:
        app.command(re.compile(".*"))(self._on_slash)
        app.action(re.compile(rf"^{blocks.COMMAND_ACTION}\."))(self._on_press)
        app.action(re.compile(rf"^{blocks.FORM_ACTION}\."))(self._on_form_press)
        app.view(blocks.FORM_ACTION)(self._on_submit)

    async def _on_slash(self, ack: AsyncAck, command: Json) -> None:
        where = keys.conversation(command["channel_id"], None)
        asker = _Asker(command["user_id"], where, command.get("response_url"), typed=True)
        name, text = command["command"].removeprefix("/"), plain(command.get("text", ""))

        async def store() -> bool:
            # The app's main command may have any name, and its text begins with the command that is meant.
            is_own = name != MAIN_COMMAND and await self._inbox.is_workflow_command(name)
            return await self._command(command["trigger_id"], asker, f"{name} {text}" if is_own else text)

        await ack("" if await in_time(STORE_SECONDS, store()) else TRY_AGAIN)

    async def _on_press(self, ack: AsyncAck, body: Json, action: Json) -> None:
        """Store a press, and then acknowledge it.

        Slack marks a button whose press is not acknowledged, which holds even if the notice is lost.
        """
        asker = _presser(body, action)
        if await self._command(body["trigger_id"], asker, action["value"]):
            await ack()
        else:
            self._whisper(asker, TRY_AGAIN)

    async def _on_form_press(self, ack: AsyncAck, body: Json, action: Json) -> None:
        """Open a button's form here, and not in a worker: Slack allows three seconds for it."""
        asker = _presser(body, action)
        run_id, _, line = action["value"].partition(" ")
        try:
            async with asyncio.timeout(STORE_SECONDS):
                if form := await self._inbox.form(int(run_id), line):
                    view = blocks.modal(form, json.dumps([asker.conversation, line, asker.route]))
                    await self._api.call("views.open", wait=False, trigger_id=body["trigger_id"], view=view)
                elif asker.route == ON_PAGE:
                    await self._inbox.dashboard(keys.SURFACE, keys.key(asker.user), body["trigger_id"])
                else:
                    self._whisper(asker, "That is already settled.")
        except (WatchbillError, TimeoutError) as error:
            log.warning("A form did not open: %s", error)
            self._whisper(asker, TRY_AGAIN)
        await ack()

    async def _on_submit(self, ack: AsyncAck, body: Json, view: Json) -> None:
        where, line, route = json.loads(view["private_metadata"])
        asker = _Asker(body["user"]["id"], where, route)
        if await self._command(view["id"], asker, line, blocks.form_values(view)):
            await ack()
        else:
            await ack(response_action="errors", errors={view["blocks"][0]["block_id"]: TRY_AGAIN})

    async def _command(self, event_id: str, asker: _Asker, line: str, values: Json | None = None) -> bool:
        """Whether it was stored."""
        channel_id, thread_ts = keys.place(asker.conversation)

        async def store() -> bool:
            call = CommandCall(
                event_id,
                await self._directory.channel(channel_id),
                asker.conversation,
                keys.key(asker.user),
                line,
                values or {},
                reply_route=asker.route,
                pressed=not asker.typed,
                in_thread=thread_ts is not None,
            )
            await self._inbox.command(call)
            if asker.route == ON_PAGE:
                await self._inbox.dashboard(keys.SURFACE, call.sender, event_id, after=call)
            return True

        return bool(await in_time(STORE_SECONDS, store()))

    def _whisper(self, asker: _Asker, text: str) -> None:
        async def send() -> None:
            with suppress(WatchbillError):
                await self._surface.private_replies.tell(asker.conversation, asker.user, Reply(text))

        self._background.start(send())


def _presser(body: Json, action: Json) -> _Asker:
    container, message = body.get("container", {}), body.get("message", {})
    if container.get("type") == "view":
        return _Asker(body["user"]["id"], action["block_id"].partition(" ")[2], ON_PAGE)
    channel = container.get("channel_id") or body["channel"]["id"]
    thread_ts = container.get("thread_ts") or message.get("thread_ts")
    return _Asker(body["user"]["id"], keys.conversation(channel, thread_ts))
