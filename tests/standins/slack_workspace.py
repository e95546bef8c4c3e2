"""The state of the stand-in's Slack workspace, and how tests read it and wait on it."""

import asyncio
import itertools
import time
from dataclasses import dataclass, field

import aiohttp

from tests.standins.slack_rules import ALL_SCOPES, Refusal, nodes


@dataclass
class Call:
    method: str
    args: dict
    at: float
    ok: bool | None = None  # None until it is answered
    error: str | None = None
    detail: str = ""


@dataclass
class Channel:
    id: str
    name: str
    kind: str  # channel, group, im or mpim
    shared: bool
    members: list
    topic: str = ""
    messages: dict = field(default_factory=dict)  # by ts, oldest first
    threads: dict = field(default_factory=dict)  # the replies to each root, by its ts
    teams: tuple = ()
    """On Enterprise Grid, the workspaces that it is in, if that is not the bot's alone."""


@dataclass
class File:
    id: str
    name: str
    size: int
    content: bytes | None = None
    mimetype: str = "text/plain"
    title: str = ""
    channel: str | None = None
    thread_ts: str | None = None
    complete: bool = False
    extra: dict = field(default_factory=dict)  # further fields of its JSON
    served_as: str | None = None  # the media type of its download, if that is another


class Surface:
    """Anything that shows blocks. `data` is the object as Slack's API gives it."""

    @property
    def blocks(self):
        return self.data.get("blocks", [])

    def _texts(self, *kinds):
        shown = [
            [block] if block["type"] == "markdown" else [block.get(k) for k in ("text", "fields", "elements")]
            for block in self.blocks
            if block["type"] in kinds
        ]
        return [node["text"] for node in nodes(shown) if isinstance(node.get("text"), str)]

    @property
    def text(self):
        if not self.blocks:
            return self.data.get("text", "")
        return "\n".join(self._texts("markdown", "section", "header", "rich_text"))

    @property
    def footer(self):
        return "\n".join(self._texts("context")).replace("\u200b", "")

    @property
    def buttons(self):
        return [node["text"]["text"] for node in nodes(self.blocks) if node.get("type") == "button"]


@dataclass(eq=False)
class Message(Surface):
    channel: str
    user: str | None  # the author; of an ephemeral message, its one reader
    data: dict
    metadata: dict | None = None
    ephemeral: bool = False
    streaming: bool = False
    stream_ends: float = 0.0
    stopped_by_user: bool = False
    tasks: dict = field(default_factory=dict)  # the latest task_update chunk, by id
    pinged: set = field(default_factory=set)

    @property
    def author(self):
        """The name that it shows under, or at its foot where the app cannot change its name."""
        return self.data.get("username") or self.footer

    @property
    def steps(self):
        return [(task["title"], task["status"]) for task in self.tasks.values()]

    @property
    def ts(self):
        return self.data["ts"]

    @property
    def thread_ts(self):
        return self.data.get("thread_ts")


@dataclass(eq=False)
class View(Surface):
    user: str
    data: dict


