"""Puts a thread's timeline together from what is stored, at a length that the agent's model can take."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from core.base.db import Row, Sql
from core.base.errors import WatchbillError
from core.base.text import clip
from core.chat import TURN, Message, Thread, top_of
from core.chat import store as chat
from core.chat.history_limits import THREAD_MESSAGES
from core.engine.sources import Source, Sourced
from core.engine.usage import Meter
from core.memory.timeline import store
from core.memory.timeline.condensing import Condenser, size
from core.memory.timeline.entries import AUDITED, Entry, people_in, stamp, written_out
from core.memory.timeline.room import holds, room_in
from core.memory.writer import MemoryWriter
from core.models import ModelOptions

MAX_BYTES = 4_000_000
"""Of the text that is read at once: about half of a turn's usual budget of tokens."""
PART_BYTES = 60_000
"""The most that the fast model reads in one call."""
EVERYTHING = range(1, 1 << 62)
MISSED = "timeline:missed"
"""In a run's journal: what people must be told that its answer does not cover."""
_FIRST = range(1, 2)
_STORED_AT_ONCE = 100
_REQUEST_CHARACTERS = 300
_READINGS = 3


@dataclass(frozen=True)
class Reader:
    meter: Meter
    thread: Thread
    model: ModelOptions
    """The one that will be shown the timeline."""
    request: str

    async def read(self, span: range = EVERYTHING) -> Sourced:
        """Raises `WatchbillError` if the fast model fails, or a budget is spent."""
        thread, origin = self.thread, self.thread.run.origin
        await _store_unheard(thread)
        part_bytes = 2 * room_in(self.meter.model(thread.workspace, "fast"))
        writer = MemoryWriter(self.meter, thread)
        condenser = Condenser(writer, clip(self.request, _REQUEST_CHARACTERS), min(part_bytes, PART_BYTES))
        rows = await self._rows(span)
        for _ in range(_READINGS):
            entries = await self._entries(rows)
            body = await self._fitted(condenser, entries)
            # Nothing that was edited or deleted meanwhile may live on in the notes.
            read, rows = rows, await self._rows(span)
            if await asyncio.to_thread(_still_stands, read, rows):
                break
        else:
            raise WatchbillError("Messages kept being edited or deleted while I read them. Ask again.")
        counted = read or await self._rows(_FIRST)
        text = "\n".join([*self._heading(entries, counted[0]["total"] if counted else 0), body])
        source = Source("this thread's timeline", text, audience=origin.audience, said_in=origin.conversation)
        return Sourced.whole(source)

    async def _rows(self, span: range) -> list[Row]:
        run = self.thread.run
        await run.checkpoint()
        most_bytes = min(MAX_BYTES, 2 * run.budget.tokens)
        rows = await run.db.rows(store.entries(run.origin, AUDITED, span, THREAD_MESSAGES, most_bytes))
        is_one_call = span.stop == span.start + 1 and rows and rows[0]["has_more"]
        if is_one_call and (whole := await run.db.row(store.whole_result(run.origin, rows[0]["id"]))):
            return [{**rows[0], "text": f"{rows[0]['text']}\nIn full:\n{whole['text']}", "has_more": False}]
        return rows

    async def _entries(self, rows: Sequence[Row]) -> list[Entry]:
        thread = self.thread
        names = {key: (await thread.surface.person(key, thread.run.origin)).name for key in people_in(rows)}
        return await asyncio.to_thread(written_out, rows, names, thread.redactor)

    async def _fitted(self, condenser: Condenser, entries: Sequence[Entry]) -> str:
        room = room_in(self.model)
        while True:
            text = await condenser.fitted(entries, room)
            if await holds(self.meter, self.thread, self.model, text):
                return text
            room = min(room, size(text)) // 2

    def _heading(self, entries: Sequence[Entry], total: int) -> list[str]:
        if not entries:
            return [f"There are no such entries. This thread's timeline has {total}."]
        first, last = entries[0].number, entries[-1].number
        lines = [
            f"This thread's timeline from the stored records, entries {first} to {last} of {total}, in UTC."
        ]
        if len(entries) <= last - first:
            resumes = entries[1].at if len(entries) > 1 else self.thread.run.now()
            missed = (
                f"This thread is too long to read at once. Apart from its start, nothing before {stamp(resumes)} UTC "
                f"is covered: only the latest {len(entries) - 1:,} messages and events are."
            )
            note_missed(self.thread, missed)
        if told := self.thread.run.journal.get(MISSED):
            lines.append(told)
        return lines


def note_missed(thread: Thread, sentence: str) -> None:
    if MISSED not in thread.run.journal:
        thread.run.record(MISSED, sentence)


def _still_stands(read: Sequence[Row], now: Sequence[Row]) -> bool:
    """Whether all that was read is unchanged. What newer entries have pushed past the limit counts as unchanged."""
    current = {(row["place"], row["id"], row["text"]) for row in now}
    is_cut = len(now) > 1 and now[1]["number"] > now[0]["number"] + 1
    watched = [row for row in read if not is_cut or row is read[0] or row["at"] > now[1]["at"]]
    return all((row["place"], row["id"], row["text"]) in current for row in watched)


async def _store_unheard(thread: Thread) -> None:
    """Once in a thread, fetch what the bot never heard. When it joined, it read only the latest messages.

    They are stored, so that edits, deletions and erasure reach them and all that is drawn from them.
    """
    run, origin = thread.run, thread.run.origin
    # The bot has heard all of a direct message, whose past may be another workspace's.
    is_in_thread = run.kind == TURN and origin.conversation != top_of(origin.audience)
    if not is_in_thread or await thread.visibility() == "direct":
        return
    await run.checkpoint()
    conversation = await run.db.row(chat.conversation(origin))
    if conversation and conversation["settings"].get("read_whole"):
        return
    said = await thread.surface.read_thread(origin.conversation, None)
    # From the request on, messages are the gateway's to store.
    earlier = takewhile(lambda message: message.id != run.input["message_id"], said)
    unheard = [message for message in earlier if message.sent_at < run.created_at]
    for start in range(0, len(unheard), _STORED_AT_ONCE):
        some = unheard[start : start + _STORED_AT_ONCE]
        run.stage(await asyncio.to_thread(_stored, thread, some))
        await run.checkpoint()
    if said:
        run.stage(chat.update_conversation(origin, None, {"read_whole": True}))
    else:
        note_missed(thread, "I may not read this thread's past, so only what I heard myself is covered.")


def _stored(thread: Thread, messages: Sequence[Message]) -> Sql:
    return store.add_unheard(thread.run.origin, [said.redacted(thread.redactor.redact) for said in messages])
