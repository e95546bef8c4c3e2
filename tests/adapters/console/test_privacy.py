"""Words from closed places show on no page, however it is reached."""

import asyncio
import re
from collections import Counter

from yarl import URL

from adapters.console import guards
from adapters.console.pages import PAGES
from tests.adapters.console.support import LINK
from tests.adapters.console.test_actions import act, last_id
from tests.automation.workflows.support import call, define, tool
from tests.harness import GENERAL, until
from tests.standins import discord_world as world
from tests.standins.model import Answer, Failure

MARK = re.compile(r"(?i)zq[a-z]+")
SECRET, DM, RIVAL = "C0SECRET", "D0ALICE", "C0RIVAL"
EVERY_PAGE = [
    *(path for page in PAGES for path in page.routes if "{" not in path),
    *("runs?all=1", "runs.csv?all=1", "runs?q=topic", "?by=model", "agents/one?name=assistant"),
    f"knowledge/recall?q=topic&in=default+slack:{GENERAL}",
]


async def crawl(bot, visitor, which_runs="true", pages=EVERY_PAGE):
    """Each marked word on the pages, exports and runs, with an address that shows it."""
    runs = await bot.rows(f"SELECT id FROM runs WHERE {which_runs}")
    paths = [*pages, *(f"runs/{run['id']}" for run in runs)]
    found = {}
    for path in paths:
        shown = await visitor.request("GET", path)
        assert shown.status in (200, 400, 404), (path, shown.body)
        found |= dict.fromkeys(MARK.findall(shown.body), path)
        if not path.startswith(("runs.csv", "audit.csv", "questions.csv")):
            assert not shown.html.select("script, b")
            assert all(re.match("/console/|#|https?://", link["href"]) for link in shown.html.select("a"))
    return found


async def fill(bot, model, channel, user, mark):
    """Leave a marked word in each kind of thing."""

    async def say(text, *answers, **fields):
        model.script(*answers)
        return await bot.ask(text, channel, user=user, **fields)

    notes = [("add_goal", {"text": f"{mark}goal"}), ("update_working_memory", {"text": f"{mark}note"})]
    await say(f"Note {mark}goal and {mark}note.", Answer(calls=notes), "Noted.")
    upload = bot.slack.add_file(f"{mark}file.md", f"# {mark}title\n\nOn the topic {mark}document.".encode())
    await say(f"/memory add The topic is {mark}fact.")
    await say(f"/lock {mark}lock {mark}reason")
    await say(f"/ship {mark}input")
    calls = [
        ("look", {"target": f"{mark}argument"}),
        (f"{mark}tool", {}),
        ("delegate", {"agent": f"{mark}agent", "prompt": "Go."}),
        ("delegate", {"agent": "explore", "prompt": f"{mark}task"}),
    ]
    await say(f"topic {mark}request <b>x</b>", Answer(calls=calls), f"{mark}report", f"{mark}answer")
    await say("Ask.", call("ask_user", question=f"{mark}question"))
    await say("Fail.", Failure(400, f"{mark}error"))
    thread = await say("Restart.", call("restart", target=f"{mark}card"), "Done.")
    await bot.press(thread, "Approve" if channel == DM else "Allow in this thread", user, channel)
    daily = {"name": f"{mark}trigger", "prompt": f"{mark}prompt", "cron": "0 9 * * *", "time_zone": "UTC"}
    thread = await say("Daily.", call("create_trigger", **daily), "Made.")
    await bot.press(thread, "Approve", user, channel)
    await say(f"/triggers run {mark}trigger", f"{mark}fired")
    await say("/ingest", files=[upload])


async def test_no_page_shows_words_from_a_closed_place(bot, slack, discord, ask, model, console):
    slack.add_channel(SECRET, "zqsecret", private=True, members=["U0BOB"])
    slack.add_channel(RIVAL, "zqrival")
    bot.workspace(admins=["slack:U0ALICE", "slack:U0BOB", f"discord:{world.BOB}"])
    bot.workspace("zqrival", channels=[f"slack:{RIVAL}"], admins=["slack:U0CAROL"])
    bot.agent("assistant", tools=["ops", "memory", "subagents", "ask_user", "create_trigger"])
    define(
        bot, tool("go", "restart", "${env}"), name="ship", command="ship", lock="${env}", inputs={"env": {}}
    )
    await console.start()
    await fill(bot, model, SECRET, "U0BOB", "zqsecret")
    await fill(bot, model, DM, "U0ALICE", "zqdirect")
    await bot.ask("topic zqrival", RIVAL, user="U0CAROL")
    await ask("topic zqthread", discord.add_thread(world.GENERAL, "zqthread", only=[world.ALICE]))
    await bot.ask("What is the topic?")
    alice, bob, operator = [await console.sign_in(user) for user in ("U0ALICE", "U0BOB", None)]
    on_discord, asked = await console.stranger(), await discord.slash("console", user=world.BOB)
    await on_discord.request("POST", URL((await until(lambda: LINK.search(asked.text)))[0]).path)

    by_a_member = await crawl(bot, bob, f"audience = 'slack:{SECRET}' AND kind <> 'command'")
    assert all(word.startswith("zqsecret") for word in by_a_member)
    kinds = "agent answer argument card fact file fired goal input lock note prompt question reason task tool"
    assert {f"zqsecret{kind}" for kind in kinds.split()} <= set(by_a_member)
    assert not await crawl(bot, alice)
    first_turns = "id IN (SELECT min(id) FROM runs WHERE kind = 'turn' GROUP BY audience)"
    assert not await crawl(bot, on_discord, first_turns)
    assert set(await crawl(bot, operator, first_turns)) == {"zqrival"}

    await bot.ask("/permissions allow restart", user="U0BOB")
    await bot.press(await bot.ask("/forget me", user="U0BOB"), "Forget", "U0BOB")
    await until(lambda: bot.rows("SELECT FROM forgotten"))
    assert [row[1:3] for row in (await alice.get("approvals")).rows("Grants")] == [["Everyone", "Someone"]]
    # A freeze holds until someone lifts it, so its lock keeps its name.
    assert set(await crawl(bot, await console.sign_in("U0BOB"), first_turns)) <= {"zqsecret", "zqsecretlock"}


