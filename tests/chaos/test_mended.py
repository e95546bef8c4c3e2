"""Faults that the chaos run found, each made to happen for certain."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace

import psycopg
import pytest

from adapters import catch_up
from adapters.discord.api import Api as DiscordApi
from adapters.slack.api import Api as SlackApi
from adapters.slack.missed import read_missed
from core.base.db import sql
from core.base.db.database import CONNECTIONS
from core.base.errors import UnavailableError
from core.runs import LeaseLost, NewRun, Origin, Run, Wakeups, Worker, store
from tests.harness import GENERAL, until
from tests.standins import discord_world
from tests.standins.discord_rest import MESSAGES
from tests.standins.mcp_remote import RemoteStandIn


async def test_a_worker_that_froze_while_its_commit_was_answered_goes_no_further(db):
    lease = timedelta(seconds=0.3)
    scope = {"surfaces": ["here"], "kinds": ["test"], "held": [], "load": {}}
    claim = partial(
        db.rows, store.claim(worker="test", free=1, free_for_triggers=1, share=1, lease=lease, **scope)
    )
    await db.rows(store.start(NewRun("key", "test", Origin("w", "a", "here", "c", "p"), None)))

    async def batch(*statements):
        rows = await db.batch(*statements)
        await until(claim)
        return rows

    run = Run(SimpleNamespace(batch=batch), (await claim())[0], lease)
    run.record("intent", "deploy")
    with pytest.raises(LeaseLost):
        await run.checkpoint()


async def test_a_worker_keeps_its_leases_while_every_connection_is_busy(db, database_url, servers):
    async def advance(run):
        await asyncio.gather(*(db.rows(sql("SELECT pg_advisory_xact_lock(1)")) for _ in range(CONNECTIONS)))

    kinds = {"test": SimpleNamespace(advance=advance)}
    await db.rows(store.start(NewRun("key", "test", Origin("w", "a", "here", "c", "p"), None)))
    with psycopg.connect(database_url, autocommit=True) as other:

        def one(query):
            return other.execute(query).fetchone()[0]

        one("SELECT pg_advisory_lock(1)")
        async with (
            Wakeups(servers[1]) as wakeups,
            Worker(db, wakeups, kinds, ["here"], slots=1, lease_seconds=1, drain_seconds=5),
        ):
            waiting = """SELECT count(*) FROM pg_stat_activity
                WHERE wait_event = 'advisory' AND datname = current_database()"""
            await until(lambda: one(waiting) == CONNECTIONS)
            due_at = one("SELECT due_at FROM runs")
            await until(lambda: one("SELECT due_at FROM runs") > due_at + timedelta(seconds=0.5))
            one("SELECT pg_advisory_unlock(1)")


def lost_after_one_check():
    checks = []

    async def checkpoint():
        checks.append(time.monotonic())
        if len(checks) > 1:
            raise LeaseLost

    return checkpoint


async def test_a_lease_lost_on_the_way_to_slack_sends_nothing(slack):
    async with SlackApi(slack.bot_token, slack.env["SLACK_API_URL"]) as api:
        with pytest.raises(UnavailableError):
            await api.call("chat.postMessage", before=lost_after_one_check(), channel=GENERAL, text="late")
        await api.call("chat.postMessage", channel=GENERAL, text="next")
    assert [message.text for message in slack.replies(GENERAL)] == ["next"]


async def test_a_lease_lost_on_the_way_to_discord_sends_nothing(discord):
    async with DiscordApi(discord.token, discord.env["DISCORD_API_URL"]) as api:
        await api.log_in()
        post = partial(api.call, "POST", MESSAGES, channel_id=discord_world.GENERAL)
        with pytest.raises(UnavailableError):
            await post({"content": "late"}, before=lost_after_one_check())
        await post({"content": "next"})
    assert discord.texts(discord_world.GENERAL) == ["next"]


async def test_a_lease_lost_on_the_way_to_a_tool_calls_nothing(worker):
    async with RemoteStandIn() as server:
        await worker.configure(ops={"type": "http", "url": server.url})
        tool, thread = (await worker.tools())["ops_deploy"], worker.thread()
        thread.run.checkpoint, thread.run.holds_lease = lost_after_one_check(), lambda: False
        worker.thread = lambda: thread
        with pytest.raises(LeaseLost):
            await worker.call(tool)
        assert not server.calls


async def test_slacks_catch_up_opens_only_threads_that_may_have_news(slack):
    since, remembered = datetime.now(UTC), {}

    async def thread(*replies):
        root = await slack.say("question")
        for user, is_known in replies:
            ts = await slack.say("reply", user, thread_ts=root)
            if is_known:
                remembered[ts] = f"slack:{GENERAL}:{root}"
        return root

    answer, card = (slack.bot_user_id, True), (slack.bot_user_id, False)
    heard, missed = ("U0BOB", True), ("U0BOB", False)
    for replies in ([answer], [card, card, answer], [card]):
        await thread(*replies)
    with_news = [await thread(*replies) for replies in ([missed], [answer, missed], [missed, heard, answer])]
    with_news.append(await thread(card, answer, heard, answer))
    await slack.delete(GENERAL, deleted := list(remembered)[-2])
    async with SlackApi(slack.bot_token, slack.env["SLACK_API_URL"]) as api:
        await api.log_in()
        found = await read_missed(api, GENERAL, since, remembered)
    assert {call.args["ts"] for call in slack.calls if call.method == "conversations.replies"} == set(
        with_news
    )
    assert found.deleted == [deleted]


async def test_a_gateway_that_wakes_from_a_long_freeze_catches_up_on_all_of_it(monkeypatch):
    clock, marks, replays = [fell_asleep := datetime.now(UTC)], [], []
    monkeypatch.setattr(catch_up, "datetime", SimpleNamespace(now=lambda _: clock[0]))

    async def note(into, *values):
        into.append(values[-1])

    inbox = SimpleNamespace(mark_heard=partial(note, marks), heard_until=partial(note, []))
    catching_up = catch_up.CatchUp(inbox, "slack", partial(note, replays))
    task = asyncio.create_task(catching_up.keep_up())
    for seconds in (0, 3600, 15, 15):
        clock[0] += timedelta(seconds=seconds)
        marks.clear()
        catching_up.listening(True)
        await until(lambda: marks)
    catching_up.listening(False)
    catching_up.listening(True)
    await until(lambda: replays)
    task.cancel()
    assert replays[0] <= fell_asleep


async def test_while_postgres_is_down_no_press_is_acknowledged_and_a_first_dm_is_kept(
    bot,
    slack,
    discord,
    servers,
    database_url,
):
    bot.env |= discord.env
    process = await bot.start()
    await until(lambda: discord.commands)
    button = {"type": "button", "action_id": "command.0", "value": "agents", "text": {"text": "Go"}}
    ts = await slack.say("", slack.bot_user_id, blocks=[{"type": "actions", "elements": [button]}])
    name = psycopg.conninfo.conninfo_to_dict(database_url)["dbname"]
    with psycopg.connect(servers[0], dbname="postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        discord.say("hello", dm := discord.dm(discord_world.BOB))
        with pytest.raises(AssertionError, match="did not acknowledge"):
            await slack.press(slack.channels[GENERAL].messages[ts], "Go")
        await until(lambda: "left for the catch-up" in process.log and slack.ephemerals)
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert "try again" in slack.ephemerals[0].text
    await until(lambda: discord.texts(dm) == ["Hello from the model."])
    assert {call.ids["channel_id"] for call in discord.made("GET", MESSAGES)} == {dm}
