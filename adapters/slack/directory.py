"""People and channels, remembered so that a message rarely waits for a look-up."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from cachetools import LRUCache, TTLCache

from adapters.slack import keys
from adapters.slack.api import Api, Json, RefusedError
from adapters.slack.message_text import plain
from core.base.concurrency import KeyedLocks, together
from core.base.errors import WatchbillError
from core.chat import Channel, Person, Visibility

log = logging.getLogger(__name__)

_STALE = timedelta(minutes=10)
_FRESH_SECONDS = 10
# An event must be acknowledged within three seconds.
_HASTY_SECONDS = 1
_KINDS: dict[str, Visibility] = {"channel": "public", "group": "private", "mpim": "private", "im": "direct"}


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._people: LRUCache[str, tuple[Person, float]] = LRUCache(50_000)
        self._channels: LRUCache[str, tuple[Channel, float]] = LRUCache(50_000)
        self._team_of_person: LRUCache[str, str | None] = LRUCache(50_000)
        self._workspaces_of_person: LRUCache[str, list[str]] = LRUCache(50_000)
        self._teams: TTLCache[str, list[str]] = TTLCache(1, _STALE.total_seconds())
        self._locks = KeyedLocks()

    async def warm(self) -> None:
        """List people and channels ahead of need.

        Two listings spare a burst of messages the look-ups that Slack rations.
        """

        async def people() -> None:
            with suppress(WatchbillError):
                async for user in self.pages("users.list", "members", most=10):
                    self._remember_person(user)

        async def channels() -> None:
            with suppress(WatchbillError):
                await self.joined_channels()

        await together(people(), channels())

    async def person(self, user_id: str, *, fresh: bool = False) -> Person:
        """Look up a person. It waits for Slack only if nothing is known, or with `fresh`."""
        if user_id in self._people and not fresh:
            return await self.person_without_waiting(user_id)
        async with self._locks[user_id]:
            if fresh or user_id not in self._people:
                await self._look_up_person(user_id, wait=True)
        return self._known(user_id)

    async def person_without_waiting(self, user_id: str) -> Person:
        if _is_stale(self._people.get(user_id)):
            with suppress(WatchbillError, TimeoutError):
                async with asyncio.timeout(_HASTY_SECONDS), self._locks[user_id]:
                    if _is_stale(self._people.get(user_id)):
                        await self._look_up_person(user_id, wait=False)
        return self._known(user_id)

    def _known(self, user_id: str) -> Person:
        known = self._people.get(user_id)
        return known[0] if known else Person(keys.key(user_id), user_id, "unknown")

    async def _look_up_person(self, user_id: str, *, wait: bool) -> None:
        try:
            self._remember_person((await self._api.call("users.info", wait=wait, user=user_id))["user"])
        except RefusedError as error:
            log.warning("%s", error)
            self._people[user_id] = Person(keys.key(user_id), user_id, "unknown"), time.monotonic()

    def _remember_person(self, user: Json) -> None:
        us, profile = self._api.identity, user.get("profile", {})
        name = (
            profile.get("display_name")
            or profile.get("real_name")
            or user.get("real_name")
            or user.get("name")
        )
        person = Person(
            keys.key(user["id"]), " ".join((name or user["id"]).split()), time_zone=user.get("tz")
        )
        enterprise = user.get("enterprise_user", {}).get("enterprise_id")
        ours = user.get("team_id", us["team_id"]) == us["team_id"] or enterprise == us.get(
            "enterprise_id", ""
        )
        if user.get("is_bot") or user["id"] == "USLACKBOT":
            person = replace(person, standing="bot")
        elif not ours or user.get("is_stranger") or user.get("deleted"):
            person = replace(person, standing="outsider")
        elif user.get("is_restricted") or user.get("is_ultra_restricted"):
            person = replace(person, standing="guest")
        else:
            person = replace(person, platform_admin=bool(user.get("is_admin") or user.get("is_owner")))
        self._people[user["id"]] = person, time.monotonic()
        self._team_of_person[user["id"]] = user.get("team_id")
        joined = user.get("enterprise_user", {}).get("teams") or [user.get("team_id", us["team_id"])]
        self._workspaces_of_person[user["id"]] = sorted(joined, key=lambda team: team != us["team_id"])

    def admins(self) -> list[str]:
        return [person.key for person, _ in self._people.values() if person.platform_admin]

    def team_of(self, user_id: str) -> str:
        """The id of a person's own team if they have been looked up, and otherwise the bot's."""
        return self._team_of_person.get(user_id) or str(self._api.identity["team_id"])

    async def teams(self) -> Sequence[str | None]:
        """Each `team_id` to make a listing with. Only an organisation-wide token takes one, and it must."""
        if not self._api.identity.get("is_enterprise_install"):
            return [None]
        async with self._locks["teams"]:
            if (teams := self._teams.get("all")) is None:
                listed = self._api.pages("auth.teams.list", "teams", most=10)
                teams = self._teams["all"] = [team["id"] async for team in listed]
            return teams

    async def pages(self, method: str, field: str, *, most: int, **args: Any) -> AsyncIterator[Json]:
        """The items of a listing over all of the bot's teams. What several teams share comes once."""
        seen = set()
        for team in await self.teams():
            async for item in self._api.pages(method, field, most=most, team_id=team, **args):
                if item["id"] not in seen:
                    seen.add(item["id"])
                    yield item

    async def may_read(self, user_id: str, channel_id: str) -> bool:
        """Whether the user may read the channel.

        A full member may open any public channel of their workspace. Anyone else must be in it.
        """
        if self.is_open_to(await self.person(user_id), await self.channel(channel_id)):
            return True
        try:
            members = self._api.pages("conversations.members", "members", most=50, channel=channel_id)
            return user_id in [str(member) async for member in members]
        except RefusedError as error:
            log.warning("%s", error)
            return False

    def is_open_to(self, person: Person, channel: Channel) -> bool:
        """Whether they could read the channel without being in it."""
        is_of_its_workspace = not self._is_grid or channel.realm in map(
            keys.key, self._workspaces_of_person.get(keys.slack_id(person.key), ())
        )
        return person.standing == "member" and channel.visibility == "public" and is_of_its_workspace

    async def channel(self, channel_id: str, kind: str | None = None, shared: bool | None = None) -> Channel:
        """Look up a channel. `kind` and `shared` come from an event, and are newer than anything remembered."""
        if (kind != "im" or self._is_grid) and _is_stale(self._channels.get(channel_id)):
            with suppress(WatchbillError, TimeoutError):
                async with asyncio.timeout(_HASTY_SECONDS):
                    answer = await self._api.call("conversations.info", wait=False, channel=channel_id)
                    if self._is_grid and (partner := answer["channel"].get("user")):
                        await self.person_without_waiting(partner)
                self._remember_channel(answer["channel"])
        channel, looked_up = self._channels.get(channel_id) or (
            self._unknown_channel(channel_id),
            -float("inf"),
        )
        if shared is None and channel.visibility == "shared":
            return channel
        if visibility := "shared" if shared else _KINDS.get(kind or ""):
            channel = replace(channel, visibility=visibility, seen_at=datetime.now(UTC))
            self._channels[channel_id] = channel, looked_up
        return channel

    async def fresh_channel(self, channel_id: str) -> Channel | None:
        """Ask Slack about a channel, unless it has just said. Return None if the bot cannot see it."""
        known = self._channels.get(channel_id)
        if known and time.monotonic() - known[1] < _FRESH_SECONDS:
            return known[0]
        return await self.look_up_channel(channel_id)

    async def look_up_channel(self, channel_id: str) -> Channel | None:
        try:
            return self._remember_channel(
                (await self._api.call("conversations.info", channel=channel_id))["channel"]
            )
        except RefusedError as error:
            if error.code != "channel_not_found":
                raise
            return None

    def forget_channel(self, channel_id: str) -> None:
        self._channels.pop(channel_id, None)

    async def joined_channels(self) -> list[Channel]:
        types = "public_channel,private_channel,mpim,im"
        found = self.pages("users.conversations", "channels", most=50, types=types, exclude_archived=True)
        return [self._remember_channel(info) async for info in found]

    async def public_channels(self) -> list[Channel]:
        """Also those that the bot is not in, or that are archived."""
        found = self.pages("conversations.list", "channels", most=10, wait=False, types="public_channel")
        return [self._remember_channel(info) async for info in found]

    def _unknown_channel(self, channel_id: str) -> Channel:
        realm = keys.key(channel_id if self._is_grid else self._api.identity["team_id"])
        visibility: Visibility | None = "direct" if channel_id.startswith("D") else None
        return Channel(keys.key(channel_id), keys.SURFACE, realm, datetime.now(UTC), visibility=visibility)

    def _remember_channel(self, info: Json) -> Channel:
        visibility: Visibility = "public"
        if info.get("is_ext_shared") or info.get("is_pending_ext_shared"):
            visibility = "shared"
        elif info.get("is_im"):
            visibility = "direct"
        elif info.get("is_private") or info.get("is_group") or info.get("is_mpim"):
            visibility = "private"
        # Slack itself fills in those of a group message.
        about = [] if info.get("is_mpim") else [info.get("topic") or {}, info.get("purpose") or {}]
        topic = " · ".join(dict.fromkeys(plain(part["value"]) for part in about if part.get("value")))
        channel = replace(
            self._unknown_channel(info["id"]), name=info.get("name", ""), visibility=visibility, topic=topic
        )
        looked_up = time.monotonic()
        if self._is_grid and (team := self._team_of_channel(info)):
            channel = replace(channel, realm=keys.key(team))
        elif self._is_grid and visibility == "direct":
            looked_up = -float("inf")
        self._channels[info["id"]] = channel, looked_up
        return channel

    @property
    def _is_grid(self) -> bool:
        """On Enterprise Grid, a public channel is public only to its own workspace."""
        return bool(self._api.identity.get("enterprise_id"))

    def _team_of_channel(self, info: Json) -> str | None:
        """The workspace that all who read a channel belong to, if there is one."""
        if info.get("is_im"):
            return next(iter(self._workspaces_of_person.get(info.get("user", ""), ())), None)
        if info.get("is_mpim") or info.get("is_org_shared") or len(info.get("shared_team_ids", ())) > 1:
            return None
        return str(info.get("context_team_id") or self._api.identity["team_id"])


def _is_stale(entry: tuple[object, float] | None) -> bool:
    return entry is None or time.monotonic() - entry[1] > _STALE.total_seconds()
