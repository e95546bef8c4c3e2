"""What is known of the vendors' models: which to pick, and what they cost."""

from contextlib import suppress
from urllib.parse import urlsplit

from core.models.options import ModelOptions
from core.models.types import Usage
from core.models.wire_format import Tokens

_DEFAULT_MODELS = {"openai": "openai:gpt-6.2-sol", "anthropic": "anthropic:claude-sonnet-5-5"}
_CACHE_WRITE_PREMIUM = 1.25


def default_model(provider: str) -> str:
    """The model to use when only the key of `openai` or `anthropic` is given, as `provider:NAME`."""
    return _DEFAULT_MODELS[provider]


def priced(model: ModelOptions, base_url: str, tokens: Tokens) -> Usage:
    """Work out the cost from the model's own `prices`, or else the server's bill, or else the list price."""
    cost = tokens.billed_usd
    if own := model.prices:
        cached = own.input if own.cached_input is None else own.cached_input
        rates = (own.input, own.output, cached, own.input * _CACHE_WRITE_PREMIUM)
        uncached = tokens.input - tokens.cache_read - tokens.cache_write
        counts = (uncached, tokens.output, tokens.cache_read, tokens.cache_write)
        cost = sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6
    elif cost is None:
        cost = list_price(model, base_url, tokens)
    return Usage(tokens.input, tokens.output, tokens.cache_read, cost or 0)


def knows_price(model: ModelOptions, base_url: str) -> bool:
    """Whether a call's cost can be worked out. OpenRouter names it in each answer."""
    is_billed = urlsplit(base_url).hostname == "openrouter.ai"
    return bool(model.prices) or is_billed or list_price(model, base_url, Tokens()) is not None


def list_price(model: ModelOptions, base_url: str, tokens: Tokens) -> float | None:
    """Ask genai-prices: for that server if it knows the address, or else for the model's vendor."""
    if model.provider == "local":
        return 0
    import genai_prices

    cached = tokens.cache_read + tokens.cache_write
    usage = genai_prices.Usage(
        input_tokens=max(tokens.input, cached),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    with suppress(LookupError):
        return float(genai_prices.calc_price(usage, model.name, provider_api_url=base_url).total_price)
    with suppress(LookupError):
        return float(genai_prices.calc_price(usage, model.vendor_name.rpartition("/")[2]).total_price)
    return None
