"""What is known of the vendors' models: which to pick, and what they cost."""

import re

from core.models.options import ModelOptions
from core.models.types import Usage
from core.models.wire import Tokens

_DEFAULT_MODELS = {"openai": "openai:gpt-6.2-sol", "anthropic": "anthropic:claude-sonnet-5-5"}

# US dollars per million tokens, December 2026: input, output, cache read, cache write.
_PRICES = {
    "anthropic:claude-fable-5": (10, 50, 1, 12.5),
    "anthropic:claude-fable-5-1": (10, 50, 0.25, 12.5),
    "anthropic:claude-fable-5-2": (8, 40, 0.2, 10),
    "anthropic:claude-haiku-4-5": (1, 5, 0.1, 1.25),
    "anthropic:claude-haiku-5-5": (0.1, 0.5, 0.01, 0.125),
    "anthropic:claude-opus-4-6": (5, 25, 0.5, 6.25),
    "anthropic:claude-opus-4-7": (5, 25, 0.5, 6.25),
    "anthropic:claude-opus-4-8": (5, 25, 0.5, 6.25),
    "anthropic:claude-opus-5": (5, 25, 0.5, 6.25),
    "anthropic:claude-opus-5-5": (4, 20, 0.2, 5),
    "anthropic:claude-sonnet-4-6": (3, 15, 0.3, 3.75),
    "anthropic:claude-sonnet-5": (2, 10, 0.2, 2.5),
    "anthropic:claude-sonnet-5-5": (2, 10, 0.1, 2.5),
    "openai:gpt-4.1": (2, 8, 0.5, 2),
    "openai:gpt-4.1-mini": (0.4, 1.6, 0.1, 0.4),
    "openai:gpt-4o": (2.5, 10, 1.25, 2.5),
    "openai:gpt-4o-mini": (0.15, 0.6, 0.075, 0.15),
    "openai:gpt-5.2": (1.75, 14, 0.175, 1.75),
    "openai:gpt-5.4": (2.5, 15, 0.25, 2.5),
    "openai:gpt-5.4-mini": (0.75, 4.5, 0.075, 0.75),
    "openai:gpt-5.5": (5, 30, 0.5, 5),
    "openai:gpt-5.6-luna": (0.2, 1.2, 0.02, 0.25),
    "openai:gpt-5.6-sol": (5, 30, 0.5, 6.25),
    "openai:gpt-5.6-terra": (2, 12, 0.2, 2.5),
    "openai:gpt-6-astra": (10, 50, 1, 12.5),
    "openai:gpt-6-luna": (0.1, 0.5, 0.01, 0.125),
    "openai:gpt-6-sol": (2, 10, 0.2, 2.5),
    "openai:gpt-6.1-sol": (2, 10, 0.1, 2.5),
    "openai:gpt-6.1-terra": (1, 5, 0.05, 1.25),
    "openai:gpt-6.2-astra": (8, 40, 0.4, 10),
    "openai:gpt-6.2-sol": (2, 10, 0.1, 2.5),
    "openai:gpt-6.3-astra": (8, 40, 0.4, 10),
}
_SNAPSHOT_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d$")
_CACHE_WRITE_PREMIUM = 1.25


def default_model(provider: str) -> str:
    """The model to use when only the key of `openai` or `anthropic` is given, as `provider:NAME`."""
    return _DEFAULT_MODELS[provider]


def priced(model: ModelOptions, tokens: Tokens) -> Usage:
    rates: tuple[float, ...]
    if own := model.prices:
        cached = own.input if own.cached_input is None else own.cached_input
        rates = (own.input, own.output, cached, own.input * _CACHE_WRITE_PREMIUM)
    else:
        rates = _PRICES.get(_SNAPSHOT_DATE.sub("", f"{model.provider}:{model.vendor_name}"), (0, 0, 0, 0))
    uncached = tokens.input - tokens.cache_read - tokens.cache_write
    counts = (uncached, tokens.output, tokens.cache_read, tokens.cache_write)
    cost = sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6
    return Usage(tokens.input, tokens.output, tokens.cache_read, cost)
