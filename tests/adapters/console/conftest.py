from tests.adapters.console.support import console  # noqa: F401
from tests.adapters.discord.fixtures import ask, discord  # noqa: F401
