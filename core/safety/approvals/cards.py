"""A run's approval cards, and which call each stands for.

When people speak while a card waits, the card is set aside and the model hears them. If the model then makes the
same call, that call takes the card over with its votes. If it does something else, the card is superseded.
"""

from dataclasses import dataclass

from core.base.records import load
from core.runs import Child, Run
from core.runs import store as runs
from core.safety.approvals import store
from core.safety.approvals.approval import SUPERSEDED, ApprovalRequest
from core.safety.approvals.votes import ApprovalDecision

PREFIX = "approval:"
_SET_ASIDE, _TAKEN_OVER, _DROPPED = "card-aside:", "card-taken:", "card-dropped:"


@dataclass(frozen=True)
class AskedCard:
    child: Child
    request: ApprovalRequest
    holds: int

    @property
    def decision(self) -> ApprovalDecision | None:
        return load(ApprovalDecision, self.child.result) if self.child.result else None

    @property
    def may_still_pass(self) -> bool:
        if decision := self.decision:
            return decision.outcome in ("approved", "edited")
        return not (self.child.finished or self.child.ending)


@dataclass(frozen=True)
class Cards:
    run: Run
    by_name: dict[str, AskedCard]

    @classmethod
    async def of(cls, run: Run) -> "Cards":
        rows = await run.db.rows(store.cards_of(run)) if run.children(PREFIX) else []
        return cls(
            run,
            {
                row["name"]: AskedCard(child, load(ApprovalRequest, row["input"]), row["holds"])
                for row in rows
                if row["name"].startswith(PREFIX) and (child := run.child(row["name"]))
            },
        )

    def chain_for(self, step: str, tool: str, arguments: object) -> list[str]:
        """The names of a call's cards, oldest first: an edit or a new target takes a further one.

        The last name is the next free one.
        """
        journal, taken = self.run.journal, f"{_TAKEN_OVER}{step}"
        if taken not in journal and f"{PREFIX}{step}" not in self.by_name:
            for name in _set_aside(self.run):
                subjects = [self.by_name[link].request.subject for link in self._chain(name)[:-1]]
                if taken not in journal and any(one.is_call(tool, arguments) for one in subjects):
                    self.run.record(taken, name)
        return self._chain(journal.get(taken, f"{PREFIX}{step}"))

    def _chain(self, name: str) -> list[str]:
        return [name, *self._chain(f"{name}+")] if name in self.by_name else [name]

    def set_aside(self, step: str, first: str) -> None:
        self.run.record(f"{_SET_ASIDE}{step}", first)

    def release(self, card: AskedCard) -> None:
        if card.holds:
            self.run.stage(store.release(card.child.id, card.holds))


def _set_aside(run: Run) -> list[str]:
    """The cards that have been set aside more often than they were taken over."""
    aside, taken = (
        [name for step, name in run.journal.items() if step.startswith(kind)]
        for kind in (_SET_ASIDE, _TAKEN_OVER)
    )
    return [
        name
        for name in dict.fromkeys(aside)
        if aside.count(name) > taken.count(name) and f"{_DROPPED}{name}" not in run.journal
    ]


def supersede(run: Run) -> None:
    """Close the cards that are set aside."""
    for name in _set_aside(run):
        run.record(f"{_DROPPED}{name}", True)
        chain = [child for child in run.children(name) if child.name.rstrip("+") == name]
        run.stage(*(runs.end(child.id, SUPERSEDED) for child in chain))
