"""Slack as workers use it: the Web API alone."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from slack_sdk.webhook.async_client import AsyncWebhookClient

from adapters.markdown import split
from adapters.slack import blocks, keys
from adapters.slack.api import Api, Json
from adapters.slack.directory import Directory
from adapters.slack.files import download, upload
from adapters.slack.history import History
from adapters.slack.markdown import disarm
from adapters.slack.messages import link_to
from adapters.slack.sender import MessageSender
from core.chat import (
    Attachment,
    Card,
    Channel,
    Delivery,
    Excerpt,
    File,
    Message,
    Output,
    Person,
    Reply,
    Section,
)
from core.errors import WatchbillError
from core.runs import Origin

log = logging.getLogger(__name__)

HOME = "home"
"""The route of a press on the Home tab, which shows the answer itself."""
_STATUS_SECONDS = 90
_ADMINS_NOTIFIED = 10


class _Sender:
    def __init__(self, api: Api, delivery: Delivery) -> None:
        self._api = api
        self._delivery = delivery
        self._messages = MessageSender(api, delivery)

    async def show(self, output: Output | None, *, final: bool) -> bool:
        if isinstance(output, File):
            await upload(self._api, self._delivery, output)
            return True
        return await self._messages.show(output, final=final)


class SlackSurface:
    name = keys.SURFACE

    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory
        self._history = History(api, directory)

    def sender(self, delivery: Delivery) -> _Sender:
        return _Sender(self._api, delivery)

    async def open_thread(self, origin: Origin, receipt: Json) -> str:
        return keys.conversation(keys.slack_id(origin.audience), receipt["parts"][0]["ts"])

    async def find_channel(self, origin: Origin) -> Channel | None:
        wanted = keys.slack_id(origin.audience)
        if wanted.startswith("#"):
            return next((c for c in await self._directory.joined_channels() if c.name == wanted[1:]), None)
        return await self._directory.fresh_channel(wanted)

    async def direct_channel(self, person: str) -> str:
        answer = await self._api.call("conversations.open", users=keys.slack_id(person))
        return keys.key(answer["channel"]["id"])

    async def tell(self, origin: Origin, output: Reply | Card | None, route: str | None = None) -> None:
        if output is None or route == HOME or keys.is_bot(origin.requester):
            return
        if isinstance(output, Card):
            bodies = [blocks.card(output, 0)]
        else:
            bodies = [blocks.reply(part) for part in split(disarm(output.markdown), 11_000)]
        for body in bodies:
            await self.whisper(origin.conversation, keys.slack_id(origin.requester), body, route)

    async def whisper(
        self, conversation: str, user: str, body: Json, response_url: str | None = None
    ) -> None:
        """A slash command's `response_url` also works in a channel that the bot is not in."""
        if response_url:
            hook = AsyncWebhookClient(response_url, session=self._api.http, retry_handlers=[])
            with suppress(Exception):
                if (await hook.send_dict(body | {"response_type": "ephemeral"})).status_code == 200:
                    return
        channel, thread_ts = keys.place(conversation)
        await self._api.call("chat.postEphemeral", channel=channel, thread_ts=thread_ts, user=user, **body)

    async def show_dashboard(self, person: str, sections: Sequence[Section]) -> None:
        view = blocks.home(sections, self._thread_link)
        await self._api.call("views.publish", user_id=keys.slack_id(person), view=view)

    def _thread_link(self, conversation: str) -> str | None:
        channel_id, thread_ts = keys.place(conversation)
        return thread_ts and link_to(self._api, channel_id, thread_ts, thread_ts)

    async def show_activity(self, conversation: str, *, active: bool) -> float:
        channel, thread_ts = keys.place(conversation)
        status = "is thinking…" if active else ""
        try:
            await self._api.call(
                "assistant.threads.setStatus",
                wait=False,
                channel_id=channel,
                thread_ts=thread_ts,
                status=status,
            )
        except WatchbillError as error:
            log.debug("No sign of life shown: %s", error)
        return _STATUS_SECONDS

    async def read_thread(self, conversation: str, before: str) -> Sequence[Message]:
        return await self._history.thread(conversation, before)

    async def read_channel(
        self, channel: str, since: datetime, until: datetime, limit: int
    ) -> Sequence[Message]:
        return await self._history.channel(keys.slack_id(channel), since, until, limit)

    async def locate(self, url: str) -> Excerpt | None:
        return await self._history.locate(url)

    async def may_read(self, person: str, channel: str) -> bool:
        return await self._directory.may_read(keys.slack_id(person), keys.slack_id(channel))

    async def download(self, conversation: str, message_id: str, attachment: Attachment, limit: int) -> bytes:
        return await download(self._api, attachment, limit)

    async def person(self, key: str, origin: Origin, *, fresh: bool = False) -> Person:
        if keys.is_bot(key):
            return Person(key, "a bot", "bot")
        return await self._directory.person(keys.slack_id(key), fresh=fresh)

    async def belongs(self, person: str, group: str, origin: Origin) -> bool:
        group_id = keys.slack_id(group)
        return group_id.startswith("S") and keys.slack_id(person) in await self._directory.group(group_id)

    async def admins(self, origin: Origin) -> Sequence[str]:
        return self._directory.admins()[:_ADMINS_NOTIFIED]
