"""Carries a call, or the start of a workflow or command, through its verdict and any approval cards."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import TURN, Person, Thread
from core.engine.tools import Call, Hearing, Tool
from core.runs import Ending, Suspend
from core.runs import store as runs
from core.safety.approvals import store
from core.safety.approvals.approval import APPROVAL, ApprovalRequest
from core.safety.approvals.cards import AskedCard, Cards, supersede
from core.safety.approvals.pending import waiting_calls
from core.safety.approvals.verdict import (
    Allow,
    CallFacts,
    Deny,
    GateState,
    Requirement,
    decide,
    matching,
    requirement,
)
from core.safety.approvals.votes import ApprovalDecision, DecidedError, Vote, may_approve, tally

START_CARD = ".start"
"""The name of the child that asks whether its parent may start. No step of a workflow can have it."""

_RETARGETED = "Its server was pointed elsewhere after the last card, so that approval does not carry over."
_READ_FIRST = "Not run: the person has written again. Read that first."
_SET_ASIDE = (
    "Not run yet: something was said while it awaited approval. Read that first. If exactly this call is still "
    "wanted, make it again now, beside any reply, and its card stays open. Otherwise the card is closed."
)


class OvertakenError(RefusalError):
    """The call is not refused, but the model must first hear what people have said."""


async def judge(
    thread: Thread, person: Person, subject: CallFacts, standing: GateState
) -> Allow | Deny | Requirement:
    if person.standing == "unknown":
        return Deny("The platform would not say who is asking.")
    config = thread.workspace.config
    lists = {rule.requesters for rule in matching(config, subject) if rule.requesters is not None}
    among = {named: await thread.is_among(person, named) for named in lists}
    return decide(config, subject, standing, lambda named: among[tuple(named)])


async def judge_start(thread: Thread, person: Person, subject: CallFacts) -> Allow | Requirement:
    """Judge the start of a workflow or a plugin's command, or raise `RefusalError`.

    Only rules and the subject's concerns count. Modes and grants are for the calls that it goes on to make.
    """
    if not (subject.concerns or matching(thread.workspace.config, subject)):
        return Allow("no rule names it")
    verdict = await judge(thread, person, subject, GateState("auto"))
    if isinstance(verdict, Deny):
        raise RefusalError(verdict.reason)
    return verdict


async def admit_start(
    thread: Thread,
    person: Person,
    verdict: Allow | Requirement,
    make_request: Callable[[], Awaitable[ApprovalRequest]],
) -> None:
    """Return once what `judge_start` asked for is given. Raises `RefusalError`, or `Suspend` to wait for people."""
    run = thread.run
    if card := run.child(START_CARD):
        if not card.finished:
            raise Suspend
        await _require_approval(
            thread, load(ApprovalDecision, card.result) if card.result else None, verdict, person
        )
    elif isinstance(verdict, Requirement):
        request = await make_request()
        await refuse_if_pointless(thread, person, request.subject, verdict)
        raise Suspend(children=[run.new_child(START_CARD, APPROVAL, request)])


@dataclass(frozen=True)
class Admission:
    examine: Callable[[Call], Awaitable[tuple[CallFacts, str]]]
    as_called: Callable[[Tool, Mapping[str, Any]], Awaitable[Tool]]
    cards: Cards
    hearing: Hearing | None

    async def decide(self, call: Call) -> tuple[Call, str]:
        """Return the call as it may run, and why it may. Raises `RefusalError`, or `Suspend` to wait for people."""
        thread, run = call.thread, call.thread.run
        *names, free = self.cards.chain_for(call.step, call.tool.name, call.arguments)
        asked = [self.cards.by_name[name] for name in names]
        card = asked[-1] if asked else None
        if (
            card
            and card.may_still_pass
            and self.hearing
            and await self.hearing.has_news(call, card_waits=True)
        ):
            self.cards.set_aside(call.step, names[0])
            raise OvertakenError(_SET_ASIDE)
        call = await self._as_edited(call, asked)
        subject, preview = await self.examine(call)
        # Days may have passed, and the requester may have left.
        person = await thread.requester(fresh=True) if card else call.person
        verdict = await judge(thread, person, subject, await store.standing(thread))
        if isinstance(verdict, Deny):
            if card:
                run.stage(runs.end(card.child.id, Ending("stopped", verdict.reason)))
            raise RefusalError(verdict.reason)
        request = ApprovalRequest(subject, call.agent.name, person.name, preview, call.tool.spec)
        if card is None:
            if isinstance(verdict, Requirement) or subject.effect != "read":
                await self._before_anything_new(call)
            if isinstance(verdict, Allow):
                return call, verdict.reason
            if not preview and (why := await _covered(thread, person, subject, verdict)):
                return call, why
            await refuse_if_pointless(thread, person, subject, verdict)
        # Once people were asked, their answer stands, whatever has been granted since.
        elif card.may_still_pass and card.request.subject.target not in ("", subject.target):
            run.stage(runs.end(card.child.id, Ending("stopped", "Its server now points elsewhere.")))
            request = replace(request, subject=replace(subject, concerns=(*subject.concerns, _RETARGETED)))
        elif (decision := card.decision) and decision.outcome == "edited":
            request = replace(request, votes=_carried_over(thread, card, decision, subject))
            required = requirement(thread.workspace.config, subject)
            if (await tally(thread, request.votes, required, person.key))[0]:
                return call, "edited and approved"
        else:
            self.cards.release(card)
            run.join(names[-1], APPROVAL, card.request)
            await _require_approval(thread, card.decision, verdict, person)
            return call, "approved"
        raise Suspend(children=[run.new_child(free, APPROVAL, request)])

    async def _before_anything_new(self, call: Call) -> None:
        if self.hearing and await self.hearing.has_news(call, card_waits=False):
            raise OvertakenError(_READ_FIRST)
        supersede(call.thread.run)

    async def _as_edited(self, call: Call, asked: Sequence[AskedCard]) -> Call:
        for card in asked:
            if (decision := card.decision) and decision.outcome == "edited":
                arguments = decision.votes[0].arguments or {}
                call = replace(call, arguments=arguments, tool=await self.as_called(call.tool, arguments))
        return call


async def _covered(thread: Thread, person: Person, subject: CallFacts, required: Requirement) -> str | None:
    """Name the earlier card on which the call was approved, if that is all that its own card would take.

    That card gave no warnings about it, so a call that has any gets its own.
    """
    run = thread.run
    if run.parent_id is None or subject.dangers or subject.concerns or subject.doubts:
        return None
    for row in await run.db.rows(store.covering(run)):
        calls, decision = load(ApprovalRequest, row["input"]).covers, load(ApprovalDecision, row["result"])
        if (
            any(call.is_for(run.key, subject) for call in calls)
            and run.now() < row["decided_at"] + required.expires
            and (await tally(thread, decision.votes, required, person.key))[0]
        ):
            return f"approved on the card of run {row['id']}"
    return None


def _carried_over(
    thread: Thread, card: AskedCard, edit: ApprovalDecision, subject: CallFacts
) -> tuple[Vote, ...]:
    """An edit is also its writer's approval, unless it raises something that their card did not say."""
    before, now = (
        requirement(thread.workspace.config, one).reasons for one in (card.request.subject, subject)
    )
    vote = edit.votes[0]
    return (Vote(vote.by, vote.by_name, "approve"),) if set(now) <= set(before) else ()


