# ruff: noqa: F811
import asyncio
import json
import re

from tests.adapters.discord.fixtures import ask, discord  # noqa: F401
from tests.harness import GENERAL, until
from tests.memory.support import command, night, shown, tables_holding
from tests.standins import discord_world
from tests.standins.model import Answer

PAGE = "TITLE: Which port has the proxy?\nTEXT: The proxy is on port 8443. Ask Carol or it-help@corp.com.\nCHECK: 8443"
REBOOT = "---\ndescription: Reboots\nlicense: MIT\ntriggers: [reboot]\n---\nDrain it.\nWait 5 minutes.\nReboot it.\n"
TEAM, SHARED = "C0TEAM", "C0SHARED"


class Model:
    """Drafts what it is told to, and otherwise repeats the page or the skill that it is shown."""

    def __init__(self, draft):
        self.draft, self.instead = draft, []

    def __call__(self, request):
        text = request.last_user_text
        if request.system.startswith("Which people"):
            return "NONE"
        if request.system.startswith("Use only what the thread says"):
            return "Answer." if "Reply with one word" in text else self.draft
        if self.instead:
            return self.instead.pop(0) if len(self.instead) > 1 else self.instead[0]
        if page := re.search(r"(\[\d+\]) Which port has the proxy\?\n.*?port (\d+)", text, re.DOTALL):
            return f"It is on port {page[2]} {page[1]}."
        return skill[1] if (skill := re.search(r"<skill .*?>(.*?)</skill>", text, re.DOTALL)) else "No idea."


def said(bot, thread, channel=GENERAL):
    return json.dumps([m.blocks for m in bot.slack.replies(channel, thread)], ensure_ascii=False)


async def refusal(bot, thread, line="/learn", **where):
    await bot.ask(line, thread_ts=thread, **where)
    return bot.slack.ephemerals[-1].text


async def test_an_escalated_thread_becomes_a_cited_answer_once_and_goes_with_its_source(bot, slack, model):
    bot.workspace(listen=["slack:#general"], escalate_to=["slack:U0CAROL"], admins=["slack:U0CAROL"])
    script = model.respond = Model("Here is your page!")
    first = await bot.start()
    thread = await bot.ask("Which port does the proxy use?", mention=False)
    assert "👍" in await refusal(bot, thread)
    await bot.press(thread, "Get a person")
    await bot.ask("Any news?", thread_ts=thread, mention=False)
    assert "Nobody has answered" in await refusal(bot, thread)
    answer = await slack.say(
        "It moved to 8443 in the zeppelin project. Ask me or it-help@corp.com", "U0CAROL", thread_ts=thread
    )
    await bot.heard(answer)
    await bot.ask("/learn", thread_ts=thread)
    assert "malformed: it has no TITLE" in bot.texts(thread)[-1]

    script.draft = PAGE.replace("it-help", "helpdesk")
    await bot.ask("/learn", thread_ts=thread)
    assert "an address that nobody gave" in bot.texts(thread)[-1]
    assert "Colleague (carol): It moved" in model.requests[-1].last_user_text

    script.draft, before = Answer(PAGE, pause_after=5), len(model.requests)
    await slack.say("/learn", thread_ts=thread, mention=True)
    await until(lambda: len(model.requests) == before + 3)
    await first.kill()
    script.draft = PAGE.replace("8443.", "8443 for zeppelin.")
    await bot.start()
    card = await bot.card(thread, "Learn")
    await bot.settled()
    seen = said(bot, thread)
    assert seen.count("Learn this?") == 1 and "Learning from this thread" not in seen
    assert "Without the draft: 0 of 1 case" in seen and "With the draft: 1 of 1 case" in seen
    assert (
        "+The proxy is on port 8443 for zeppelin. Ask Carol or it-help@corp.com." in seen
        and "name a person" in seen
    )
    assert "a draft already" in await refusal(bot, thread)
    await bot.press(thread, "Learn", user="U0BOB")
    assert "admins" in slack.ephemerals[-1].text and not await bot.rows("SELECT FROM documents")
    await asyncio.gather(slack.press(card, "Learn", "U0CAROL"), slack.press(card, "Learn", "U0CAROL"))
    await until(lambda: "Learned." in said(bot, thread))
    await bot.settled()
    assert len(await bot.rows("SELECT FROM audit WHERE operation = 'lesson.learn'")) == 1
    [run] = await bot.rows("SELECT tokens FROM runs JOIN lessons USING (id)")
    assert run["tokens"] >= 120 * 5

    later = await bot.ask("What port is the proxy on?", mention=False, user="U0BOB")
    assert "8443" in bot.texts(later)[0] and thread.replace(".", "") in bot.texts(later)[0]
    assert "Did that help?" in bot.texts(later)[1]
    assert re.search("Help answer: Which port.*in use", await command(bot, "learned"))

    async def ports_known():
        return [
            re.search(r"port (\d+)", row["text"])[1] for row in await bot.rows("SELECT text FROM documents")
        ]

    await slack.react(slack.replies(GENERAL, later)[0], "-1")
    script.draft = PAGE.replace("8443", "9443")
    await bot.ask("/learn it is 9443 now", thread_ts=later)
    seen = said(bot, later)
    assert "-The proxy is on port 8443" in seen and "+The proxy is on port 9443" in seen
    assert (
        "With the draft: 1 of 1 case" in seen and "Got worse: none" in seen and "It replaces lesson" in seen
    )
    await bot.press(later, "Learn", user="U0CAROL")
    assert await ports_known() == ["9443"]
    assert re.search("Corrected.*in use\n.*replaced", await command(bot, "learned"))
    old, new = (row["id"] for row in await bot.rows("SELECT id FROM lessons ORDER BY id"))
    assert "would go with it" in await command(bot, f"learned undo {old}", user="U0CAROL")
    assert "its place again" in await command(bot, f"learned undo {new}", user="U0CAROL")
    assert await ports_known() == ["8443"]

    assert (await bot.run("learned", "export", str(bot.workspaces / "default"))).code == 0
    await until(lambda: bot.rows("SELECT FROM documents WHERE audience = '*'"))
    assert await ports_known() == ["8443"] and "exported" in await command(bot, "learned")
    next(bot.workspaces.glob("default/knowledge/*.md")).unlink()

    await slack.delete(GENERAL, answer)

    async def is_gone():
        return not await tables_holding(bot, "zeppelin")

    await until(is_gone, 20)
    assert "Nothing" in await command(bot, "learned")


