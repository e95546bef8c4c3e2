"""Model calls on behalf of runs, and what they cost."""

from core.audit import Audit
from core.commands import Command
from core.registry import Registry
from core.usage.commands import ModelCommand, amount, usage
from core.usage.meter import Meter

__all__ = ["Meter", "amount", "register"]


def register(registry: Registry, meter: Meter, audit: Audit) -> None:
    registry.add_command(Command("usage", "Show tokens and cost against the budgets", usage))
    registry.add_command(
        Command("model", "Show the models, or set this thread's", ModelCommand(meter, audit), "[NAME|reset]")
    )
