"""News for an agent that no person typed, such as a background result.

It is queued like a message of the requester's, so a turn of theirs takes it as steering, and otherwise it
gets a turn of its own. Its key makes it arrive once.
"""

from core.base.db import Sql
from core.chat import TURN, Reply, Request, Thread
from core.engine.agents import store
from core.engine.tools import Gate
from core.engine.tools.calls import note_interrupted
from core.engine.tools.steps import INTERRUPTED
from core.runs import Budget, Ending, NewRun, Origin, Run
from core.runs import store as runs


def announce(run: Run, name: str, origin: Origin, budget: Budget, headline: str, data: str) -> list[Sql]:
    """Queue news from a run. `headline` is ours, and `data` is shown to the model as data."""
    key = f"{run.key}/{name}"
    request = Request(key, addressed=False, starts_thread=False)
    turn = NewRun(key, TURN, origin, request, origin.conversation, budget=budget, root=run.root)
    return [store.add_notice(key, origin, headline, data), runs.start(turn)]


async def tell_if_interrupted(gate: Gate, thread: Thread, ending: Ending) -> None:
    """Say so, to people and to later turns, if a run without replies of its own ends in the middle of a change."""
    run = thread.run
    if INTERRUPTED not in run.journal and (warning := note_interrupted(gate, thread)):
        run.record(INTERRUPTED, f"{ending.reason}{warning} Check that before it is tried again.")
        run.mark(INTERRUPTED, outcome="unknown")
        run.stage(store.add_aside(run.origin, run.journal[INTERRUPTED]))
    if INTERRUPTED in run.journal:
        await thread.outbox.send(INTERRUPTED, Reply(run.journal[INTERRUPTED]))
