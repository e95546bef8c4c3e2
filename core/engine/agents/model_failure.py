"""When the model fails: wait for someone to press Retry or, where nobody watches, for the model."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from core.base.errors import RefusalError, UnavailableError
from core.chat import TURN, Button, Card, Thread
from core.chat.commands import Invocation
from core.chat.waiting_card import WaitingCard
from core.runs import Run
from core.runs import store as runs
from core.runs.types import FIRING

RETRY_WITHIN = timedelta(days=7)
# A run that is put off is taken up every half minute, so this is about an hour.
_OUTAGE_TRIES = 120


@dataclass(frozen=True)
class ModelFailure:
    reason: str
    at: datetime
    outage: bool = False
    was_no_overflow: bool = False
    """Whether a shorter history was tried in vain, so that the whole one is to be used again."""


def outlast_if_triggered(run: Run, failure: ModelFailure) -> None:
    """Put off a trigger's run until the model is back. It drops all that it had staged, and keeps its lane."""
    if failure.outage and run.root.kind == FIRING and run.delays < _OUTAGE_TRIES:
        raise UnavailableError(failure.reason)


async def await_retry(thread: Thread, name: str, failure: ModelFailure, *, ending: bool) -> bool:
    """Show the failure, and raise `Suspend`. Return True once Retry was pressed, and False if it no longer can be."""
    run = thread.run
    title, text = "I could not answer", f"{failure.reason} (run {run.id})"
    pressed = next((signal["by"] for signal in run.signals if signal.get("retry") == name), None)
    if pressed or ending or run.now() >= failure.at + RETRY_WITHIN:
        await WaitingCard(thread, name).close(
            Card(title, text, (("Retried by", pressed),) if pressed else ())
        )
        return pressed is not None
    card = Card(title, text, buttons=(Button("Retry", f"retry {run.id} {name}", "primary"),))
    raise await WaitingCard(thread, name).wait(card, failure.at + RETRY_WITHIN)


async def retry(invocation: Invocation) -> None:
    turn = await invocation.target(TURN)
    if turn["finished_at"]:
        raise RefusalError("That turn is over. Ask again for a new answer.")
    name = invocation.arguments.partition(" ")[2]
    invocation.thread.run.stage(runs.signal(turn["id"], {"retry": name, "by": invocation.person.name}))
