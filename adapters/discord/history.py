"""Reads what was said in Discord: a thread, a stretch of a channel, a linked message, a file."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import aiohttp
from discord.http import Route
from discord.utils import time_snowflake

from adapters import files
from adapters.discord import keys
from adapters.discord.api import Api, Json
from adapters.discord.directory import DM, FORUMS, PRIVATE_THREAD, ChannelInfo, Directory
from adapters.discord.messages import files_of, is_speech, to_message
from adapters.discord.threads import MESSAGE, MESSAGES
from core.base.errors import WatchbillError
from core.base.http import http_session
from core.chat import Attachment, Excerpt, Message
from core.chat.history_limits import messages_read

_LINK = re.compile(r"https://(?:\w+\.)?discord(?:app)?\.com/channels/(?:\d+|@me)/(\d{1,20})/(\d{1,20})(?!\d)")
_FILE_HOSTS = ("cdn.discordapp.com", "media.discordapp.net")
_PAGE = 100
_THREADS_READ = 30
_AROUND = 10
_DOWNLOAD_SECONDS = 60


class DiscordHistory:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory

    async def events(self, channel_id: str, after: int, before: int | None, limit: int) -> list[Json]:
        """The last `limit` between two ids, oldest first."""
        found: list[Json] = []
        while len(found) < limit:
            query = {"limit": _PAGE} | ({"before": before} if before else {})
            page = await self._api.find(MESSAGES, query, channel_id=channel_id) or []
            found += [event for event in page if int(event["id"]) > after]
            if len(page) < _PAGE or (before := int(page[-1]["id"])) <= after:
                break
        return found[:limit][::-1]

    async def messages(self, place: ChannelInfo, events: list[Json]) -> list[Message]:
        if not events or not (channel := await self._directory.channel(place)):
            return []
        server = await self._directory.server_of(place.id)
        title = self._directory.title_of(place, server)
        spoken = (to_message(e, place, channel, server, self._api.user) for e in events if is_speech(e))
        titled = (replace(message, thread_title=title) for message in spoken)
        return [message for message in titled if message.full_text]

    async def _stretch(self, channel_id: str, after: int, before: int | None, limit: int) -> list[Message]:
        place = await self._directory.place(channel_id)
        if place is None or place.type in FORUMS:
            return []
        return await self.messages(place, await self.events(channel_id, after, before, limit))

    async def _one(self, channel_id: str, message_id: str) -> list[Message]:
        place = await self._directory.place(channel_id)
        if place is None or place.type in FORUMS:
            return []
        event = await self._api.find(MESSAGE, channel_id=channel_id, message_id=message_id)
        return await self.messages(place, [event] if event else [])

    async def thread(self, conversation: str, before: str | None) -> list[Message]:
        """Read a thread's messages. A DM gives none: the bot heard it all, and its past may be another workspace's."""
        channel, root = keys.place(conversation)
        place = await self._directory.place(channel)
        if place is None or (before and (place.type == DM or not before.isdecimal())):
            return []
        first = await self._one(channel, root) if root else []
        return [
            *first,
            *await self._stretch(root or channel, 0, int(before) if before else None, messages_read(before)),
        ]

    async def channel(self, channel_id: str, since: datetime, until: datetime, limit: int) -> list[Message]:
        until = min(until, datetime.now(UTC) + timedelta(hours=1))
        after, before = max(time_snowflake(since), 0), max(time_snowflake(until, high=True), 1)
        found = await self._stretch(channel_id, after, before, limit)
        for thread in await self._public_threads(channel_id, after):
            found += await self._stretch(thread, after, before, limit)
        return sorted(found, key=lambda message: int(message.id))[-limit:]

    async def _public_threads(self, channel_id: str, after: int) -> list[str]:
        place = await self._directory.place(channel_id)
        if place is None or place.server is None or place.parent:
            return []
        archived = await self._api.find(
            "/channels/{channel_id}/threads/archived/public", channel_id=channel_id
        )
        threads = [
            thread
            for thread in [*await self.active_threads(place.server), *(archived or {}).get("threads", ())]
            if thread["parent_id"] == channel_id
            and thread["type"] != PRIVATE_THREAD
            and latest(thread) > after
        ]
        return [self._directory.note_place(t).id for t in sorted(threads, key=latest)[-_THREADS_READ:]]

    async def active_threads(self, server_id: str) -> list[Json]:
        answer = await self._api.find("/guilds/{guild_id}/threads/active", guild_id=server_id)
        return list(answer["threads"]) if answer else []

    async def locate(self, url: str) -> Excerpt | None:
        if not (match := _LINK.match(url)) or not (found := await self._one(match[1], match[2])):
            return None
        channel, root = keys.place(found[0].conversation)
        if not (place := await self._directory.place(root or channel)):
            return Excerpt(found[0])
        around = await self._api.find(MESSAGES, {"around": match[2], "limit": _AROUND}, channel_id=place.id)
        return Excerpt(found[0], tuple(await self.messages(place, (around or [])[::-1])))

    async def download(self, conversation: str, message_id: str, attachment: Attachment, limit: int) -> bytes:
        """Download an attachment. The message is fetched again, since a file's address expires."""
        files.require_fit(attachment.size, limit)
        url = await self._address(conversation, message_id, attachment.id)
        timeout = aiohttp.ClientTimeout(_DOWNLOAD_SECONDS)
        async with http_session(timeout=timeout) as http:
            content, _ = await files.receive(http.get(url), limit, "Discord")
        return content

    async def _address(self, conversation: str, message_id: str, attachment_id: str) -> str:
        channel, root = keys.place(conversation)
        for where in filter(None, (channel, root) if root == message_id else (root, channel)):
            event = await self._api.find(MESSAGE, channel_id=where, message_id=message_id) or {}
            for file in files_of(event, with_earlier=True):
                if file["id"] == attachment_id:
                    if urlsplit(file["url"]).netloc not in (*_FILE_HOSTS, urlsplit(Route.BASE).netloc):
                        raise WatchbillError("It is kept outside Discord. Upload a copy.")
                    return str(file["url"])
        raise WatchbillError("It was deleted, or the bot lacks Read Message History in this channel.")


def latest(info: Json) -> int:
    """The id of the last message in a channel or thread."""
    return int(info.get("last_message_id") or 0)
