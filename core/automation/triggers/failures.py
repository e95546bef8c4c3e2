"""What follows when a trigger fails: it says so, and after several failures in a row it pauses."""

import logging
from dataclasses import dataclass, replace

from core.automation.triggers import store
from core.automation.triggers.catalog import TriggerEntry
from core.automation.triggers.channels import find_channel, owner_now
from core.automation.triggers.events import Firing
from core.base.errors import UnavailableError, WatchbillError
from core.base.records import load
from core.chat import Button, Card, Chat, Thread
from core.chat.admin_notices import admins_of, go_to, tell_each
from core.chat.channel_claims import ChannelClaims
from core.runs import Ending, NewRun, Run
from core.runs import store as runs
from core.safety.audit import Audit

log = logging.getLogger(__name__)

COMPLAINT = "trigger-failure"
MAX_FAILURES = 5
MAX_FAILED_LOOKS = 150
"""About a day of them."""
_REASON_CHARACTERS = 500


@dataclass(frozen=True)
class FailureNotice:
    name: str
    reason: str
    paused: bool = False
    in_a_row: int = 0
    """Set when it is time to ping those who answer for it."""
    event: str = ""
    firing: int | None = None
    """One that can be retried."""
    in_thread: bool = False


def in_thread(run: Run, entry: TriggerEntry, reason: str) -> NewRun:
    """The notice for an alert whose work cannot start.

    It is not counted: a pause would keep later alerts from people.
    """
    return NewRun(
        f"{run.key}/failure", COMPLAINT, run.origin, FailureNotice(entry.name, reason, in_thread=True)
    )


def count(
    run: Run,
    audit: Audit,
    entry: TriggerEntry,
    reason: str,
    firing: Firing | None = None,
    most: int = MAX_FAILURES,
) -> int:
    """Stage one more failure, of a firing or else of a poll, and return how many there are in a row.

    A failed look loses nothing, so it is told only when it has lasted, and when the trigger pauses.
    """
    failures = (entry.state.failures if firing else entry.state.failed_looks) + 1
    reason = audit.redactor.redact(reason)[:_REASON_CHARACTERS]
    pauses = failures >= most and not entry.state.paused
    # Why its work failed may be a hook's words about the event, which belong in its channel alone.
    logged = f"See run {run.id}." if firing else reason
    log.warning("The trigger %s of %s failed: %s", entry.name, entry.workspace, logged)
    run.stage(
        store.set_state(entry.workspace, entry.id, **{"failures" if firing else "failed_looks": failures})
    )
    if pauses:
        why = f"It failed {failures} times in a row. {logged}"
        run.stage(store.set_state(entry.workspace, entry.id, paused=why))
        audit.note(run, "trigger.pause", f"{entry.name}: {why}", success=False)
    pings = pauses or failures == MAX_FAILURES
    if pings or firing:
        event = firing and firing.event
        may_retry = firing and not (event and event.group)
        complaint = FailureNotice(
            entry.name,
            reason,
            pauses,
            failures if pings else 0,
            event.title if event else "",
            run.id if may_retry else None,
        )
        origin = entry.origin(run.origin.surface)
        run.stage(runs.start(NewRun(f"{run.key}/failure:{run.id}", COMPLAINT, origin, complaint)))
    return failures


@dataclass(frozen=True)
class FailureNoticeKind:
    chat: Chat
    claims: ChannelClaims

    async def advance(self, run: Run) -> None:
        """Post the notice in the trigger's channel or, if the channel or the owner's rights are at fault, in private.

        That says nothing of the event, which they may no longer be allowed to see.
        """
        thread, complaint = await self.chat.open(run), load(FailureNotice, run.input)
        if complaint.in_thread:
            await thread.outbox.send("card", _card(complaint))
            return
        if "people" not in run.journal:
            try:
                await self._tell_channel(thread, complaint)
                return
            except UnavailableError:
                raise
            except WatchbillError:
                run.record("people", await _responsible(thread))
        await tell_each(thread, run.journal["people"], _card(complaint, ("Workspace", run.origin.workspace)))

    async def _tell_channel(self, thread: Thread, complaint: FailureNotice) -> None:
        go_to(thread.run, (await find_channel(thread, self.claims)).key)
        await owner_now(thread)
        card = _card(complaint, ("Event", complaint.event))
        if complaint.firing:
            card = replace(card, buttons=(Button("Retry", f"triggers retry {complaint.firing}"),))
        if complaint.in_a_row:
            card = replace(card, notify=tuple(await _responsible(thread)))
        await thread.outbox.send("card", card)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        """Do nothing: the log and `/triggers` say the same."""


async def _responsible(thread: Thread) -> list[str]:
    return await admins_of(thread) if thread.for_bot else [thread.run.origin.requester]


def _card(complaint: FailureNotice, *facts: tuple[str, str]) -> Card:
    title = f"The trigger {complaint.name} failed"
    if complaint.in_a_row:
        title += (
            f" {complaint.in_a_row} times in a row, and {'is paused' if complaint.paused else 'keeps trying'}"
        )
    if complaint.paused:
        facts += (("To start it again", f"/triggers resume {complaint.name}"),)
    return Card(title, complaint.reason, tuple(fact for fact in facts if fact[1]))
