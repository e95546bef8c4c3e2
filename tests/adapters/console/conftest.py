from tests.adapters.console.support import console  # noqa: F401
from tests.adapters.discord.fixtures import discord  # noqa: F401
