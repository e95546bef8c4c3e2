import asyncio
import re

from tests.automation.triggers.support import CHANNEL, TOKEN, hook, post, roots
from tests.harness import until
from tests.standins.model import Answer


def seen(model, pattern):
    return {found for request in model.requests for found in re.findall(pattern, request.raw.decode())}


async def start(bot, **triggers):
    bot.env["HOOK_TOKEN"] = TOKEN
    bot.agent("assistant", tools=["ops"])
    bot.workspace(triggers=triggers or {"hook": hook()})
    return await bot.start()


async def test_each_of_200_events_at_once_reaches_the_model_whole(bot, model):
    model.respond = lambda _: "NOTHING"
    process = await start(bot)

    payloads = [{"text": f"{'x' * 600} end-{number}-"} for number in range(200)]
    assert set(await asyncio.gather(*(post(process, "hook", each) for each in payloads))) == {202}
    await bot.settled()

    assert len(seen(model, r"x{600} end-(\d+)-")) == 200
    assert len(model.requests) < 100


async def test_events_that_each_need_an_approval_all_get_their_card(bot, model):
    model.respond = lambda _: Answer(calls=[("restart", {"target": "db"})])
    process = await start(bot)

    for number in range(32):
        assert await post(process, "hook", {"n": f"event-{number}-"}) == 202
        await bot.settled()

    assert len(seen(model, r"event-(\d+)-")) == 32
    assert len(await bot.rows("SELECT FROM runs WHERE kind = 'approval' AND finished_at IS NULL")) == 32


async def test_none_of_130_matching_messages_is_dropped(bot, slack, model):
    model.respond = lambda _: "NOTHING"
    await start(bot, errors={"message": "error", "channel": CHANNEL, "prompt": "Look into it."})

    for number in range(130):
        await slack.say(f"error number-{number}-")

    await until(lambda: len(seen(model, r"number-(\d+)-")) == 130)


async def test_the_middle_of_a_long_event_can_be_read(bot, model):
    def respond(request):
        if request.tool_results:
            return "NOTHING"
        [artifact] = set(re.findall(r"artifact (\w+):", request.last_user_text))
        return Answer(calls=[("read_artifact", {"id": artifact, "find": "needle"})])

    model.respond = respond
    process = await start(bot)

    await post(process, "hook", {"log": "hay " * 20_000 + "needle in line 7 " + "hay " * 20_000})
    await bot.settled()

    assert "needle" not in model.requests[0].last_user_text
    assert "needle in line 7" in model.requests[1].tool_results[0]


async def test_a_paused_trigger_keeps_what_it_has_accepted_and_has_the_rest_sent_again(bot, model):
    model.respond = lambda _: "NOTHING"
    process = await start(bot)
    await bot.ask("/pause")
    assert await post(process, "hook", {"n": "accepted"}) == 202
    await bot.ask("/triggers pause hook")
    await bot.ask("/unpause")

    assert await post(process, "hook", {"n": "refused"}) == 503
    assert not model.requests

    await bot.ask("/triggers resume hook")
    assert seen(model, "accepted|refused") == {"accepted"}


async def test_forgetting_an_events_thread_erases_the_kept_text_of_a_long_event(bot, slack, model):
    model.respond = lambda _: "The log is long."
    process = await start(bot)
    await post(process, "hook", {"log": "hay " * 20_000})
    [root] = await slack.until(lambda: roots(slack))
    await bot.settled()
    assert await bot.rows("SELECT FROM artifacts")

    await bot.press(await bot.ask("/forget", thread_ts=root.ts), "Forget")

    assert not await bot.rows("SELECT FROM artifacts")
