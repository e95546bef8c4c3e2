import asyncio
import hmac
from datetime import UTC, datetime, timedelta

import psycopg

from tests.automation.triggers.support import CHANNEL, TOKEN, fired, hook, post, roots
from tests.automation.workflows.support import call, define, tool
from tests.harness import GENERAL, until
from tests.standins.model import Answer, Failure

SECRET = "C0SECRET"


def create(**arguments):
    return Answer(calls=[("create_trigger", {"name": "report", "prompt": "Report."} | arguments)])


async def answer_to(bot, line, **where):
    before = len(bot.slack.ephemerals)
    await bot.slack.slash(line, **where)
    await bot.slack.until(lambda: len(bot.slack.ephemerals) > before)
    await bot.settled()
    return bot.slack.ephemerals[-1].text


async def test_each_time_fires_once_with_two_replicas_and_downtime_brings_one_catch_up(bot, slack, model):
    slack.users["U0ALICE"]["tz"] = "Asia/Kolkata"
    bot.agent("assistant", tools=["triggers"])
    daily = {"cron": f"0 {(datetime.now(UTC).hour + 12) % 24} * * *", "time_zone": "UTC"}
    bot.workspace(approval_mode="auto", triggers={"daily": daily | {"channel": CHANNEL, "prompt": "Daily."}})
    replicas = await asyncio.gather(bot.start(), bot.start())

    def soon(request):
        """On a busy machine the time may have passed, and then it names a later one."""
        if "has fired" in request.last_user_text:
            return "**NOTHING**"
        if any(
            "Made the trigger" in result and "(Asia/Kolkata)" in result for result in request.tool_results
        ):
            return "Done."
        return create(at=(datetime.now(UTC) + timedelta(seconds=2 * len(model.requests))).isoformat())

    model.respond = soon
    await bot.ask("Report in a moment")
    await fired(bot, 1)
    assert not roots(slack) and not await bot.rows("SELECT FROM triggers")

    for replica in replicas:
        await replica.kill()
    await bot.rows("UPDATE schedules SET served_until = now() - interval '9 days' WHERE key LIKE '%:daily:%'")
    model.respond, hold = lambda _: "All is well.", slack.hold("chat.postMessage")
    replicas = await asyncio.gather(bot.start(), bot.start())
    await hold.arrived()
    [holder] = await bot.rows("SELECT worker FROM runs WHERE kind = 'trigger' AND status = 'running'")
    await next(r for r in replicas if holder["worker"].endswith(f":{r.process.pid}")).kill()
    hold.release()
    await fired(bot, 2)
    assert [root.text for root in roots(slack)] == ["All is well."]
    assert sum("has fired" in request.last_user_text for request in model.requests) == 2
    assert len(await bot.rows("SELECT FROM runs WHERE kind = 'trigger'")) == 2


async def test_a_trigger_has_its_owners_rights_of_today_and_stays_in_its_channel(bot, slack, model):
    slack.add_channel(SECRET, "secret", private=True)
    slack.add_channel("C0OTHER", "other")
    bot.agent("assistant", tools=["triggers", "ops"])
    bot.workspace("other", channels=["slack:#other"])
    bot.workspace(triggers={"astray": {"message": "x", "channel": "slack:C0OTHER", "prompt": "Go."}})
    await bot.start()
    model.script(create(message="disk.*full"), "Done.")
    await bot.press(await bot.ask("Watch the disks", SECRET, user="U0BOB"), "Always allow", channel=SECRET)
    assert "report" not in await answer_to(bot, "triggers")
    assert "no such trigger" in await answer_to(bot, "triggers run report")
    assert "Only this workspace's admins" in await answer_to(
        bot, "triggers run report", user="U0CAROL", channel=SECRET
    )

    # Neither the thread's grant nor the one for all of the workspace lets it act or breed unasked.
    ts = await slack.say("Disk 3 is FULL", "U0CAROL", SECRET, deliver=False)
    grant = "INSERT INTO grants VALUES ('default', 'restart', %(thread)s, 'slack:U0BOB', %(channel)s, 'x')"
    await bot.rows(grant, thread=f"slack:{SECRET}:{ts}", channel=f"slack:{SECRET}")
    restart = Answer("It needs a restart.", calls=[("restart", {"target": "db"})])
    model.script(restart, create(name="child", message="."), "I could do nothing.")
    slack._announce(slack.channels[SECRET].messages[ts])
    await bot.press(ts, "Deny", channel=SECRET)
    assert "asks for another trigger" in (await bot.card(ts, "Deny", SECRET)).text
    await bot.press(ts, "Deny", channel=SECRET)
    await fired(bot, 1)
    texts = bot.texts(ts, SECRET)
    assert len(texts) == 4 and (texts[0], texts[-1]) == ("It needs a restart.", "I could do nothing.")
    assert "<context>\nA message from carol\nDisk 3 is FULL\n</context>" in model.requests[2].last_user_text

    slack.channels[SECRET].members.remove("U0BOB")
    asked = len(model.requests)
    for count in range(2, 7):
        await slack.say("disk full", "U0CAROL", SECRET)
        await fired(bot, count)
    [direct] = [c.id for c in slack.channels.values() if c.kind == "im" and "U0BOB" in c.members]
    assert "is paused" in roots(slack, direct)[-1].text and "no longer read" in roots(slack, direct)[-1].text
    assert len(model.requests) == asked and not roots(slack, SECRET)

    await answer_to(bot, "triggers run astray")
    await fired(bot, 7)
    assert "not a channel of this workspace" in roots(slack, "D0ALICE")[-1].text and not roots(
        slack, "C0OTHER"
    )

    ts = await bot.ask("/forget me", user="U0BOB")
    await bot.press(ts, "Forget", "U0BOB")
    await until(lambda: any("forgotten" in text for text in bot.texts(ts)))
    assert not await bot.rows(
        "SELECT FROM triggers UNION SELECT FROM trigger_states WHERE trigger LIKE '#%%'"
    )