async def thumbed_down(bot, user, channel=GENERAL):
    thread = await bot.ask("How do I reboot db9?", channel, user=user)
    await bot.slack.react(bot.slack.replies(channel, thread)[0], "-1", user)
    return thread


async def try_further_changes(bot, script):
    """On top of one learned change to `reboot`, which is all that remains afterwards."""
    slack, learn = bot.slack, "/learn reboot: then ring the gong"
    script.draft = "OLD: -\nNEW: Ring the gong.\nCHECK: gong"
    thread = await thumbed_down(bot, "U0BOB", SHARED)
    await bot.ask(learn, SHARED, thread, user="U0BOB")
    assert "Other organisations" in bot.texts(thread, SHARED)[-1]

    thread = await thumbed_down(bot, "U0BOB")
    script.instead = [Answer("No.", input_tokens=5000), Answer("Never ends.", pause_after=1)]
    await slack.say(learn, "U0BOB", thread_ts=thread, mention=True)
    await until(lambda: bot.rows("SELECT FROM spending WHERE tokens = 5020 AND requester = 'slack:U0BOB'"))
    await bot.press(thread, "Stop", user="U0BOB")
    assert "Nothing was learned" in bot.texts(thread)[-1]
    script.instead.insert(0, Answer("No.", input_tokens=100_000))
    await bot.ask(learn, thread_ts=thread, user="U0CAROL")
    assert "used today's budget" in bot.texts(thread)[-1]

    script.instead = []
    await bot.ask(learn, thread_ts=thread, user="U0BOB")
    await bot.card(thread, "Learn")
    await slack.edit(GENERAL, thread, "How do I reboot db8?")
    await until(lambda: "has been edited" in said(bot, thread))
    await bot.settled()
    assert "gong" not in said(bot, thread)

    thread = await thumbed_down(bot, "U0BOB")
    await bot.ask(learn, thread_ts=thread, user="U0BOB")
    await bot.press(thread, "Learn")
    assert "Wait 17 minutes.\\nReboot it.\\n\\nRing the gong." in await shown(bot, "reboot db10")
    await bot.press(await bot.ask("/forget me", user="U0BOB"), "Forget", user="U0BOB")
    assert "Wait 17 minutes.\\nReboot it.\\n</skill>" in await shown(bot, "reboot db11")


