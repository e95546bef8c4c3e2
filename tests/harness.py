"""Runs Watchbill as its users do: real processes of the real command line, in a folder of their own."""

import asyncio
import multiprocessing
import os
import re
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import yaml

from core.base.db import sql
from tests import host
from tests.bot.embedded.programs import PROGRAMS

ROOT = Path(__file__).parent.parent
GENERAL = "C0GENERAL"
SETTINGS = (
    "WATCHBILL_",
    "SLACK_",
    "DISCORD_",
    "OPENAI_",
    "ANTHROPIC_",
    "OLLAMA_",
    "DATABASE_URL",
    "REDIS_URL",
)


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}


async def until(condition, timeout=30, explain=lambda: "", longest_pause=0.02):
    """The first true result of a function, which may be async.

    For a condition that stays true, `longest_pause` lets it ask less often as the wait grows long.
    """
    began = time.monotonic()
    while True:
        result = condition()
        if result := await result if asyncio.iscoroutine(result) else result:
            return result
        waited = time.monotonic() - began
        assert waited < timeout, f"Still waiting. {explain()}"
        await asyncio.sleep(min(max(0.02, waited / 10), longest_pause))


FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.warm"])


@dataclass
class Process:
    process: multiprocessing.Process
    log_file: Path
    port: int = 0

    @property
    def log(self):
        return self.log_file.read_text()

    def signal(self, number):
        if self.process.is_alive():
            os.kill(self.process.pid, number)

    async def wait(self):
        await until(lambda: not self.process.is_alive(), 120, lambda: self.log, 0.1)
        return self.process.exitcode

    async def kill(self):
        self.signal(signal.SIGKILL)
        await self.wait()

    async def stop(self):
        self.signal(signal.SIGTERM)
        return await self.wait()

    async def get(self, path):
        async with (
            aiohttp.ClientSession() as http,
            http.get(f"http://127.0.0.1:{self.port}{path}") as response,
        ):
            return response.status, await response.text()


@dataclass
class Finished:
    code: int
    out: str
    err: str


class Install:
    """The processes also have the tools of `tests/host.py`."""

    def __init__(self, folder, db, model, **env):
        self.folder, self.db, self.model = folder, db, model
        self.slack = None
        self.processes = []
        self.workspaces = folder / "workspaces"
        self.workspaces.mkdir()
        self.env = {
            "PYTHONPATH": str(ROOT),
            "WATCHBILL_DATA_DIR": str(folder / "data"),
            "WATCHBILL_PROGRAMS_DIR": str(PROGRAMS),
            "WATCHBILL_WORKSPACES": str(self.workspaces),
            "WATCHBILL_MODEL": "openai:stand-in",
            "WATCHBILL_EMBEDDER": "off",
            "WATCHBILL_PORT": "0",
            "WATCHBILL_LEASE_SECONDS": "3",
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "ANTHROPIC_BASE_URL": model.url,
        } | env

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for process in self.processes:
            await process.kill()
            sys.stderr.write(process.log)

    def write(self, path, content):
        """A file under the workspaces folder. Anything but text is written as YAML."""
        file = self.workspaces / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else yaml.safe_dump(content))

    def agent(self, name, workspace="default", **fields):
        self.write(
            f"{workspace}/agents/{name}.yaml", {"name": name, "system_prompt": f"You are {name}."} | fields
        )

    def workspace(self, name="default", **fields):
        self.write(f"{name}/workspace.yaml", fields)

    def environment(self, **env):
        """None unsets a variable."""
        return clean_environment() | {
            name: value for name, value in (self.env | env).items() if value is not None
        }

    async def launch(self, *arguments, stdin=b"", **env):
        """`stdin` is all the input, or the path of a named pipe."""
        name = f"{arguments[0]}-{len(self.processes)}"
        files = [self.folder / f"{name}.{stream}" for stream in ("in", "out", "log")]
        for file, content in zip(files, (stdin, b"", b""), strict=True):
            if isinstance(content, Path):
                file.symlink_to(content)
            else:
                file.write_bytes(content)
        forked = FORKS.Process(target=host.run, args=(arguments, self.environment(**env), self.folder, files))
        self.processes.append(process := Process(forked, files[2]))
        await asyncio.to_thread(forked.start)
        return process

    async def start(self, role="up", *, timeout=120, **env):
        """Returns when the process is ready."""
        process = await self.launch(role, **env)

        def ready():
            assert process.process.exitcode is None, process.log
            return re.search(r"Ready on .*port (\d+)", process.log)

        process.port = int((await until(ready, timeout, lambda: process.log, 0.1))[1])
        return process

    async def run(self, *arguments, stdin="", **env):
        process = await self.launch(
            *arguments, stdin=stdin.encode() if isinstance(stdin, str) else stdin, **env
        )
        return Finished(await process.wait(), process.log_file.with_suffix(".out").read_text(), process.log)

    async def rows(self, query, **params):
        return await self.db.rows(sql(query, **params))

    async def settled(self, timeout=40):
        """Returns when no run has work to do. Those that wait for a person do not count."""

        async def idle():
            # now() is older than the query's snapshot, which may hold a run that was woken since.
            busy = "status IN ('queued', 'running') OR due_at <= clock_timestamp()"
            return not await self.rows(f"SELECT FROM runs WHERE finished_at IS NULL AND ({busy})")

        await until(idle, timeout, lambda: "\n".join(process.log for process in self.processes), 0.1)

    async def heard(self, message_id):
        query = "SELECT FROM messages WHERE platform_id = %(id)s UNION ALL SELECT FROM runs WHERE key LIKE %(key)s"
        await until(lambda: self.rows(query, id=message_id, key=f"%:{message_id}"))

    async def ask(self, text, channel=GENERAL, thread_ts=None, mention=True, **fields):
        """Say something in Slack and let the bot finish with it. Returns the thread."""
        ts = await self.slack.say(text, channel=channel, thread_ts=thread_ts, mention=mention, **fields)
        await self.heard(ts)
        await self.settled()
        return thread_ts or ts

    async def press(self, thread_ts, label, user="U0ALICE", channel=GENERAL):
        """Press the newest such button in a Slack thread, and let the bot finish with it."""
        await self.slack.press(await self.card(thread_ts, label, channel), label, user)
        await self.settled()

    async def card(self, thread_ts, label, channel=GENERAL):
        replies = self.slack.replies
        return (
            await self.slack.until(lambda: [m for m in replies(channel, thread_ts) if label in m.buttons])
        )[-1]

    def texts(self, thread_ts, channel=GENERAL):
        return [message.text for message in self.slack.replies(channel, thread_ts)]

    def effects(self):
        """What the tools of `tests/host.py` have done, a line for each call."""
        file = self.folder / "effects"
        return file.read_text().splitlines() if file.exists() else []
