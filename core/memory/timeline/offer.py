"""When a model gets a thread's timeline: unasked for a request that plainly needs it, and otherwise as a tool.

The tool is there only in a thread of which the history does not tell all, so other turns pay nothing for it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from core.base.db import Row
from core.base.errors import UnavailableError, WatchbillError
from core.chat.history_limits import JOINING_MESSAGES
from core.content.artifacts.previews import TIMELINE
from core.engine.agents.silence import request_of
from core.engine.registry import AgentContext, Draft, DraftReview, RequestMessage
from core.engine.sources import Sourced
from core.engine.tools import Call, Outcome, Tool, Toolbox
from core.engine.usage import Meter
from core.memory.history import window_start
from core.memory.timeline import store
from core.memory.timeline.entries import READ_THREAD
from core.memory.timeline.reading import EVERYTHING, MISSED, Reader, note_missed
from core.memory.timeline.room import FITS_ANY_MODEL
from core.models import AssistantMessage, ModelOptions, ToolResult

_REQUEST_CHARACTERS = 500
_MAY_OVERFLOW = 24_000
"""A history of more bytes may be too much for a model whose context nobody has stated."""
_IT = r"(thread|conversation|discussion|chat|incident|outage)"
_POST_MORTEM = re.compile(
    r"post[- ]?mortem|\bincident (report|review)\b|\brca\b|^\W*timeline\W*(please\W*)?$"
    rf"|\btimeline\b.*\b({_IT}|happened)\b|\b{_IT} timeline\b|\b(write|give|build|draft|show)\b.{{0,20}} timeline\W*$",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"\b(summar|recap|sum (\w+ )?up\b|tl;?dr|catch \w+ up\b|what('s| has)? happened)", re.IGNORECASE
)
_THIS_THREAD = re.compile(rf"\b({_IT}|everything|so far|above)\b", re.IGNORECASE)
_SOMETHING_ELSE = re.compile(
    r"://|#\w|\w\.[a-z]{2,4}\b|\b(article|channel|doc|document|email|file|link|log|page|pdf|pr|ticket)s?\b",
    re.IGNORECASE,
)
_SHORT_WORDS = 15
_NOT_ALL_SHOWN = f"You may not see all that was said and done in this thread. {READ_THREAD} gives all of it."
_NOT_KEPT = f"[That timeline is not kept. {READ_THREAD} gives it as it is now.]"


@dataclass(frozen=True)
class TimelineOffer:
    meter: Meter

    async def context(self, agent_context: AgentContext) -> Sourced | None:
        """Give the timeline, or name the tool, which wakes it."""
        thread = agent_context.thread
        request = request_of(thread.run)
        if request is None or request.starts_thread or agent_context.event:
            return None
        reader = self._reader(agent_context)
        window = thread.workspace.config.memory.history_messages
        [extent] = await thread.run.db.rows(store.extent(thread.run.origin, window))
        is_partly_shown = _is_partly_shown(extent, window, reader.model)
        text = " ".join(agent_context.text[:_REQUEST_CHARACTERS].split())
        may_be_cut = is_partly_shown or extent["latest_bytes"] > FITS_ANY_MODEL
        is_needed = _POST_MORTEM.search(text) or (may_be_cut and _asks_for_summary(text))
        # A long thread is not read for words that may have been meant for someone else.
        if is_needed and not (request.overheard and extent["length"] > JOINING_MESSAGES):
            return await _read_unasked(reader)
        return Sourced(_NOT_ALL_SHOWN, ()) if is_partly_shown else None

    def tools(self, agent_context: AgentContext, toolbox: Toolbox) -> Iterator[Tool]:
        async def read(call: Call) -> Outcome:
            span = range(call.arguments.get("first", 1), call.arguments.get("last", EVERYTHING[-1]) + 1)
            timeline = await self._reader(agent_context).read(span)
            return Outcome(timeline.text, sources=timeline.sources)

        number = {"type": "integer", "minimum": 1, "maximum": 1_000_000_000}
        yield Tool(
            READ_THREAD,
            "Read this whole thread, with the true times of its messages, alerts, calls and decisions. Use it for "
            "a summary, a timeline, a post-mortem or an earlier result. `first` and `last` zoom in on entries.",
            {"type": "object", "properties": {"first": number, "last": number}},
            read,
            effect="read",
            group=TIMELINE,
            deferred=READ_THREAD not in agent_context.agent.tools,
        )

    def _reader(self, agent_context: AgentContext) -> Reader:
        model = self.meter.model(agent_context.thread.workspace, agent_context.agent.model_role)
        return Reader(self.meter, agent_context.thread, model, agent_context.text)


def _asks_for_summary(text: str) -> bool:
    """Whether it is of this thread. A needless reading costs tokens, and a missed one gives a wrong answer."""
    names_nothing_else = len(text.split()) <= _SHORT_WORDS and not _SOMETHING_ELSE.search(text)
    return bool(_SUMMARY.search(text) and (names_nothing_else or _THIS_THREAD.search(text)))


def _is_partly_shown(extent: Row, window: int, model: ModelOptions) -> bool:
    """Whether a turn's history may lack some of the thread that a row of `store.extent` describes."""
    fits = 2 * model.context_tokens if model.context_tokens else _MAY_OVERFLOW
    return bool(
        extent["is_summarised"]
        or window_start(extent["length"] + 1, window) > 0
        or extent["latest_bytes"] > fits
        # Well short of the limit, since a platform counts joins and pins too.
        or extent["read_on_joining"] > JOINING_MESSAGES // 2
        or extent["has_other_work"]
    )


async def _read_unasked(reader: Reader) -> Sourced:
    try:
        return await reader.read()
    except UnavailableError:
        raise
    except WatchbillError as error:
        missed = f"I could not read the whole thread, so only its latest messages are covered. {error}"
        note_missed(reader.thread, missed)
        return Sourced(missed, ())


async def say_what_was_missed(draft: Draft) -> DraftReview | None:
    """People are told what an answer does not cover, whether or not the model says so."""
    missed = draft.agent_context.thread.run.journal.get(MISSED)
    return DraftReview(footnote=missed) if missed else None


def without_timelines(
    turn: Sequence[RequestMessage | AssistantMessage | ToolResult],
) -> list[RequestMessage | AssistantMessage | ToolResult]:
    """A turn's steps as history keeps them. A copy of the thread would weigh on later turns, and outlive edits."""
    calls = (call for step in turn if isinstance(step, AssistantMessage) for call in step.calls)
    readings = {call.id for call in calls if call.name == READ_THREAD}
    return [
        replace(step, text=_NOT_KEPT) if isinstance(step, ToolResult) and step.call_id in readings else step
        for step in turn
    ]
