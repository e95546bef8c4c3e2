"""Turns, cost, speed, failures, approvals and thumbs over a period."""

import asyncio
from collections.abc import Callable, Sequence
from typing import get_args

from aiohttp import web

from adapters.console import charts, formats
from adapters.console.charts import Chart
from adapters.console.page import Page
from adapters.console.visit import Visit
from core.ops.figures import periods, report, wording
from core.ops.figures.periods import Period
from core.ops.figures.report import BudgetUse, Figures, Report
from core.ops.figures.store import Grouping, Scope
from core.ops.run_list import filters

MAX_GROUPS = 25
HIGH = 0.95
NEAR_BUDGET = 0.8
_GROUPINGS: dict[str, Grouping] = {name: name for name in get_args(Grouping)}
_FILTERS = ("workspace", "agent", "model", "person", "period", "from", "to")


async def overview(visit: Visit) -> web.Response:
    workspaces = visit.workspace_names()
    given = {name: visit.text(name) for name in _FILTERS} | {"period": visit.text("period") or "30d"}
    period = filters.read_period(given) or periods.named("30d")
    scope = await filters.read_scope(visit.db, workspaces, given | {"workspace": ""})
    by = _GROUPINGS[visit.choice("by", _GROUPINGS, "workspace" if len(workspaces) > 1 else "agent")]
    found = await report.read(visit.db, scope, period, by, MAX_GROUPS)
    budgets = await report.budgets_today(visit.db, visit.workspaces())
    agents, models = await report.choices(visit.db, workspaces)
    labels = [f"{at:%H:%M}" if period.span == "hour" else f"{at.day} {at:%b}" for at in found.steps]
    wanted = _charts(found, period, budgets if scope == Scope(workspaces) and period.span == "day" else [])
    drawn = await asyncio.to_thread(
        lambda: [(one, one.highest and charts.draw(one, labels)) for one in wanted]
    )
    return await visit.render(
        "overview.html",
        report=found,
        caveats=report.caveats(found),
        period=period,
        periods=periods.OFFERED,
        given=given,
        by=by,
        groupings=_GROUPINGS,
        none=filters.NONE,
        agents=agents,
        models=models,
        budgets=budgets,
        charts=drawn,
        labels=labels,
        high=HIGH,
        near=NEAR_BUDGET,
        wording=wording,
    )


def _charts(found: Report, period: Period, budgets: Sequence[BudgetUse]) -> list[Chart]:
    """`budgets` are those that the spending may be held against. A line is drawn only if each has a limit."""
    total, each = found.total, f"each {period.span}"

    def values(of: Callable[[Figures], float | None]) -> list[float | None]:
        return [of(figures) for figures in found.steps.values()]

    def waits(title: str, of: Callable[[Figures, float], float | None]) -> Chart:
        series = {
            "Median": values(lambda one: of(one, 0.5)),
            "95th percentile": values(lambda one: of(one, HIGH)),
        }
        summary = f"{title} {each}. The median is {formats.duration(of(total, 0.5))}."
        longest = max(filter(None, series["95th percentile"]), default=0)
        unit, size = ("h", 3600) if longest > 4 * 3600 else ("min", 60) if longest > 240 else ("s", 1)
        scaled = {name: [value and value / size for value in line] for name, line in series.items()}
        return Chart(title, summary, "lines", scaled, lambda value: f"{value:,.3g} {unit}")

    def counts(title: str, name: str, tone: str = "", limit: float | None = None) -> Chart:
        summary = f"{title} {each}, {getattr(total, name):,} in all."
        return Chart(
            title,
            summary,
            "bars",
            {title: values(lambda one: getattr(one, name))},
            formats.compact,
            tone,
            limit,
        )

    spending = counts("Tokens", "tokens", limit=_together([use.budget.tokens for use in budgets]))
    if total.cost_usd:
        spending = Chart(
            "Cost",
            f"Cost {each}, {wording.cost(total.cost_usd, total.unpriced_tokens)} in all.",
            "bars",
            {"Cost": values(lambda one: one.cost_usd)},
            lambda value: formats.dollars(value).removesuffix(".00"),
            limit=_together([use.budget.cost for use in budgets]),
        )
    thumbs = {"Up": values(lambda one: one.ups), "Down": values(lambda one: one.downs)}
    return [
        counts("Turns", "turns"),
        spending,
        waits("Time to answer", Figures.answer_time),
        counts("Failures", "failures", "failures"),
        waits("Approval waits", Figures.approval_wait),
        Chart(
            "Thumbs",
            f"Thumbs {each}: {total.ups:,} up and {total.downs:,} down.",
            "bars",
            thumbs,
            formats.compact,
            "thumbs",
        ),
    ]


def _together(limits: Sequence[float | None]) -> float | None:
    return None if None in limits else sum(filter(None, limits)) or None


PAGE = Page("Overview", {"": overview})
