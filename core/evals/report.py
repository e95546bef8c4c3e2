"""What came of an eval."""

from dataclasses import dataclass
from statistics import mode
from typing import Literal

Status = Literal["passed", "failed", "error"]
"""An `error` says nothing about the agent: the case could not be run or judged, as in an outage of the model."""


@dataclass(frozen=True)
class Spent:
    """What one call to a model used."""

    model: str
    tokens: int
    cost: float


@dataclass(frozen=True)
class MadeCall:
    """A call that a model made."""

    tool: str
    arguments: object
    result: str
    is_refused: bool = False
    """Whether it did not run: a rule denied it, its arguments did not fit, or there is no such tool."""


@dataclass(frozen=True)
class Attempt:
    """One run of one case."""

    status: Status
    reasons: tuple[str, ...] = ()
    """Why it did not pass, a sentence each. They may quote the model."""
    agent: str = ""
    answer: str = ""
    calls: tuple[MadeCall, ...] = ()
    summary: str = ""
    facts: tuple[str, ...] = ()
    tokens: int = 0
    cost: float = 0
    """US dollars, with the judge's."""
    seconds: float = 0


@dataclass(frozen=True)
class CaseResult:
    name: str
    attempts: tuple[Attempt, ...]

    @property
    def passes(self) -> int:
        return sum(attempt.status == "passed" for attempt in self.attempts)

    @property
    def status(self) -> Status:
        """It has passed only if every attempt has."""
        statuses = {attempt.status for attempt in self.attempts}
        return "failed" if "failed" in statuses else "error" if "error" in statuses else "passed"

    @property
    def agent(self) -> str:
        """The one that took the message most often."""
        return mode(attempt.agent for attempt in self.attempts)

    @property
    def tokens(self) -> int:
        return sum(attempt.tokens for attempt in self.attempts)

    @property
    def cost(self) -> float:
        return sum(attempt.cost for attempt in self.attempts)

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(reason for attempt in self.attempts for reason in attempt.reasons))


@dataclass(frozen=True)
class Report:
    """All cases on one version of a workspace."""

    workspace: str
    version: str
    """The digest of the workspace's files."""
    model: str
    cases: tuple[CaseResult, ...]
    seconds: float
    notes: tuple[str, ...] = ()
    """How the eval differed from the live bot, such as knowledge that it did not have."""
    commit: str = ""
    """The git commit that the workspace is checked out at, if any."""

    def count(self, status: Status) -> int:
        return sum(case.status == status for case in self.cases)

    @property
    def tokens(self) -> int:
        return sum(case.tokens for case in self.cases)

    @property
    def cost(self) -> float:
        return sum(case.cost for case in self.cases)
