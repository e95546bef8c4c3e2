"""The card that stands for a question: its buttons, the call for a person, the one reminder, and its tags.

Each card is a run that waits. It closes when its question is solved or erased, or has a newer card.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from core.base.db import Row, Sql
from core.base.errors import UnavailableError, WatchbillError
from core.base.records import load
from core.base.text import clip
from core.chat import Button, Card, Chat, Thread
from core.chat.admin_notices import admins_of, on_platform
from core.chat.surface import TagsThreads
from core.engine.usage import Meter
from core.helpdesk import store
from core.memory.writer import MemoryWriter, fitting
from core.runs import Ending, NewRun, Run, Suspend
from core.runs import store as runs

log = logging.getLogger(__name__)

HELP_CARD = "help"
_CARD, _REMINDER = "card", "reminder"
_SUMMARY_CHARACTERS, _SUMMARY_SECONDS, _SUMMARY_MESSAGES = 1000, 20, 40
_SUMMARISE = (
    "A colleague takes over this help request. Tell them in two sentences what is needed and what was tried."
)
_TAGS: dict[store.State, tuple[str, ...]] = {
    "open": ("answered",),
    "unanswered": ("unanswered",),
    "escalated": ("escalated", "needs a person", "needs help"),
    "solved": ("solved", "resolved"),
}


@dataclass(frozen=True)
class HelpCard:
    state: store.State
    is_answered: bool = True
    """Whether an answer stands above it."""
    summary: str = ""


def new_card(
    run: Run, key: str, state: store.State, *, is_answered: bool = True, summary: str = ""
) -> list[Sql]:
    """Move the thread's question to a state, and start the card that shows it."""
    card = NewRun(key, HELP_CARD, run.origin, HelpCard(state, is_answered, summary))
    return [*store.change(run.origin, state, key, run.key), runs.start(card)]


async def people_to_ping(thread: Thread) -> list[str]:
    return on_platform(thread.run.origin.audience, thread.workspace.config.escalate_to) or await admins_of(
        thread
    )


@dataclass(frozen=True)
class HelpCardKind:
    chat: Chat
    meter: Meter

    async def advance(self, run: Run) -> None:
        thread, wanted = await self.chat.open(run), load(HelpCard, run.input)
        question = await run.db.row(store.question(run.origin))
        # A call for a person stays as the thread's record, even if the thread has a newer card by now.
        stays = wanted.state == "escalated" and thread.outbox.has(_CARD)
        if question is None or not (question["card"] == run.key or stays):
            await _remove(thread)
            return
        card = await self._card(thread, wanted, question)
        if question["state"] == "solved" or question["card"] != run.key:
            summary = card.text if wanted.state == "escalated" else ""
            closed = Card("Solved", summary, (("By", question["solved_by"]),))
            await thread.outbox.close(_CARD, closed)
            await _tag(thread, "solved")
        elif run.now() >= run.created_at + store.KEPT_OPEN:
            await thread.outbox.close(_CARD, replace(card, buttons=(), notify=()))
        else:
            await thread.outbox.send(_CARD, card)
            await _tag(thread, wanted.state)
            remind_at = run.created_at + thread.workspace.config.remind_after
            if wanted.state == "escalated" and run.now() < remind_at:
                raise Suspend(remind_at)
            if wanted.state == "escalated" and not (question["is_attended"] or _REMINDER in run.journal):
                title = f"{question['asker_name']} is still waiting for a person"
                await thread.outbox.send(_REMINDER, Card(title, notify=card.notify))
                run.record(_REMINDER, True)
            raise Suspend(run.created_at + store.KEPT_OPEN)

    async def _card(self, thread: Thread, wanted: HelpCard, question: Row) -> Card:
        run = thread.run
        solved, person = (
            Button("Solved", f"solved {run.id}", "primary"),
            Button("Get a person", f"get-person {run.id}"),
        )
        if wanted.state != "escalated" and wanted.is_answered:
            title = "Did that help?" if wanted.state == "open" else "Would you rather ask a person?"
            return Card(title, buttons=(solved, person))
        if wanted.state != "escalated":
            text = "I have no answer that rests on a source, and I would rather not guess."
            return Card(
                "A person can help with this",
                text,
                buttons=(replace(person, style="primary"), replace(solved, style="plain")),
            )
        if _CARD not in run.journal:
            summary = thread.redactor.redact(
                wanted.summary.strip() or await self._summary(thread) or question["text"]
            )
            title, text = f"{question['asker_name']} needs a person", clip(summary, _SUMMARY_CHARACTERS)
            quiet = (("Meanwhile", "I stay quiet here until someone mentions me."),)
            run.record(
                _CARD, Card(title, text, quiet, buttons=(solved,), notify=tuple(await people_to_ping(thread)))
            )
        return load(Card, run.journal[_CARD])

    async def _summary(self, thread: Thread) -> str:
        """Have a model sum the thread up. People are called all the same if it cannot."""
        run, writer = thread.run, MemoryWriter(self.meter, thread)
        rows = await run.db.rows(store.said(run.origin, _SUMMARY_MESSAGES))
        if len(rows) > 1:
            lines = fitting([f"{row['speaker_name']}: {row['text']}" for row in rows], writer.room)
            with suppress(WatchbillError, TimeoutError):
                async with asyncio.timeout(_SUMMARY_SECONDS):
                    return await writer.write(_SUMMARISE, "\n".join(reversed(lines)))
        return ""

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await _remove(await self.chat.open(run))


async def _remove(thread: Thread) -> None:
    if thread.outbox.has(_CARD):
        await thread.outbox.send(_CARD, None)


async def _tag(thread: Thread, state: store.State) -> None:
    run, step = thread.run, f"tagged:{state}"
    if step in run.journal or not isinstance(thread.surface, TagsThreads):
        return
    others = [name for other, names in _TAGS.items() if other != state for name in names]
    try:
        await thread.surface.tag_thread(run.origin.conversation, _TAGS[state], others)
    except UnavailableError:
        raise
    except WatchbillError as error:
        log.warning("Cannot tag %s. Give the bot Manage Threads there. %s", run.origin.conversation, error)
    run.record(step, True)
