"""The run that folds a conversation's older messages into a summary, off the path of any reply."""

import logging
from dataclasses import dataclass, replace

from core.base.db import Row
from core.base.errors import RefusalError
from core.base.records import load
from core.chat import RunScope
from core.engine.agents.history import spoken
from core.engine.usage import Meter
from core.memory import history_store
from core.memory.writer import MemoryWriter, fitting
from core.models import ContextOverflowError, ModelError, UnexplainedError
from core.runs import NO_SURFACE, Ending, NewRun, Run
from core.workspaces import Workspaces

log = logging.getLogger(__name__)

SUMMARY = "summary"
_LEAST_ROOM = 1000
_MOST_CHARACTERS = 6000
_TASK = (
    "Summarise this team chat for an assistant that will carry it on without the messages. Keep what still "
    "matters from the summary so far. Keep decisions, open questions, who said what, and exact names, numbers "
    "and ids. Reply with the summary only, in at most {words} words."
)
_REMINDER = "Summarise this chat in your own words, with its exact names, numbers and ids."


@dataclass(frozen=True)
class _Wanted:
    conversation: str
    until: int


def summary_after(turn: Run, until: int) -> NewRun:
    """The run that summarises a turn's thread.

    It belongs to no conversation, so that the thread does not look busy.
    """
    origin = turn.origin
    return NewRun(
        f"{turn.key}/{SUMMARY}",
        SUMMARY,
        replace(origin, surface=NO_SURFACE, conversation=""),
        _Wanted(origin.conversation, until),
        lane=f"{SUMMARY}:{origin.conversation}",
    )


@dataclass(frozen=True)
class SummaryKind:
    workspaces: Workspaces
    meter: Meter

    async def advance(self, run: Run) -> None:
        """Summarise, part by part.

        Each stored summary is a step. After a failure, the thread's next turn starts another run.
        """
        writer = MemoryWriter(self.meter, RunScope(run, self.workspaces))
        room = writer.room
        while True:
            try:
                if not await _fold(writer, room):
                    return
            except (ModelError, RefusalError) as error:
                if not isinstance(error, ContextOverflowError | UnexplainedError) or room < _LEAST_ROOM:
                    log.warning("Run %d: no summary was written: %s", run.id, error)
                    return
                room //= 2

    async def wind_up(self, run: Run, ending: Ending) -> None:
        pass


async def _fold(writer: MemoryWriter, room: int) -> bool:
    """Fold the next messages into the summary. Return False if nothing was left to add."""
    run = writer.scope.run
    wanted = load(_Wanted, run.input)
    origin = replace(run.origin, conversation=wanted.conversation)
    summaries, rows = await run.db.batch(
        history_store.summary(origin),
        history_store.unsummarised(origin, wanted.until),
    )
    if not rows:
        return False
    lines = fitting([_line(row) for row in rows], room)
    longest = min(room // 4, _MOST_CHARACTERS)
    so_far = [f"The summary so far:\n{row['text']}\n\nThe messages since:" for row in summaries]
    text = await writer.write(_TASK.format(words=longest // 10), "\n".join([*so_far, *lines]), _REMINDER)
    run.stage(
        history_store.add_summary(
            origin, rows[: len(lines)], summaries[0]["id"] if summaries else None, text[:longest]
        )
    )
    await run.checkpoint()
    return True


def _line(row: Row) -> str:
    if row["role"] == "tool":
        return f"Tool result: {row['text']}"
    calls = row["data"]["calls"] if row["role"] == "assistant" else ()
    return " ".join([spoken(row), *(f"[called {call['name']} {call['arguments']}]" for call in calls)])
