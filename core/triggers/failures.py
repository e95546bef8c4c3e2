"""What follows when a trigger fails: it says so, and after several failures in a row it pauses."""

import logging
from dataclasses import dataclass, replace
from typing import Literal

from core.audit import Audit
from core.chat import Card, Chat, Thread, top_of
from core.chat.claims import Claims
from core.errors import UnavailableError, WatchbillError
from core.records import load
from core.runs import Ending, NewRun, Run
from core.runs import store as runs
from core.triggers import store
from core.triggers.catalog import Entry
from core.triggers.placing import find_channel, owner_now

log = logging.getLogger(__name__)

COMPLAINT = "trigger-failure"
MAX_FAILURES = 5
_REASON_CHARACTERS = 500


@dataclass(frozen=True)
class Complaint:
    name: str
    reason: str
    paused: bool = False
    in_thread: bool = False


def in_thread(run: Run, entry: Entry, reason: str) -> NewRun:
    """For an alert whose work cannot start. That does not count: a pause would keep later alerts from people."""
    return NewRun(f"{run.key}/failure", COMPLAINT, run.origin, Complaint(entry.name, reason, in_thread=True))


def count(
    run: Run, audit: Audit, entry: Entry, counter: Literal["failures", "failed_looks"], reason: str
) -> int:
    """Stage one more failure, and return how many there are in a row. A look's first is not worth a message."""
    failures: int = getattr(entry.state, counter) + 1
    reason = audit.redactor.redact(reason)[:_REASON_CHARACTERS]
    pauses = failures >= MAX_FAILURES and not entry.state.paused
    # Why its work failed may be a hook's words about the event.
    logged = reason if counter == "failed_looks" else f"see run {run.id}"
    log.warning("The trigger %s of %s failed: %s", entry.name, entry.workspace, logged)
    run.stage(store.set_state(entry.workspace, entry.id, **{counter: failures}))
    if pauses:
        why = f"It failed {failures} times in a row. {reason}"
        run.stage(store.set_state(entry.workspace, entry.id, paused=why))
        audit.note(run, "trigger.pause", f"{entry.name}: {why}", success=False)
    if pauses or (failures == 1 and counter == "failures"):
        complaint = Complaint(entry.name, reason, pauses)
        origin = entry.origin(run.origin.surface)
        run.stage(runs.start(NewRun(f"{run.key}/failure", COMPLAINT, origin, complaint)))
    return failures


@dataclass(frozen=True)
class ComplaintKind:
    chat: Chat
    claims: Claims

    async def advance(self, run: Run) -> None:
        """In the trigger's channel, unless that or its owner's place in it is what fails. Then in private."""
        thread, complaint = await self.chat.open(run), load(Complaint, run.input)
        if complaint.in_thread:
            await thread.outbox.send("card", _card(complaint, run.origin.workspace))
            return
        if "people" not in run.journal:
            try:
                await self._tell_channel(thread, complaint)
                return
            except UnavailableError:
                raise
            except WatchbillError:
                run.record("people", await _responsible(thread))
        for person in run.journal["people"]:
            try:
                _go(run, await thread.surface.direct_channel(person))
                await thread.outbox.send(person, _card(complaint, run.origin.workspace))
            except UnavailableError:
                raise
            except WatchbillError as error:
                log.warning("%s cannot be told about the trigger %s. %s", person, complaint.name, error)

    async def _tell_channel(self, thread: Thread, complaint: Complaint) -> None:
        _go(thread.run, (await find_channel(thread, self.claims)).key)
        await owner_now(thread)
        notify = tuple(await _responsible(thread)) if complaint.paused else ()
        await thread.outbox.send(
            "card", replace(_card(complaint, thread.run.origin.workspace), notify=notify)
        )

    async def wind_up(self, run: Run, ending: Ending) -> None:
        """The log and `/triggers` say the same."""


def _go(run: Run, channel: str) -> None:
    run.origin = replace(run.origin, audience=channel, conversation=top_of(channel))


async def _responsible(thread: Thread) -> list[str]:
    origin = thread.run.origin
    if not thread.for_bot:
        return [origin.requester]
    platform = origin.audience.partition(":")[0]
    admins = [key for key in thread.workspace.config.admins if key.startswith(f"{platform}:")]
    return (admins or list(await thread.surface.admins(origin)))[:10]


def _card(complaint: Complaint, workspace: str) -> Card:
    facts = [("Workspace", workspace)]
    if not complaint.paused:
        return Card(f"The trigger {complaint.name} failed", complaint.reason, tuple(facts))
    facts.append(("To start it again", f"/triggers resume {complaint.name}"))
    title = f"The trigger {complaint.name} is paused, after {MAX_FAILURES} failures in a row"
    return Card(title, complaint.reason, tuple(facts))
