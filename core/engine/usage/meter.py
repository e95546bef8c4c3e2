"""The one way that a run calls a model: within the day's budgets, and with the cost recorded."""

import time
from dataclasses import asdict, dataclass, field

from core.base.errors import RefusalError
from core.chat import RunScope
from core.engine.usage import store
from core.models import Completion, ModelClient, ModelOptions, OnText, Prompt
from core.runs import Run
from core.runs import store as runs
from core.workspaces import Workspace
from core.workspaces.config import ModelRole


@dataclass(frozen=True)
class Meter:
    models: ModelClient
    default: ModelOptions = field(default_factory=lambda: ModelOptions(model="local:demo"))
    fallback: ModelOptions | None = None

    def model(self, workspace: Workspace, role: ModelRole, chosen: str | None = None) -> ModelOptions:
        """The model for a role. `chosen` is a thread's own choice, which holds as long as the operator allows it."""
        if chosen and workspace.allowance.allows_model(chosen):
            named = [options for _, options in workspace.config.models if options and options.model == chosen]
            return named[0] if named else ModelOptions(model=chosen)
        return workspace.model(role) or self.default

    def voids_budget(self, workspace: Workspace, model: ModelOptions) -> str | None:
        """Why a model may not be called, if a budget that is only in dollars could never stop it."""
        budgets = workspace.config.budgets
        in_dollars = any(b.cost is not None and b.tokens is None for b in (budgets.workspace, budgets.person))
        if not in_dollars or self.models.knows_price(model):
            return None
        return (
            f"This workspace has a budget in dollars, but I know no price for {model.model}. "
            "In workspace.yaml, give the model `prices`, or give the budget `tokens` too."
        )

    async def complete(
        self, scope: RunScope, model: ModelOptions, prompt: Prompt, on_text: OnText | None = None
    ) -> Completion:
        """Call a model.

        Raises `RefusalError` past a budget or the operator's policy. What was spent is staged on the run.
        """
        run, workspace = scope.run, scope.workspace
        if not workspace.allowance.allows_model(model.model):
            raise RefusalError(
                f"The operator's policy does not allow {model.model} here. Name another in workspace.yaml."
            )
        if reason := self.voids_budget(workspace, model):
            raise RefusalError(reason)
        await check_budgets(scope)
        if run.parent_id and (spent := await run.db.row(runs.spent_budget(run.parent_id))):
            raise RefusalError(f"The work that this is part of has used its {spent['allowed']:,} tokens.")
        fallback = workspace.config.models.fallback or self.fallback
        if fallback and (
            not workspace.allowance.allows_model(fallback.model) or self.voids_budget(workspace, fallback)
        ):
            fallback = None
        async with run.checkpoint_meanwhile():
            completion = await self._timed(scope, model, fallback, prompt, on_text)
        tokens, cost = (
            completion.usage.input_tokens + completion.usage.output_tokens,
            completion.usage.cost_usd,
        )
        charge(run, completion.model, tokens, cost)
        return completion

    async def _timed(
        self,
        scope: RunScope,
        model: ModelOptions,
        fallback: ModelOptions | None,
        prompt: Prompt,
        on_text: OnText | None,
    ) -> Completion:
        run, workspace = scope.run, scope.workspace
        version = {"configuration": workspace.digest} | (
            {"commit": workspace.commit} if workspace.commit else {}
        )
        sent: list[float] = []

        async def before_attempt() -> None:
            await run.check_lease()
            sent.append(time.monotonic())
            span.facts["attempts"] = len(sent)
            span.facts.pop("first_token", None)

        def on_first_text(text: str) -> None:
            if text and "first_token" not in span.facts:
                span.facts["first_token"] = round(time.monotonic() - sent[-1], 3)
            if on_text:
                on_text(text)

        with run.span("model", model=model.model, **version) as span:
            completion = await self.models.complete(
                model, prompt, fallback=fallback, on_text=on_first_text, before_attempt=before_attempt
            )
            span.facts |= asdict(completion.usage)
            if completion.model != model.model:
                span.facts["fallback"] = completion.model
        return completion


def charge(run: Run, model: str, tokens: int, cost_usd: float) -> None:
    """Stage what a model has used, on the run and against the day's budgets."""
    run.spend(tokens, cost_usd)
    run.stage(store.spend(run, model, tokens, cost_usd))


async def check_budgets(scope: RunScope) -> None:
    """Raise `RefusalError` if the workspace or the requester has used up today's budget."""
    budgets = scope.workspace.config.budgets
    limits = [
        (whose, column, unit, limit)
        for whose, prefix, budget in (
            ("This workspace has", "all", budgets.workspace),
            ("You have", "own", budgets.person),
        )
        for column, unit, limit in (
            (f"{prefix}_tokens", "{:,} tokens", budget.tokens),
            (f"{prefix}_cost", "${:,.2f}", budget.cost),
        )
        if limit is not None
    ]
    if limits:
        await scope.run.checkpoint()
        [spent] = await scope.run.db.rows(store.spent(scope.run.origin, days=1))
        for whose, column, unit, limit in limits:
            if spent[column] >= limit:
                raise RefusalError(
                    f"{whose} used today's budget of {unit.format(limit)}. It renews at 00:00 UTC."
                )
