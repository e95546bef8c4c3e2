"""Counts what each scene spends, and notices a model's failure even where a turn carries on without it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from core.base.errors import RefusalError
from core.chat import RunScope
from core.engine.usage import Meter
from core.evals.report import Spent
from core.evals.scene import Scenes
from core.models import (
    Completion,
    ContextOverflowError,
    ModelError,
    ModelOptions,
    OnText,
    PolicyError,
    Prompt,
    UnexplainedError,
)


@dataclass(frozen=True)
class SceneMeter(Meter):
    scenes: Scenes = field(default_factory=Scenes)
    on_spent: Callable[[Spent], None] = lambda _: None

    async def complete(
        self, scope: RunScope, model: ModelOptions, prompt: Prompt, on_text: OnText | None = None
    ) -> Completion:
        scene = self.scenes[scope.run.origin.audience]
        try:
            completion = await super().complete(scope, model, prompt, on_text)
        except (ContextOverflowError, UnexplainedError, PolicyError):
            # The loop answers these by itself, with a shorter prompt or a last word.
            raise
        except (ModelError, RefusalError) as error:
            # A sub-agent may be refused for having used up its tokens, which is its own doing.
            if isinstance(error, ModelError) or not scope.run.parent_id:
                scene.faults.append(f"The model failed: {error}")
            raise
        except asyncio.CancelledError:
            # A sub-agent may be stopped by its parent.
            if not scope.run.parent_id:
                scene.faults.append(
                    f"{model.model} took too long. If it serves one request at a time, use --concurrency 1."
                )
            raise
        usage = completion.usage
        spent = Spent(completion.model, usage.input_tokens + usage.output_tokens, usage.cost_usd)
        scene.tokens += spent.tokens
        scene.cost += spent.cost
        self.on_spent(spent)
        if not self.models.knows_price(model):
            scene.unpriced.add(model.model)
        return completion