async def test_work_outlasts_an_outage_asks_in_a_thread_and_ends_when_its_terms_change(bot, slack, model):
    bot.env["HOOK_TOKEN"] = TOKEN
    bot.agent("assistant", tools=["ops"])
    bot.workspace(triggers={"hook": hook(owner="slack:U0BOB", prompt="Look after db.")})
    process = await bot.start()
    restart = Answer("It needs a restart.", calls=[("restart", {"target": "db"})])
    model.script(Failure(503, headers={"x-should-retry": "false"}), restart, restart, "It is back.")
    await post(process, "hook", {})
    [root] = await slack.until(lambda: roots(slack))
    await bot.press(root.ts, "Allow in this thread")
    await fired(bot, 1)
    texts = bot.texts(root.ts)
    assert (texts[0], texts[-1][-11:], len(roots(slack))) == ("It needs a restart.", "It is back.", 1)
    assert bot.effects() == ["restart db"] * 2

    model.script(restart)
    await post(process, "hook", {})
    [root] = await slack.until(lambda: roots(slack)[1:])
    await bot.card(root.ts, "Approve")
    bot.workspace(triggers={"hook": hook(), "marker": hook()})

    async def is_reloaded():
        return await post(process, "marker", {}, {}) == 401

    await until(is_reloaded)
    await bot.press(root.ts, "Approve")
    assert "removed or changed" in bot.texts(root.ts)[-1] and len(bot.effects()) == 2


async def test_a_workflows_step_outlasts_an_outage_if_a_trigger_started_it(bot, slack, model):
    bot.env["HOOK_TOKEN"] = TOKEN
    define(bot, {"id": "think", "prompt": "Think."})
    bot.workspace(triggers={"flow": hook(prompt=None, workflow="flow")})
    process = await bot.start()
    down = Failure(503, headers={"x-should-retry": "false"})
    model.script(down, "I have thought.", down)
    await post(process, "flow", {})
    await fired(bot, 1)
    [root] = roots(slack)
    assert "think: done" in bot.texts(root.ts)[0] and "I have thought." in bot.texts(root.ts)[-1]

    thread = await bot.ask("/workflow run flow")
    await until(lambda: any("think: failed" in text for text in bot.texts(thread)))


async def test_the_list_shows_no_more_than_the_name_of_a_private_channels_trigger(bot, slack):
    slack.add_channel(SECRET, "secret", private=True)
    places = {"open": "slack:#general", "by-name": "slack:#secret", "by-id": f"slack:{SECRET}"}
    bot.workspace(
        triggers={n: {"message": f"{n}-word", "channel": c, "prompt": f"{n}-plan"} for n, c in places.items()}
    )
    await bot.start()
    # A public channel that had the name before.
    await bot.rows("INSERT INTO channels VALUES ('slack:C0OLD', 'slack:T0TEAM', 'secret', 'public', now())")
    assert "by-name-plan" not in await answer_to(bot, "triggers")
    inside = await answer_to(bot, "triggers", channel=SECRET)
    assert all(word in inside for word in ("by-name-plan", "by-id-plan", "by-id-word"))
    assert "is paused" in await answer_to(bot, "triggers pause by-id")
    outside = await answer_to(bot, "triggers")
    assert all(word in outside for word in ("open-plan", "by-name", "by-id", "Paused"))
    assert not any(word in outside for word in ("by-name-", "by-id-", "secret", SECRET))


