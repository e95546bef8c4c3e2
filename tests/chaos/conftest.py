from tests.discord_tests.fixtures import discord
from tests.mcp_tests.conftest import new_worker, worker

__all__ = ["discord", "new_worker", "worker"]
