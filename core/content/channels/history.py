"""Reads a stretch of a channel: as a tool, and unasked for a request that plainly needs it."""

import re
from datetime import timedelta

from core.base.errors import UnavailableError, WatchbillError
from core.chat import Person, Thread
from core.chat import store as chat_store
from core.content.channels.periods import Period, period_in
from core.content.channels.render import by_thread, line, may_show, zone_of
from core.engine.registry import AgentContext
from core.engine.sources import Source, Sourced
from core.engine.tools import Call, Outcome, Tool, ToolError

MESSAGES = 500
CHARACTERS = 24_000
_MESSAGE_CHARACTERS = 1000
_REQUEST_CHARACTERS = 500
_UNLESS_SAID = timedelta(days=7)

_SUMMARY = re.compile(
    r"\b(summar(i[sz]e|y)|recap|sum up|digest|tl;?dr|catch (me|us) up|what (did|have) (i|we) miss(ed)?"
    r"|what('s| has| was)? (been )?(happened|happening|said|discussed|decided))\b",
    re.IGNORECASE,
)
_THE_CHANNEL = re.compile(r"\b(this|the|our) channel\b|\bcatch (me|us) up\W*$|\bmiss(ed)?\W*$", re.IGNORECASE)
_HERE = re.compile(
    r"\bhere\b|\bcatch (me|us) up\b|\bmiss(ed)?\b"
    r"|\b(summari[sz]e|recap|happened|said|discussed|decided) (everything )?(since|today|yesterday)\b",
    re.IGNORECASE,
)
# A name may hold emoji and bars. A number alone is an issue's.
_OTHER_CHANNEL = re.compile(r"""(?<![\w/&#])#(?!\d+(?![\w-]))([^\s#.,:;!?()<>\[\]"'`*，。？]+)""")


async def channel_context(agent_context: AgentContext) -> Sourced | None:
    """Read the channel for a request that plainly needs it, so that an agent needs no tool and no step for that."""
    text = agent_context.text[:_REQUEST_CHARACTERS].replace("’", "'")
    if not _SUMMARY.search(text):
        return None
    thread, person = agent_context.thread, agent_context.person
    now = thread.run.now().astimezone(zone_of(person))
    period, other = period_in(text, now), _OTHER_CHANNEL.search(text)
    means_here = period and _HERE.search(text) and "thread" not in text.lower()
    if not (other or means_here or _THE_CHANNEL.search(text)):
        return None
    try:
        return await _read(thread, person, other and other[1], period or (now - _UNLESS_SAID, now))
    except UnavailableError:
        raise
    except WatchbillError as error:
        return Sourced(f"The channel could not be read. {error}", ())


def read_channel_tool() -> Tool:
    properties = {
        "period": {
            "type": "string",
            "maxLength": 100,
            "description": "In the asker's time zone, like: since Monday; last 3 hours; 2026-03-01 to 2026-03-04",
        },
        "channel": {"type": "string", "maxLength": 100, "description": "Another public channel's name"},
    }
    return Tool(
        "read_channel",
        "Read what was said in this channel and its threads.",
        {"type": "object", "properties": properties, "required": ["period"]},
        _read_channel,
        effect="read",
        group="chat",
    )


async def _read_channel(call: Call) -> Outcome:
    now = call.thread.run.now().astimezone(zone_of(call.person))
    if (period := period_in(call.arguments["period"], now)) is None:
        raise ToolError("Write the period like: since Monday; last 3 hours; 2026-03-01 to 2026-03-04.")
    read = await _read(call.thread, call.person, call.arguments.get("channel"), period)
    return Outcome(read.text, sources=read.sources)


async def _read(thread: Thread, person: Person, name: str | None, period: Period) -> Sourced:
    since, until = period
    key = await _key_of(thread, name.removeprefix("#")) if name else thread.run.origin.audience
    if key is None or (name and not await thread.surface.may_read(person.key, key)):
        raise _unknown()
    await thread.run.checkpoint()
    messages = await thread.surface.read_channel(key, since, until, MESSAGES)
    for channel in {message.channel.key: message.channel for message in messages}.values():
        if not await may_show(thread, person, channel):
            if name:
                raise _unknown()
            messages = [message for message in messages if message.channel.key != channel.key]
    zone, lines, room = zone_of(person), {}, CHARACTERS
    for message in reversed(messages):
        said = line(message, zone, _MESSAGE_CHARACTERS, thread.redactor)
        if (room := room - len(said)) < 0:
            break
        lines[message.id] = said
    where = f"#{name.removeprefix('#')}" if name else "this channel"
    shown = [
        f"What was said in {where} from {since:%a %Y-%m-%d %H:%M} to {until:%a %Y-%m-%d %H:%M} ({zone}):"
    ]
    if len(lines) < len(messages) or len(messages) >= MESSAGES:
        shown.append(f"(Only the last {len(lines)} messages fit. The earlier ones are left out.)")
    for first, *replies in by_thread([message for message in messages if message.id in lines]):
        shown += [lines[first.id], *(f"↳ {lines[reply.id]}" for reply in replies)]
    text = "\n".join(shown if lines else [*shown, "Nothing."])
    return Sourced.whole(Source(f"what was said in {where}", text, audience=key))


def _unknown() -> ToolError:
    return ToolError(
        "Only this channel can be read here, and this workspace's public ones that the bot is in."
    )


async def _key_of(thread: Thread, name: str) -> str | None:
    """Find a channel by its name.

    A mention of a channel may give its id alone. A private thread bears the name of the channel above it.
    """
    row = await thread.run.db.row(chat_store.channel_named(thread.run.origin, name))
    return row["key"] if row else None
