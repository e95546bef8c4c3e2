"""Slack as workers use it: the Web API alone."""

import logging
from collections.abc import Sequence
from datetime import datetime

from adapters.slack import blocks, keys
from adapters.slack.api import Api, Json, RefusedError
from adapters.slack.attachments import TRANSCRIPT, transcript
from adapters.slack.directory import Directory
from adapters.slack.files import download, upload
from adapters.slack.groups import Groups
from adapters.slack.history import SlackHistory
from adapters.slack.messages import link_to
from adapters.slack.private_replies import PrivateReplies
from adapters.slack.readers import Readers
from adapters.slack.sender import MessageSender
from adapters.slack.sessions import Sessions
from core.base.concurrency import Background
from core.base.db import Database
from core.base.text import clip
from core.chat import (
    Activity,
    Attachment,
    Card,
    Channel,
    DashboardSection,
    Delivery,
    Excerpt,
    File,
    Indicator,
    Message,
    Output,
    Person,
    Reply,
)
from core.runs import Origin

log = logging.getLogger(__name__)

_PROMPT_TITLE_CHARACTERS = 75
_ADMINS_NOTIFIED = 10


class _Sender:
    def __init__(self, api: Api, delivery: Delivery, recipient_team: str) -> None:
        self._api = api
        self._delivery = delivery
        self._messages = MessageSender(api, delivery, recipient_team)

    async def show(self, output: Output | None, *, final: bool) -> bool:
        if isinstance(output, File):
            await upload(self._api, self._delivery, output)
            return True
        if "file" in self._delivery.receipt:
            await self._api.call("files.delete", file=self._delivery.receipt.pop("file"))
        return await self._messages.show(output, final=final)


class SlackSurface:
    name = keys.SURFACE

    def __init__(self, api: Api, directory: Directory, db: Database, background: Background) -> None:
        self.private_replies = PrivateReplies(api)
        self._sessions = Sessions(api, background)
        self._groups = Groups(api, directory, db)
        self._api = api
        self._directory = directory
        self._readers = Readers(api, directory)
        self._history = SlackHistory(api, directory)

    def sender(self, delivery: Delivery) -> _Sender:
        return _Sender(self._api, delivery, self._directory.team_of(keys.slack_id(delivery.origin.requester)))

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
        if output is None or keys.is_bot(origin.requester):
            return
        await self.private_replies.tell(origin.conversation, keys.slack_id(origin.requester), output, route)

    async def suggest_prompts(self, channel: str, prompts: Sequence[str]) -> None:
        offered = [{"title": clip(prompt, _PROMPT_TITLE_CHARACTERS), "message": prompt} for prompt in prompts]
        try:
            await self._api.call(
                "assistant.threads.setSuggestedPrompts", channel_id=keys.slack_id(channel), prompts=offered
            )
        except RefusedError as error:
            log.warning("No prompts are suggested. %s", error)

    async def show_dashboard(self, person: str, sections: Sequence[DashboardSection]) -> None:
        view = blocks.home(sections, self._thread_link)
        await self._api.call("views.publish", user_id=keys.slack_id(person), view=view)

    def _thread_link(self, conversation: str) -> str | None:
        channel_id, thread_ts = keys.place(conversation)
        return thread_ts and link_to(self._api, channel_id, thread_ts, thread_ts)

    def link_to(self, realm: str, conversation: str, receipt: Json | None = None) -> str | None:
        if not (receipt and receipt.get("parts")):
            return self._thread_link(conversation)
        (channel_id, thread_ts), ts = keys.place(conversation), receipt["parts"][-1]["ts"]
        return link_to(self._api, channel_id, ts, thread_ts or ts)

    async def show_activity(self, conversation: str, activity: Activity) -> Indicator:
        return await self._sessions.show(conversation, activity)

    async def close_thread(self, conversation: str) -> None:
        """Do nothing: in Slack, a thread is gone with its last message."""

    async def read_thread(self, conversation: str, before: str | None) -> Sequence[Message]:
        return await self._history.thread(conversation, before)

    async def read_channel(
        self, channel: str, since: datetime, until: datetime, limit: int
    ) -> Sequence[Message]:
        return await self._history.channel(keys.slack_id(channel), since, until, limit)

    async def locate(self, url: str) -> Excerpt | None:
        return await self._history.locate(url)

    async def may_read(self, person: str, channel: str) -> bool:
        return await self._directory.may_read(keys.slack_id(person), keys.slack_id(channel))

    async def readable_among(self, person: str, public: Sequence[str], others: Sequence[str]) -> set[str]:
        ids = ([keys.slack_id(channel) for channel in channels] for channels in (public, others))
        return set(map(keys.key, await self._readers.readable_among(keys.slack_id(person), *ids)))

    async def still_public(self, channels: Sequence[str]) -> set[str]:
        return {one.key for one in await self._readers.still_public([*map(keys.slack_id, channels)])}

    async def reader(self, person: str) -> Person:
        return await self._readers.person(keys.slack_id(person))

    async def download(self, conversation: str, message_id: str, attachment: Attachment, limit: int) -> bytes:
        if attachment.id.startswith(TRANSCRIPT):
            return await transcript(self._api, attachment, limit)
        return await download(self._api, attachment, limit)

    async def person(self, key: str, origin: Origin, *, fresh: bool = False) -> Person:
        if keys.is_bot(key):
            return Person(key, "a bot", "bot")
        return await self._directory.person(keys.slack_id(key), fresh=fresh)

    async def belongs(self, person: str, group: str, origin: Origin) -> bool:
        group_id = keys.slack_id(group)
        return group_id.startswith("S") and keys.slack_id(person) in await self._groups.members(group_id)

    async def admins(self, origin: Origin) -> Sequence[str]:
        return self._directory.admins()[:_ADMINS_NOTIFIED]
