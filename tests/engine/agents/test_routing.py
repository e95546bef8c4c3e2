import pytest

from bot.workspaces import ID_PATTERNS
from core.engine.agents.routing import named_agent
from core.workspaces import Workspaces
from tests.standins.model import Failure


def team(bot):
    bot.agent("developer", keywords=["bug", "Deploy"], priority=70)
    bot.agent("analyst", keywords=["chart", "bug", "数据"], priority=55)
    bot.agent("architect", keywords=["chart"], priority=55)


async def who(bot, text, **fields):
    thread = await bot.ask(text, **fields)
    return bot.slack.replies("C0GENERAL", thread)[-1].author, thread


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Analyst: fix the bug", "analyst"),
        ("what does the architect think?", "architect"),
        ("the developer is stuck, @analyst please help", "analyst"),
        ("our developer left", None),
        ("see docs/architect and developer.example.com", None),
        ("developers disagree", None),
    ],
)
def test_which_agent_a_message_names(bot, text, name):
    team(bot)
    workspaces = Workspaces(bot.workspaces, None, ID_PATTERNS)
    workspaces.load()
    assert getattr(named_agent(workspaces.default, text), "name", None) == name


async def test_a_name_then_the_thread_then_keywords_decide_without_a_model_call(bot, model):
    team(bot)
    await bot.start()
    assert (await who(bot, "there is a bug"))[0] == "developer"
    agent, thread = await who(bot, "看一下数据吧")
    assert agent == "analyst"
    assert (await who(bot, "deploy it", thread_ts=thread))[0] == "analyst"
    assert (await who(bot, "architect, is that a bug?", thread_ts=thread))[0] == "architect"
    assert [request.system.split(".")[0] for request in model.requests] == [
        f"You are {name}" for name in ("developer", "analyst", "analyst", "architect")
    ]


async def test_a_real_choice_asks_the_fast_model_once_and_a_keyword_corrects_it(bot, model):
    team(bot)
    bot.workspace(models={"fast": "openai:quick"})
    model.respond = lambda request: "**Architect**" if request.model == "quick" else "Done."
    await bot.start()
    assert [(await who(bot, "a chart please"))[0] for _ in range(2)] == ["architect"] * 2
    assert [request.model for request in model.requests] == ["quick", "stand-in", "stand-in"]
    assert (await who(bot, "we are deploying"))[0] == "developer"


async def test_a_failed_choice_means_the_default_agent(bot, model):
    team(bot)
    bot.workspace(default_agent="analyst")
    model.script(Failure(400, "No."), "Done.", "I like turtles.", "Done.")
    await bot.start()
    assert [(await who(bot, text))[0] for text in ("hello", "hello again")] == ["analyst"] * 2


async def test_channels_map_to_workspaces_and_a_name_stays_pinned_to_its_channel(bot, slack):
    slack.add_channel("C0INCIDENTS", "incidents")
    bot.workspace("sre", channels=["slack:#Incidents"])
    bot.agent("oncall", "sre")
    first = await bot.start()

    async def answerer(channel):
        return slack.replies(channel, await bot.ask("hello", channel=channel))[0].author

    assert (await answerer("C0INCIDENTS"), await answerer("C0GENERAL")) == ("oncall", "assistant")
    await first.stop()
    slack.channels["C0INCIDENTS"].name = "old-incidents"
    slack.add_channel("C0IMPOSTOR", "incidents")
    await bot.start()
    assert (await answerer("C0IMPOSTOR"), await answerer("C0INCIDENTS")) == ("assistant", "oncall")


async def test_a_broken_workspace_stops_a_start_rather_than_lose_its_channels(bot):
    bot.write("sre/workspace.yaml", "chanels: [slack:C0GENERAL]")
    result = await bot.run("up")
    assert result.code == 1 and "workspace.yaml:1" in result.err and "channels" in result.err


async def test_a_word_in_passing_does_not_take_work_from_the_agent_that_has_the_tools(bot, model):
    bot.workspace(default_agent="oncall")
    bot.agent("oncall", tools=["restart", "web", "memory"])
    bot.agent("developer", tools=["files", "code"], keywords=["exception"], priority=70)
    bot.agent("dba", tools=["ops"], keywords=["sql"])
    await bot.start()
    agent, thread = await who(bot, "checkout throws an exception")
    assert agent == "oncall" and len(model.requests) == 1
    for text in ("the developer pushed v42", "Developer said it was tested"):
        assert (await who(bot, text, thread_ts=thread))[0] == "oncall"
    assert (await who(bot, "developer: write the fix", thread_ts=thread))[0] == "developer"
    assert (await who(bot, "an exception in the sql"))[0] == "dba"
    await who(bot, "what is going on?")
    assert "- dba" in model.requests[-2].system and "developer" not in model.requests[-2].system


async def test_keywords_still_choose_among_agents_with_general_tools(bot):
    bot.workspace(default_agent="developer")
    bot.agent("developer", tools=["files", "bash"])
    bot.agent("analyst", tools=["code"], keywords=["chart"])
    await bot.start()
    assert (await who(bot, "a chart please"))[0] == "analyst"
