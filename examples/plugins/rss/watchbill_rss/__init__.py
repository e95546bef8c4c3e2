"""RSS and Atom feeds for Watchbill: a tool, a command, a trigger source, a prompt note and a skill."""

from typing import Annotated

from pydantic import BaseModel, Field, HttpUrl

from core.plugins import Context, Event, Found, Look, Plugin, PluginError

from .feeds import Entry, fetch

REMEMBERED = 2000


class Feed(BaseModel):
    url: HttpUrl
    token: str | None = None
    """The name of the variable that holds a bearer token."""


class Config(BaseModel):
    feeds: dict[str, Feed] = Field(min_length=1)


class Watch(BaseModel):
    feed: str = Field(description="The name of one of the workspace's feeds.")
    containing: str = Field(default="", description="Only entries that have this text.")


plugin = Plugin("Reads RSS and Atom feeds", config=Config)
plugin.skills("skills")
plugin.prompt_note(lambda config: f"This workspace follows these RSS feeds: {', '.join(config.feeds)}.")


def entries(context: Context[Config], name: str) -> list[Entry]:
    if not (feed := context.config.feeds.get(name)):
        raise PluginError(f"There is no such feed. Choose from: {', '.join(context.config.feeds)}.")
    return fetch(str(feed.url), feed.token and context.secret(feed.token))


@plugin.tool(read_only=True)
def read(context: Context[Config], feed: str, count: Annotated[int, Field(ge=1, le=50)] = 10) -> list[Entry]:
    """Read the newest entries of one of this workspace's feeds, by its name."""
    return entries(context, feed)[:count]


@plugin.command(usage="[NAME]", read_only=True)
def feeds(context: Context[Config], arguments: str) -> str:
    """List the feeds, or the newest entries of one."""
    if not (name := arguments.strip()):
        return f"Feeds: {', '.join(context.config.feeds)}."
    # In backticks, a stranger's title cannot pass for a link or a mention.
    titles = [(entry.title.replace("`", "'"), entry.published) for entry in entries(context, name)[:10]]
    return "\n".join(f"- `{title}` {published}" for title, published in titles) or "The feed is empty."


# Safe from chat, as it reaches only the feeds that the workspace lists.
@plugin.trigger_source(Watch, every_seconds=300, from_chat=True)
def rss(context: Context[Config], look: Look[Watch]) -> Found:
    current = entries(context, look.settings.feed)
    ids = [entry.id for entry in current]
    seen = set(ids if look.state is None else look.state)
    events = [
        Event(id=entry.id, title=entry.title, data=f"{entry.link}\n{entry.summary}")
        for entry in reversed(current)
        if entry.id not in seen
        and look.settings.containing.casefold() in f"{entry.title} {entry.summary}".casefold()
    ]
    # Old ids stay, or a feed that is briefly empty would all seem new again.
    return Found(events=events, state=list(dict.fromkeys([*ids, *(look.state or [])]))[:REMEMBERED])
