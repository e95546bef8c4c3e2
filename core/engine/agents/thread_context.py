"""What a turn is told beyond its own thread: where it is, and what a direct message follows on from."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from core.base.db import Row
from core.base.text import clip
from core.chat.inputs import Place
from core.engine.agents.history import as_data
from core.engine.agents.store import NOTICE_SPEAKER
from core.engine.sources import Source, Sourced, of_own_words
from core.runs import Run

_TOPIC_CHARACTERS = 1000
_EARLIER_CHARACTERS = 12_000
_SAME_AGENT_WITHIN = timedelta(minutes=10)
_KINDS = {
    "public": "the public channel",
    "private": "the private channel",
    "shared": "the channel, shared with other organisations,",
}


def where(place: Place) -> str:
    """Describe a place for a prompt. People wrote its topic and title, so those are marked as data."""
    if place.visibility == "direct":
        room = "a direct message"
    elif name := re.sub(r"[^\w.-]", "", place.channel_name or ""):
        room = f"{_KINDS.get(place.visibility or '', 'the channel')} #{name}"
    else:
        room = "a channel"
    line = f"[In {room} on {place.platform.capitalize()}]"
    about = [
        f"{label}: {clip(' '.join(text.split()), _TOPIC_CHARACTERS)}"
        for label, text in (("The channel's topic", place.topic), ("The thread's title", place.thread_title))
        if text
    ]
    return "\n".join([line, as_data("\n".join(about))]) if about else line


def told(earlier: Sequence[Row]) -> Sourced:
    """Write out as many of the rows of `earlier_turns` as fit, oldest first."""
    lines: list[str] = []
    sources: list[Source] = []
    room = _EARLIER_CHARACTERS
    for row in earlier:
        if room <= 0:
            break
        speaker = row["speaker_name"] if row["role"] == "user" else f"You ({row['speaker_name']})"
        text = clip("\n".join([row["text"], *([row["seen"]["text"]] if row["seen"] else [])]), room)
        room -= len(text)
        if row["role"] == "user" and row["speaker"] != NOTICE_SPEAKER and not row["seen"]:
            sources += (
                replace(one, said_in=row["conversation"]) for one in of_own_words(text, row["speaker"])
            )
        else:
            sources.append(
                Source("an earlier thread of this chat", text, "recalled", said_in=row["conversation"])
            )
        lines.append(f"{speaker}: " + "\n    ".join(text.splitlines()))
    heading = "Earlier in this direct message, which the request may refer to:"
    return Sourced("\n".join([heading, *reversed(lines)]), tuple(sources))


def recent_agent(run: Run, earlier: Sequence[Row]) -> str | None:
    """The name of the agent that answered last, if that was only minutes ago."""
    last = next((row for row in earlier if row["role"] == "assistant"), None)
    return last["speaker_name"] if last and run.created_at - last["sent_at"] < _SAME_AGENT_WITHIN else None