async def _require_approval(
    thread: Thread, decision: ApprovalDecision | None, verdict: Allow | Requirement, person: Person
) -> None:
    """Raise `RefusalError`, unless the decision is an approval that is still enough."""
    if decision is None:
        raise RefusalError("The request for approval was withdrawn.")
    if decision.outcome == "expired":
        raise RefusalError("Nobody approved it in time.")
    if decision.outcome == "denied":
        reason = decision.votes[0].reason
        raise DecidedError(f"{decision.names} denied it{f': {reason}' if reason else '.'}", "It was denied.")
    if isinstance(verdict, Requirement) and not (await tally(thread, decision.votes, verdict, person.key))[0]:
        raise RefusalError("The rules have changed, and the approval that it got is no longer enough.")


async def refuse_if_pointless(
    thread: Thread, person: Person, subject: CallFacts, required: Requirement
) -> None:
    alone = required.approvals == 1 and required.self_approval and await may_approve(thread, person, required)
    if not alone and await thread.visibility() == "direct":
        raise RefusalError(
            "It needs someone else's approval, and they cannot see this chat. Ask in a channel."
        )
    waiting = await waiting_calls(thread.run) if thread.run.kind == TURN else []
    if any(other.is_call(subject.tool, subject.arguments) for other in waiting):
        raise RefusalError("The same call already awaits approval in this thread.")
