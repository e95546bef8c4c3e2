"""`/usage` and `/model`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from pydantic import ValidationError

from core.base.errors import RefusalError
from core.base.text import inline_code
from core.chat import Reply
from core.chat import store as chat
from core.chat.commands import Command, Invocation
from core.engine.registry import Registry
from core.engine.usage.meter import Meter
from core.models import ModelOptions
from core.ops.figures import periods, report, wording
from core.ops.figures.periods import Period
from core.ops.figures.report import BudgetUse, Report
from core.ops.figures.store import Grouping, Scope
from core.safety.audit import Audit
from core.workspaces.config import ModelRole

MAX_ROWS = 15
_TYPED = re.compile(
    r"""(?:(?:for|in|over)\ )? (?:(?:the\ )?(?:last|past|this)\ )?
    (?: (?P<first>\d{4}-\S+) (?:\ (?:to\ )?(?P<last>\d{4}-\S+))? | (?P<period>.+) )?""",
    re.VERBOSE,
)
_BY = re.compile(r"\b(?:(?:by|per) )?(agent|model|person|people|user)s?\b")
_GROUPINGS: dict[str, Grouping] = {"agent": "agent", "model": "model"}


async def usage(invocation: Invocation) -> str | None:
    """Admins get the whole workspace's figures, and others their own."""
    thread, origin, db = invocation.thread, invocation.thread.run.origin, invocation.thread.run.db
    period, by = _question(invocation.arguments)
    is_admin = await thread.is_admin(invocation.person)
    if by == "person":
        await invocation.require_admin("see each person's usage")
    scope = Scope([origin.workspace], person=None if is_admin else origin.requester)
    found = await report.read(db, scope, period, by, MAX_ROWS)
    budgets = [
        await report.own_budget_today(db, thread.workspace, origin),
        *await report.budgets_today(db, [thread.workspace]),
    ]
    whose = f"Usage of {origin.workspace}" if is_admin else "Your usage"
    answer = "\n\n".join([_budgets(budgets), f"**{whose}, {period.label} (UTC)**", *_groups(found, by)])
    # What each person spends is for admins, and no cost is for other organisations.
    if invocation.call.private or (by != "person" and await thread.visibility() != "shared"):
        return answer
    await thread.tell(Reply(answer), invocation.call.reply_route)
    return None


def _question(arguments: str) -> tuple[Period, Grouping]:
    text = " ".join(arguments.lower().replace(",", " ").split())
    by = _GROUPINGS.get(named[1], "person") if (named := _BY.search(text)) else "agent"
    typed = _TYPED.fullmatch(" ".join(_BY.sub("", text, count=1).split()))
    assert typed
    try:
        if typed["first"]:
            return periods.between(typed["first"], typed["last"] or ""), by
        return periods.named(typed["period"] or "30d"), by
    except RefusalError as error:
        raise RefusalError(
            f"{error} For example: `/usage 7d by model`, or `by agent`, or `by person`."
        ) from None


def _budgets(uses: Sequence[BudgetUse]) -> str:
    lines = ["| | Today (UTC) | Daily budget | Used |", "|---|---|---|---|"]
    for use in uses:
        limit = wording.amount(use.budget.tokens, use.budget.cost) or "none"
        share = "" if use.share is None else f"{use.share:.0%}"
        lines.append(f"| {use.name} | {wording.amount(use.tokens, use.cost_usd)} | {limit} | {share} |")
    return "\n".join(lines)


def _groups(found: Report, by: Grouping) -> Iterator[str]:
    if found.total.is_empty:
        yield "Nothing was used."
    else:
        rows = [(inline_code(group.name.replace("|", "/"), 60), group.figures) for group in found.groups]
        lines = [f"| {by.capitalize()} | Turns | Failed | Tokens | Cost |", "|---|---|---|---|---|"]
        for name, one in rows + [("All", found.total)] * (len(rows) > 1):
            cost = wording.cost(one.cost_usd, one.unpriced_tokens)
            lines.append(f"| {name} | {one.turns:,} | {one.failures:,} | {one.tokens:,} | {cost} |")
        yield "\n".join(lines)
    if found.has_more_groups:
        yield f"Only the {MAX_ROWS} costliest have a row."
    yield from report.caveats(found)


@dataclass(frozen=True)
class ModelCommand:
    meter: Meter
    audit: Audit

    async def __call__(self, invocation: Invocation) -> str:
        if not invocation.arguments:
            return await self._show(invocation)
        invocation.require_thread()
        await invocation.require_admin("change the model")
        run, chosen = invocation.thread.run, None
        if invocation.arguments.lower() != "reset":
            try:
                chosen = ModelOptions(model=invocation.arguments.strip("`")).model
            except ValidationError:
                raise RefusalError(
                    "Write `/model` with openai:NAME, anthropic:NAME, local:NAME or reset."
                ) from None
            if not invocation.thread.workspace.allowance.allows_model(chosen):
                raise RefusalError("The operator's policy does not allow that model here.")
        run.stage(chat.update_conversation(run.origin, None, {"model": chosen}))
        self.audit.note(run, "model", chosen or "reset")
        return (
            f"This thread now uses `{chosen}`."
            if chosen
            else "This thread uses the workspace's models again."
        )

    async def _show(self, invocation: Invocation) -> str:
        run, workspace = invocation.thread.run, invocation.thread.workspace
        lines = [f"- {role}: `{self.meter.model(workspace, role).model}`" for role in get_args(ModelRole)]
        conversation = await run.db.row(chat.conversation(run.origin))
        if conversation and (chosen := conversation["settings"].get("model")):
            lines.append(f"- this thread: `{self.meter.model(workspace, 'agent', chosen).model}`")
        return "\n".join([f"Models of the workspace **{workspace.name}**:", "", *lines])


def register(registry: Registry, meter: Meter, audit: Audit) -> None:
    registry.add_command(
        Command(
            "usage", "Show tokens and cost against the budgets", usage, "[PERIOD] [by agent|model|person]"
        )
    )
    registry.add_command(
        Command("model", "Show the models, or set this thread's", ModelCommand(meter, audit), "[NAME|reset]")
    )