async def test_slack_is_asked_what_is_public_but_keeps_room_for_the_chat(bot, slack, model, console):
    channels = [f"C0TURNED{number}" for number in range(5)]
    slack.add_channel("C0GUESTS", "guests", shared=True)
    alice, operator = await console.sign_in(), await console.sign_in(None)
    for channel in channels:
        slack.add_channel(channel, channel.lower(), members=["U0BOB"])
        await bot.ask(f"The topic is zq{'abcde'[int(channel[-1])]}.", channel, user="U0BOB")
    await bot.ask("What is the topic?")
    borrower = await last_id(bot)

    async def shown():
        mine, operators = [set(MARK.findall((await one.get("runs")).body)) for one in (alice, operator)]
        assert mine == operators
        return "".join(sorted(word[2] for word in mine))

    # The bot is told of none of this.
    slack.channels[channels[0]].kind = "group"
    slack.channels[channels[1]].members.remove(slack.bot_user_id)
    assert await shown() == "bcde"
    assert not MARK.search((await alice.get(f"runs/{borrower}")).body)
    assert "drew on a channel" in (await act(alice, "save-case", run=borrower)).text
    slack.channels[channels[1]].kind = "group"
    assert await shown() == "cde"
    for channel in channels[2:]:
        slack.channels[channel].members.remove(slack.bot_user_id)
    slack.channels[channels[2]].kind = "group"
    assert await shown() == "de"

    assert not bot.texts(await bot.ask("/usage", "C0GUESTS"), "C0GUESTS")
    assert "Usage of default" in slack.ephemerals[-1].text

    for number in range(guards.REQUESTS_PER_MINUTE):
        last = await alice.request("GET", "account" if number % 5 else "knowledge/facts")
    assert last.status == 429 and "Wait a minute" in last.text
    calls = Counter(call.method for call in slack.calls)
    assert calls["users.info"] <= 60 and calls["users.conversations"] <= 35


async def test_words_that_were_passed_on_stay_closed_and_go_with_their_source(bot, slack, model, console):
    slack.add_channel(SECRET, "hush", private=True, members=["U0BOB", "U0CAROL"])
    slack.add_channel(RIVAL, "elsewhere")
    slack.channels[SECRET].topic = "zqtopic"
    admins, ours, theirs = (
        ["slack:U0ALICE", "slack:U0BOB", "slack:U0CAROL"],
        f"slack:{GENERAL}",
        f"slack:{RIVAL}",
    )
    bot.workspace(admins=admins, teams={"channel": ours}, listen=[f"slack:{SECRET}"])
    bot.workspace("rival", channels=[theirs], admins=admins[:1], teams={"channel": theirs})
    bot.agent("assistant", tools=["ops", "teams", "ask_user"])
    bot.agent("assistant", "rival", tools=["ops"])
    alice, bob = [await console.sign_in(user) for user in ("U0ALICE", "U0BOB")]
    await bot.ask("Hello.", RIVAL)

    letter = call("send_message", workspace="rival", message="zqsent")
    model.script(
        "No idea.", letter, call("look", target="zqrival"), "It is.", call("restart", target="db"), "No."
    )
    missing = await bot.ask("Where is the zqmissing page?", SECRET, mention=False, user="U0BOB")
    thread = await bot.ask("Tell them, zqunsent.", SECRET, user="U0BOB")
    await bot.press(thread, "Approve", "U0BOB", SECRET)
    await bot.press(thread, "Deny with a reason", "U0CAROL", SECRET)
    await slack.submit(slack.views[-1], {"reason": "zqdenial"}, "U0CAROL")
    await until(lambda: "No." in bot.texts(thread, SECRET))
    await bot.settled()

    # A second message joins a turn, which then waits for an answer.
    resume, asked = asyncio.Event(), len(model.requests)
    looking = Answer("Wait.", calls=[("look", {"target": "wall"})], pause_after=1, resume=resume)
    model.script(looking, call("ask_user", question="Which?"))
    thread = await slack.say("Paint it.", "U0BOB", SECRET, mention=True)
    await until(lambda: len(model.requests) > asked)
    await bot.heard(added := await slack.say("In zqadded.", "U0BOB", SECRET, thread_ts=thread, mention=True))
    resume.set()
    await bot.settled()

    where = "kind IN ('turn', 'receipt', 'subagent')", ["questions", "audit.csv", "runs.csv?all=1"]
    assert set(await crawl(bot, alice, *where)) == {"zqsent", "zqrival"}
    kept = {"zqsent", "zqunsent", "zqtopic"}
    assert set(await crawl(bot, bob, *where)) == kept | {"zqmissing", "zqdenial", "zqadded"}

    for message in (missing, added):
        await slack.delete(SECRET, message)
    await until(lambda: bot.rows("SELECT FROM messages WHERE text ~ 'zqmissing|zqadded' HAVING count(*) = 0"))
    await bot.settled()
    await bot.press(await bot.ask("/forget me", user="U0CAROL"), "Forget", "U0CAROL")
    await until(lambda: bot.rows("SELECT FROM forgotten WHERE subject = 'slack:U0CAROL'"))
    found = await crawl(bot, bob, *where)
    assert set(found) <= kept, found