class Workspace:
    team_id, app_id, bot_user_id, bot_id = "T0TEAM", "A0WATCHBILL", "U0WATCHBILL", "B0WATCHBILL"
    bot_token, app_token, signing_secret = "xoxb-stand-in", "xapp-stand-in", "stand-in-signing-secret"
    url: str
    _http: aiohttp.ClientSession

    def __init__(self, scopes):
        self.scopes = list(ALL_SCOPES if scopes is None else scopes)
        self.users, self.channels, self.groups, self.files, self.homes = {}, {}, {}, {}, {}
        self.calls, self.refused, self.pings, self.ephemerals = [], [], [], []
        self.views, self.statuses = [], []
        self.sessions, self.suggested = {}, {}
        self.hidden_ephemerals = []  # those in a thread that has no reply
        self.is_org_wide = False
        self.enterprise_id = None
        self._serial = itertools.count(1)
        self._last_micros = 0
        self._change = asyncio.Event()
        self.add_user(self.bot_user_id, "watchbill", bot=True)
        self.add_user("U0ALICE", "alice", admin=True)
        self.add_user("U0BOB", "bob")
        self.add_user("U0CAROL", "carol")
        self.add_channel("C0GENERAL", "general")
        self.add_channel("D0ALICE", "alice", im=True, members=["U0ALICE"])

    def add_user(self, id, name, admin=False, guest=False, team=None, bot=False):
        profile = {"display_name": name, "real_name": name} | ({"bot_id": "B" + id[1:]} if bot else {})
        self.users[id] = {
            "id": id,
            "team_id": team or self.team_id,
            "name": name,
            "real_name": name,
            "profile": profile,
            "tz": "UTC",
            "deleted": False,
            "is_admin": admin,
            "is_owner": False,
            "is_restricted": guest,
            "is_ultra_restricted": False,
            "is_bot": bot,
        }

    def add_channel(self, id, name, private=False, shared=False, im=False, members=None, joined=True):
        """`members` defaults to everyone so far. The bot is in it too, if `joined`."""
        people = [user for user in (self.users if members is None else members) if user != self.bot_user_id]
        kind = ("im" if len(people) == 1 else "mpim") if im else "group" if private else "channel"
        self.channels[id] = Channel(id, name, kind, shared, people + [self.bot_user_id] * joined)

    def add_group(self, id, members):
        self.groups[id] = list(members)

    def add_file(self, name, content, mimetype="text/plain", served_as=None, **extra):
        """A person's upload, to pass as `say(..., files=[it])`."""
        file = File(self._new_id("F"), name, len(content), content, mimetype, name, complete=True)
        file.extra, file.served_as = extra, served_as
        self.files[file.id] = file
        return self._file_json(file)

    def replies(self, channel, thread_ts=None):
        """The bot's messages in a thread or, without one, at the top of the channel."""
        place = self.channels[channel]
        if thread_ts is None:
            messages = [m for m in place.messages.values() if m.thread_ts in (None, m.ts)]
        else:
            messages = place.threads.get(thread_ts, ())
        return [message for message in messages if message.user == self.bot_user_id]

    async def until(self, predicate, timeout=30):
        """Return the predicate's first true result."""
        try:
            async with asyncio.timeout(timeout):
                while not (result := predicate()):
                    await self._change.wait()
        except TimeoutError:
            if not (result := predicate()):
                raise AssertionError(f"Still waiting after {timeout} s.\n{self._dump()}") from None
        return result

    def _dump(self):
        messages = [m for channel in self.channels.values() for m in channel.messages.values()]
        lines = ["Last messages:"]
        for m in messages[-20:] + self.ephemerals[-5:]:
            state = " (streaming)" * m.streaming + " (ephemeral)" * m.ephemeral
            lines.append(f"  {m.channel} {m.thread_ts} {m.ts} {m.user}{state}: {m.text[:200]!r} {m.buttons}")
        for title, calls in (("Last calls:", self.calls[-25:]), ("Refused:", self.refused[-10:])):
            lines.append(title)
            lines += [f"  {c.method} {c.error or c.ok} {c.detail} {str(c.args)[:160]}" for c in calls]
        return "\n".join(lines)

    def _changed(self):
        self._change.set()
        self._change.clear()

    def _new_id(self, prefix):
        return f"{prefix}{next(self._serial):08d}"

    def _new_ts(self):
        self._last_micros = max(self._last_micros + 1, time.time_ns() // 1000)
        return "{}.{:06d}".format(*divmod(self._last_micros, 1_000_000))

    def _need_scope(self, *any_of):
        if not any(scope in self.scopes for scope in any_of):
            needed = ",".join(any_of)
            raise Refusal("missing_scope", needed, needed=needed, provided=",".join(self.scopes))

    def _store(self, channel, user, thread_ts, fields):
        data = {"type": "message", "ts": self._new_ts()}
        if user:
            data |= {"user": user, "team": self.users[user]["team_id"]}
            if bot_id := self.users[user]["profile"].get("bot_id"):
                profile = {"id": bot_id, "name": self.users[user]["name"]}
                data |= {"bot_id": bot_id, "app_id": "A" + user[1:], "bot_profile": profile}
        message = Message(channel.id, user, data | fields)
        channel.messages[message.ts] = message
        # Slack puts a reply to a message that does not exist at the top of the channel.
        if parent := channel.messages.get(thread_ts):
            root = channel.messages.get(parent.thread_ts, parent)
            root.data["thread_ts"] = root.ts
            message.data |= {"thread_ts": root.ts, "parent_user_id": root.user}
            channel.threads.setdefault(root.ts, []).append(message)
        self._changed()
        return message

    def _file_json(self, file):
        url = f"{self.url}/files/{file.id}"
        return {
            "id": file.id,
            "name": file.name,
            "title": file.title,
            "mimetype": file.mimetype,
            "size": file.size,
            "url_private": url,
            "url_private_download": url,
        } | file.extra
