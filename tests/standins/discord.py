"""A Discord on a loopback port, for the real discord.py: its REST API, its gateway, and people who use it.

It enforces permissions, intents, sizes, rate limits and an interaction's three seconds. It was written from
Discord's documentation, and has not been compared with Discord itself.
"""

import asyncio
import json
import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.harness import until
from tests.standins import discord_rules as rules
from tests.standins.discord_rest import LOADING, MESSAGE, MESSAGES, OPERATIONS
from tests.standins.discord_socket import Sockets
from tests.standins.discord_world import ALICE, APP, BOT, GENERAL, SERVER, Refusal, World, now

PER_CHANNEL = {("POST", MESSAGES): (5, 5), ("PATCH", MESSAGE): (5, 5), ("DELETE", MESSAGE): (5, 1)}
PER_ROUTE = (50, 1)


@dataclass
class Call:
    method: str
    route: str
    ids: dict
    query: dict
    body: object = None
    files: list = field(default_factory=list)
    status: int = 200
    code: int = 0
    error: str = ""


@dataclass
class Interaction:
    event: dict
    at: float = field(default_factory=time.monotonic)
    response: dict | None = None
    answers: list = field(default_factory=list)
    expired: bool = False

    @property
    def thinking(self):
        return any(answer.data["flags"] & LOADING for answer in self.answers)

    @property
    def text(self):
        return "\n".join(answer.text for answer in self.answers)


@dataclass
class Hold:
    """The next such request takes effect, and its answer waits. With a status, that is the answer."""

    status: int | None = None
    arrived: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)


