"""How much of a timeline a model can be shown, in bytes of UTF-8."""

from core.chat import RunScope
from core.engine.agents.history import as_data
from core.engine.usage import Meter
from core.memory.timeline.condensing import LEAST_ROOM, size
from core.memory.writer import context_tokens
from core.models import ContextOverflowError, ModelOptions, Prompt, UnexplainedError, UserMessage

VERBATIM_BYTES = 100_000
"""The longest timeline that any model is shown word for word."""
FITS_ANY_MODEL = 8000


def room_in(model: ModelOptions) -> int:
    """Up to half of the context: times and ids take a token for every two or three bytes."""
    return max(LEAST_ROOM, min(context_tokens(model), VERBATIM_BYTES))


async def holds(meter: Meter, scope: RunScope, model: ModelOptions, text: str) -> bool:
    """Whether a model takes the text with half as much again beside it.

    Only one of which nothing is known is tried out. A turn cannot shed what it was shown at its start.
    """
    if model.context_tokens or size(text) <= FITS_ANY_MODEL:
        return True
    # The vendors' models that have a list price also have a large context.
    if not model.prices and meter.models.knows_price(model):
        return True
    material = UserMessage(as_data(f"{text}\n{text[: len(text) // 2]}"))
    try:
        await meter.complete(scope, model, Prompt("Reply with the one word OK.", (material,), max_tokens=16))
    except (ContextOverflowError, UnexplainedError):
        return False
    return True
