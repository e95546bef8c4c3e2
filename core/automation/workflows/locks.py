"""Locks: runs with the same one go one at a time, and a freeze holds back all of their changes.

Whose run or freeze it is, and why, is told only where its channel's words may be used.
"""

from datetime import timedelta

from core.automation.workflows import lock_store
from core.base.db import Row
from core.base.errors import RefusalError
from core.base.text import clip, counted, inline_code
from core.chat.reach_store import Reach
from core.engine.tools import Call
from core.runs import Run, Suspend

MAX_QUEUED = 50
"""The most runs that a lock's queue takes."""

# `/unlock` wakes a call that waits. This is for one that began to wait at that very moment.
_LOOK_AGAIN = timedelta(minutes=10)


def describe_freeze(freeze: Row) -> str:
    since = f"since {freeze['created_at']:%Y-%m-%d %H:%M %Z}"
    if not freeze["is_visible"]:
        return f"frozen {since}, from a channel whose words cannot be shown here"
    by = f" by {inline_code(freeze['requester_name'])}" if freeze["requester_name"] else ""
    return f"frozen{by} {since}" + (f": {inline_code(freeze['reason'])}" if freeze["reason"] else "")


def describe_run(queued: Row) -> str:
    if not (queued["is_visible"] and queued["workflow"]):
        return "a run in another channel"
    by = inline_code(clip(queued["started_by"], 80))
    return f"run {queued['run_id']} of `{queued['workflow']}`, started by {by}"


async def frozen(run: Run, name: str) -> str | None:
    """A sentence on the lock's freeze, if it has one."""
    freeze = await run.db.row(lock_store.freezes(Reach.of(run.origin), name))
    return f"The lock `{name}` is {describe_freeze(freeze)}." if freeze else None


async def refuse_if_closed(run: Run, name: str) -> None:
    """A request during a freeze is not queued: it would start unwatched, whenever the freeze ends."""
    if why := await frozen(run, name):
        raise RefusalError(f"{why} Ask again after `/unlock {name}`.")
    if len(await run.db.rows(lock_store.queued(Reach.of(run.origin), name))) >= MAX_QUEUED:
        raise RefusalError(
            f"The lock `{name}` already has {MAX_QUEUED} runs. Ask again when some have ended."
        )


async def take(run: Run, name: str, ticket: int) -> str | None:
    """Take a lock, or stand in its queue and say what the run waits for. The end of the run frees it."""
    workspace, look = run.origin.workspace, lock_store.queued(Reach.of(run.origin), name)
    if not any(row["run_id"] == run.id for row in await run.db.rows(look)):
        run.stage(*lock_store.join(workspace, name, run.id, ticket))
        await run.checkpoint()
    run.stage(*lock_store.take(workspace, name, run.id))
    await run.checkpoint()
    queue = await run.db.rows(look)
    place = next((index for index, row in enumerate(queue) if row["run_id"] == run.id), None)
    if place is not None and queue[place]["held"]:
        return None
    if why := await frozen(run, name):
        return why
    if not place:
        # What stood in its way has just gone.
        raise Suspend(run.now())
    first = f"{'is held by' if queue[0]['held'] else 'goes first to'} {describe_run(queue[0])}"
    others = f" Also ahead: {counted(place - 1, 'run')}." if place > 1 else ""
    return f"The lock `{name}` {first}.{others}"


async def hold_back_while_frozen(call: Call) -> None:
    """A guard of the gate: no change begins under a frozen lock, even one that has been approved."""
    run = call.thread.run
    if call.tool.effect != "read" and run.parent_id and await run.db.row(lock_store.frozen_above(run.id)):
        raise Suspend(run.now() + _LOOK_AGAIN)
