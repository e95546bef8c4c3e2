"""When the model fails: say why, and wait for someone to press Retry. The turn goes on from its journal."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from core.chat import TURN, Button, Card, Thread
from core.commands import Invocation
from core.errors import RefusalError
from core.runs import Suspend
from core.runs import store as runs

RETRY_WITHIN = timedelta(days=7)


@dataclass(frozen=True)
class Failure:
    reason: str
    at: datetime
    outage: bool = False


async def await_retry(thread: Thread, name: str, failure: Failure, *, ending: bool) -> bool:
    """True once Retry was pressed, False if that can no longer happen, and otherwise raises `Suspend`."""
    run = thread.run
    title, text = "I could not answer", f"{failure.reason} (run {run.id})"
    pressed = next((signal["by"] for signal in run.signals if signal.get("retry") == name), None)
    if pressed or ending or run.now() >= failure.at + RETRY_WITHIN:
        await thread.outbox.send(name, Card(title, text, (("Retried by", pressed),) if pressed else ()))
        return pressed is not None
    await thread.outbox.send(
        name, Card(title, text, buttons=(Button("Retry", f"retry {run.id} {name}", "primary"),))
    )
    raise Suspend(failure.at + RETRY_WITHIN)


async def retry(invocation: Invocation) -> None:
    turn = await invocation.target(TURN)
    if turn["finished_at"]:
        raise RefusalError("That turn is over. Ask again for a new answer.")
    name = invocation.arguments.partition(" ")[2]
    invocation.thread.run.stage(runs.signal(turn["id"], {"retry": name, "by": invocation.person.name}))