async def test_a_message_fires_once_and_only_from_the_top_of_its_channel(bot, slack, model):
    define(bot, tool("see", "look", "${what}"), inputs=["what"])
    flow = {"message": "^deployed", "channel": CHANNEL, "workflow": "flow", "inputs": {"what": "${event}"}}
    bot.workspace(
        triggers={"down": {"message": "is down", "channel": "slack:#general", "prompt": "Go."}, "flow": flow}
    )
    slack.add_channel("C0OTHER", "other")
    await bot.start()
    model.respond = lambda _: "The API is down indeed."
    monitor = {"user": None, "bot_id": "B0MONITOR", "username": "monitor"}
    ts = await slack.say("The API is down", **monitor)
    await fired(bot, 1)
    for envelope in slack.envelopes(GENERAL, ts):
        await slack.deliver(envelope, retry=1)
    await bot.ask("It is down still", thread_ts=ts, mention=False, **monitor)
    await bot.ask("The API is down", "C0OTHER", mention=False)
    await bot.ask("All is well", mention=False)
    assert bot.texts(ts) == ["The API is down indeed."] and len(model.requests) == 1

    await bot.ask("Since when?", thread_ts=ts, mention=False)
    history = [turn.text for turn in model.requests[-1].turns[1:]]
    assert history[0].startswith("monitor: The API is down") and history[1] == "The API is down indeed."

    ts = await slack.say("Deployed v2")
    await fired(bot, 2)
    assert bot.effects() == ["look A message from alice", "Deployed v2"] and "see: done" in bot.texts(ts)[0]


async def test_webhooks_are_stored_first_held_by_a_pause_and_paused_by_failures(bot, slack, model, servers):
    bot.env["HOOK_TOKEN"] = TOKEN
    bot.agent("assistant", tools=["ops"])
    define(bot, tool("see", "look"))
    flow = hook(prompt=None, workflow="flow")
    bot.workspace(
        triggers={"hook": hook(owner="slack:U0BOB"), "flow": flow, "unset": hook(webhook={"secret": "NO"})}
    )
    process = await bot.start()
    assert await post(process, "hook", {}, {"Authorization": "Bearer wrong"}) == 401
    assert await post(process, "nothing", {}) == 404 and await post(process, "unset", {}) == 503
    assert await post(process, "hook", b" " * (5 << 20)) == 413
    assert await post(process, "hook", b"[" * 100_000) == 400

    signature = f"sha256={hmac.new(TOKEN.encode(), b'{}', 'sha256').hexdigest()}"
    github = {"x-github-event": "push", "x-github-delivery": "1", "x-hub-signature-256": signature}
    assert [await post(process, "flow", {}, github) for _ in range(2)] == [202, 200]
    await fired(bot, 1)
    assert "see: done" in bot.texts(roots(slack)[0].ts)[0]

    await answer_to(bot, "pause")
    for number in range(9):
        assert await post(process, "hook", f"event {number}\0".encode()) == 202
    await bot.settled()
    assert not model.requests
    model.respond = lambda _: Failure(400)
    await answer_to(bot, "unpause")
    await fired(bot, 10)
    assert len(model.requests) == 1
    model.script(call("look", target="it"), "Nine came.")
    card = roots(slack)[-1]
    await slack.press(card, "Retry", "U0BOB")
    await fired(bot, 11)
    assert all(f"event {number}" in model.requests[1].last_user_text for number in range(9))
    assert roots(slack)[-1].text == "Nine came." and len(roots(slack)) == 3

    for count in range(12, 17):
        await post(process, "hook", {})
        await fired(bot, count)
    assert "is paused" in roots(slack)[-1].text and roots(slack)[-1].pinged == {"<@U0BOB>"}
    assert await post(process, "hook", {}) == 503 and "Paused" in await answer_to(bot, "triggers")

    name = psycopg.conninfo.conninfo_to_dict(bot.env["DATABASE_URL"])["dbname"]
    with psycopg.connect(servers[0], dbname="postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        assert await post(process, "flow", {}) == 503
