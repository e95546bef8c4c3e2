"""Who may decide an approval, asked at the moment of the press."""

import asyncio
from dataclasses import dataclass, replace
from typing import cast, get_args

from core.base.db import Row
from core.base.errors import RefusalError
from core.base.records import load
from core.chat.commands import Invocation
from core.runs import store as runs
from core.safety.approvals import editing, store
from core.safety.approvals.approval import APPROVAL, ApprovalRequest
from core.safety.approvals.verdict import requirement
from core.safety.approvals.votes import Choice, DecidedError, Vote, for_audit, may_approve, tally
from core.safety.audit import Audit


@dataclass(frozen=True)
class Presses:
    audit: Audit

    async def decide(self, invocation: Invocation) -> str | None:
        row, person, run = await invocation.target(APPROVAL), invocation.person, invocation.thread.run
        word, _, typed_reason = invocation.arguments.partition(" ")[2].partition(" ")
        if word not in get_args(Choice):
            raise RefusalError("Decide with the card's buttons.")
        proposal, choice = load(ApprovalRequest, row["input"]), cast(Choice, word)
        try:
            await _check(invocation, row, proposal, choice)
        except RefusalError as refusal:
            self.audit.note(
                run, "approval.refused", f"{proposal.subject.tool}: {for_audit(refusal)}", success=False
            )
            raise
        reason = invocation.call.values.get("reason", "").strip() if typed_reason else ""
        vote = Vote(person.key, person.name, choice, reason)
        if choice == "edit":
            vote = await _with_edits(vote, row["id"], proposal, invocation)
        run.stage(runs.signal(row["id"], vote))
        if row["holds"] and choice != "deny":
            return (
                "Noted. The agent is reading what was just said, and this counts if it still wants that call."
            )
        return None


async def _with_edits(
    vote: Vote, approval_id: int, proposal: ApprovalRequest, invocation: Invocation
) -> Vote:
    before, values = proposal.subject.arguments, invocation.call.values
    if proposal.spec is None or not await editing.is_allowed(invocation.thread.run, approval_id):
        raise RefusalError("That cannot be edited. Deny it, and start it again with other values.")
    if not values:
        raise RefusalError("Edit a call with its card's Edit button.")
    arguments = await asyncio.to_thread(editing.edited, proposal.spec, before, values)
    return replace(vote, choice="approve") if arguments == before else replace(vote, arguments=arguments)


async def _check(invocation: Invocation, row: Row, proposal: ApprovalRequest, choice: Choice) -> None:
    thread, person, run = invocation.thread, invocation.person, invocation.thread.run
    required = requirement(thread.workspace.config, proposal.subject)
    signals, pauses = await run.db.batch(runs.signals(row["id"]), store.paused(row["workspace"]))
    votes = [*proposal.votes, *(load(Vote, signal["payload"]) for signal in signals)]
    decision, so_far = await tally(thread, votes, required, row["requester"])
    if decision:
        already = f"That was already {decision.outcome}"
        raise DecidedError(f"{already} by {decision.names}.", f"{already}.")
    if row["result"] or row["ending"] or run.now() >= row["created_at"] + required.expires:
        raise RefusalError("That request has expired or was withdrawn.")
    if choice in ("thread", "always") and not proposal.may_be_granted(thread, required):
        raise RefusalError("That call must be confirmed every time.")
    if choice == "always":
        await invocation.require_admin("always allow a tool")
    elif not await may_approve(thread, person, required):
        raise RefusalError("You are not among those who may decide that.")
    if choice in ("deny", "edit"):
        return
    if person.key == row["requester"] and not required.self_approval:
        raise RefusalError("You asked for that, so someone else must approve it.")
    if any(vote.by == person.key for vote in so_far):
        raise RefusalError("You have already approved. It takes another person too.")
    if pauses:
        raise RefusalError("Writes are paused. The card stays open until they are unpaused.")
