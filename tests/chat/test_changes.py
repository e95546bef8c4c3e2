"""Edits, deletions and thumbs."""

import asyncio

from core.memory.sweep_store import ERASED
from tests.harness import GENERAL, until
from tests.standins.model import Answer


def said(request):
    return "\n".join(turn.text for turn in request.turns)


async def forgotten(bot, text):
    async def gone():
        return not await bot.rows("SELECT FROM messages WHERE strpos(text, %(text)s) > 0", text=text)

    await until(gone)


async def test_later_turns_see_an_edit_and_not_what_was_deleted(bot, slack, model):
    model.script("One.", Answer(calls=[("look", {"target": "db"})]), "A wrong answer.", "Three.", "Four.")
    bot.agent("oncall", tools=["look"])
    await bot.start()
    thread = await bot.ask("the password is hunter2")
    second = await slack.say("the port is 80", thread_ts=thread, mention=True)
    await bot.heard(second)
    await bot.settled()
    retry = slack.envelopes(GENERAL, thread)[-1]

    await slack.delete(GENERAL, thread)
    await slack.edit(GENERAL, second, f"<@{slack.bot_user_id}> the port is 443")
    await slack.delete(GENERAL, slack.replies(GENERAL, thread)[-1].ts)
    for text in ("hunter2", "is 80", "wrong answer", "One."):
        await forgotten(bot, text)
    await bot.ask("and now?", thread_ts=thread)
    assert [turn.text for turn in model.requests[-1].turns[2:3]] == [ERASED]
    assert "alice: the port is 443" in said(model.requests[-1])
    assert not model.requests[-1].tool_results

    await bot.processes[0].kill()
    await bot.start()
    assert await slack.deliver(retry, retry=3)
    await bot.ask("once more", thread_ts=thread)
    assert "hunter2" not in said(model.requests[-1]) and len(model.requests) == 5


async def test_a_queued_request_that_is_deleted_gets_no_answer(bot, slack, model):
    model.script(slow := Answer("First answer.", pause_after=5, resume=asyncio.Event()), "Third answer.")
    await bot.start()
    thread = await slack.say("one", mention=True)
    await until(lambda: model.requests)
    await bot.heard(regretted := await slack.say("two", user="U0BOB", thread_ts=thread, mention=True))
    await slack.delete(GENERAL, regretted)
    await forgotten(bot, "two")
    slow.resume.set()
    await bot.ask("three", thread_ts=thread, user="U0CAROL")
    assert bot.texts(thread) == ["First answer.", "Third answer."]


async def test_the_catch_up_finds_edits_and_deletions(bot, slack, model):
    slack.retry_delays = ()
    process = await bot.start()
    thread = await bot.ask("version one")
    await bot.heard(reply := await slack.say("<@U0BOB> a regretted reply", thread_ts=thread))
    await bot.heard(kept := await slack.say("<@U0BOB> a kept reply", thread_ts=thread))
    await bot.heard(remark := await slack.say("a regretted remark"))
    await process.kill()
    await slack.edit(GENERAL, thread, "version two")
    await slack.delete(GENERAL, reply)
    await slack.delete(GENERAL, remark)
    await bot.start()
    await forgotten(bot, "regretted")
    await forgotten(bot, "version one")
    rows = await bot.rows("SELECT platform_id, role FROM messages ORDER BY id")
    assert [tuple(row.values()) for row in rows] == [(thread, "user"), (None, "assistant"), (kept, "user")]


async def test_thumbs_are_recorded_with_the_run_and_shown_only_to_their_audience(bot, slack):
    slack.add_channel("C0SECRET", "secret", private=True)
    await bot.start()
    thread = await bot.ask("hello")
    [reply] = slack.replies(GENERAL, thread)
    [hidden] = slack.replies("C0SECRET", await bot.ask("hello", channel="C0SECRET"))
    for message, name, user, removed in [
        (reply, "+1", "U0ALICE", False),
        (reply, "+1", "U0ALICE", False),
        (reply, "+1::skin-tone-3", "U0CAROL", False),
        (reply, "+1", "U0BOB", False),
        (reply, "+1", "U0BOB", True),
        (reply, "-1", "U0BOB", False),
        (reply, "tada", "U0BOB", False),
        (slack.channels[GENERAL].messages[thread], "-1", "U0CAROL", False),
        (hidden, "-1", "U0CAROL", False),
    ]:
        assert await slack.react(message, name, user, removed)
    await slack.slash("feedback")
    [notice] = await slack.until(lambda: slack.ephemerals)
    assert "| assistant | 2 | 1 |" in notice.text
    assert f"run 1 {slack.url}/archives/{GENERAL}/p{thread.replace('.', '')}" in notice.text
    assert "C0SECRET" not in notice.text
