"""Features that know no platform, as they show on Discord."""

import re

from core.chat import Field
from core.runs import NewRun, Origin
from core.runs import store as runs
from core.safety.questions.question import QUESTION, Question
from tests.adapters.discord.test_places import link
from tests.content.artifacts.support import TOKEN
from tests.content.parsers import samples
from tests.standins.discord_world import ALICE, BOB, CAROL, GENERAL, SERVER
from tests.standins.model import Answer


async def test_files_come_with_a_message_or_the_one_replied_to_and_go_back(bot, discord, model, ask):
    bot.agent("writer", tools=["send_artifact"])
    model.script(
        "A.", "B.", "C.", "D.", Answer(calls=[("send_artifact", {"name": "a.csv", "text": "x,y"})]), "Sent."
    )
    await bot.start()
    thread = await ask("what is this?", files=[("app.log", b"disk full on db-7")])
    await ask("", thread, mention=False, files=[("graph.png", samples.picture(9, 9))])
    assert b"disk full on db-7" in model.requests[0].raw and model.requests[1].turns[-1].images == 1

    shot = await ask("", mention=False, user=BOB, files=[("shot.png", samples.picture(9, 9))])
    await ask("what does it show?", reply_to=shot)
    assert model.requests[2].turns[-1].images == 1
    await ask("summarise this channel since Monday")
    assert "bob: [files: shot.png]" in model.requests[3].last_user_text

    await ask("as a table", thread)
    [file] = [file for said in discord.replies(thread) for file in said.data["attachments"]]
    assert (file["filename"], discord.files[file["id"]]) == ("a.csv", b"x,y")


async def test_a_secret_reaches_no_title_and_no_model_by_a_link_a_summary_or_a_command(
    bot, discord, model, ask
):
    await bot.start()
    pasted = await ask(f"why does {TOKEN} fail?")
    await ask(f"see {link(GENERAL, pasted)}")
    await ask("summarise this channel")
    await discord.slash(f"debate --rounds 1 why does {TOKEN} fail?")
    await bot.settled()
    assert [(b"why does" in r.raw, TOKEN.encode() in r.raw) for r in model.requests] == [(True, False)] * 6
    assert discord.channels[pasted]["name"].startswith("why does [REDACTED")


async def test_a_channel_is_found_by_a_decorated_name_and_from_its_own_private_thread(
    bot, discord, model, ask
):
    discord.add_channel("990", "💬┃lounge")
    discord.say("pizza on Friday", "990", BOB)
    await bot.start()
    for channel in (GENERAL, discord.add_thread("990", "quiet", only=[ALICE])):
        await ask("recap <#990>, please", channel)
        assert "pizza on Friday" in model.requests[-1].last_user_text


async def test_memory_stays_in_a_private_thread_and_leaves_dms_when_a_second_server_is_served(bot, discord):
    process = await bot.start()
    secluded = discord.add_thread(GENERAL, "quiet", only=[ALICE])
    await discord.slash("memory add The mascot is a wombat")
    await discord.slash("memory add The codename is quokka", secluded)
    await bot.settled()

    async def known(channel):
        listing = await discord.slash("memory list", channel)
        await bot.settled()
        return set(re.findall("wombat|quokka", listing.text))

    assert await known(secluded) == {"wombat", "quokka"}
    assert await known(GENERAL) == await known(discord.dm(ALICE)) == {"wombat"}
    await process.stop()
    discord.add_server("200", "Other", BOB, "210", members=[ALICE])
    await bot.start(WATCHBILL_DISCORD_SERVERS=f"{SERVER},200")
    assert not await known(discord.dm(ALICE))


async def test_a_catch_up_carries_no_dm_into_the_workspace_chosen_since(bot, discord, model, ask):
    bot.workspace("sre", channels=[f"discord:{GENERAL}"])
    await bot.start()
    first = await ask("the word is quokka", dm := discord.dm(BOB), user=BOB)
    await discord.slash("workspace sre", dm, BOB)
    await bot.settled()
    discord.announce(discord.messages[first])
    await ask("hello", dm, user=BOB)
    assert [b"quokka" in request.raw for request in model.requests] == [True, False]
    assert not await bot.rows("SELECT FROM messages WHERE workspace = 'sre' AND text LIKE '%%quokka'")


async def test_work_at_the_top_of_a_channel_shows_there_once(bot, discord, model, ask):
    discord.add_channel("170", "sre")
    for name, channel in (("web", GENERAL), ("sre", "170")):
        address = f"discord:{channel}"
        bot.workspace(name, channels=[address], approval_mode="auto", teams={"channel": address})
        bot.agent(f"{name}-agent", name, tools=["teams", "restart"])
    model.script(
        Answer(calls=[("send_message", {"workspace": "sre", "message": "Restart db-7?"})]),
        Answer(calls=[("restart", {"target": "db-7"})]),
        "Restarted.",
        "They did.",
        *["Tabs."] * 3,
    )
    await bot.start()
    thread = await ask("ask them")
    await discord.press(await discord.card("170", "Approve"), "Approve")
    await bot.settled()
    assert bot.effects() == ["restart db-7"] and discord.texts(thread)[-1] == "They did."
    exchange = [(said.footer, said.text) for said in discord.replies("170") if " to " in said.footer]
    assert exchange == [("web to sre", "Restart db-7?"), ("sre to web", "Restarted.")]

    debate = await discord.slash("debate --rounds 1 Tabs or spaces?")
    await bot.settled()
    assert not debate.thinking
    assert [s.footer for s in discord.replies(GENERAL)][-3:] == [
        "for, round 1",
        "against, round 1",
        "moderator",
    ]


async def test_a_form_of_many_fields_is_asked_five_at_a_time_across_a_restart(bot, discord, model, ask):
    process = await bot.start()
    thread = await ask("hello")
    fields = tuple(Field(f"f{n}", f"Field {n}", ("eu", "us") * (n == 2), required=n != 3) for n in range(11))
    origin = Origin(
        "default", f"discord:{GENERAL}", "discord", f"discord:{GENERAL}:{thread}", f"discord:{ALICE}"
    )
    await bot.db.batch(
        runs.start(NewRun("survey", QUESTION, origin, Question("Survey", "", 600, fields=fields)))
    )
    given = {f"f{n}": "us" if n == 2 else f"*{n}*\n" + "x" * 500 for n in range(11) if n != 3}
    answers = {field.label: given.get(field.name, "") for field in fields}
    page = await discord.submit(await discord.press(await discord.card(thread, "Answer"), "Answer"), answers)
    await process.kill()
    await bot.start()
    for _ in range(2):
        page = await discord.submit(await discord.press(page.answers[0], "Continue"), answers)
    await bot.settled()
    [survey] = await bot.rows("SELECT result FROM runs WHERE key = 'survey'")
    assert survey["result"]["values"] == given and not page.answers


async def test_a_community_takes_no_dms_and_its_admin_blocks_by_mention(bot, discord, model, ask):
    discord.add_user("4444", "dave")
    made = await bot.run("init", "default", "--template", "community")
    assert made.code == 0, made.err
    await bot.start()
    [reply] = discord.replies(await ask("hello", user="4444"))
    await ask("hello", discord.dm(CAROL), user=CAROL)
    assert reply.footer == "assistant" and "no direct messages" in discord.texts(discord.dm(CAROL))[-1]

    nobody, dave = [await discord.slash(f"block {who}") for who in ("<@&5555>", "<@4444>")]
    await bot.settled()
    assert "I know nobody" in nobody.text and "Blocked dave" in dave.text
    await ask("hello", user="4444")
    assert len(model.requests) == 1
