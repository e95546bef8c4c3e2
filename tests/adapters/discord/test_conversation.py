from tests.harness import until
from tests.standins import discord_world as w
from tests.standins.discord_rest import MESSAGE, MESSAGES
from tests.standins.discord_world import ALICE, BOB, GENERAL
from tests.standins.model import Answer


async def test_a_mention_opens_a_titled_thread_and_is_answered_there(bot, discord, model, ask):
    model.script(Answer("Paris.", delay=0.3), "Rome.")
    process = await bot.start()
    thread = await ask("What is the **capital** of France?\nBe brief.")
    [reply] = discord.replies(thread)
    assert (reply.text, reply.footer) == ("Paris.", "assistant")
    assert discord.channels[thread]["name"] == "What is the capital of France?"
    assert "alice: What is the **capital**" in model.requests[0].last_user_text
    assert discord.made("POST", "/channels/{channel_id}/typing")[0].ids == {"channel_id": thread}
    assert "discord.com/oauth2/authorize?client_id=900" in process.log and "WARNING" not in process.log

    await ask(f"<@&{w.BOT_ROLE}> and Italy? Tell <@{BOB}> in <#{GENERAL}> <:ok:5>", mention=False)
    assert model.requests[1].last_user_text.endswith("alice: and Italy? Tell @bob in #general :ok:")


async def test_a_dm_is_one_conversation_and_a_forum_post_is_a_thread(bot, discord, model, ask):
    model.script("One.", "Two.", "Three.")
    discord.add_channel("130", "help", w.FORUM)
    await bot.start()
    for text in ("hello", "again"):
        await ask(text, discord.dm(BOB), mention=False, user=BOB)
    assert discord.texts(discord.dm(BOB)) == ["One.", "Two."]
    assert [turn.text for turn in model.requests[1].turns[1:3]] == ["bob: hello", "One."]

    await bot.heard(post := discord.post_in_forum("130", "Stuck", "help me", mention=True))
    await bot.settled()
    assert discord.texts(post) == ["Three."]
    assert await bot.rows("SELECT audience FROM messages WHERE platform_id = %(id)s", id=post) == [
        {"audience": "discord:130"}
    ]


async def test_mentioned_midway_it_reads_the_alert_and_the_thread(bot, discord, model, ask):
    discord.add_user("50", "Alertmanager", server=None, bot=True)
    embed = {"title": "DiskFull", "fields": [{"name": "host", "value": "db-7"}]}
    alert = discord.say("", user="50", embeds=[embed], webhook_id="50")
    discord.say("is it the WAL?", discord.add_thread(GENERAL, "DiskFull", alert), user=BOB)
    await bot.start()
    await ask("what is going on?", alert)
    assert model.requests[0].last_user_text.startswith(
        "Alertmanager: DiskFull\nhost: db-7\n\nbob: is it the WAL?"
    )


async def test_a_reply_to_the_bot_is_addressed_and_a_reply_to_a_person_is_not(bot, discord, model, ask):
    model.script("One.", "NOTHING", "Two.")
    await bot.start()
    thread = await ask("hello")
    aside = await ask("fine by me", thread, mention=False, user=BOB)
    await ask("why so?", thread, mention=False, reply_to=aside)
    await ask("go on", thread, mention=False, user=BOB, reply_to=discord.replies(thread)[0].id)
    assert discord.texts(thread) == ["One.", "Two."]


async def test_where_it_may_open_no_thread_replies_hold_the_conversation(bot, discord, model, ask):
    model.script("One.", "Two.")
    discord.overwrite(GENERAL, w.BOT_ROLE, deny=w.CREATE_THREADS)
    process = await bot.start()
    first = await ask("hello")
    await ask("go on", mention=False, reply_to=discord.replies(GENERAL)[0].id)
    assert [(r.text, r.data["message_reference"]["message_id"]) for r in discord.replies(GENERAL)] == [
        ("One.", first),
        ("Two.", first),
    ]
    assert [turn.text for turn in model.requests[1].turns[1:3]] == ["alice: hello", "One."]
    assert "lacks Create Public Threads in #general" in process.log and "Edit Channel" in process.log


async def test_a_missing_permission_to_answer_is_named(bot, discord, ask):
    discord.overwrite(GENERAL, w.BOT_ROLE, deny=w.SEND_IN_THREADS)
    process = await bot.start()
    assert not discord.replies(await ask("hello"))
    assert "lacks Send Messages in Threads in #general" in process.log


async def test_a_long_code_block_streams_within_the_limits_and_every_part_is_fenced(bot, discord, model, ask):
    code = [f"print('line {n} 😀 @everyone <@{ALICE}>')" for n in range(300)]
    model.script(Answer("\n".join(["```python", *code, "```"]), duration=3, chunk=200))
    await bot.start()
    parts = discord.replies(await ask("write it"))
    assert all(part.text.startswith("```python\n") and part.text.endswith("\n```") for part in parts)
    assert [line for part in parts for line in part.text.split("\n")[1:-1]] == code
    assert [part.footer for part in parts] == [""] * (len(parts) - 1) + ["assistant"]
    assert not any(part.pings for part in parts) and all(part.data["flags"] & 4 for part in parts)
    assert discord.made("PATCH", MESSAGE) and not [call for call in discord.calls if call.status == 429]


async def test_edits_deletions_and_thumbs_reach_what_is_stored(bot, discord, model, ask):
    await bot.start()
    thread = await ask("the port is 80")
    model.script("NOTHING")
    secret = await ask("the word is swordfish", thread, mention=False, user=BOB)
    discord.edit(thread, f"<@{w.BOT}> the port is 443")
    discord.delete(secret)
    discord.react(discord.replies(thread)[0].id, "👍🏽", BOB)
    await until(lambda: bot.rows("SELECT FROM feedback WHERE up AND person = 'discord:12'"))
    await until(lambda: bot.rows("SELECT FROM messages WHERE text = 'the port is 443'"))
    await ask("which port?", thread)
    assert b"443" in model.requests[-1].raw and b"swordfish" not in model.requests[-1].raw
    discord.react(discord.replies(thread)[0].id, "👍🏽", BOB, removed=True)
    await until(lambda: bot.rows("SELECT WHERE NOT EXISTS (SELECT FROM feedback)"))
    assert len(discord.made("POST", MESSAGES)) == len(model.requests) - 1 == 2
