"""The figures of a period, for the console's overview and `/usage`.

Spending counts when the model was called, as budgets count it. All else counts when its run began.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime

from core.base.db import Database, Row
from core.base.db.store import PLAN_AFRESH
from core.engine.usage import store as spending
from core.ops.figures import people, store, tally
from core.ops.figures.histograms import ANSWER_TIMES, APPROVAL_WAITS
from core.ops.figures.periods import MAX_DAYS, Period
from core.ops.figures.store import Grouping, Scope
from core.runs import Origin
from core.workspaces import Workspace
from core.workspaces.config import DailyBudget

_UNNAMED = {"agent": "no agent", "model": "no model", "person": "nobody (triggers, upkeep)"}


@dataclass(frozen=True)
class Figures:
    turns: int = 0
    failures: int = 0
    """Runs of any kind. A child's failure counts only if its parent fails too."""
    ups: int = 0
    downs: int = 0
    tokens: int = 0
    unpriced_tokens: int = 0
    """Those of `tokens` for which no price was known, so that `cost_usd` lacks them."""
    cost_usd: float = 0
    answer_times: Sequence[float] = ()
    approval_waits: Sequence[float] = ()

    @classmethod
    def of(cls, row: Row) -> "Figures":
        return cls(**{one.name: row[one.name] for one in fields(cls) if row[one.name] is not None})

    def __add__(self, other: "Figures") -> "Figures":
        def added(name: str) -> object:
            mine, theirs = getattr(self, name), getattr(other, name)
            if not isinstance(mine, Sequence):
                return mine + theirs
            return [a + b for a, b in zip(mine, theirs, strict=True)] if mine and theirs else mine or theirs

        return Figures.of({one.name: added(one.name) for one in fields(self)})

    @property
    def approvals(self) -> int:
        """Those that were decided, or expired."""
        return int(sum(self.approval_waits))

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self.failures or self.tokens or self.ups or self.downs or self.approvals)

    def answer_time(self, share: float = 0.5) -> float | None:
        """Seconds from the message to the whole answer, among the turns that waited for no person."""
        return ANSWER_TIMES.percentile(self.answer_times, share)

    def approval_wait(self, share: float = 0.5) -> float | None:
        return APPROVAL_WAITS.percentile(self.approval_waits, share)


@dataclass(frozen=True)
class Group:
    key: str
    name: str
    figures: Figures


@dataclass(frozen=True)
class Report:
    steps: dict[datetime, Figures]
    """For each hour or day of the period."""
    total: Figures
    groups: list[Group] = field(default_factory=list)
    """The costliest first."""
    has_more_groups: bool = False
    missing_before: datetime | None = None
    """Set while the period's older runs are still being counted, after an upgrade."""


async def read(db: Database, scope: Scope, period: Period, by: Grouping, most: int) -> Report:
    missing_before = await tally.catch_up(db)
    _, by_time, by_key = await db.batch(
        PLAN_AFRESH, store.sums(scope, period, "at", MAX_DAYS), store.sums(scope, period, by, most + 1)
    )
    steps = dict.fromkeys(period.steps, Figures()) | {row["key"]: Figures.of(row) for row in by_time}
    groups = {row["key"]: figures for row in by_key if not (figures := Figures.of(row)).is_empty}
    names = {}
    if by == "person":
        names = await people.names(db, ((place, key) for place in scope.workspaces or () for key in groups))
    return Report(
        steps,
        sum(steps.values(), Figures()),
        [
            Group(key, names.get(key) or key or _UNNAMED.get(by, ""), figures)
            for key, figures in groups.items()
        ][:most],
        len(groups) > most,
        missing_before if missing_before and missing_before > period.start else None,
    )


def caveats(found: Report) -> list[str]:
    """Sentences on what the figures lack."""
    said = []
    if unpriced := found.total.unpriced_tokens:
        said.append(
            f"The cost leaves out {unpriced:,} tokens of models without a price. Give those `prices` in workspace.yaml."
        )
    if found.missing_before:
        said.append(still_counting(found.missing_before))
    return said


def still_counting(before: datetime) -> str:
    moment = f"{before.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return f"Runs from before {moment} are still being counted, and show in a few minutes."


@dataclass(frozen=True)
class BudgetUse:
    """What has been spent today, as the meter counts it."""

    name: str
    budget: DailyBudget
    tokens: int
    cost_usd: float

    @property
    def share(self) -> float | None:
        """How much is used of the limit that is nearest. None if there is no limit."""
        pairs = ((self.tokens, self.budget.tokens), (self.cost_usd, self.budget.cost))
        return max((used / limit if limit else 1 for used, limit in pairs if limit is not None), default=None)


async def budgets_today(db: Database, workspaces: Iterable[Workspace]) -> list[BudgetUse]:
    budgets = {workspace.name: workspace.config.budgets.workspace for workspace in workspaces}
    spent = await db.batch(*(spending.spent(Origin.nobody(name), days=1) for name in budgets))
    return [
        BudgetUse(name, budget, row["all_tokens"], row["all_cost"])
        for (name, budget), [row] in zip(budgets.items(), spent, strict=True)
    ]


async def own_budget_today(db: Database, workspace: Workspace, origin: Origin) -> BudgetUse:
    [row] = await db.rows(spending.spent(origin, days=1))
    return BudgetUse("You", workspace.config.budgets.person, row["own_tokens"], row["own_cost"])


async def choices(db: Database, workspaces: Sequence[str]) -> tuple[list[str], list[str]]:
    """The agents, and the models, that a filter can offer."""
    rows = await db.rows(store.choices(workspaces))
    return sorted({row["agent"] for row in rows} - {""}), sorted({row["model"] for row in rows} - {""})
