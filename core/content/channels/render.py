"""Whether another channel's messages may be shown in a thread, and how a model is shown them."""

from collections.abc import Sequence
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from core.base.text import clip
from core.chat import Channel, Message, Person, Thread, store
from core.chat.channel_claims import ChannelClaims
from core.workspaces.secrets import Redactor


async def may_show(thread: Thread, person: Person, channel: Channel) -> bool:
    """Whether another channel's messages may be shown here.

    It takes the same workspace, this channel's whole audience, and the asker.
    """
    run, origin = thread.run, thread.run.origin
    if channel.key == origin.audience:
        return True
    visible = await run.db.rows(*store.note_channel(channel), store.is_visible(origin, channel.key))
    return (
        bool(visible)
        and (await ChannelClaims(run.db, thread.workspaces).workspace_of(channel)).name == origin.workspace
        and await thread.surface.may_read(person.key, channel.key)
    )


def zone_of(person: Person) -> tzinfo:
    try:
        return ZoneInfo(person.time_zone) if person.time_zone else UTC
    except (ZoneInfoNotFoundError, ValueError):
        return UTC


def line(message: Message, zone: tzinfo, characters: int, redactor: Redactor) -> str:
    """Write one message for a model. Further lines are indented, so that none can pass for someone else's message."""
    text = clip(redactor.redact(message.full_text), characters)
    said = "\n    ".join(text.splitlines())
    return f"[{message.sent_at.astimezone(zone):%a %Y-%m-%d %H:%M}] {message.sender.name}: {said}"


def by_thread(messages: Sequence[Message]) -> list[list[Message]]:
    threads: dict[str, list[Message]] = {}
    for message in messages:
        threads.setdefault(message.conversation, []).append(message)
    return list(threads.values())
