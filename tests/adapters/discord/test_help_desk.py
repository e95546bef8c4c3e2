from tests.harness import until
from tests.helpdesk.test_desk import VPN, from_the_page
from tests.standins import discord_world as w

TAGS = [
    {"id": str(900 + n), "name": name, "moderated": False, "emoji_id": None, "emoji_name": None}
    for n, name in enumerate(["Linux", "Escalated", "✅ Solved"])
]


async def start(bot, model, channel):
    bot.write("default/knowledge/vpn.md", VPN)
    bot.workspace(listen=[f"discord:{channel}"], escalate_to=[f"discord:{w.CAROL}"])
    model.respond = from_the_page
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM documents"))


async def test_a_forum_post_is_answered_handed_over_and_tagged(bot, discord, model):
    forum = discord.add_channel("700", "support", w.FORUM)
    discord.channels[forum]["available_tags"] = TAGS
    discord.overwrite(forum, w.BOT, allow=w.MANAGE_THREADS)
    await start(bot, model, forum)
    post = discord.post_in_forum(forum, "VPN trouble", "How do I reset the VPN?", tags=["900"])
    await discord.press(await discord.card(post, "Get a person"), "Get a person")
    await until(lambda: discord.channels[post]["applied_tags"] == ["900", "901"])
    assert "(https://wiki.example/vpn)" in discord.texts(post)[0] and w.CAROL in discord.texts(post)[-1]
    await discord.press(await discord.card(post, "Solved"), "Solved")
    await until(lambda: discord.channels[post]["applied_tags"] == ["900", "902"])


async def test_only_a_question_in_a_channel_opens_a_thread(bot, discord, model):
    await start(bot, model, w.GENERAL)
    remark, question = discord.say("Lunch is here"), discord.say("How do I reset the VPN?")
    await discord.card(question, "Solved")
    await bot.settled()
    assert remark not in discord.channels and len(model.requests) == 2
