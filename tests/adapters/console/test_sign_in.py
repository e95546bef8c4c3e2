import asyncio
import zipfile

from yarl import URL

from tests.adapters.console.support import LINK, Visitor
from tests.harness import GENERAL, until
from tests.standins import discord_world as world


async def everything_stored(bot):
    tables = await bot.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    rows = [await bot.rows(f"SELECT t::text FROM {table['tablename']} AS t") for table in tables]
    return str(rows) + "".join(process.log for process in bot.processes)


async def told(bot, line, user="U0ALICE"):
    before = len(bot.slack.ephemerals)
    await bot.slack.slash(line, user)
    return (await bot.slack.until(lambda: bot.slack.ephemerals[before:]))[0].text


async def audited(bot):
    rows = await bot.rows("SELECT * FROM audit WHERE starts_with(operation, 'console.') ORDER BY id")
    return [(row["operation"].removeprefix("console."), row["person"]) for row in rows]


def cookie_of(visitor):
    [cookie] = visitor.http.cookie_jar
    return cookie


async def test_a_link_is_private_works_once_on_any_gateway_and_is_stored_nowhere(console, bot, slack):
    worker, other = await asyncio.gather(
        bot.start("worker", WATCHBILL_LOG_LEVEL="DEBUG"), bot.start("gateway")
    )
    await console.start("gateway", WATCHBILL_LOG_LEVEL="DEBUG")
    assert (await worker.get("/console/"))[0] == 404
    assert "you run none" in await told(bot, "console", "U0BOB")
    assert "sign-out" in await told(bot, "console please")

    thread = await bot.ask("Hello")
    await bot.ask("/console", thread_ts=thread)
    link = URL(LINK.search(slack.ephemerals[-1].text)[0])
    assert link.port == console.process.port and len(bot.texts(thread)) == 1
    await bot.ask(f"Is {link} safe?", thread_ts=thread)

    alice, scanner = await console.stranger(), await console.stranger()
    assert "Write /console" in (await alice.get("account", 403)).text
    for _ in range(2):
        offer = await scanner.get(link.path)
        assert "Sign in as alice" in offer.text and link.name not in offer.body
    assert offer.headers["Referrer-Policy"] == "strict-origin" and not list(scanner.http.cookie_jar)
    elsewhere = await scanner.request("POST", link.path, headers={"Sec-Fetch-Site": "cross-site"})
    assert elsewhere.status == 403

    scanner.port = other.port
    tries = await asyncio.gather(
        *(it.request("POST", link.path, allow_redirects=False) for it in (alice, scanner))
    )
    assert sorted(shown.status for shown in tries) == [303, 410]
    alice = alice if tries[0].status == 303 else scanner
    cookie = cookie_of(alice)
    assert (cookie["httponly"], cookie["samesite"], cookie["path"], cookie["secure"]) == (
        True,
        "Lax",
        "/console",
        "",
    )
    for port in (console.process.port, other.port):
        page = await Visitor(alice.http, port).get("account")
        assert "slack:U0ALICE" in page.text
    assert (page.headers["Cache-Control"], page.headers["X-Content-Type-Options"]) == ("no-store", "nosniff")
    assert "works once" in (await alice.get(link.path, 410)).text
    await alice.get(f"sign-in/{cookie.value}", 410)

    stored = await everything_stored(bot) + str([request.body for request in bot.model.requests])
    assert link.name not in stored and cookie.value not in stored
    assert (await bot.run("backup", "all.zip")).code == 0
    with zipfile.ZipFile(bot.folder / "all.zip") as backup:
        assert [backup.read(name) for name in backup.namelist() if "console_sign_ins" in name] == [b""]

    token = page.html.select_one("input[name=token]")["value"]
    assert (await alice.request("POST", "sign-out", data={"token": "wrong"})).status == 403
    assert "signed out" in (await alice.request("POST", "sign-out", data={"token": token})).text
    assert (await alice.request("GET", "account", cookies={cookie.key: cookie.value})).status == 403
    assert await audited(bot) == [("sign_in", "slack:U0ALICE"), ("sign_out", "slack:U0ALICE")]