async def test_a_change_to_a_skill_keeps_its_audience_and_its_version(bot, slack, model):
    slack.add_channel(TEAM, "team")
    slack.add_channel(SHARED, "partners", shared=True)
    memory = {"retention_days": 1, "nightly_dream": False}
    bot.workspace(admins=["slack:U0ALICE"], memory=memory, budgets={"person": {"tokens": 100_000}})
    bot.write("default/skills/reboot.md", REBOOT)
    bot.write("default/evals/waits.yaml", "message: Please reboot db2\nexpect: {answer_has: 5 minutes}")
    script = model.respond = Model("OLD: Wait 5 minutes.\nNEW: Wait 17 minutes.\nCHECK: 17 minutes")
    await bot.start()
    thread = await bot.ask("How do I reboot db1?", TEAM)
    await slack.react(slack.replies(TEAM, thread)[0], "-1")
    assert "nobody has said what is right" in await refusal(bot, thread, channel=TEAM)
    await bot.ask("/learn reboot: it takes 17 minutes", TEAM, thread)
    seen = said(bot, thread, TEAM)
    assert (
        r" Drain it.\n-Wait 5 minutes.\n+Wait 17 minutes.\n Reboot it." in seen and "Got worse: waits" in seen
    )
    assert "17 minutes" not in await shown(bot, "reboot db3")
    await bot.press(thread, "Learn", channel=TEAM)
    assert "17 minutes" in await shown(bot, "reboot db4") and "17 minutes" in await shown(bot, "reboot db5")
    assert model.requests[-1].system == model.requests[-2].system
    assert (bot.workspaces / "default/skills/reboot.md").read_text() == REBOOT

    await try_further_changes(bot, script)

    tried = await bot.run("eval")
    assert re.search(r"learned-\d+-reboot +pass", tried.out) and tried.code == 1, tried.err
    exported = await bot.run("learned", "export", "out")
    assert exported.code == 0, exported.err
    assert "license: MIT" in (bot.folder / "out/skills/reboot.md").read_text()

    slack.channels[TEAM].kind = "group"
    await slack.say("made private", channel=TEAM, subtype="channel_convert_to_private")
    await until(lambda: bot.rows("SELECT FROM channels WHERE visibility = 'private'"))
    assert (
        "<skill" in (prompt := await shown(bot, "reboot db6")) and "Wait 17 minutes.\\nReboot" not in prompt
    )
    assert "nothing like that" in await command(bot, "learned export")
    listed = await bot.run("learned", "list", "-w", "default")
    assert listed.out.startswith("No lessons in the workspace default.") and f"slack:{TEAM}" in listed.err

    async def stands_as(status):
        return status in await command(bot, "learned", channel=TEAM)

    bot.write("default/skills/reboot.md", REBOOT.replace("5 minutes", "an hour"))
    await until(lambda: stands_as("outdated"))
    assert "Wait an hour" in await shown(bot, "reboot db7", channel=TEAM)
    assert "nothing to export" in await command(bot, "learned export", channel=TEAM)
    bot.write("default/skills/reboot.md", (bot.folder / "out/skills/reboot.md").read_text())
    await until(lambda: stands_as("exported"))

    [lesson] = await bot.rows("SELECT id FROM lessons")
    assert "+Wait 17 minutes." in await command(bot, f"learned show {lesson['id']}", channel=TEAM)
    assert "admins" in await command(bot, f"learned undo {lesson['id']}", channel=TEAM, user="U0BOB")
    for table, column in {"messages": "sent_at", "conversations": "active_at"}.items():
        await bot.rows(f"UPDATE {table} SET {column} = {column} - interval '2 days'")
    await night(bot)
    assert not await bot.rows("SELECT FROM lessons")


async def test_discord_shows_a_long_draft_whole_and_a_changed_file_refuses_the_press(
    install, discord, ask, model
):
    steps = "\n".join(f"{n}. Turn valve-{n} @everyone ``` \u202e" + "😀" * 20 for n in range(500, 540))
    install.workspace(admins=[f"discord:{discord_world.ALICE}"])
    model.respond = Model(f"TITLE: Valves\nKEYWORDS: valves\nTEXT: {steps}\nCHECK: valve-507")
    await install.start()
    thread = await ask("How do I open the valves?")
    await install.rows(
        "INSERT INTO feedback SELECT 'default', audience, run_id, agent, platform_id, '', false FROM replies"
    )
    await ask("/learn skill: begin with valve-507", thread)
    card, seen = await discord.card(thread, "Learn"), "\n".join(discord.texts(thread))
    assert all(f"+{n}. Turn valve-{n} " in seen for n in range(500, 540)) and seen.count("⟨U+202E⟩") == 40
    assert "part 2 of" in seen and "answer_has" in seen
    install.write("default/skills/valves.md", "---\ndescription: Valves\n---\nCall the plumber.")

    async def has_the_file():
        await ask("/skills", thread)
        return "**valves**" in discord.texts(thread)[-1]

    await until(has_the_file)
    await discord.press(card, "Learn")
    await until(lambda: "has changed since" in "".join(discord.texts(thread)))
    await install.settled()
    assert not await install.rows("SELECT FROM lessons") and "Turn valve" not in "".join(
        discord.texts(thread)
    )
