"""Turns a thread into a case, without secrets or people's names.

    exchange, scrubber = await read_thread(meter, thread)
    case = to_case(exchange, scrubber, right="The answer names the new address.")

The scrubber serves for any other text that is drawn from the thread, and gives each person the same stand-in there.
"""

import json
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from core.base.errors import RefusalError
from core.chat import Person, Thread
from core.engine.tools.calls import EDITED
from core.engine.tools.toolbox import FIND_TOOLS, LOAD_TOOLS, NO_SUCH_TOOL
from core.engine.usage import Meter
from core.evals import thread_store
from core.evals.case import AGENT, ASKER, CallPattern, Case, Earlier, Expect, Recorded
from core.evals.exchange import Called, Exchange, Said, read_exchange
from core.evals.scrubbing import Scrubber, scrubber_for
from core.memory.writer import MemoryWriter

_OWN_WORKINGS = (
    *(LOAD_TOOLS, FIND_TOOLS, "read_thread", "read_source", "search_memory"),
    *("update_working_memory", "update_profile", "add_goal", "complete_goal", "update_plan", "update_todos"),
)
"""Tools by which an agent finds its way. An eval really runs them, and a right answer may do without."""
_NEVER_RECORDED = ("load_skill", "escalate")
"""Their calls are expected, and really run. A recorded skill would hide every change to it."""
_FREE_TEXT_WORDS = 3


async def read_thread(
    meter: Meter,
    thread: Thread,
    run_id: int | None = None,
    more_texts: Sequence[str] = (),
    more_people: Sequence[Person] = (),
) -> tuple[Exchange, Scrubber]:
    """Read a turn, or else the thread's last, and find the people in it and in `more_texts`. It calls the fast model.

    `more_people` are those who wrote `more_texts`.
    Raises `RefusalError` if there is no such turn that the channel may see, and `WatchbillError` if the model fails.
    """
    run = thread.run
    exchange = await read_exchange(run.db, thread.redactor, run.origin, run_id)
    colleagues = await run.db.rows(thread_store.colleagues(run.origin.workspace))
    ours = [
        "watchbill",
        *(agent.name for agent in thread.workspace.agents),
        *(c.tool for c in exchange.calls),
    ]
    scrubber = await scrubber_for(
        MemoryWriter(meter, thread),
        thread.redactor,
        [*exchange.texts(), *more_texts],
        [*exchange.people, *more_people],
        [Person(row["key"], row["name"]) for row in colleagues],
        {name.lower() for name in ours},
    )
    # The model takes long enough for a message to be deleted.
    if await read_exchange(run.db, thread.redactor, run.origin, exchange.run_id) != exchange:
        raise RefusalError("The thread changed while I read it. Ask again.")
    return exchange, scrubber


def to_case(
    exchange: Exchange,
    scrubber: Scrubber,
    right: str = "",
    *,
    was_wrong: bool = False,
    agents: Collection[str] | None = None,
) -> Case:
    """Expect what happened and, if given, that a judge finds the sentence `right` true. This blocks.

    Of a turn that `was_wrong`, or that the exchange doubts, only the sentence is expected. `agents` are the names that
    the workspace has now, since a case may name no other.
    """

    def if_known(agent: str | None) -> str | None:
        return agent if agents is None or agent in agents else None

    earlier = tuple(
        Earlier(speaker=_speaker(said, scrubber), text=scrubber.text(said.text), agent=if_known(said.agent))
        for said in exchange.earlier
    )
    is_heard_anyway = exchange.channel == "desk" or any(said.is_by_agent for said in earlier)
    mentioned = not (exchange.overheard and is_heard_anyway and exchange.channel != "direct")
    calls = [_scrubbed(call, scrubber) for call in exchange.calls if call.tool not in _OWN_WORKINGS]
    expected: dict[str, Any] = {"judge": (scrubber.text(right),) if right else ()}
    # Whoever says what a silent agent should have answered finds its silence wrong.
    if not (was_wrong or exchange.doubt or (right and not exchange.answer)):
        expected |= {
            "agent": if_known(exchange.agent),
            "calls": _expected_calls(calls),
            "approval": exchange.asked_approval or None,
            "cites": tuple(title for title in exchange.cited if title and scrubber.text(title) == title),
            "silent": None if mentioned else not exchange.answer,
        }
    if all(value in (None, ()) for value in expected.values()):
        raise RefusalError("I cannot tell from this thread what is right. Add a sentence that says so.")
    return Case(
        message=scrubber.text(exchange.message),
        earlier=earlier,
        channel=exchange.channel,
        mentioned=mentioned,
        tools={tool: _recorded([c for c in calls if c.tool == tool]) for tool in _tools(calls)},
        expect=Expect(**expected),
    )


def _speaker(said: Said, scrubber: Scrubber) -> str:
    return said.speaker if said.speaker in (ASKER, AGENT) else scrubber.speaker(said.speaker)


def _scrubbed(call: Called, scrubber: Scrubber) -> Called:
    """The arguments' own names stay, since the tool knows no others."""
    arguments = {key: scrubber.value(value) for key, value in call.arguments.items()}
    return Called(call.tool, arguments, scrubber.text(call.result), call.is_error, call.is_own)


def _tools(calls: Sequence[Called]) -> list[str]:
    """The tools whose results are recorded. A model may have made a name up, and have put anything in it."""
    real = (call.tool for call in calls if not call.result.startswith(NO_SUCH_TOOL))
    return [tool for tool in dict.fromkeys(real) if tool not in _NEVER_RECORDED]


def _telling(call: Called) -> dict[str, Any]:
    """The arguments that a model would write the same way again: all but free text and what is nested."""
    return {
        key: value
        for key, value in call.arguments.items()
        if isinstance(value, int | float)
        or (isinstance(value, str) and 0 < len(value.split()) < _FREE_TEXT_WORDS)
    }


def _expected_calls(calls: Sequence[Called]) -> tuple[CallPattern, ...]:
    """The turn's calls that succeeded. Arguments that an approver had to change were not right."""
    patterns = [
        CallPattern(tool=call.tool, arguments={} if call.result.startswith(EDITED) else _telling(call))
        for call in calls
        if call.is_own and not call.is_error
    ]
    return tuple({pattern.model_dump_json(): pattern for pattern in patterns}.values())


def _recorded(calls: Sequence[Called]) -> tuple[Recorded, ...]:
    """One tool's results, by arguments. The first that fits counts, so the most exact come first.

    A call that the turn made again, as to see whether a restart has helped, keeps each of its results.
    """
    found: dict[str, list[Recorded]] = {}
    for call in sorted(calls, key=lambda call: (not call.is_own, call.is_error)):
        again = [other for other in calls if other.is_own and other.arguments == call.arguments]
        is_ambiguous = any(
            _telling(other) == _telling(call) and other.arguments != call.arguments for other in calls
        )
        for arguments in [call.arguments] * is_ambiguous + [_telling(call)]:
            series = [_outcome(one, arguments) for one in again or [call]]
            while series[-2:-1] == series[-1:]:
                series.pop()
            found.setdefault(json.dumps(arguments, sort_keys=True), series)
    return tuple(sorted(chain(*found.values()), key=lambda recorded: -len(recorded.arguments)))


def _outcome(call: Called, arguments: dict[str, Any]) -> Recorded:
    if call.is_error:
        return Recorded(arguments=arguments, error=call.result.strip() or "It failed.")
    return Recorded(arguments=arguments, result=call.result)
