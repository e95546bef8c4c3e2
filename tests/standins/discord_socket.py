"""The stand-in's gateway: sessions that identify, beat, resume, and get what their intents allow."""

import asyncio
import json
import time
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.standins.discord_world import APP, BOT, VIEW

GUILDS, MEMBERS, PRESENCES, CONTENT = 1, 1 << 1, 1 << 8, 1 << 15
GUILD_MESSAGES, GUILD_REACTIONS, DM_MESSAGES, DM_REACTIONS = 1 << 9, 1 << 10, 1 << 12, 1 << 13
RESUMABLE_SECONDS = 60


@dataclass
class Session:
    id: str
    intents: int
    sent: list = field(default_factory=list)
    link: "Link | None" = None
    expires: float = float("inf")

    def dispatch(self, name, data):
        self.sent.append(json.dumps({"op": 0, "t": name, "s": len(self.sent) + 1, "d": data}))
        if self.link:
            self.link.outgoing.put_nowait(self.sent[-1])


@dataclass
class Link:
    socket: web.WebSocketResponse
    outgoing: asyncio.Queue = field(default_factory=asyncio.Queue)
    silent: bool = False

    def send(self, op, data=None):
        self.outgoing.put_nowait(json.dumps({"op": op, "d": data, "t": None, "s": None}))

    async def pump(self):
        while frame := await self.outgoing.get():
            if not self.silent:
                await self.socket.send_str(frame)


class Sockets:
    def __init__(self, discord):
        self.discord = discord
        self.sessions, self.links = {}, []
        self.identifies = self.resumes = 0
        self.heartbeat_ms = 41_250

    def emit(self, name, data):
        self.sessions = {id: s for id, s in self.sessions.items() if s.expires > time.monotonic()}
        for session in self.sessions.values():
            if (allowed := self._as_allowed(session.intents, name, data)) is not None:
                session.dispatch(name, allowed)

    def _as_allowed(self, intents, name, data):
        if not name.startswith("MESSAGE_"):
            return data if name == "INTERACTION_CREATE" or intents & GUILDS else None
        pair = (DM_REACTIONS, GUILD_REACTIONS) if "REACTION" in name else (DM_MESSAGES, GUILD_MESSAGES)
        if not (intents & pair["guild_id" in data] and self.discord.held(data["channel_id"]) & VIEW):
            return None
        if "content" not in data or intents & CONTENT or "guild_id" not in data:
            return data
        ours = any(user["id"] == BOT for user in (data["author"], *data["mentions"]))
        return data if ours else data | {"content": "", "embeds": [], "attachments": [], "components": []}

    async def serve(self, request):
        link = Link(web.WebSocketResponse())
        await link.socket.prepare(request)
        self.links.append(link)
        pump = asyncio.create_task(link.pump())
        link.send(10, {"heartbeat_interval": self.heartbeat_ms})
        try:
            async for frame in link.socket:
                if frame.type == WSMsgType.TEXT and (code := self._take(link, **json.loads(frame.data))):
                    await link.socket.close(code=code)
        finally:
            self.links.remove(link)
            for session in self.sessions.values():
                if session.link is link:
                    session.link, session.expires = None, time.monotonic() + RESUMABLE_SECONDS
            pump.cancel()
            await asyncio.gather(pump, return_exceptions=True)
        return link.socket

    def _take(self, link, op, d):
        """A code to close with, if any."""
        discord = self.discord
        if op == 1:
            link.send(11)
        elif d["token"] != discord.token:
            return 4004
        elif op == 2:
            self.identifies += 1
            discord.sessions_left -= 1
            if d["intents"] & (MEMBERS | PRESENCES | CONTENT * (not discord.content_intent)):
                return 4014
            self._begin(Session(discord.new_id(), d["intents"], link=link))
        elif session := self.sessions.get(d["session_id"]):
            self.resumes += 1
            session.link, session.expires = link, float("inf")
            for frame in session.sent[d["seq"] :]:
                link.outgoing.put_nowait(frame)
            session.dispatch("RESUMED", {})
        else:
            link.send(9, False)
        return None

    def _begin(self, session):
        discord = self.discord
        self.sessions[session.id] = session
        ready = {
            "v": 10,
            "user": discord.users[BOT],
            "guilds": [{"id": server, "unavailable": True} for server in discord.servers],
            "session_id": session.id,
            "resume_gateway_url": discord.socket_url,
            "application": {"id": APP, "flags": 0},
        }
        session.dispatch("READY", ready)
        for server in discord.servers:
            session.dispatch("GUILD_CREATE", discord.whole_guild(server))

    async def drop(self, resumable=True):
        if not resumable:
            self.sessions.clear()
        for link in list(self.links):
            await link.socket.close(code=4000)
