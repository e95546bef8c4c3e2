"""Who may read what, as the console asks it for each page. The chat keeps its share of Slack's limits."""

import logging
from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import Any, TypeVar

from cachetools import TTLCache

from adapters.slack import keys
from adapters.slack.api import Api, RateLimitedError
from adapters.slack.directory import Directory
from core.base.concurrency import KeyedLocks, together
from core.base.errors import WatchbillError
from core.chat import Channel, Person

log = logging.getLogger(__name__)

T = TypeVar("T")

REUSED_SECONDS = 10
_REUSE_BELOW, _REFUSE_BELOW = 0.5, 0.2
"""Shares of a method's rate limit that are left."""
_LOOKED_UP_SINGLY = 3


class Readers:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory
        self._answers: TTLCache[tuple[str, str], Any] = TTLCache(1000, REUSED_SECONDS)
        self._locks = KeyedLocks()

    async def person(self, user_id: str) -> Person:
        return await self._rationed(
            "users.info", user_id, partial(self._directory.person, user_id, fresh=True)
        )

    async def readable_among(
        self, user_id: str, public: Collection[str], others: Collection[str]
    ) -> set[str]:
        """Like `Directory.may_read`, with listings in place of a look-up for each channel."""
        person = await self._directory.person(user_id)
        still_public, joined = await together(self.still_public(public), self._channels_of(user_id))
        opened = {
            keys.slack_id(channel.key)
            for channel in still_public
            if self._directory.is_open_to(person, channel)
        }
        return opened | joined & {*public, *others}

    async def still_public(self, channel_ids: Collection[str]) -> list[Channel]:
        """Slack tells the bot nothing of a channel that it has left, so what is stored or remembered will not do."""
        found: list[Channel | None] = []
        wanted = set(map(keys.key, channel_ids))
        try:
            if wanted:
                found += await self._rationed("users.conversations", "", self._directory.joined_channels)
            left = wanted - {channel.key for channel in found if channel}
            if len(left) > _LOOKED_UP_SINGLY:
                found += await self._rationed("conversations.list", "", self._directory.public_channels)
            else:
                found += await together(*(self._channel(keys.slack_id(key)) for key in left))
        except WatchbillError as error:
            log.warning("Slack did not say which channels are public. %s", error)
        return [one for one in found if one and one.key in wanted and one.visibility == "public"]

    async def _channel(self, channel_id: str) -> Channel | None:
        look_up = partial(self._directory.look_up_channel, channel_id)
        return await self._rationed("conversations.info", channel_id, look_up)

    async def _channels_of(self, user_id: str) -> set[str]:
        async def listed() -> set[str]:
            types = "public_channel,private_channel,mpim"
            pages = self._directory.pages(
                "users.conversations", "channels", most=50, wait=False, user=user_id, types=types
            )
            return {info["id"] async for info in pages}

        try:
            return await self._rationed("users.conversations", user_id, listed)
        except WatchbillError as error:
            log.warning("Slack did not say which channels %s is in. %s", user_id, error)
            return set()

    async def _rationed(self, method: str, subject: str, ask: Callable[[], Awaitable[T]]) -> T:
        """Ask afresh while the method has room, then reuse recent answers, and leave its last share to the bot."""
        async with self._locks[method, subject]:
            left = self._api.allowance.share_left(method)
            if left <= _REUSE_BELOW and (method, subject) in self._answers:
                answer: T = self._answers[method, subject]
            elif left <= _REFUSE_BELOW:
                raise RateLimitedError(
                    f"What is left of Slack's allowance for {method} is kept for the chat."
                )
            else:
                answer = self._answers[method, subject] = await ask()
            return answer
