"""An installation of its own: PostgreSQL, Valkey, the stand-ins, and processes that are restarted as they die."""

import asyncio
import json
import re
import signal
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from bot.embedded.servers import postgres, valkey
from core.base.concurrency import Background
from tests.bot.embedded.programs import PROGRAMS
from tests.harness import Install, Process, until
from tests.standins.mcp_remote import RemoteStandIn
from tests.standins.model import ModelStandIn


@dataclass
class Seat:
    """The place of one process, and of those that follow it."""

    role: str
    name: str
    process: Process | None = None
    ready: bool = False
    """Started, and neither frozen nor killed."""
    killed: bool = False


class Cluster:
    def __init__(self, install, platforms, tools, background):
        self.install, self.platforms, self.tools = install, platforms, tools
        self.model, self.folder = install.model, install.folder
        self.seats, self.crashes = [], []
        self._background = background
        self._stopping = False

    async def start(self, **counts):
        """Returns when so many processes of each role are ready."""
        self.seats = [Seat(role, f"{role}-{n}") for role, count in counts.items() for n in range(count)]
        for seat in self.seats:
            self._background.start(self._supervise(seat))
        await self.whole()

    async def whole(self):
        logs = lambda: self.install.processes[-1].log  # noqa: E731
        await until(lambda: all(seat.ready for seat in self.seats), 150, logs)

    async def _supervise(self, seat):
        """A start may fail, as it does while PostgreSQL is down. Any later exit but a kill is a crash."""
        while not self._stopping:
            # The key tells the model's stand-in which worker is asking.
            seat.process = process = await self.install.launch(
                seat.role, OPENAI_API_KEY=f"key-of-{seat.name}"
            )
            seat.killed = started = False
            while process.process.exitcode is None:
                if not started and "Ready on" in process.log:
                    process.port = int(re.search(r"port (\d+)", process.log)[1])
                    seat.ready = started = True
                await asyncio.sleep(0.1)
            seat.ready = False
            if started and not (seat.killed or self._stopping):
                self.crashes.append(f"{process.log_file.name}: {process.log[-300:]}")
            await asyncio.sleep(0.5)

    async def stop(self):
        """Gently, so that whatever a process still means to send does arrive."""
        await self.whole()
        self._stopping = True
        await asyncio.gather(*(seat.process.stop() for seat in self.seats))

    def server_pid(self, name):
        return json.loads((self.folder / "servers" / name / "server.json").read_text())["pid"]


@asynccontextmanager
async def cluster(folder, platforms, **settings):
    async with AsyncExitStack() as stack:
        enter, loop = stack.enter_async_context, asyncio.get_running_loop()
        # The servers would outlive a process that ended without leaving this block.
        loop.add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
        stack.callback(loop.remove_signal_handler, signal.SIGTERM)
        settings["DATABASE_URL"] = await enter(postgres(folder / "servers", PROGRAMS))
        settings["REDIS_URL"] = await enter(valkey(folder / "servers", PROGRAMS))
        for platform in platforms.values():
            settings |= (await enter(platform.standin)).env
        install = Install(folder, None, await enter(ModelStandIn()), **settings)
        tools = await enter(RemoteStandIn())
        install.agent("ops", tools=["ops", "subagents"])
        server = {"type": "http", "url": tools.url, "deferred": False}
        install.write("default/.mcp.json", json.dumps({"mcpServers": {"ops": server}}))
        stack.callback(lambda: [process.signal(signal.SIGKILL) for process in install.processes])
        yield Cluster(install, platforms, tools, await enter(Background()))
