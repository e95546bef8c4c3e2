"""Events of one group share a thread, until the group is resolved."""

from dataclasses import replace

from core.automation.triggers import group_store
from core.automation.triggers.events import Firing
from core.base.db import Sql
from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Card, Thread
from core.engine.tools import Call
from core.engine.trigger_sources import SourceEvent
from core.runs import Ending, Run
from core.runs import store as runs
from core.runs.types import FIRING
from core.safety.approvals.approval import APPROVAL

_RESOLVED = "The alert has been resolved."


async def show(thread: Thread, name: str, firing: Firing, event: SourceEvent) -> bool:
    """Post the event in its group's thread, and move the run there. True if it calls for work.

    What it stages must be committed with the run's end, and not before.
    """
    run = thread.run
    row = await run.db.row(group_store.open_group(run))
    group = load(group_store.Group, row) if row else None
    card = Card(event.title, firing.summary, (*firing.links, ("Trigger", name)))
    # With none of the same alerts, it is a new incident, whose predecessor's end was never reported.
    is_new = group is None or (firing.members and not any(group.knows({**firing.ended, **firing.members})))
    if group is None or is_new:
        if event.resolved:
            return False
        run.origin = replace(run.origin, conversation=await thread.outbox.open_thread("card", card))
        run.stage(*(await _resolve(run, group) if group else ()), group_store.add_group(run, firing))
        return True
    run.origin = replace(run.origin, conversation=group.conversation)
    if event.resolved:
        if (
            firing.ended
            and group.members
            and max(firing.ended.values()) < min(group.members.values()) - group_store._SAME_START
        ):
            return False  # A late word on an earlier incident.
        await thread.outbox.send("card", replace(card, title=f"Resolved: {event.title}"))
        run.stage(*await _resolve(run, group))
        return False
    has_news = not firing.members or not all(group.knows(firing.members))
    if has_news or len(firing.members) != len(group.members):
        await thread.outbox.send("card", card)
    run.stage(group_store.update_group(run, group, firing))
    return has_news


async def _resolve(run: Run, group: group_store.Group) -> list[Sql]:
    """Mark the group as resolved.

    Only approvals are ended: the work that waits for them learns why, and a call under way is not cut off.
    """
    waiting = [
        row["id"]
        for row in await run.db.rows(runs.open_in(replace(run.origin, conversation=group.conversation)))
        if row["kind"] == APPROVAL and row["root_key"] in group.firings
    ]
    return [
        group_store.resolve(group),
        *(runs.end(run_id, Ending("stopped", _RESOLVED)) for run_id in waiting),
    ]


async def refuse_if_resolved(call: Call) -> None:
    """Refuse a change by work that was still looking into an alert when it ended."""
    run = call.thread.run
    is_change_for_trigger = call.tool.effect != "read" and run.root.kind == FIRING
    if is_change_for_trigger and await run.db.rows(group_store.is_resolved(run)):
        raise RefusalError(f"{_RESOLVED} Change nothing more.")