class DiscordStandIn(World):
    token = "stand-in.discord.token"

    def __init__(self, invited_with):
        self.sockets = Sockets(self)
        self.calls, self.commands = [], []
        self.interactions, self.nonces = {}, {}
        self.content_intent, self.endpoint_url, self.sessions_left = True, None, 1000
        self._holds, self._all_holds, self._windows = {}, [], {}
        self.requests_per_second = 50
        self._faults = defaultdict(deque)
        super().__init__(invited_with)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**25)
        app.router.add_get("/socket", self.sockets.serve)
        app.router.add_get("/attachments/{id}", self._file)
        for method, route in OPERATIONS:
            app.router.add_route(method, f"/api/v10{route}", self._serve)
        app.router.add_route("*", "/{unknown:.*}", self._serve)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.socket_url = f"ws{self.url.removeprefix('http')}/socket"
        return self

    async def __aexit__(self, *_):
        for hold in self._all_holds:
            hold.released.set()
        await self._runner.cleanup()

    @property
    def env(self):
        address = {"DISCORD_TOKEN": self.token, "DISCORD_API_URL": f"{self.url}/api/v10"}
        return address | {"WATCHBILL_DISCORD_SERVERS": SERVER}

    @property
    def malformed(self):
        """The requests that no state of Discord would accept, or that came too late."""
        return [
            (c.method, c.route, c.error) for c in self.calls if c.code in (50006, 50008, 50035, 10062, -1)
        ]

    def made(self, method, route):
        return [call for call in self.calls if (call.method, call.route) == (method, route)]

    def emit(self, name, data):
        self.sockets.emit(name, data)

    def hold(self, method, route, status=None):
        hold = self._holds[method, route] = Hold(status)
        self._all_holds.append(hold)
        return hold

    def fail(self, method, route, status=500, after_storing=False, times=1, retry_after=1):
        """Answer the next such requests with a 429 or a 5xx."""
        assert (method, route) in OPERATIONS, route
        self._faults[method, route] += [(status, after_storing, retry_after)] * times

    def recover(self):
        self._faults.clear()

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _serve(self, request):
        route = request.match_info.route.resource.canonical.removeprefix("/api/v10")
        call = Call(request.method, route, dict(request.match_info), dict(request.query))
        if request.content_type == "multipart/form-data":
            form = await request.post()
            call.body = json.loads(form["payload_json"])
            call.files = [(f.filename, f.file.read()) for name, f in form.items() if name.startswith("files")]
        elif request.can_read_body:
            call.body = await request.json()
        self.calls.append(call)
        headers, wait = self._ration(call)
        faults = self._faults[call.method, route]
        status, after_storing, retry_after = faults.popleft() if faults and not wait else (None, False, 0)
        wait = retry_after if status == 429 else wait
        try:
            if status in (None, 429) or after_storing:
                answer = self._carry_out(call, request.headers.get("Authorization"), wait)
            if status:
                raise Refusal(status, 0, "Internal Server Error")
        except Refusal as refusal:
            call.status, call.code, call.error = refusal.status, refusal.code, refusal.message
            answer = {"code": refusal.code, "message": refusal.message, "retry_after": wait}
            if refusal.status == 429:
                headers |= {"Retry-After": str(math.ceil(wait))}
        if hold := self._holds.pop((call.method, route), None):
            hold.arrived.set()
            if hold.status:
                return web.Response(status=hold.status)
            await hold.released.wait()
        if answer is None:
            return web.Response(status=204, headers=headers)
        # discord.py reads JSON only if no charset follows the type.
        headers |= {"Content-Type": "application/json", "Via": "1.1 stand-in"}
        return web.Response(status=call.status, body=json.dumps(answer).encode(), headers=headers)

    def _carry_out(self, call, authorization, wait):
        if (call.method, call.route) not in OPERATIONS:
            raise Refusal(404, -1, f"The stand-in does not serve {call.ids}")
        if authorization != f"Bot {self.token}" and "token}" not in call.route:
            raise Refusal(401, 0, "401: Unauthorized")
        if wait:
            raise Refusal(429, 0, "You are being rate limited.")
        return OPERATIONS[call.method, call.route](self, call, **call.ids)

    def _ration(self, call):
        """The rate-limit headers, and the seconds to wait if the request is over a limit."""
        if "token}" in call.route:
            return {}, 0
        bucket = call.method, call.route
        limit, seconds = PER_CHANNEL.get(bucket, PER_ROUTE)
        left, reset = self._count(
            (*bucket, call.ids.get("channel_id") or call.ids.get("guild_id")), limit, seconds
        )
        left_in_all, reset_of_all = self._count("global", self.requests_per_second, 1)
        headers = {
            "X-RateLimit-Bucket": f"{abs(hash(bucket)):x}",
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(max(left, 0)),
            "X-RateLimit-Reset-After": f"{reset + 0.001:.3f}",
        }
        return headers, max(reset * (left < 0), reset_of_all * (left_in_all < 0))

    def _count(self, key, limit, seconds):
        used, ends = self._windows.get(key, (0, 0))
        if ends <= time.monotonic():
            used, ends = 0, time.monotonic() + seconds
        self._windows[key] = used + 1, ends
        return limit - used - 1, ends - time.monotonic()

    def say(self, text, channel=GENERAL, user=ALICE, mention=False, deliver=True, **fields):
        """Returns the message's id, which is also that of a thread opened on it."""
        said = self.store(channel, user, f"<@{BOT}> {text}" if mention else text, **fields)
        if deliver:
            self.announce(said)
        return said.id

    def post_in_forum(self, forum, title, text, tags=(), **fields):
        post = self.add_thread(forum, title, owner_id=fields.get("user", ALICE), applied_tags=list(tags))
        return self.say(text, post, message_id=post, **fields)

    def edit(self, message_id, text):
        said = self.messages[message_id]
        self.set_content(said, text)
        said.data["edited_timestamp"] = now()
        self.announce(said, "MESSAGE_UPDATE")

    def delete(self, message_id):
        self.emit(
            "MESSAGE_DELETE",
            {"id": message_id} | self.located(self.messages.pop(message_id).data["channel_id"]),
        )

    def delete_thread(self, thread):
        for said in self.history(thread):
            del self.messages[said.id]
        gone = self.channels.pop(thread)
        self.emit("THREAD_DELETE", {key: gone[key] for key in ("id", "guild_id", "parent_id", "type")})

    def react(self, message_id, emoji, user=ALICE, removed=False):
        event = {"user_id": user, "message_id": message_id, "emoji": {"id": None, "name": emoji}}
        where = self.located(self.messages[message_id].data["channel_id"])
        self.emit(
            f"MESSAGE_REACTION_{'REMOVE' if removed else 'ADD'}", event | where | {"type": 0, "burst": False}
        )

    async def _interact(self, kind, data, channel, user, **fields):
        """Returns once the bot has acknowledged it."""
        server = self.channels[channel].get("guild_id")
        who = (
            {
                "guild_id": server,
                "member": self.member(server, user) | {"permissions": str(self.held(channel, user))},
            }
            if server
            else {"user": self.users[user]}
        )
        event = {"id": self.new_id(), "token": f"token{self.new_id()}", "application_id": APP, "type": kind}
        event |= {"data": data, "channel_id": channel, "channel": self.channels[channel], "version": 1}
        event |= {"attachment_size_limit": 10 * 2**20, "authorizing_integration_owners": {}} | who | fields
        interaction = self.interactions[event["token"]] = Interaction(event)
        self.emit("INTERACTION_CREATE", event)
        await until(lambda: interaction.response, 5, lambda: "The application did not respond.")
        return interaction

    async def slash(self, line, channel=GENERAL, user=ALICE, typing=False, **options):
        """Only a command that the bot has listed can be chosen. `typing` asks for suggestions instead.

        `options` fill in a command's own fields, as far as Discord's client would let them.
        """
        name, _, typed = line.partition(" ")
        [command] = await until(lambda: [c for c in self.commands if c["name"] == name], 10)
        data = {"id": command["id"], "name": name, "type": 1}
        if options:
            data["options"] = rules.filled_in(command, options, typing)
        elif typed or typing:
            [option] = command["options"]
            assert option["autocomplete"] or not typing
            data["options"] = [{"name": option["name"], "type": 3, "value": typed, "focused": typing}]
        return await self._interact(4 if typing else 2, data, channel, user)

    async def choose_on_message(self, name, message_id, user=ALICE):
        """Choose a command from a message's menu, under Apps."""
        [command] = await until(lambda: [c for c in self.commands if (c["name"], c["type"]) == (name, 3)], 10)
        target = self.fetched(self.messages[message_id])
        data = {"id": command["id"], "name": name, "type": 3, "target_id": message_id}
        data["resolved"] = {"messages": {message_id: target}}
        return await self._interact(2, data, target["channel_id"], user)

    async def press(self, said, label, user=ALICE):
        data = {"custom_id": said.buttons[label], "component_type": 2}
        return await self._interact(3, data, said.data["channel_id"], user, message=said.data)

    async def submit(self, press, answers):
        """Fill in the modal that a press opened. `answers` go by label."""
        assert press.response["type"] == 9, press.text
        modal, event, filled = press.response["data"], press.event, []
        for label in modal["components"]:
            asked, value = label["component"], answers.get(label["label"], "")
            assert value or not asked["required"]
            given = {"value": value}
            if asked["type"] == 3:
                given = {
                    "values": [option["value"] for option in asked["options"] if option["label"] == value]
                }
            filled.append(
                {"type": 18, "component": {"type": asked["type"], "custom_id": asked["custom_id"]} | given}
            )
        data, user = (
            {"custom_id": modal["custom_id"], "components": filled},
            event.get("member", event)["user"],
        )
        pressed = {"message": event["message"]} if "message" in event else {}
        return await self._interact(5, data, event["channel_id"], user["id"], **pressed)

    async def card(self, channel, label):
        """The newest message with such a button, once there is one."""
        return (await until(lambda: [said for said in self.replies(channel) if label in said.buttons]))[-1]
