"""Makes a long timeline fit a prompt. Its events stay word for word, and the fast model takes notes on all of it.

Sizes are in bytes of UTF-8, which follow tokens more closely than characters do, whatever the language.
"""

import asyncio
import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from core.base.concurrency import together
from core.base.errors import WatchbillError
from core.memory.timeline.entries import READ_THREAD, Entry, stamp
from core.memory.writer import MemoryWriter
from core.models import ContextOverflowError, UnexplainedError

AT_ONCE = 4
LEAST_ROOM = 1500
_NOTE_BYTES = 4000
_HEADING_BYTES = 100
_KEPT_FIRST = ("alert", "decision", "change", "workflow", "call", "repeat")
_HEADING = (
    f"It is too long to show word for word, though {READ_THREAD} can show some entries so. "
    "These are a model's notes on every part of it:"
)
_TASK = (
    "Take notes on this part of a team's chat thread, for someone who must answer the request below without "
    "reading it. Keep what happened, findings, decisions and open questions, with who said what, their times, "
    "and exact names, numbers and ids. Do not answer the request. Reply with the notes only, in at most {words} words."
)


@dataclass(frozen=True)
class _Stretch:
    """Entries from one to another, as their own lines or as notes on them."""

    first: Entry
    last: Entry
    text: str

    @property
    def headed(self) -> str:
        span = f"{self.first.number} to {self.last.number} ({stamp(self.first.at)} to {stamp(self.last.at)})"
        return f"Entries {span}:\n    " + "\n    ".join(self.text.splitlines())


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


@dataclass
class Condenser:
    writer: MemoryWriter
    request: str
    """What the notes are for."""
    part_bytes: int
    """How much the fast model reads at once. It is halved whenever the model refuses that much."""

    async def fitted(self, entries: Sequence[Entry], room: int) -> str:
        if sum(size(entry.line) + 1 for entry in entries) <= room:
            return "\n".join(entry.line for entry in entries)
        events = _events(entries, room // 2)
        while True:
            try:
                notes = await self._notes(entries, room - size(events))
            except (ContextOverflowError, UnexplainedError):
                if self.part_bytes // 2 < LEAST_ROOM:
                    raise
                self.part_bytes //= 2
            else:
                return "\n".join(filter(None, [_HEADING, notes, events]))

    async def _notes(self, entries: Sequence[Entry], room: int) -> str:
        """Take notes on each part, and then on the notes, until they fit."""
        pieces = (
            _Stretch(entry, entry, piece) for entry in entries for piece in _cut(entry.line, self.part_bytes)
        )
        parts = await asyncio.to_thread(_packed, pieces, self.part_bytes)
        while True:
            # Several notes fit one part, so each round leaves fewer.
            longest = min(_NOTE_BYTES, self.part_bytes // 4, room - _HEADING_BYTES)
            notes = await self._note_each(parts, longest)
            text = "\n".join(note.headed for note in notes)
            if size(text) <= room or len(notes) == 1:
                return text
            parts = _packed(notes, self.part_bytes)

    async def _note_each(self, parts: Sequence[_Stretch], longest: int) -> list[_Stretch]:
        """Take notes side by side. Each is journalled by what it was made from, so a crash repeats few of them."""
        run, task = self.writer.scope.run, _TASK.format(words=longest // 12)
        materials = [f"{part.text}\n\nThe request: {self.request}" for part in parts]
        steps = [f"notes:{hashlib.sha256((task + text).encode()).hexdigest()[:24]}" for text in materials]
        waiting = deque(dict(zip(steps, materials, strict=True)).items())
        failures: list[WatchbillError] = []

        async def work() -> None:
            while waiting and not failures:
                step, material = waiting.popleft()
                try:
                    note = "" if step in run.journal else await self.writer.write(task, material)
                except WatchbillError as error:
                    # Raising it here would cancel the others, perhaps in the middle of a commit.
                    failures.append(error)
                    return
                if step not in run.journal:
                    run.record(step, next(_cut(note, longest)))
                    await run.checkpoint()

        await together(*(work() for _ in range(AT_ONCE)))
        if failures:
            raise failures[0]
        return [replace(part, text=run.journal[step]) for part, step in zip(parts, steps, strict=True)]


def _cut(text: str, most: int) -> Iterator[str]:
    """Cut a text into pieces of at most so many bytes."""
    rest = text.encode(errors="replace")
    while rest:
        piece = rest[:most].decode(errors="ignore")
        yield piece
        rest = rest[size(piece) :]


def _packed(stretches: Iterable[_Stretch], most: int) -> list[_Stretch]:
    """Join neighbours for as long as they fit."""
    parts: list[list[_Stretch]] = []
    left = 0
    for stretch in stretches:
        if size(stretch.text) >= left:
            parts.append([])
            left = most
        parts[-1].append(stretch)
        left -= size(stretch.text) + 1
    return [_Stretch(part[0].first, part[-1].last, "\n".join(one.text for one in part)) for part in parts]


def _events(entries: Sequence[Entry], room: int) -> str:
    """The lines of what was not a message. If there are too many, the least telling kinds give way."""
    events = [entry for entry in entries if entry.kind]
    # Within a kind, the first and the latest matter most: an alert's start, and its end.
    ranked = sorted(
        enumerate(events),
        key=lambda found: (_KEPT_FIRST.index(found[1].kind), min(found[0], len(events) - 1 - found[0])),
    )
    kept = set()
    for _, entry in ranked:
        if size(entry.line) < room:
            kept.add(entry.number)
            room -= size(entry.line) + 1
    which = "All" if len(kept) == len(events) else f"{len(kept):,} of the {len(events):,}"
    lines = [entry.line for entry in events if entry.number in kept]
    return "\n".join([f"{which} alerts, calls and decisions, word for word:", *lines]) if lines else ""
