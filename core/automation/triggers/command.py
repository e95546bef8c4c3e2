"""`/triggers`."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from core.automation.triggers import catalog, store
from core.automation.triggers.catalog import TriggerEntry
from core.automation.triggers.events import Firing, new_firing
from core.automation.triggers.times import describe
from core.base.errors import RefusalError
from core.base.records import load
from core.base.text import clip, inline_code
from core.chat import Chat
from core.chat.commands import Invocation
from core.chat.store import visible_addresses
from core.runs import Ending, Scheduler
from core.runs import store as runs
from core.runs.types import FIRING
from core.safety.approvals import store as approvals
from core.safety.audit import Audit
from core.workspaces import Workspace
from core.workspaces.problems import nearest

USAGE = "list|pause NAME|resume NAME|run NAME|delete NAME"
_HELP = "Write `/triggers` and one of: `list`, `pause NAME`, `resume NAME`, `run NAME`, `delete NAME`."
_PROMPT_CHARACTERS = 100
_COMMITTED_SECONDS = 0.5


def choices(workspace: Workspace) -> list[str]:
    return [f"{verb} {name}" for verb in ("pause", "resume", "run") for name in workspace.config.triggers]


@dataclass(frozen=True)
class TriggersCommand:
    chat: Chat
    scheduler: Scheduler
    audit: Audit

    async def __call__(self, invocation: Invocation) -> str:
        run = invocation.thread.run
        verb, *names = invocation.arguments.lower().replace("`", "").split() or ["list"]
        if (verb, names) == ("list", []):
            return await _list(invocation)
        acts = {"pause": _pause, "resume": _resume, "run": self._run, "delete": _delete}
        if len(names) != 1 or verb not in (*acts, "retry"):
            raise RefusalError(_HELP)
        if verb == "retry":
            entry, firing = await _failed(replace(invocation, arguments=names[0]))
            acts[verb] = partial(self._start, firing=firing, event_id=f"retry {int(names[0])}")
        else:
            entry = await _named(invocation, names[0])
        if entry.trigger.owner != invocation.person.key:
            await invocation.require_admin(f"{verb} a trigger that is not their own")
        answer = await acts[verb](invocation, entry)
        self.audit.note(run, f"trigger.{verb}", entry.name)
        self.scheduler.look_again(_COMMITTED_SECONDS)
        return answer

    async def _run(self, invocation: Invocation, entry: TriggerEntry) -> str:
        return await self._start(invocation, entry, Firing(entry.id, by_hand=True), invocation.thread.run.key)

    async def _start(self, invocation: Invocation, entry: TriggerEntry, firing: Firing, event_id: str) -> str:
        run = invocation.thread.run
        if await run.db.rows(approvals.paused(entry.workspace)):
            raise RefusalError("The workspace is paused, and so are its triggers. See `/unpause`.")
        if not (surface := self.chat.surface_of(entry.trigger.channel)):
            raise RefusalError(
                f"Its channel, {inline_code(entry.trigger.channel)}, cannot be reached from here."
            )
        new = new_firing(invocation.thread.workspace, entry, surface, firing, event_id)
        if await run.db.rows(store.known_runs([new.key])):
            raise RefusalError("That has been retried already.")
        run.stage(runs.start(new))
        return f"Started `{entry.name}`. It posts only if it has something to say."


async def _visible(invocation: Invocation) -> tuple[list[TriggerEntry], list[TriggerEntry]]:
    """The triggers of the channels that this one may know of, and the rest of workspace.yaml's by name alone."""
    run = invocation.thread.run
    places = {row["address"] for row in await run.db.rows(visible_addresses(run.origin.audience))}
    found = await catalog.entries(run.db, [invocation.thread.workspace])
    return (
        [entry for entry in found if entry.trigger.channel in places],
        [entry for entry in found if entry.trigger.channel not in places and not entry.created_at],
    )


