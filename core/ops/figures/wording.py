"""Amounts as people read them, the same in chat, at the command line and in the console."""


def duration(seconds: float, digits: int = 2) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")):
        if seconds >= size:
            return f"{seconds / size:.{digits}f} {unit}"
    return f"{max(0, seconds) * 1000:.0f} ms"


def dollars(cost: float, digits: int = 6) -> str:
    """`digits` is for amounts under a cent."""
    return f"${cost:,.{digits}f}" if 0 < cost < 0.01 else f"${cost:,.2f}"


def cost(cost_usd: float, unpriced_tokens: int) -> str:
    """Never call something free because its price is unknown."""
    if unpriced_tokens and not cost_usd:
        return "no price"
    amount = "<$0.0001" if 0 < cost_usd < 0.0001 else dollars(cost_usd, 4)
    return amount + "+" * bool(unpriced_tokens)


def amount(tokens: int | None, cost_usd: float | None) -> str:
    """A budget, or what was spent against one."""
    parts = [
        None if tokens is None else f"{tokens:,} tokens",
        None if cost_usd is None else dollars(cost_usd, 4),
    ]
    return ", ".join(filter(None, parts))
