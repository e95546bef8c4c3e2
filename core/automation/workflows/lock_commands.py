"""`/lock`, `/unlock` and `/locks`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice, product

from core.automation.workflows import lock_store
from core.automation.workflows.locks import describe_freeze, describe_run
from core.base.db import Row
from core.base.errors import RefusalError
from core.base.text import counted
from core.chat.commands import Invocation
from core.chat.reach_store import Reach
from core.runs import Ending
from core.runs import store as runs
from core.safety.approvals.admission import judge_start
from core.safety.approvals.verdict import CallFacts
from core.safety.audit import Audit
from core.workspaces import Workspace
from core.workspaces.problems import nearest
from core.workspaces.workflows import Workflow, fill, lock_name, references

MAX_FREEZES = 100
MAX_REASON = 300
_MOST_NAMES, _NAMES_SHOWN = 1000, 10
_ANY = "*"
_FIRST_WORD = re.compile(r"""\s*(?:["'`“„‘]([^"'`“”‘’]+)["'`“”‘’]|(\S*?)[:,]?)(?:\s+(.*))?""", re.DOTALL)


def _names_of(workflow: Workflow) -> list[str]:
    """The locks that a workflow can take. A star stands for an input that has no choices."""
    if not workflow.lock:
        return []
    used = list(dict.fromkeys(references(workflow.lock)))
    inputs = [workflow.inputs[name] for name in used]
    options = [wanted.spelled_choices or [_ANY] for wanted in inputs]
    return [
        lock_name(fill(workflow.lock, dict(zip(used, values, strict=True)).__getitem__))
        for values in islice(product(*options), _MOST_NAMES)
    ]


def _can_take(workflow: Workflow, name: str) -> bool:
    # A star in what was typed is no pattern, and so freezes nothing.
    return _ANY not in name and any(
        fnmatchcase(name, each.replace("[", "[[]")) for each in _names_of(workflow)
    )


def _all_names(workspace: Workspace) -> list[str]:
    return list(dict.fromkeys(n for each in workspace.workflows.values() for n in _names_of(each.value)))


def fixed_names(workspace: Workspace) -> list[str]:
    """The locks that the workspace's files spell out. Any other name may hold what someone typed in private."""
    return [name for name in _all_names(workspace) if _ANY not in name]


def _split(arguments: str) -> tuple[str, str]:
    parts = _FIRST_WORD.fullmatch(arguments)
    assert parts
    return lock_name(parts[1] or parts[2]), " ".join((parts[3] or "").split())


@dataclass(frozen=True)
class LockCommands:
    audit: Audit

    async def lock(self, invocation: Invocation) -> str:
        thread, run = invocation.thread, invocation.thread.run
        name, reason = _split(invocation.arguments)
        if not name:
            raise RefusalError(f"Write `/lock NAME REASON`. {_known(thread.workspace, name)}")
        if len(reason) > MAX_REASON:
            raise RefusalError(f"Nothing is frozen yet. Give a reason of at most {MAX_REASON} characters.")
        takers = [each.value for each in thread.workspace.workflows.values() if _can_take(each.value, name)]
        if not await _may_freeze(invocation, takers):
            self.audit.note(run, "lock.refused", f"freeze {name}", success=False)
            raise RefusalError(
                "Only admins, approvers and members who may start its workflow can freeze a lock."
            )
        freezes, queue = await run.db.batch(
            lock_store.freezes(Reach.of(run.origin), None), lock_store.queued(Reach.of(run.origin), name)
        )
        if earlier := next((freeze for freeze in freezes if freeze["name"] == name), None):
            raise RefusalError(f"`{name}` is already {describe_freeze(earlier)}.")
        if len(freezes) >= MAX_FREEZES:
            raise RefusalError(f"{MAX_FREEZES} locks are frozen here already. `/unlock` one first.")
        run.stage(
            lock_store.freeze(run.origin, name, invocation.person.name, reason),
            lock_store.wake(run.origin.workspace, name),
        )
        self.audit.note(run, "lock.freeze", f"{name} {reason}".strip())
        said = [f"`{name}` is frozen until `/unlock {name}`."]
        if queue and queue[0]["held"]:
            said.append(
                f"It is held by {describe_run(queue[0])}, which may finish a call but begins no change."
            )
        if waiting := sum(not row["held"] for row in queue):
            said.append(f"Its queue keeps {counted(waiting, 'run')}.")
        if not (takers or queue):
            said.append(
                f"**No workflow here takes that lock, so this stops nothing.** {_known(thread.workspace, name)}"
            )
        elif await thread.visibility() != "public":
            said.append("Other channels are told that it is frozen, but not by whom or why.")
        return " ".join(said)

    async def unlock(self, invocation: Invocation) -> str:
        run, person = invocation.thread.run, invocation.person
        name, rest = _split(invocation.arguments)
        if rest.lower().lstrip("-—–") == "force":
            return await self._force(invocation, name)
        freezes = await run.db.rows(lock_store.freezes(Reach.of(run.origin), name or None))
        if not name:
            freezes = [each for each in freezes if each["requester"] == person.key and each["is_visible"]]
            if len(freezes) != 1:
                raise RefusalError("Write `/unlock NAME`. `/locks` lists them.")
            name = freezes[0]["name"]
        queue = await run.db.rows(lock_store.queued(Reach.of(run.origin), name))
        if not freezes and queue:
            raise RefusalError(
                f"`{name}` is not frozen. It is taken by {describe_run(queue[0])}, and is free when that ends. "
                f"An admin can stop it with `/unlock {name} force`."
            )
        if not freezes:
            raise RefusalError(f"`{name}` is not frozen. `/locks` lists those that are.")
        if freezes[0]["requester"] != person.key and not await invocation.thread.is_admin(person):
            self.audit.note(run, "lock.refused", f"unfreeze {name}", success=False)
            raise RefusalError(
                "Only the person who froze it, or one of this workspace's admins, can unlock it."
            )
        workspace = run.origin.workspace
        run.stage(
            lock_store.unfreeze(workspace, name, freezes[0]["requester"]), lock_store.wake(workspace, name)
        )
        self.audit.note(run, "lock.unfreeze", name)
        return f"`{name}` is unlocked." + (f" {counted(len(queue), 'run')} can now go on." if queue else "")

    async def _force(self, invocation: Invocation, name: str) -> str:
        """For a run that no worker will wind up, such as that of a terminal which has been closed."""
        await invocation.require_admin("take a lock from a run")
        run = invocation.thread.run
        if not (first := await run.db.row(lock_store.queued(Reach.of(run.origin), name))):
            raise RefusalError(f"No run has `{name}`.")
        ending = Ending("stopped", "An admin took its lock away.")
        run.stage(runs.end(first["run_id"], ending), lock_store.leave(first["run_id"]))
        self.audit.note(run, "lock.force", f"{name} from run {first['run_id']}")
        return (
            f"Stopped {describe_run(first)}, and took `{name}` from it. A call under way may yet take effect."
        )


async def _may_freeze(invocation: Invocation, takers: Sequence[Workflow]) -> bool:
    thread, person = invocation.thread, invocation.person
    if await thread.is_admin(person) or await thread.is_among(person, thread.workspace.config.approvers):
        return True
    if person.standing != "member":
        return False
    for workflow in takers:
        with suppress(RefusalError):
            await judge_start(thread, person, CallFacts(f"workflow:{workflow.name}", "", "read", {}))
            return True
    return not takers


def _known(workspace: Workspace, typed: str) -> str:
    if not (names := _all_names(workspace)):
        return "A workflow names its lock under `lock`."
    meant = nearest(typed, fixed_names(workspace), 0.8)
    listed = ", ".join(f"`{name.replace(_ANY, '…')}`" for name in names[:_NAMES_SHOWN])
    return f"Did you mean `{meant}`?" if meant else f"Its workflows take {listed}."


async def list_locks(invocation: Invocation) -> str:
    run, fixed = invocation.thread.run, fixed_names(invocation.thread.workspace)
    freezes, queued = await run.db.batch(
        lock_store.freezes(Reach.of(run.origin), None), lock_store.queued(Reach.of(run.origin), None)
    )
    rows = [*freezes, *queued]
    shown = sorted({row["name"] for row in rows if row["is_visible"] or row["name"] in fixed})
    lines = [f"- `{name}`: {_standing(name, freezes, queued)}" for name in shown]
    if hidden := len({row["name"] for row in rows}) - len(shown):
        lines.append(f"- {counted(hidden, 'lock')} that only other channels can see")
    return "\n".join(lines) or "No lock is held or frozen."


def _standing(name: str, freezes: Sequence[Row], queued: Sequence[Row]) -> str:
    queue = [row for row in queued if row["name"] == name]
    parts = [describe_freeze(freeze) for freeze in freezes if freeze["name"] == name]
    parts += [f"held by {describe_run(row)}" for row in queue if row["held"]]
    if waiting := [row for row in queue if not row["held"]]:
        parts.append(f"{len(waiting)} waiting, next {describe_run(waiting[0])}")
    return "; ".join(parts)
