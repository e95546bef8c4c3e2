"""A conversation as models are shown it. It grows at its end and moves rarely, so prompt caches keep hitting."""

from collections.abc import Sequence

from core.base.db import Row
from core.base.records import dump, load
from core.engine.agents.history import WITHHELD, as_data, images, spoken
from core.engine.registry import History
from core.memory import history_store
from core.memory.history_store import Bookmark
from core.models import AssistantMessage, Prompt, PromptMessage, ToolResult, UserMessage
from core.models.history import estimated_tokens
from core.runs import Run

_OPENING_CHARACTERS = 4000
_FULL = 0.6
_FEWEST_KEPT = 20


def window_start(length: int, window: int) -> int:
    """The first position shown. Each move costs a summary and the provider's cache, so moves are long and rare.

    A full window keeps its latest quarter, and a small one up to half.
    """
    kept = max(window // 4, min(window // 2, _FEWEST_KEPT))
    step = window - kept
    return max(0, (length - kept - 1) // step * step)


async def load_history(run: Run, mark: Bookmark | None, window: int) -> History:
    rows, summaries = await run.db.batch(
        history_store.messages(run.origin, mark, window),
        history_store.summary(run.origin, mark),
    )
    end = rows[-1]["position"] + 1 if rows else 0
    summarised = summaries[0]["until"] if summaries else 0
    start = mark.start if mark else max(window_start(end + 1, window), summarised)
    messages = tuple(_message(row) for row in rows if row["position"] >= start)
    preface = []
    # What opened a thread, an alert for instance, is usually what it is about.
    if start and rows and rows[0]["position"] == 0:
        preface.append(spoken(rows[0])[:_OPENING_CHARACTERS])
    if summaries:
        preface.append(as_data(f"A summary of earlier messages:\n{summaries[0]['text']}"))
    if start > summarised:
        preface.append("[Some earlier messages are left out.]")
    mark = mark or Bookmark(start, end, summarised, len(messages))
    return History(messages, "\n\n".join(preface), dump(mark))


def _message(row: Row) -> PromptMessage:
    if row["role"] == "user":
        return UserMessage(spoken(row), images(row))
    fields = {**row["data"], "text": WITHHELD if row["withheld"] else row["text"]}
    return load(AssistantMessage, fields) if row["role"] == "assistant" else load(ToolResult, fields)


def due_for_summary(
    shown: History, turn: Sequence[PromptMessage], system: str, context_tokens: int, window: int
) -> int:
    """The position up to which the next turn should find a summary, or 0 if it has that already."""
    mark = load(Bookmark, shown.bookmark or {})
    length, messages = mark.end + len(turn), [*shown.messages, *turn]
    # A little early, so that the summary is there by the time that the window must move.
    until = window_start(length + 1 + window // 30, window)
    if len(shown.messages) < mark.loaded:
        until = max(until, length - len(messages))
    sizes = [estimated_tokens(Prompt("", (message,))) for message in messages]
    size = sum(sizes)
    if size + estimated_tokens(Prompt(system + shown.preface, ())) > context_tokens * _FULL:
        while size > context_tokens * _FULL / 2:
            size -= sizes.pop(0)
        until = max(until, length - len(sizes))
    return until if until > mark.summarised else 0
