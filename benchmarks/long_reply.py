"""The worker's CPU time for long replies that come in small pieces: `python -m benchmarks.long_reply`."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import Slack
from core.base.db import Database
from tests.harness import until
from tests.standins.model import Answer

LINE = "The **disk** of `db-1` filled up at noon, and the pager went off twice.\n\n"
SIZES = (1000, 100_000, 1_000_000)
PIECE = 4


async def main():
    platform = Slack(2, 0, limits=1000)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        async with cluster(Path(folder), {"slack": platform}) as running, AsyncExitStack() as stack:
            await running.start(gateway=1, worker=1)
            install, model = running.install, running.model
            install.db = await stack.enter_async_context(Database(install.environment()["DATABASE_URL"]))
            worker = psutil.Process(running.seats[-1].process.process.pid)
            for count, size in enumerate(SIZES, 1):
                model.script(Answer(LINE * (size // len(LINE)), chunk=PIECE))
                before = sum(worker.cpu_times()[:2])
                await platform.standin.say("Tell me everything.", mention=True)
                await until(lambda count=count: len(model.requests) >= count)
                await install.settled(600)
                print(f"{size:,} characters: {sum(worker.cpu_times()[:2]) - before:.2f} s of CPU")


if __name__ == "__main__":
    asyncio.run(main())
