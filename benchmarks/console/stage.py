"""Watchbill at work on a filled database, with the Slack and model stand-ins."""

import asyncio
import re
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from benchmarks.console import company
from benchmarks.console.fill import fill
from bot.embedded.servers import postgres, valkey
from core.base.db import Database
from tests.bot.embedded.programs import PROGRAMS
from tests.harness import Install
from tests.standins.model import Answer, Failure, ModelStandIn
from tests.standins.slack import SlackStandIn

_LINK = re.compile(r"http://[^\s<>|\"]+/console/[^\s<>|\")]+")


@asynccontextmanager
async def stage(data, runs):
    """Yields the installation and its process. The database in `data` is filled only if it is new."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        data = data or folder / "data"
        data.mkdir(exist_ok=True)
        slack, model = await enter(SlackStandIn()), await enter(ModelStandIn())
        url, wakeups = await enter(postgres(data, PROGRAMS)), await enter(valkey(folder, PROGRAMS))
        runs = await asyncio.to_thread(fill, url, runs, f"slack:{slack.team_id}")
        db = await enter(Database(url))
        bot = await enter(Install(folder, db, model, DATABASE_URL=url, REDIS_URL=wakeups, **slack.env))
        bot.slack = slack
        # This Slack is new. A catch-up would take the messages of an earlier start for deleted.
        await bot.rows("DELETE FROM gateway_marks")
        company.add_to_slack(slack, runs)
        company.write_workspaces(bot, runs)
        yield bot, await bot.start()


async def operator_link(bot, process):
    printed = await bot.run("console", WATCHBILL_PORT=str(process.port))
    return _LINK.search(printed.out)[0]


async def owner_link(bot):
    """The link that `/console` sends to the admin of all four workspaces."""
    before = len(bot.slack.calls)
    await bot.ask("/console", channel="CLOBBY")
    return _LINK.search(" ".join(repr(call).replace("'", '"') for call in bot.slack.calls[before:]))[0]


async def work(bot):
    """Add runs that the engine itself has made: some finished, and some that wait."""
    model, look, restart = bot.model, ("look", {"target": "checkout"}), ("restart", {"target": "checkout"})
    model.script(
        Answer("I will look at it first.", [look], duration=0.6, input_tokens=2400),
        Answer("Its pool is stuck, so it needs a restart.", [restart], duration=0.8, input_tokens=2700),
        Answer("I restarted **checkout**, and it answers again.", duration=1, input_tokens=2900),
    )
    thread = await bot.ask("oncall: checkout times out. Can you fix it?", "CINCIDENTS", user="U0002")
    await bot.press(thread, "Approve", channel="CINCIDENTS")
    model.script(Answer(calls=[("restart", {"target": "billing"})]))
    await bot.ask("oncall: restart billing.", "CDEPLOYS", user="U0003")
    model.script(Answer(calls=[("restart", {"target": "vault"})]))
    await bot.ask("oncall: restart the vault.", "CENGLEADS", user="U0004")
    model.script(Failure(401, "The key is not valid."))
    await bot.ask("analyst: how did sign-ups do in <b>May</b>?", "CDATA", user="U0005")
