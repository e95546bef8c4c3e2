import asyncio
import secrets

import psycopg
import yaml

from adapters.console import guards
from tests.automation.workflows.support import define, ended
from tests.harness import until
from tests.standins.model import Answer, Failure


async def form_for(visitor, action, **fields):
    token = (await visitor.get("account")).html.select_one("input[name=token]")["value"]
    return {
        "action": action,
        "token": token,
        "form": secrets.token_hex(8),
        "back": "/console/account",
    } | fields


async def act(visitor, action, **fields):
    return await visitor.submit(await form_for(visitor, action, **fields))


async def last_id(bot, table="runs", where="kind = 'turn'"):
    return str((await bot.rows(f"SELECT max(id) AS id FROM {table} WHERE {where}"))[0]["id"])


async def test_each_action_runs_the_chats_command_once_as_that_person(console, bot, slack, model):
    bot.agent("assistant", tools=["ops"])
    bot.workspace(admins=["slack:U0ALICE"])
    define(bot, {"id": "check", "prompt": "Check it."})
    alice, operator = await console.sign_in(), await console.sign_in(None)
    slack.ephemerals.clear()

    await bot.ask("/memory add The mascot is a quokka", user="U0BOB")
    form = await form_for(alice, "remove-fact", fact=await last_id(bot, "facts", "true"))
    shown = [*await asyncio.gather(alice.submit(form), alice.submit(form)), await alice.submit(form)]
    assert {page.text for page in shown} == {f"Done Fact {form['fact']} is removed. Go back"}
    assert shown[0].html.main.a["href"] == "/console/account"
    assert not await bot.rows("SELECT FROM facts")
    assert len(await bot.rows("SELECT FROM runs WHERE starts_with(key, 'console:')")) == 1
    assert "removed already" in (await alice.submit(form, form="another")).text
    audited = await bot.rows("SELECT person, details FROM audit WHERE operation = 'console.action'")
    assert audited == [{"person": "slack:U0ALICE", "details": f"remove-fact, fact {form['fact']}"}]
    await operator.get(shown[0].url.path, 404)
    assert (await alice.get(shown[0].url.path, back="//example.com")).html.main.a["href"] == "/console/"

    await bot.ask("/permissions allow restart")
    revoked = await operator.submit(*(await operator.get("approvals")).forms("revoke-grant"))
    assert "restart is revoked" in revoked.text and not await bot.rows("SELECT FROM grants")

    model.script(Failure(400), "Better now.")
    thread = await bot.ask("Is it up?", user="U0BOB")
    run = await last_id(bot)
    assert "trying again" in (await act(alice, "retry", run=run)).text
    await until(lambda: "Better now." in bot.texts(thread))
    await bot.settled()
    assert "does not wait for a retry" in (await act(alice, "retry", run=run)).text
    assert "That was not done Nothing is running here" in (await act(alice, "stop", run=run)).text

    posted = bot.texts(thread)
    model.script(*['{"names": []}'] * 2)
    for visitor in (alice, operator):
        saved = await act(visitor, "save-case", run=run, name="Is it up?", right="It says\r\nthat it is up.")
        assert "Download is-it-up.yaml" in saved.text, saved.text
    case = await operator.get(saved.html.select_one("a.button")["href"])
    assert "attachment" in case.headers["Content-Disposition"] and "It says that it is up." in str(
        yaml.safe_load(case.body)
    )
    assert bot.texts(thread) == posted and not slack.files and not slack.ephemerals

    model.script("FAILED: not yet", "Fine.")
    await bot.ask("/workflow run flow", user="U0BOB")
    failed = await ended(bot)
    [form] = (await alice.get(f"runs/{failed}")).forms("retry")
    await asyncio.gather(alice.submit(form), operator.submit(await form_for(operator, "retry", run=failed)))
    await ended(bot, 2)
    await bot.settled()
    assert len(await bot.rows("SELECT FROM runs WHERE kind = 'workflow'")) == 2
    assert "retried already" in (await alice.submit(form, form="another")).text

    audit = await bot.rows("SELECT operation, person FROM audit")
    assert {
        ("memory.remove", "slack:U0ALICE"),
        ("grant.revoked", "operator"),
        ("eval.save", "slack:U0ALICE"),
        ("eval.save", "operator"),
    } <= {tuple(row.values()) for row in audit}


