"""Discord as workers use it: the REST API alone."""

from collections.abc import Sequence
from datetime import datetime

from adapters.discord import forums, keys
from adapters.discord.api import Api, Json
from adapters.discord.directory import Directory
from adapters.discord.history import DiscordHistory
from adapters.discord.private_replies import PrivateReplies
from adapters.discord.sender import MessageSender
from adapters.discord.threads import Threads
from core.chat import (
    Activity,
    Attachment,
    Card,
    Channel,
    Delivery,
    Excerpt,
    Indicator,
    Message,
    Person,
    Reply,
)
from core.runs import Origin
from core.workspaces.secrets import Redactor

# Typing lapses after ten seconds, and nothing but a message clears it.
_TYPING_SECONDS = 8


class DiscordSurface:
    name = keys.SURFACE

    def __init__(self, api: Api, directory: Directory, redactor: Redactor) -> None:
        self.api = api
        self.redactor = redactor
        self.directory = directory
        self.threads = Threads(api, directory, redactor)
        self.history = DiscordHistory(api, directory)
        self.private_replies = PrivateReplies(api, directory, self.threads)

    def sender(self, delivery: Delivery) -> MessageSender:
        return MessageSender(self.api, self.directory, self.threads, delivery)

    async def open_thread(self, origin: Origin, receipt: Json) -> str:
        first = receipt["parts"][0]
        place = await self.directory.place(first["channel_id"])
        conversation = place.conversation(first["message_id"]) if place else origin.conversation
        await self.threads.target(conversation)
        return conversation

    async def find_channel(self, origin: Origin) -> Channel | None:
        place = await self.directory.find(origin.audience.partition(":")[2])
        return await self.directory.channel(place, fresh=True) if place else None

    async def direct_channel(self, person: str) -> str:
        return keys.key(await self.directory.direct_channel(keys.discord_id(person)))

    async def tell(self, origin: Origin, output: Reply | Card | None, route: str | None = None) -> str | None:
        if output:
            return await self.private_replies.tell(origin, output, route)
        if route:
            await self.private_replies.resolve(route)
        return None

    def link_to(self, realm: str, conversation: str, receipt: Json | None = None) -> str | None:
        channel, root = keys.place(conversation)
        place = root or channel
        if receipt and receipt.get("parts"):
            place = "{channel_id}/{message_id}".format_map(receipt["parts"][-1])
        return f"https://discord.com/channels/{keys.discord_id(realm)}/{place}"

    async def show_activity(self, conversation: str, activity: Activity) -> Indicator:
        """The gateway shows the first sign of typing, as it opens the thread."""
        if activity.state == "working":
            await self.threads.show_typing(conversation)
        return Indicator(_TYPING_SECONDS)

    async def close_thread(self, conversation: str) -> None:
        await self.threads.close(conversation)

    async def read_thread(self, conversation: str, before: str | None) -> Sequence[Message]:
        return await self.history.thread(conversation, before)

    async def tag_thread(self, conversation: str, wanted: Sequence[str], unwanted: Sequence[str]) -> None:
        channel, root = keys.place(conversation)
        server = await self.directory.server_of(channel)
        if root and server and (forum := server.channels.get(channel, {})).get("available_tags"):
            await forums.retag(self.api, forum, root, wanted, unwanted)

    async def read_channel(
        self, channel: str, since: datetime, until: datetime, limit: int
    ) -> Sequence[Message]:
        return await self.history.channel(keys.discord_id(channel), since, until, limit)

    async def locate(self, url: str) -> Excerpt | None:
        return await self.history.locate(url)

    async def may_read(self, person: str, channel: str) -> bool:
        user_id, channel_id = keys.discord_id(person), keys.discord_id(channel)
        return bool(user_id and channel_id) and await self.directory.may_read(user_id, channel_id)

    async def download(self, conversation: str, message_id: str, attachment: Attachment, limit: int) -> bytes:
        return await self.history.download(conversation, message_id, attachment, limit)

    async def person(self, key: str, origin: Origin, *, fresh: bool = False) -> Person:
        if not (user_id := keys.discord_id(key)):
            return Person(key, key, "unknown")
        return await self.directory.person(user_id, keys.discord_id(origin.audience), fresh=fresh)

    async def belongs(self, person: str, group: str, origin: Origin) -> bool:
        user_id, role = keys.discord_id(person), keys.discord_id(group)
        if not (user_id and role):
            return False
        found = await self.directory.memberships(user_id, keys.discord_id(origin.audience))
        return any(member and role in (server.id, *member["roles"]) for server, member in found)

    async def admins(self, origin: Origin) -> Sequence[str]:
        """The owner. Listing members takes a privileged intent, and an admins' role may be a crowd."""
        server = await self.directory.server_of(keys.discord_id(origin.audience))
        return [keys.key(server.owner)] if server else []
