"""A turn whose results do not all fit in the prompt."""

import json
import re

import pytest

from tests.adapters.behaviour.conftest import discord, person  # noqa: F401
from tests.harness import until
from tests.standins.mcp_catalogue import CatalogueStandIn, reading
from tests.standins.model import Answer, Failure

TOO_LONG = Failure(400, "prompt is too long: 210000 tokens > 200000 maximum")


def page(number):
    return f"page {number} " + "x" * 9_000 + f" needle-{number} " + "y" * 10_900


@pytest.fixture
async def logs(bot):
    async with CatalogueStandIn(
        {"logs": {"tools": [reading("page", "Read.", n={"type": "integer"})]}}
    ) as logs:
        logs.respond = lambda _, arguments: page(arguments["n"])
        bot.agent("ops", tools=["logs"])
        bot.write("default/.mcp.json", json.dumps(logs.entries(deferred=False)))
        yield logs


def reader(model, steps, context_bytes):
    """A model that takes these steps, and then looks for what the first result said. Returns what it took in."""
    taken, answers = [], iter(steps)

    def respond(request):
        if len(request.raw) > context_bytes:
            return TOO_LONG
        taken.append(request)
        if calls := next(answers, None):
            return Answer(thinking="More.", calls=calls)
        if found := re.search(r"\[At \d+\].*(needle-\d+)", request.tool_results[-1]):
            return f"It was {found[1]}."
        artifact = re.search(r"artifact (\w+)", request.tool_results[0])[1]
        assert "read_artifact" in request.tool_names
        return Answer(thinking="Back.", calls=[("read_artifact", {"id": artifact, "find": "needle"})])

    model.respond = respond
    return taken


@pytest.mark.parametrize("context_bytes", [100_000, 4_000_000])
async def test_forty_large_results_give_way_to_references_that_can_be_read(bot, model, logs, context_bytes):
    taken = reader(model, [[("logs_page", {"n": n})] for n in range(40)], context_bytes)
    await bot.start()
    thread = await bot.ask("read all the pages")
    assert "It was needle-0." in bot.texts(thread)[-1]
    assert len(logs.calls) == 40
    assert [request.tool_results[-1] for request in taken[1:41]] == [page(n) for n in range(40)]
    assert sum(len(request.raw) for request in taken) / 4 < 2_000_000, "the usual budget of tokens"
    assert len(model.requests) < 65
    assert not model.refusals


async def test_one_step_that_overflows_gives_way_too_and_stays_so_after_a_crash(bot, model, logs):
    bot.workspace(models={"agent": "anthropic:claude-sonnet-5-5"})
    taken = reader(model, [[("logs_page", {"n": n}) for n in range(16)]], 100_000)
    respond, process = model.respond, await bot.start(ANTHROPIC_API_KEY="sk-ant-test")

    async def crash_once(request):
        if len(request.raw) > 100_000 or not request.tool_results:
            return respond(request)
        model.respond = respond
        await process.kill()
        return "Unheard."

    model.respond = crash_once
    thread = await bot.slack.say("read all the pages", mention=True)
    await process.wait()
    before_crash = model.requests[-1].raw
    await bot.start(ANTHROPIC_API_KEY="sk-ant-test")
    await bot.settled()
    assert taken[1].raw == before_crash
    assert "It was needle-0." in bot.texts(thread)[-1]
    assert len(logs.calls) == 16
    assert not model.refusals


async def test_a_reply_that_would_take_minutes_to_post_can_be_stopped(install, discord, model):  # noqa: F811
    install.env |= discord.env
    await install.start()
    model.script(Answer("".join(f"line {n} of the log\n" for n in range(20_000)), chunk=100_000))
    message = discord.say("dump the log", mention=True)
    await until(lambda: install.rows("SELECT FROM journal WHERE step = 'model:0.0'"))
    await discord.slash("stop", channel=message)
    await install.settled()
    texts = discord.texts(message)
    assert texts[0].startswith("line 0 of")
    assert "Stopped" in texts[-1]
    assert len(texts) < 13
