"""The run of an approval: it shows a card, reminds, and waits for enough votes or its expiry."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from core.base.db import as_json
from core.base.records import load
from core.chat import Button, Card, Chat, Field, File, Form, Thread
from core.chat.channel_claims import ChannelClaims
from core.chat.waiting_card import WaitingCard
from core.engine.agents.store import add_aside
from core.models import ToolSpec
from core.runs import Ending, Run, Suspend
from core.runs import store as runs
from core.safety.approvals import editing, store
from core.safety.approvals.covering import CoveredCall, show_calls
from core.safety.approvals.render import CARD_CHARACTERS, preview, show_arguments, visible
from core.safety.approvals.verdict import CallFacts, Requirement, requirement
from core.safety.approvals.votes import ApprovalDecision, Vote, tally
from core.safety.audit import Audit
from core.safety.danger import EXACT

APPROVAL = "approval"
SUPERSEDED = Ending("stopped", "After what was said in the thread, the agent no longer wants this call.")
_MOVED = Ending("stopped", "This channel now belongs to another workspace. Ask again to go on there.")
_DOUBTS = 4
_REMINDERS = (0.5, 0.9)
_FILE_NAME = "arguments.txt"
_REASON_CHARACTERS = 500
_SCOPES = {"thread": ", and allowed in this thread", "always": ", and always allowed"}


@dataclass(frozen=True)
class ApprovalRequest:
    """The input of an approval."""

    subject: CallFacts
    agent: str
    requester_name: str
    preview: str = ""
    spec: ToolSpec | None = None
    """The tool, if an approver may edit the arguments."""
    votes: tuple[Vote, ...] = ()
    """That of the approver who wrote these arguments."""
    covers: tuple[CoveredCall, ...] = ()
    """Later calls that its card shows, and that then need no card of their own."""

    def may_be_granted(self, thread: Thread, required: Requirement) -> bool:
        return not required.reasons and self.subject.effect != "read" and store.may_grant(thread)

    @cached_property
    def shown(self) -> str:
        arguments = f"{visible(self.preview)}\n\n{show_arguments(self.subject.arguments)}".lstrip("\n")
        return arguments + show_calls(self.covers)


async def _rendered_request(run: Run) -> ApprovalRequest:
    """The run's input, with `shown` worked out off the event loop: a large argument takes a second."""
    request = load(ApprovalRequest, run.input)
    await asyncio.to_thread(lambda: request.shown)
    return request


@dataclass(frozen=True)
class ApprovalKind:
    chat: Chat
    audit: Audit
    claims: ChannelClaims

    async def advance(self, run: Run) -> ApprovalDecision:
        thread, proposal = await self.chat.open(run), await _rendered_request(run)
        if "decision" in run.journal:
            return await _announce(thread, proposal)
        if await self._has_left_its_workspace(thread):
            run.stage(runs.end_each(f"WITH {runs.ANCESTRY} SELECT id FROM ancestry", _MOVED, id=run.id))
            raise Suspend
        required = requirement(thread.workspace.config, proposal.subject)
        expiry = run.created_at + required.expires
        votes = [*proposal.votes, *load(list[Vote], run.signals)]
        if run.is_held:
            votes = [vote for vote in votes if vote.choice == "deny"] or votes[: required.approvals - 1]
            votes = [vote for vote in votes if vote.choice != "edit"]
        decision, so_far = await tally(thread, votes, required, run.origin.requester)
        if decision or run.now() >= expiry:
            self._record(run, proposal, decision or ApprovalDecision("expired"))
            await run.publish(run.journal["decision"])
            return await _announce(thread, proposal)
        if "asked" not in run.journal:
            run.record("asked", True)
            self.audit.note(run, "approval.asked", f"{proposal.subject.tool} {proposal.shown[:10_000]}")
        shown = proposal.shown
        if len(shown) > CARD_CHARACTERS:
            await thread.outbox.send("arguments", File(_FILE_NAME, shown.encode()))
        card = await _open_card(thread, proposal, required, so_far, expiry)
        await WaitingCard(thread).show(card)
        raise await WaitingCard(thread).wait(card, await _remind(thread, card, required, expiry))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        thread, proposal = await self.chat.open(run), await _rendered_request(run)
        if "decision" in run.journal:
            await _announce(thread, proposal)
            return
        title = "Superseded" if ending == SUPERSEDED else "Withdrawn"
        await _close(thread, proposal, title, (("Why", ending.reason),))
        self.audit.note(run, "approval.withdrawn", f"{proposal.subject.tool}: {ending.reason}", success=False)

    async def _has_left_its_workspace(self, thread: Thread) -> bool:
        """The platform is asked only if some workspace's `channels` have changed since the card was made."""
        run = thread.run
        claims = hashlib.sha256(as_json(sorted(self.chat.workspaces.claims.items())).encode()).hexdigest()
        if "claims" not in run.journal:
            run.record("claims", claims)
        if run.journal["claims"] == claims or await thread.visibility() == "direct":
            return False
        channel = await thread.surface.find_channel(run.origin)
        return channel is not None and (await self.claims.workspace_of(channel)).name != run.origin.workspace

    def _record(self, run: Run, proposal: ApprovalRequest, decision: ApprovalDecision) -> None:
        tool = proposal.subject.tool
        run.record("decision", decision)
        run.mark("decision", outcome=decision.outcome, tool=tool)
        details = " ".join([tool, *(vote.reason for vote in decision.votes)]).strip()
        deciders = ",".join(vote.by for vote in decision.votes) or None
        self.audit.note(
            run,
            f"approval.{decision.outcome}",
            details,
            user=deciders,
            success=decision.outcome == "approved",
        )
        what = f"{decision.names} {decision.outcome}" if decision.votes else "Nobody decided on"
        run.stage(add_aside(run.origin, f"{what} the call of {tool} ({run.now():%Y-%m-%d %H:%M %Z})."))
        for vote in decision.votes:
            for grant in proposal.subject.grants if vote.choice in _SCOPES else ():
                run.stage(store.grant(run.origin, grant, vote.by, everywhere=vote.choice == "always"))
                scope = "always" if vote.choice == "always" else f"for {run.origin.requester} in one thread"
                self.audit.note(run, "grant", f"{grant} {scope}", user=vote.by)