async def _named(invocation: Invocation, name: str) -> TriggerEntry:
    visible = [entry for entries in await _visible(invocation) for entry in entries]
    named = [entry for entry in visible if entry.name == name]
    here = [e for e in named if e.created_at and e.trigger.channel == invocation.thread.run.origin.audience]
    if here or len(named) == 1:
        return (here or named)[0]
    if named:
        raise RefusalError(
            "Several channels have a trigger of that name. Write this in the one that you mean."
        )
    meant = nearest(name, [entry.name for entry in visible])
    hint = f"Did you mean `{meant}`?" if meant else "`/triggers` lists those that there are."
    raise RefusalError(f"I know of no such trigger here. {hint}")


async def _failed(invocation: Invocation) -> tuple[TriggerEntry, Firing]:
    """Find the trigger and the firing behind the button on a failure's card."""
    row = await invocation.target(FIRING)
    firing = load(Firing, row["input"])
    entry = await catalog.find(invocation.thread.run.db, invocation.thread.workspace, firing.trigger)
    if entry is None or row["status"] != "failed" or (firing.event and firing.event.group):
        raise RefusalError("That cannot be retried. Its trigger may be gone.")
    return entry, replace(firing, by_hand=True, again=firing.again or row["id"])


async def _list(invocation: Invocation) -> str:
    run = invocation.thread.run
    shown, elsewhere = await _visible(invocation)
    lines = [_line(entry, run.now(), run.origin.audience) for entry in shown]
    lines += map(_name_only, elsewhere)
    if not lines:
        return "There are no triggers here. Ask an agent that has `create_trigger`, or add one to workspace.yaml."
    if await run.db.rows(approvals.paused(run.origin.workspace)):
        lines.insert(0, "The workspace is paused, so all of these are held.\n")
    return "\n".join(lines)


def _name_only(entry: TriggerEntry) -> str:
    line = f"- **{entry.name}**: from workspace.yaml. Ask in its channel for more."
    return f"{line} **Paused**" if entry.state.paused else line


def _line(entry: TriggerEntry, now: datetime, here: str) -> str:
    trigger, state = entry.trigger, entry.state
    when = (
        f"on messages that match {inline_code(trigger.message)}"
        if trigger.message
        else describe(trigger, now, 1)
    )
    what = (
        f"the workflow `{trigger.workflow}`"
        if trigger.workflow
        else inline_code(clip(trigger.prompt or "", _PROMPT_CHARACTERS))
    )
    place = "here" if trigger.channel == here else f"in {inline_code(trigger.channel)}"
    whose = f"Made by {inline_code(entry.owner_name)}" if entry.created_at else "From workspace.yaml"
    line = f"- **{entry.name}**: {when}. Runs {what} {place}. {whose}."
    if state.paused:
        return f"{line} **Paused**: {inline_code(state.paused)}"
    failed = max(state.failures, state.failed_looks)
    return f"{line} Failures in a row: {failed}." if failed else line


async def _pause(invocation: Invocation, entry: TriggerEntry) -> str:
    why = f"{invocation.person.name} paused it."
    invocation.thread.run.stage(store.set_state(entry.workspace, entry.id, paused=why))
    return f"`{entry.name}` is paused, until `/triggers resume {entry.name}`."


async def _resume(invocation: Invocation, entry: TriggerEntry) -> str:
    run = invocation.thread.run
    if not entry.state.paused:
        raise RefusalError(f"`{entry.name}` is not paused.")
    now = run.now()
    run.stage(
        store.set_state(
            entry.workspace, entry.id, paused=None, resumed_at=now, failures=0, failed_looks=0, look_at=now
        ),
        store.wake_firings(entry.workspace, entry.id),
    )
    return f"`{entry.name}` is on again."


async def _delete(invocation: Invocation, entry: TriggerEntry) -> str:
    run = invocation.thread.run
    if not entry.created_at:
        raise RefusalError(f"`{entry.name}` is in workspace.yaml. Remove it there, or pause it here.")
    ending = Ending("stopped", f"{invocation.person.name} deleted its trigger.")
    at_work = await run.db.rows(store.open_firings(entry.workspace, entry.id))
    run.stage(store.delete(entry.workspace, entry.id), *(runs.end(row["id"], ending) for row in at_work))
    return f"`{entry.name}` is deleted."