async def test_sign_ins_end_and_rights_are_checked_on_each_request(console, bot, slack):
    slack.add_channel("C0SRE", "sre")
    slack.add_group("S0ONCALL", ["U0BOB", "U0CAROL"])
    bot.workspace("sre", channels=["slack:C0SRE"], admins=["slack:S0ONCALL"])
    bot.workspace("hr", admins=["slack:U0BOB"], allow_outsiders=True)
    alice, bob, carol, operator = [
        await console.sign_in(user) for user in ("U0ALICE", "U0BOB", "U0CAROL", None)
    ]

    async def workspaces(visitor):
        shown = await visitor.request("GET", "account")
        return shown.text.split("Workspaces ")[1].split(" Figures")[0] if shown.status == 200 else shown.text

    assert [await workspaces(it) for it in (alice, bob, operator)] == [
        "default",
        "hr, sre",
        "default, hr, sre",
    ]
    assert await workspaces(carol) == "sre"
    await bot.rows("INSERT INTO blocks VALUES ('sre', 'slack:U0CAROL', 'carol')")
    assert "You run no workspace" in await workspaces(carol)
    slack.groups["S0ONCALL"].remove("U0BOB")
    await bot.rows("DELETE FROM user_groups")
    assert await workspaces(bob) == "hr"
    slack.users["U0BOB"]["deleted"] = True
    assert "You run no workspace" in await workspaces(bob)
    slack.users["U0BOB"]["deleted"] = False
    bot.workspace("hr", admins=["slack:U0ALICE"])

    async def alice_runs_hr():
        await asyncio.sleep(0.2)
        return await workspaces(alice) == "default, hr"

    await until(alice_runs_hr)
    await bob.get("account", 403)

    slack.fail("users.info", times=100)
    assert "Slack did not say" in (await alice.get("account", 503)).text
    slack.recover()

    assert "every browser" in await told(bot, "console sign out")
    await alice.get("account", 403)
    alice, unused = await console.sign_in(), URL(await console.link()).path
    thread = await slack.say("/forget me", mention=True)
    await bot.press(thread, "Forget")
    await alice.get("account", 403)
    await alice.get(unused, 410)

    alice, unused = await console.sign_in(), URL(await console.link()).path
    left = await bot.rows(
        """SELECT round(extract(epoch FROM expires_at - now()) / 600) * 10 AS minutes FROM console_sign_ins
        WHERE requester = 'slack:U0ALICE' ORDER BY id"""
    )
    assert [row["minutes"] for row in left] == [720, 10]
    await bot.rows("UPDATE console_sign_ins SET expires_at = now() WHERE requester = 'slack:U0ALICE'")
    await alice.get("account", 403)
    assert (await alice.request("POST", unused)).status == 410

    await operator.get("account")
    assert (await bot.run("console", "--sign-out-all")).code == 0
    await operator.get("account", 403)
    assert ("sign_in", "operator") in await audited(bot)


async def test_the_address_comes_from_the_settings(console, bot):
    async def refusal(**env):
        done = await bot.run("console", **env)
        assert done.code == 1 and not done.out
        return done.err

    assert "starts `watchbill up`" in await refusal()
    assert "has no address" in await refusal(WATCHBILL_HOST="192.0.2.1")
    assert "plain HTTP" in await refusal(WATCHBILL_PUBLIC_URL="http://bot.example.com")
    assert "whole address" in await refusal(WATCHBILL_CONSOLE_URL="bot.example.com")
    at_terminal = await bot.run("chat", "/console")
    assert LINK.search(at_terminal.out), at_terminal

    off = await bot.start(WATCHBILL_CONSOLE="off")
    assert (await off.get("/console/"))[0] == 404
    assert "WATCHBILL_CONSOLE=on" in await told(bot, "console")
    await off.stop()

    # As behind a proxy, which ends TLS and takes off the path's beginning.
    await console.start(
        WATCHBILL_PUBLIC_URL="https://hooks.example.com", WATCHBILL_CONSOLE_URL="https://example.com/bot/"
    )
    link, visitor = await console.link(), await console.stranger()
    assert link.startswith("https://example.com/bot/console/sign-in/")
    path = URL(link).path.removeprefix("/bot")
    assert 'href="/bot/console/static/console.css' in (await visitor.get(path)).body
    signed_in = await visitor.request(
        "POST", path, headers={"Origin": "https://example.com"}, allow_redirects=False
    )
    assert signed_in.headers["Location"] == "/bot/console/"
    assert {"Secure", "Path=/bot/console"} <= set(signed_in.headers["Set-Cookie"].split("; "))


async def test_on_discord_the_link_is_private_and_an_admin_runs_only_their_own_server(console, bot, discord):
    discord.add_server("200", "Other", world.BOB, "210", members=[world.ALICE])
    discord.add_channel("220", "theirs", server="200")
    bot.workspace("ours", channels=[f"discord:{world.GENERAL}"])
    bot.workspace("theirs", channels=["discord:200"])
    bot.workspace("on-slack", channels=[f"slack:{GENERAL}"])
    bot.env |= discord.env
    await console.start()

    async def workspaces(link):
        visitor = await console.stranger()
        await visitor.request("POST", URL(LINK.search(link)[0]).path)
        return (await visitor.get("account")).text.split("Workspaces ")[1].split(" Figures")[0]

    asked = await discord.slash("console")
    await until(lambda: LINK.search(asked.text))
    assert all(answer.data["flags"] & 64 for answer in asked.answers)
    assert await workspaces(asked.text) == "default, ours"

    await bot.heard(discord.say("/console", "220", world.BOB, mention=True))
    await bot.settled()
    [with_link] = [said for said in discord.messages.values() if LINK.search(said.text)]
    assert discord.texts(discord.dm(world.BOB)) == [with_link.text]
    await bot.heard(discord.say("What did you send me?", discord.dm(world.BOB), world.BOB))
    await bot.settled()
    token = URL(LINK.search(with_link.text)[0]).name
    assert token not in await everything_stored(bot) + str([request.body for request in bot.model.requests])
    assert await workspaces(with_link.text) == "theirs"