def covered(scopes: Sequence[str]) -> str:
    """Say how far a grant for these reaches."""
    named = ("this exact call" if scope.startswith(EXACT) else scope for scope in scopes)
    return visible(", ".join(dict.fromkeys(named)))[:_REASON_CHARACTERS]


def _card(proposal: ApprovalRequest, title: str, facts: Sequence[tuple[str, str]]) -> Card:
    shown = preview(proposal.shown, f"are in the file {_FILE_NAME} above")
    asked = ("Asked by", f"{visible(proposal.requester_name)}, through {proposal.agent}")
    return Card(f"{title}: {proposal.subject.tool}", facts=(asked, *facts), verbatim=shown)


async def _open_card(
    thread: Thread, proposal: ApprovalRequest, required: Requirement, so_far: Sequence[Vote], expiry: datetime
) -> Card:
    run = thread.run
    approvers = [key for circle in required.circles for key in circle]
    subject = proposal.subject
    usual = "Text that I read may have shaped it." if subject.effect == "read" else "It can change something."
    facts = [("Why", " ".join(required.reasons)[:_REASON_CHARACTERS] or usual)]
    if subject.doubts:
        facts.append(("Sources", visible(" ".join(subject.doubts[:_DOUBTS]))[: 2 * _REASON_CHARACTERS]))
    if not approvers:
        facts.append(("Approvers", "None are named, so admins decide, the platform's own included."))
        if "admins" not in run.journal:
            run.record("admins", await thread.surface.admins(run.origin))
        approvers = [*thread.workspace.config.admins, *run.journal["admins"]]
    if required.approvals > 1 or not required.self_approval:
        others = "" if required.self_approval else f", not counting {proposal.requester_name}"
        facts.append(("Approvals", f"{len(so_far)} of {required.approvals}{others}"))
    if so_far:
        facts.append(("Approved so far by", ", ".join(vote.by_name for vote in so_far)))
    reason = Form("Deny", (Field("reason", "Why? The agent will read this.", required=False),))
    buttons = [
        Button("Approve", f"decide {run.id} approve", "primary"),
        Button("Deny", f"decide {run.id} deny", "danger"),
        Button("Deny with a reason", f"decide {run.id} deny reason", form=reason),
    ]
    if proposal.may_be_granted(thread, required):
        if subject.scopes:
            facts.append(("Allowing covers only", covered(subject.scopes)))
        buttons += [
            Button("Allow in this thread", f"decide {run.id} thread"),
            Button("Always allow", f"decide {run.id} always"),
        ]
    if proposal.spec and (form := editing.form(subject.arguments)) and await editing.is_allowed(run, run.id):
        buttons.append(Button("Edit", f"decide {run.id} edit", form=form))
    return replace(
        _card(proposal, "Approval needed", facts),
        buttons=tuple(buttons),
        notify=tuple(dict.fromkeys(approvers))[:20],
        times=(("Asked", run.created_at), ("Expires", expiry)),
    )


async def _remind(thread: Thread, card: Card, required: Requirement, expiry: datetime) -> datetime:
    """Send the latest reminder that is due, and return when to wake next."""
    run = thread.run
    moments = [run.created_at + required.expires * share for share in _REMINDERS]
    due = sum(moment <= run.now() for moment in moments)
    if due:
        reminder = Card(f"Still waiting. {card.title}", notify=card.notify, times=card.times)
        await thread.outbox.send(f"reminder:{due}", reminder)
    return [*moments, expiry][due]


async def _announce(thread: Thread, proposal: ApprovalRequest) -> ApprovalDecision:
    decision = load(ApprovalDecision, thread.run.journal["decision"])
    await _close(thread, proposal, decision.outcome.capitalize(), _facts(decision, proposal.subject))
    return decision


def _facts(decision: ApprovalDecision, subject: CallFacts) -> tuple[tuple[str, str], ...]:
    if decision.outcome == "expired":
        return (("Why", "Nobody decided in time."),)
    last = decision.votes[-1]
    who = (f"{decision.outcome.capitalize()} by", decision.names + _SCOPES.get(last.choice, ""))
    if last.arguments is not None:
        return who, ("Changed to", show_arguments(last.arguments)[:_REASON_CHARACTERS])
    if last.choice in _SCOPES and subject.scopes:
        return who, ("That covers only", covered(subject.scopes))
    return (who, ("Reason", last.reason[:_REASON_CHARACTERS])) if last.reason else (who,)


async def _close(
    thread: Thread, proposal: ApprovalRequest, title: str, facts: Sequence[tuple[str, str]]
) -> None:
    card = _card(proposal, title, facts)
    if title == "Withdrawn" and not thread.outbox.has("card"):
        await thread.outbox.send("card", card)
    await WaitingCard(thread).close(card)
    for number in range(len(_REMINDERS)):
        await thread.outbox.send(f"reminder:{number + 1}", None)
