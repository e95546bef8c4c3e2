"""What a firing answers: its own event or message, or a batch of those that have queued up."""

from dataclasses import dataclass, replace

from core.automation.triggers import store
from core.automation.triggers.events import BATCH_EVENTS, DATA_CHARACTERS, MAX_SEPARATE, Firing, as_text, fold
from core.base.db import Row
from core.base.records import load
from core.chat import Attachment
from core.engine.trigger_sources import SourceEvent
from core.runs import Run
from core.runs import store as runs


@dataclass(frozen=True)
class Cause:
    event: SourceEvent | None
    message: int | None = None
    """The row of the message that it answers."""
    thread: str | None = None
    """That message's."""
    is_chat: bool = False
    """Whether it is people's words, of which history gets no copy that would outlive their deletion."""
    files: tuple[Attachment, ...] = ()
    """Those of the message that it answers."""

    @property
    def data(self) -> str:
        return as_text(self.event) if self.event else ""


async def gather(run: Run, firing: Firing, *, in_batches: bool) -> Cause | None:
    """Find what to answer, and take over the firings that join it. Return None if all of it has been deleted."""
    is_time = not (firing.event or firing.message_id)
    firings, behind = [firing], []
    if firing.again:
        firings = [load(Firing, row["input"]) for row in await run.db.rows(store.taken_by(run, firing.again))]
    elif in_batches or is_time:
        behind = await run.db.rows(store.backlog(run, BATCH_EVENTS - 1, 2 * DATA_CHARACTERS))
    if len(behind) < MAX_SEPARATE and not is_time:
        behind = []
    waiting = {row["id"]: load(Firing, row["input"]) for row in behind}
    ids = [each.message_id for each in (*firings, *waiting.values()) if each.message_id]
    messages = (
        {row["platform_id"]: row for row in await run.db.rows(store.heard(run.origin, ids))} if ids else {}
    )

    room = DATA_CHARACTERS - sum(_size(each, messages) for each in firings)
    for run_id, each in waiting.items():
        room -= _size(each, messages)
        if room < 0 or (not in_batches and (each.event or each.message_id)):
            break
        firings.append(each)
        run.stage(runs.finish(run_id, "done", {"joined": run.id}))

    events = [event for each in firings if (event := _event(each, messages))]
    said = [messages[each.message_id] for each in firings if each.message_id in messages]
    if len(events) > 1:
        return Cause(fold(events), is_chat=bool(said))
    if said:
        [row] = said
        source = row["conversation"], row["platform_id"]
        files = tuple(
            replace(file, linked_from=source) for file in load(list[Attachment], row["attachments"] or [])
        )
        return Cause(events[0], row["id"], row["conversation"], is_chat=True, files=files)
    return Cause(events[0] if events else None) if events or is_time else None


def _event(firing: Firing, messages: dict[str, Row]) -> SourceEvent | None:
    row = messages.get(firing.message_id or "")
    return SourceEvent("", f"A message from {row['speaker_name']}", row["text"]) if row else firing.event


def _size(firing: Firing, messages: dict[str, Row]) -> int:
    """How much of a batch it fills. A message with files fills one, since a batch has no files."""
    if (row := messages.get(firing.message_id or "")) and row["attachments"]:
        return DATA_CHARACTERS
    return len(as_text(event)) + 2 if (event := _event(firing, messages)) else 0
