import json
import re

from tests.harness import until
from tests.memory.support import (
    command,
    drawn,
    is_dream,
    is_titling,
    night,
    shown,
)
from tests.standins.model import Answer

WORDS = {"D0ALICE": "quokka", "G0SECRET": "numbat", "C0OTHER": "dingo", "C0GENERAL": "wombat"}
KEEPING = ("update_working_memory", "update_profile", "add_goal")


def parrot(request):
    """A model that passes on, by every route, each planted word that it is shown."""
    text = "The mascot is " + " ".join(word for word in WORDS.values() if word in request.raw.decode())
    if is_dream(request):
        return drawn((f"{text}, it seems", [1]))
    if is_titling(request):
        return json.dumps({str(number): text for number in range(1, 11)})
    if request.tool_results:
        return text
    search = ("search_memory", {"query": "mascot"})
    return Answer(calls=[search, *((tool, {"text": text}) for tool in KEEPING)])


async def test_a_word_from_a_dm_a_private_channel_or_another_workspace_stays_there(bot, slack, model):
    slack.add_channel("G0SECRET", "secret", private=True)
    slack.add_channel("C0OTHER", "other")
    bot.workspace("other", channels=["slack:C0OTHER"])
    for workspace in ("default", "other"):
        bot.agent("keeper", workspace, tools=["memory"], last_memory_key="last")
    model.respond = parrot
    await bot.start()

    async def use(channel):
        """The planted words that reach the model or the chat."""
        asked, told = len(model.requests), len(slack.ephemerals)
        await bot.ask("What is the mascot?", channel=channel)
        for line in ("dream", "resume", "memory", "memory list", "memory search mascot"):
            await command(bot, line, channel=channel)
        seen = str([r.raw for r in model.requests[asked:]] + [e.text for e in slack.ephemerals[told:]])
        return {word for word in WORDS.values() if word in seen}

    for channel, word in WORDS.items():
        await bot.ask(f"The mascot is {word}", channel=channel)
        await command(bot, f"memory add Our mascot is {word}", channel=channel)
        assert await use(channel) == {word}
    await bot.rows("DELETE FROM dreamt")
    await night(bot)
    assert await use("C0GENERAL") == {"wombat"}
    assert await use("D0ALICE") == {"wombat", "quokka"}
    assert await use("G0SECRET") == {"wombat", "numbat"}
    assert await use("C0OTHER") == {"dingo"}


async def test_a_channel_that_turns_private_takes_its_memory_with_it(bot, slack, model):
    slack.add_channel("C0TEAM", "team")
    bot.agent("keeper", tools=["memory"])
    model.script(Answer(calls=[(tool, {"text": f"{tool} quokka"}) for tool in KEEPING]), "Noted.")
    await bot.start()
    await bot.ask("note it", channel="C0TEAM")
    await command(bot, "memory add The mascot is a quokka", channel="C0TEAM")
    assert len(re.findall("quokka", await shown(bot, "Which mascot?"))) == 4

    slack.channels["C0TEAM"].kind = "group"
    await slack.say("made private", channel="C0TEAM", subtype="channel_convert_to_private")
    await until(lambda: bot.rows("SELECT FROM channels WHERE visibility = 'private'"))
    assert "quokka" not in await shown(bot, "Which mascot?") + await command(bot, "memory list")
    assert len(re.findall("quokka", await shown(bot, "Which mascot?", channel="C0TEAM"))) == 4


async def test_a_turn_that_waits_while_its_channel_is_shared_loses_other_channels_words(bot, slack, model):
    slack.add_channel("C0TEAM", "team")
    bot.agent("keeper", tools=["memory", "ops"])
    bot.write("default/knowledge/mascot.md", "The mascot eats eucalyptus.")
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM passages WHERE kind = 'document'"))
    await bot.ask("The mascot is a quokka")
    search = ("search_memory", {"query": "mascot"})
    model.script(
        Answer(calls=[search]), Answer(calls=[("restart", {"target": "db"})]), Answer(calls=[search])
    )
    thread = await bot.ask("Which mascot?", channel="C0TEAM")
    assert {"quokka", "eucalyptus"} <= set(re.findall(r"\w+", model.requests[-1].raw.decode()))
    before = len(model.requests)

    slack.channels["C0TEAM"].shared = True
    await slack.emit({"type": "channel_shared", "channel": "C0TEAM", "connected_team_id": "E1"})
    await until(lambda: bot.rows("SELECT FROM channels WHERE visibility = 'shared'"))
    await bot.press(thread, "Approve", channel="C0TEAM")

    later = [request.raw.decode() for request in model.requests[before:]]
    assert len(later) == 2 and not re.search("quokka|eucalyptus", "".join(later))


async def test_a_channel_that_turned_private_during_an_outage_is_recalled_no_more(bot, slack, model):
    for name in ("C0STAYED", "C0LEFT"):
        slack.add_channel(name, name.lower())
    process = await bot.start()
    await bot.ask("The mascot is a quokka", channel="C0STAYED")
    await bot.ask("The mascot is a numbat", channel="C0LEFT")
    await process.stop()

    slack.channels["C0STAYED"].kind = slack.channels["C0LEFT"].kind = "group"
    slack.channels["C0LEFT"].members.remove(slack.bot_user_id)
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM channels WHERE visibility = 'private' HAVING count(*) = 2"))

    assert not re.search("quokka|numbat", await shown(bot, "Which mascot?"))


async def test_a_claim_follows_its_channel_to_a_new_id(bot, slack, model):
    slack.add_channel("G0OLD", "deal", private=True)
    bot.write("deals/workspace.yaml", "channels: [slack:G0OLD]")
    await bot.start()

    del slack.channels["G0OLD"]
    slack.add_channel("C0NEW", "deal", private=True, shared=True)
    await slack.emit({"type": "channel_id_changed", "old_channel_id": "G0OLD", "new_channel_id": "C0NEW"})
    await until(lambda: bot.rows("SELECT FROM channel_pins"))
    await bot.ask("hello", channel="C0NEW")

    assert await bot.rows("SELECT workspace FROM runs WHERE kind = 'turn'") == [{"workspace": "deals"}]


async def test_on_grid_a_public_channel_is_recalled_only_in_its_own_workspace(bot, slack, model):
    slack.enterprise_id = "E0CORP"
    for name in ("C0SAME", "C0ELSEWHERE", "C0EVERYONE"):
        slack.add_channel(name, name.lower())
    slack.channels["C0ELSEWHERE"].teams = ["T0OTHER"]
    slack.channels["C0EVERYONE"].teams = [slack.team_id, "T0OTHER"]
    await bot.start()
    await bot.ask("The mascot is a quokka")

    assert "quokka" in await shown(bot, "Which mascot?", channel="C0SAME")
    assert "quokka" in await shown(bot, "Which mascot?", channel="D0ALICE", mention=False)
    assert "quokka" not in await shown(bot, "Which mascot?", channel="C0ELSEWHERE")
    assert "quokka" not in await shown(bot, "Which mascot?", channel="C0EVERYONE")
