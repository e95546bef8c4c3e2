"""Who may vote on an approval, and what their votes add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from core.base.errors import RefusalError
from core.chat import Person, Thread
from core.safety.approvals.verdict import Requirement

Choice = Literal["approve", "deny", "thread", "always", "edit"]


@dataclass(frozen=True)
class Vote:
    """A press by someone who was allowed to decide at that moment."""

    by: str
    by_name: str
    choice: Choice
    reason: str = ""
    arguments: Mapping[str, Any] | None = None
    """Of an edit: the arguments that they would approve."""


@dataclass(frozen=True)
class ApprovalDecision:
    outcome: Literal["approved", "denied", "expired", "edited"]
    votes: tuple[Vote, ...] = ()

    @property
    def names(self) -> str:
        return " and ".join(vote.by_name for vote in self.votes)


class DecidedError(RefusalError):
    """A refusal that names those who decided.

    The audit takes `nameless`. Their names and reasons belong only in the decision's own entry, which is erased if
    they ask to be forgotten.
    """

    def __init__(self, message: str, nameless: str) -> None:
        super().__init__(message)
        self.nameless = nameless


def for_audit(refusal: RefusalError) -> str:
    return refusal.nameless if isinstance(refusal, DecidedError) else str(refusal)


async def may_approve(thread: Thread, person: Person, required: Requirement) -> bool:
    if not required.circles:
        return person.platform_admin or await thread.is_admin(person)
    return all([await thread.is_among(person, circle) for circle in required.circles])


async def still_counts(thread: Thread, vote: Vote, required: Requirement, requester: str) -> bool:
    """Whether a vote still counts. The rules may have been tightened since the press."""
    if vote.choice == "deny" or (vote.choice == "always" and not required.reasons):
        return True
    if vote.by == requester and not required.self_approval:
        return False
    return await may_approve(thread, await thread.surface.person(vote.by, thread.run.origin), required)


async def tally(
    thread: Thread, votes: Sequence[Vote], required: Requirement, requester: str
) -> tuple[ApprovalDecision | None, tuple[Vote, ...]]:
    """The first decision that the votes reach, and the approvals up to there. A person counts once."""
    approvals: dict[str, Vote] = {}
    for vote in votes:
        if vote.choice == "deny":
            return ApprovalDecision("denied", (vote,)), ()
        if vote.choice == "edit":
            return ApprovalDecision("edited", (vote,)), ()
        if await still_counts(thread, vote, required, requester):
            approvals.setdefault(vote.by, vote)
        if len(approvals) >= required.approvals:
            return ApprovalDecision("approved", tuple(approvals.values())), ()
    return None, tuple(approvals.values())
