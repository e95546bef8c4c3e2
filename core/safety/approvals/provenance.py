"""Gathers what a conversation has read, and asks the guarded rule about a call."""

import asyncio
from collections.abc import Iterator
from fnmatch import fnmatchcase

from yarl import URL

from core.base.db import Row
from core.engine.agents.store import NOTICE_SPEAKER
from core.engine.sources import WORKING_MEMORY, Source, of_own_words
from core.engine.tools import Call, Inspection
from core.engine.tools.arguments import values_in
from core.safety.approvals import store
from core.safety.approvals.guard import Reading

MOST_SOURCES = 2000
"""A call is traced to the latest of a conversation's sources, and of its messages."""


async def doubts(call: Call, seen: Inspection) -> tuple[str, ...]:
    """Why a call may not run under a grant or the mode `guarded`, or as one that only reads."""
    tool = call.tool
    changes = tool.effect != "read" and not tool.contained
    has_url = tool.third_party and any(
        "://" in value or "www." in value for value in values_in(call.arguments)
    )
    if call.is_literal or not (changes or has_url or seen.writes_shared_memory):
        return ()
    sources = await _sources(call)
    if seen.writes_shared_memory and not changes:
        # What is there already reaches nobody new by being written again.
        sources = [source for source in sources if source.name != WORKING_MEMORY]
    reading = await asyncio.to_thread(Reading, sources, tool.name, call.arguments)
    if changes:
        return tuple(await asyncio.to_thread(reading.doubts_on_change))
    if seen.writes_shared_memory:
        name = reading.first_untrusted
        return (
            (f"This goes into memory that others are shown, and I wrote it after reading {name}.",)
            if name
            else ()
        )
    allowed = call.thread.workspace.config.web.allowed_hosts
    strange = await asyncio.to_thread(reading.strange_urls)
    return tuple(
        doubt for url, doubt in strange if not any(fnmatchcase(_host(url), glob) for glob in allowed)
    )


def _host(url: str) -> str:
    """Empty for a URL that parsers could read in different ways."""
    try:
        parsed = URL(url if "://" in url else f"https://{url}")
    except ValueError:
        return ""
    return "" if "\\" in url or parsed.user else (parsed.raw_host or "").lower().rstrip(".")


async def _sources(call: Call) -> list[Source]:
    """Those of the whole conversation, since history, summaries and sub-agents' reports are drawn from them."""
    run = call.thread.run
    origin = run.origin
    rows, messages = await run.db.batch(*store.read_in_conversation(run, MOST_SOURCES))
    found = [Source("the agent's instructions", call.agent.system_prompt, "trusted")]
    found += [source for row in reversed(messages) for source in _of_message(row, origin.requester)]
    for row in reversed(rows):
        is_anothers = row["trust"] == "trusted" and row["author"] not in ("", origin.requester)
        found.append(Source(row["name"], row["text"], "untrusted" if is_anothers else row["trust"]))
    if MOST_SOURCES in (len(rows), len(messages)):
        found.append(Source("the start of this long thread", ""))
    return found


def _of_message(row: Row, requester: str) -> Iterator[Source]:
    is_notice = row["speaker"] == NOTICE_SPEAKER
    if row["seen"] is not None:
        yield Source("an event or report" if is_notice else "an attached file", row["seen"])
    if is_notice:
        yield Source("a notice", row["text"], "trusted")
    elif row["speaker"] != requester or row["from_bot"]:
        yield Source(f"a message from {row['speaker_name']}", row["text"])
    else:
        yield from of_own_words(row["text"])
