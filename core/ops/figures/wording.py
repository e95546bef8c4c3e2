"""Amounts as people read them, the same in chat, at the command line and in the console."""


def duration(seconds: float) -> str:
    """Like 340 ms, 4.2 s, 3 min, 2 h 5 min or 6 days."""
    if round(seconds, 3) < 1:
        return f"{max(0, seconds) * 1000:.0f} ms"
    if round(seconds) < 120:
        return f"{seconds:.1f} s" if seconds < 60 else f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{round(hours / 24)} days"
    return f"{hours} h {minutes} min".removesuffix(" 0 min") if hours else f"{minutes} min"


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
