"""The socket on which Discord's events arrive.

discord.py keeps it alive and resumes it. Every new session is begun here, because Discord resets the token
of a bot that begins too many.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable

import aiohttp
import discord
from aiohttp.web import RouteDef
from discord.gateway import DiscordWebSocket
from yarl import URL

from adapters.discord import commands
from adapters.discord.api import Json
from adapters.discord.listeners import Listeners
from adapters.discord.server import ENDPOINT_SET, NO_CONTENT_INTENT, invite_link
from adapters.discord.surface import DiscordSurface
from core.base.concurrency import Background, cancel, wait_for
from core.base.errors import WatchbillError
from core.base.http import Connector
from core.chat import Inbox

log = logging.getLogger(__name__)

_INVALID_SESSION, _HELLO, _DISALLOWED_INTENTS = 9, 10, 4014
_CONNECT_SECONDS = 15
# Shorter than the catch-up's margin, and longer than Discord's 41 s between heartbeats.
_SILENT_SECONDS = 55
_LATE_SECONDS = 3
_RESUMES_TRIED = 3
_STABLE_SECONDS = 60
_MAX_PAUSE_SECONDS = 300
_LISTING_SECONDS = 2


class DiscordGateway:
    def __init__(self, surface: DiscordSurface, inbox: Inbox, listing: Callable[[], list[Json]]) -> None:
        self.routes: list[RouteDef] = []
        self._api = surface.api
        self._directory = surface.directory
        self._listing = listing
        self._background = Background()
        self._listeners = Listeners(surface, inbox, self._background)
        self.catch_up = self._listeners.catch_up
        self._intents = discord.Intents(guilds=True, messages=True, reactions=True, message_content=True)
        self._started = asyncio.Event()
        self._session_over = asyncio.Event()
        self._drops = 0
        self._heard_at = self._heartbeat_seconds = 0.0

    async def open(self) -> None:
        log.info("To add the bot to a Discord server, open %s", invite_link(self._api.application["id"]))
        if self._api.application.get("interactions_endpoint_url"):
            log.warning("%s", ENDPOINT_SET)
        await self.catch_up.begin()
        self._background.start(self._stay_connected())
        self._background.start(self.catch_up.keep_up())
        self._background.start(self._list_commands())
        await wait_for(self._started, _CONNECT_SECONDS)

    async def close(self) -> None:
        await self._background.__aexit__()

    async def fault(self) -> str | None:
        """Why events cannot arrive, if so. Heartbeats tell a dead socket from a quiet server."""
        if not self._directory.live:
            return "the Discord socket is not connected"
        late = time.monotonic() - self._heard_at > self._heartbeat_seconds + _LATE_SECONDS
        return "the Discord socket does not answer" if late else None

    async def _list_commands(self) -> None:
        """Keep Discord's list as the workspaces' files have it. Discord is asked only after a change."""
        listed = None
        while True:
            try:
                if (wanted := self._listing()) != listed:
                    await commands.sync(self._api, wanted)
                    listed = wanted
                await asyncio.sleep(_LISTING_SECONDS)
            except WatchbillError as error:
                log.warning("Discord's list of commands is not up to date yet. %s", error)
                await asyncio.sleep(_MAX_PAUSE_SECONDS)

    async def _stay_connected(self) -> None:
        pause = 1
        while True:
            began = time.monotonic()
            try:
                await self._hold_session()
                cause = "Discord ended the session."
            except discord.ConnectionClosed as closed:
                if closed.code == _DISALLOWED_INTENTS and self._intents.message_content:
                    log.warning("%s", NO_CONTENT_INTENT)
                    self._intents.message_content = False
                    continue
                cause = f"Discord closed it with code {closed.code}."
            except WatchbillError as error:
                cause = str(error)
            except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
                cause = f"{type(error).__name__}: {error}. Check that WebSockets may leave this network."
            except Exception:
                log.exception("discord.py failed on an event.")
                cause = "It failed."
            pause = 1 if time.monotonic() - began > _STABLE_SECONDS else min(pause * 2, _MAX_PAUSE_SECONDS)
            log.warning("The Discord socket is down, and is opened again in %d s. %s", pause, cause)
            await asyncio.sleep(pause)

    async def _hold_session(self) -> None:
        where = await self._api.call("GET", "/gateway/bot")
        if wait := identify_pause(where.get("session_start_limit")):
            log.warning("The bot has connected to Discord very often today. Waiting %.0f s.", wait)
            self._started.set()
            await asyncio.sleep(wait)
        # discord.py has no other way to be given an address.
        DiscordWebSocket.DEFAULT_GATEWAY = URL(where["url"])
        client = discord.Client(
            intents=self._intents,
            connector=Connector(),
            max_messages=None,
            member_cache_flags=discord.MemberCacheFlags.none(),
            heartbeat_timeout=_SILENT_SECONDS,
            enable_debug_events=True,
        )
        client.event(self.on_socket_raw_receive)
        client.event(self.on_disconnect)
        self._drops = 0
        self._session_over.clear()
        async with client:
            session = asyncio.create_task(client.start(self._api.token, reconnect=False))
            session.add_done_callback(lambda _: self._session_over.set())
            try:
                await self._session_over.wait()
                if session.done():
                    session.result()
            finally:
                self._set_live(False)
                await cancel(session)

    async def on_socket_raw_receive(self, frame: str) -> None:
        """Dispatch one event.

        Events are read as JSON, like the answers of the REST API, so that one reader serves both.
        """
        packet = json.loads(frame)
        self._heard_at = time.monotonic()
        name, event = packet.get("t"), packet.get("d")
        if packet["op"] == _HELLO:
            self._heartbeat_seconds = event["heartbeat_interval"] / 1000
        elif packet["op"] == _INVALID_SESSION and not event:
            self._session_over.set()
        elif name in ("READY", "RESUMED"):
            if name == "READY":
                self._listeners.session_is_new = True
                self._directory.servers.clear()
                self._directory.joined = [guild["id"] for guild in event["guilds"]]
            self._drops = 0
            self._set_live(True)
            self._started.set()
        elif name:
            self._listeners.dispatch(name, event)

    async def on_disconnect(self) -> None:
        """Give the session up after a few drops: discord.py would try to resume for ever, with no pause."""
        self._set_live(False)
        self._drops += 1
        if self._drops > _RESUMES_TRIED:
            self._session_over.set()

    def _set_live(self, live: bool) -> None:
        self._directory.live = live
        self.catch_up.listening(live)


def identify_pause(limit: Json | None) -> float:
    """The seconds to wait before a new session.

    Once half of the day's sessions are spent, the rest are spread out. Discord's count outlives a crash.
    """
    if limit is None or limit["remaining"] > limit["total"] / 2:
        return 0
    return float(limit["reset_after"] / 1000 / max(limit["remaining"] - 10, 1))
