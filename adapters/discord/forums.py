"""A forum takes no messages, only posts: threads that are made together with their first message."""

import re
from collections.abc import Sequence

from adapters.discord.api import Api, Json
from adapters.discord.threads import MESSAGE, title_of

POSTS = "/channels/{channel_id}/threads"
_CHANNEL = "/channels/{channel_id}"
_REQUIRES_TAG = 1 << 4
_MOST_TAGS = 5


async def post_body(api: Api, forum_id: str, message: Json) -> Json:
    """Make a post of a message. Where a tag is required, take one that the title names, or else the first."""
    heading = next((embed.get("title", "") for embed in message["embeds"]), "").replace("\\", "")
    files = " ".join(file["filename"] for file in message.get("attachments", ()))
    title = title_of(heading or message["content"] or files)
    forum, body = await api.call("GET", _CHANNEL, channel_id=forum_id), {"name": title}
    if not forum.get("flags", 0) & _REQUIRES_TAG:
        return body | {"message": message}
    tags = sorted(
        forum.get("available_tags") or (),
        key=lambda tag: (tag.get("moderated", False), tag["name"].casefold() not in title.casefold()),
    )
    return body | {"message": message, "applied_tags": [tag["id"] for tag in tags[:1]]}


async def first_messages(api: Api, forum_id: str, server_id: str, after: str) -> list[Json]:
    """The first message of each post that the bot has made in a forum since the id `after`."""
    active = await api.call("GET", "/guilds/{guild_id}/threads/active", guild_id=server_id)
    ours = [
        thread["id"]
        for thread in active["threads"]
        if (thread["parent_id"], thread["owner_id"]) == (forum_id, api.user["id"])
        and int(thread["id"]) > int(after)
    ]
    found = [await api.find(MESSAGE, channel_id=post, message_id=post) for post in sorted(ours, key=int)]
    return [message for message in found if message]


async def retag(api: Api, forum: Json, post_id: str, wanted: Sequence[str], unwanted: Sequence[str]) -> None:
    """Change the tags of a forum's post, and keep the others that it has. This takes Manage Threads."""
    if not (post := await api.find(_CHANNEL, channel_id=post_id)):
        return
    # Tags are often dressed up, as in "✅ Solved".
    ids = {
        " ".join(re.findall(r"\w+", tag["name"].casefold())): tag["id"]
        for tag in forum.get("available_tags") or ()
    }
    before, off = post.get("applied_tags", []), {ids.get(name) for name in unwanted}
    added = [ids[name] for name in wanted if name in ids][:1]
    tags = list(dict.fromkeys([*(tag for tag in before if tag not in off), *added]))[:_MOST_TAGS]
    if tags != before and (tags or not forum.get("flags", 0) & _REQUIRES_TAG):
        await api.call("PATCH", _CHANNEL, {"applied_tags": tags, "archived": False}, channel_id=post_id)
