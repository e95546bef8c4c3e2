"""Reads what was said: a thread, a stretch of a channel, or the message behind a link."""

import logging
import re
from collections import deque
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from urllib.parse import parse_qs, urlsplit

from adapters.slack import keys
from adapters.slack.api import Api, Json, RefusedError
from adapters.slack.attachments import with_stubs_filled
from adapters.slack.directory import Directory
from adapters.slack.messages import is_speech, to_message
from core.base.concurrency import together
from core.chat import Excerpt, Message
from core.chat.history_limits import messages_read

log = logging.getLogger(__name__)

# Slack lists replies only under their thread's first message.
THREAD_AGE = timedelta(days=14)
_THREAD_PAGES = 30
"""Slack lists a thread from its start, 999 messages at a time."""
_CONVERTED_AT_ONCE = 200
_THREADS_OPENED = 20
_AROUND = 5
_LINK = re.compile(r"https?://[\w.:-]+/archives/([A-Z0-9]+)/p(\d{10})(\d{6})(?:[/?#].*)?")


class SlackHistory:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory

    async def thread(self, conversation: str, before: str | None) -> list[Message]:
        channel_id, thread_ts = keys.place(conversation)
        root: list[Json] = []
        latest: deque[Json] = deque(maxlen=messages_read(before))
        try:
            for found in await self._replies(channel_id, thread_ts):
                if found["ts"] == thread_ts:
                    root = [found]
                elif before is None or float(found["ts"]) < float(before):
                    latest.append(found)
        except RefusedError as error:
            log.warning("Answering without the thread's earlier messages. %s", error)
        return await self._messages(channel_id, await self._with_files((*root, *latest)))

    async def channel(self, channel_id: str, since: datetime, until: datetime, limit: int) -> list[Message]:
        """Read a stretch of a channel, with the replies of the threads that were active last."""
        start, end = since.timestamp(), until.timestamp()
        pages = self._api.pages(
            "conversations.history",
            "messages",
            most=2,
            channel=channel_id,
            oldest=f"{max(0, start - THREAD_AGE.total_seconds()):.6f}",
            latest=f"{end:.6f}",
        )
        found = {root["ts"]: root async for root in pages if is_speech(root)}
        active = [root for root in found.values() if float(root.get("latest_reply", -1)) >= start]
        active.sort(key=lambda root: float(root["latest_reply"]))
        for root in active[-_THREADS_OPENED:]:
            found |= {reply["ts"]: reply for reply in await self._replies(channel_id, root["ts"])}
        wanted = sorted((ts for ts in found if start <= float(ts) < end), key=float)
        return await self._messages(channel_id, (found[ts] for ts in wanted[-limit:]))

    async def locate(self, url: str) -> Excerpt | None:
        link = _LINK.fullmatch(url)
        if not link or not self._is_slack(urlsplit(url).hostname or ""):
            return None
        channel_id, ts = link[1], f"{link[2]}.{link[3]}"
        root = parse_qs(urlsplit(url).query).get("thread_ts", [ts])[0]
        try:
            thread = await self._replies(channel_id, root)
        except RefusedError:
            return None
        at = next((index for index, found in enumerate(thread) if found["ts"] == ts), None)
        if at is None:
            return None
        near = [found for index, found in enumerate(thread) if index == 0 or abs(index - at) <= _AROUND]
        messages = await self._messages(channel_id, await self._with_files(near))
        return Excerpt(next(message for message in messages if message.id == ts), tuple(messages))

    def _is_slack(self, host: str) -> bool:
        own = urlsplit(self._api.identity.get("url", "")).hostname
        return host == own or f".{host}".endswith(".slack.com")

    async def _replies(self, channel_id: str, ts: str | None) -> list[Json]:
        pages = self._api.pages(
            "conversations.replies", "messages", most=_THREAD_PAGES, channel=channel_id, ts=ts
        )
        return [found async for found in pages if is_speech(found)]

    async def _with_files(self, events: Iterable[Json]) -> list[Json]:
        return [await with_stubs_filled(self._api, event) for event in events]

    async def _messages(self, channel_id: str, events: Iterable[Json]) -> list[Message]:
        channel = await self._directory.channel(channel_id)
        messages: list[Message] = []
        waiting = iter(events)
        while some := list(islice(waiting, _CONVERTED_AT_ONCE)):
            messages += await together(
                *(to_message(one, channel, self._api, self._directory) for one in some)
            )
        return messages