async def test_actions_keep_to_what_the_viewer_runs_and_reads(console, bot, slack, model):
    slack.add_channel("C0SECRET", "secret", private=True)
    slack.add_channel("C0HR", "hr")
    slack.add_channel("D0BOB", "bob", im=True, members=["U0BOB"])
    bot.workspace("hr", channels=["slack:C0HR"], admins=["slack:U0CAROL"])
    alice, operator = await console.sign_in(), await console.sign_in(None)

    await bot.ask("Hello", "C0HR")
    await bot.ask("/memory add Pay is monthly", "C0HR")
    assert "no run with that number" in (await act(alice, "stop", run=await last_id(bot))).text
    assert "no such fact" in (await act(alice, "remove-fact", fact=await last_id(bot, "facts", "true"))).text

    await bot.ask("The merger is on", "C0SECRET")
    run = await last_id(bot)
    assert "cannot read here" in (await act(operator, "save-case", run=run)).text
    model.script('{"names": []}')
    saved = await act(alice, "save-case", run=run)
    assert "The merger is on" in saved.text
    slack.fail("users.conversations", times=100)
    await alice.get(saved.url.path, 404)
    slack.recover()
    await alice.get(saved.url.path)
    slack.channels["C0SECRET"].members.remove("U0ALICE")
    await alice.get(saved.url.path, 404)
    await alice.get(f"{saved.url.path}/case", 404)

    await bot.ask("My own words", "D0ALICE", mention=False)
    assert "cannot read here" in (await act(alice, "save-case", run=await last_id(bot))).text
    asked = len(model.requests)
    model.script(Answer("Never ending", pause_after=5))
    thread = await slack.say("Go on for ever", channel="D0BOB", user="U0BOB")
    await until(lambda: len(model.requests) > asked)
    assert "told to stop" in (await act(alice, "stop", run=await last_id(bot))).text
    await until(lambda: "Stopped by alice" in str(bot.texts(thread, "D0BOB") + bot.texts(None, "D0BOB")))


async def test_requests_that_are_forged_malformed_or_too_many_are_refused(console, bot, servers):
    alice, operator = await console.sign_in(), await console.sign_in(None)
    await bot.ask("/memory add The mascot is a quokka")
    form = await form_for(alice, "remove-fact", fact=await last_id(bot, "facts", "true"))
    for status, advice, options in (
        (403, "did not come from", {"data": form | {"token": ""}}),
        (403, "did not come from", {"data": form | {"token": (await form_for(operator, ""))["token"]}}),
        (403, "did not come from", {"data": form, "headers": {"Sec-Fetch-Site": "same-site"}}),
        (403, "did not come from", {"data": form, "headers": {"Origin": "http://localhost:1"}}),
        (403, "did not come from", {"data": form, "headers": {"Origin": "null"}}),
        (400, "no form", {"json": form}),
        (400, "no such action", {"data": form | {"action": "pause"}}),
        (400, "names no fact", {"data": form | {"fact": "1\n/pause"}}),
        (
            400,
            "no such grant",
            {"data": form | {"action": "revoke-grant", "workspace": "default", "grant": "\0"}},
        ),
        (413, "Shorten it", {"data": form | {"right": "x" * guards.MAX_FORM_BYTES}}),
    ):
        shown = await alice.request("POST", "actions", **options)
        assert (shown.status, advice in shown.text) == (status, True), shown.text
        assert "default-src 'none'" in shown.headers["Content-Security-Policy"]
    await alice.get("actions", 404, **form)
    await alice.get("static/site.py", 404)
    assert await bot.rows("SELECT FROM facts")

    form = await form_for(operator, "none")
    statuses = [(await operator.submit(form)).status for _ in range(guards.ACTIONS_PER_MINUTE + 1)]
    assert statuses[-2:] == [400, 429]

    await bot.rows("ALTER TABLE console_sign_ins RENAME TO away")
    assert "finds the cause in the log" in (await alice.get("account", 500)).text
    name = psycopg.conninfo.conninfo_to_dict(bot.env["DATABASE_URL"])["dbname"]
    with psycopg.connect(servers[0], dbname="postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
    assert "The database does not answer" in (await alice.get("account", 503)).text
