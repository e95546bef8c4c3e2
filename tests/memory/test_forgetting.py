import json
from datetime import UTC, datetime

import pytest

from core.base.db import sql
from core.base.erasure import Erasure
from core.memory.erasure_store import erase
from core.runs import NO_SURFACE, NewRun, Origin
from core.runs import store as runs
from core.safety.audit.chain import verify
from tests.harness import GENERAL, until
from tests.memory.support import (
    chatter,
    command,
    drawn,
    is_dream,
    is_summary,
    is_titling,
    night,
    shown,
    tables_holding,
)
from tests.standins.model import Answer

WORD = "quokka"
EVERYWHERE = {"messages", "passages", "summaries", "titles", "facts", "note_lines", "checklist_items"}
EVERYWHERE |= {"last_results", "runs", "journal", "outbox", "audit", "artifacts"}


def echo(request):
    text = f"About {WORD}." if WORD in request.raw.decode() else "Fine."
    if is_dream(request):
        return drawn((text, [1]))
    if is_titling(request):
        return json.dumps({"1": text})
    return text if is_summary(request) else "Fine."


async def plant(bot):
    """Alice says the word in a thread, from where it spreads as far as it can."""
    bot.agent("keeper", tools=["memory", "ops"], last_memory_key="last")
    bot.model.respond = echo
    await bot.start()
    calls = [
        (tool, {"text": f"Mind the {WORD}"})
        for tool in ("update_working_memory", "update_profile", "add_goal")
    ]
    bot.model.script(Answer(calls=[*calls, ("restart", {"target": WORD})]), f"A {WORD}, good.")
    thread = await bot.ask(f"the mascot is a {WORD}")
    await bot.press(thread, "Approve")
    await bot.ask(f"/memory add We love the {WORD}", thread_ts=thread)
    await chatter(bot, thread, 125)
    bot.model.script(f"Still a {WORD}.")
    await bot.ask("go on", thread_ts=thread)
    await bot.rows(
        """INSERT INTO artifacts (id, workspace, audience, conversation, requester, kind, name, source, content)
        SELECT 'a', workspace, audience, conversation, requester, 'file', 'a', '', %(word)s
        FROM runs ORDER BY id LIMIT 1""",
        word=WORD.encode(),
    )
    for line in ("dream", "resume", "memory list"):
        await command(bot, line, user="U0BOB")
    assert set(await tables_holding(bot, WORD)) >= EVERYWHERE
    return thread


async def spread(bot):
    """Bob's turn in another thread is shown the word, finds it, and copies it."""
    copy = ("update_working_memory", {"text": f"Mind the {WORD}\nBob was here"})
    bot.model.script(Answer(calls=[("search_memory", {"query": "mascot"}), copy]))
    thread = await bot.ask("Which mascot?", user="U0BOB")
    await bot.press(thread, "Approve")
    assert WORD in bot.model.requests[-1].tool_results[0]
    return thread


async def test_forgetting_a_thread_asks_first_and_leaves_the_word_nowhere(bot, slack, model):
    thread = await plant(bot)
    other = await spread(bot)
    alert = await slack.say("disk full", deliver=False)
    await bot.ask("/memory list", thread_ts=alert, user="U0BOB")
    assert WORD in bot.texts(alert)[-1]
    await bot.ask("/forget", thread_ts=thread, user="U0CAROL")
    assert "admins" in slack.ephemerals[-1].text
    await bot.ask("/forget", thread_ts=thread)
    await bot.press(thread, "Forget", user="U0BOB")
    await bot.press(thread, "Skip")
    assert bot.texts(thread)[-1] == "Nothing was forgotten." and await tables_holding(bot, WORD)

    await bot.ask("/forget", thread_ts=thread)
    await bot.press(thread, "Forget")
    assert bot.texts(thread)[-1] == "I have forgotten this thread."
    assert await tables_holding(bot, WORD) == []
    assert (await verify(bot.db)).erased

    asked = len(model.requests)
    for envelope in slack.envelopes(GENERAL, thread):
        await slack.deliver(envelope)
    assert "Bob was here" in await shown(bot, "anew", thread_ts=thread)
    await bot.ask("and you?", thread_ts=other, user="U0BOB")
    assert "disk full" in await shown(bot, "and this?", thread_ts=alert, user="U0BOB")
    assert len(model.requests) == asked + 3 and await tables_holding(bot, WORD) == []


async def test_forgetting_a_person_leaves_the_word_nowhere_and_the_others_words_alone(bot, slack, model):
    thread = await plant(bot)
    await spread(bot)
    unheard = await slack.say(f"an old {WORD}", deliver=False)
    await slack.slash("forget me")
    await bot.press(None, "Forget")
    assert "I have forgotten all" in slack.ephemerals[-1].text
    assert await tables_holding(bot, WORD) == []
    assert (await verify(bot.db)).erased

    await bot.ask("what was that?", thread_ts=unheard, user="U0BOB")
    assert "remark 125" in await shown(bot, "I am back", thread_ts=thread)
    assert await tables_holding(bot, WORD) == []


async def test_work_under_way_is_stopped_before_it_is_forgotten(bot, slack, model):
    bot.agent("ops", tools=["ops"])
    model.script(Answer(calls=[("restart", {"target": WORD})]), Answer(f"{WORD} " * 50, pause_after=20))
    await bot.start()
    thread = await bot.ask(f"restart {WORD}")
    await slack.say(f"tell me about the {WORD}", thread_ts=thread, mention=True)
    await until(lambda: len(model.requests) == 2)
    await slack.say("/forget", thread_ts=thread, mention=True)
    await slack.press(await bot.card(thread, "Forget"), "Forget")
    await slack.until(lambda: "I have forgotten this thread." in bot.texts(thread))
    await bot.settled()
    assert await tables_holding(bot, WORD) == [] and not bot.effects()


async def test_retention_erases_the_old_and_leaves_a_waiting_run_whole(bot, model):
    bot.workspace(memory={"retention_days": 1, "nightly_dream": False})
    await plant(bot)
    aged = {"messages": "sent_at", "fact_sources": "sent_at", "conversations": "active_at"}
    aged |= dict.fromkeys(("runs", "note_lines", "checklist_items", "artifacts"), "created_at")
    model.script(Answer(calls=[("restart", {"target": "db-7"})]))
    waiting = await bot.ask("restart db-7", user="U0BOB")
    for table, column in aged.items():
        await bot.rows(f"UPDATE {table} SET {column} = {column} - interval '2 days'")
    await night(bot)
    assert await tables_holding(bot, WORD) == ["journal"]

    await bot.press(waiting, "Approve")
    assert bot.effects()[-1] == "restart db-7" and bot.texts(waiting)[-1] == "Fine."
    await night(bot)
    assert await tables_holding(bot, WORD) == []
    assert await bot.rows("SELECT FROM audit WHERE salt IS NOT NULL") and (await verify(bot.db)).erased


@pytest.mark.parametrize("person", ["slack:U0ALICE", None])
async def test_the_finished_steps_of_someone_elses_open_run_keep_their_journals(db, person):
    for key, parent in (("open", None), ("step", "open"), ("agent", "step"), ("over", None)):
        run = NewRun(key, "task", Origin("default", "", NO_SURFACE, "", "slack:U0BOB"), {})
        link = "UPDATE runs SET parent_id = (SELECT id FROM runs WHERE key = %(parent)s) WHERE key = %(key)s"
        await db.batch(runs.start(run), sql(link, key=key, parent=parent))
    for row in await db.rows(sql("SELECT id FROM runs WHERE key <> 'open'")):
        await db.batch(runs.finish(row["id"], "done", "ok"))
    await db.batch(sql("INSERT INTO journal (run_id, step, payload) SELECT id, 'intent:1', '1' FROM runs"))
    await db.batch(*erase(Erasure("default", datetime.now(UTC), person=person)))
    kept = await db.rows(sql("SELECT key FROM runs JOIN journal ON run_id = runs.id ORDER BY runs.id"))
    assert [row["key"] for row in kept] == ["open", "step", "agent"]


async def test_resume_lists_conversations_with_links_and_writes_each_title_once(bot, slack, model):
    await bot.start()
    assert "no conversation" in await command(bot, "resume")
    threads = [await bot.ask(text) for text in ("why is db-7 slow?", "draft a [post]")]
    model.script("No JSON.", json.dumps({"1": "A post", "2": "Slow database"}))
    assert "why is db-7 slow?" in await command(bot, "resume")
    listing = await command(bot, "resume")
    assert "Slow database" in listing and all(thread.replace(".", "") in listing for thread in threads)
    assert await command(bot, "resume") == listing and len(model.requests) == 4


async def test_a_run_that_no_worker_can_stop_is_erased_once_it_has_ended(bot, slack):
    await bot.start()
    thread = await bot.ask(f"the mascot is a {WORD}")
    await bot.rows(
        """INSERT INTO runs (key, kind, workspace, audience, surface, conversation, requester, input, budget)
        SELECT 'stuck', kind, workspace, audience, 'closed terminal', conversation, requester, %(input)s, budget
        FROM runs""",
        input=json.dumps(WORD),
    )
    await slack.say("/forget", thread_ts=thread, mention=True)
    await slack.press(await bot.card(thread, "Forget"), "Forget")
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'forget'"))
    # The second pass must not stop the command, however slow that is to answer.
    hold = slack.hold("users.info")
    await bot.rows("UPDATE runs SET created_at = now() - interval '1 hour' WHERE kind = 'forget'")
    await until(lambda: bot.rows("SELECT FROM runs WHERE key LIKE '%/again' AND status = 'waiting'"))
    assert not await bot.rows("SELECT FROM runs WHERE kind = 'command' AND ending IS NOT NULL")
    hold.release()
    await slack.until(lambda: "has not stopped yet" in bot.texts(thread)[-1])
    assert await tables_holding(bot, WORD) == ["runs"]

    await bot.db.batch(
        runs.finish((await bot.rows("SELECT id FROM runs WHERE key = 'stuck'"))[0]["id"], "stopped", None),
        sql("UPDATE runs SET due_at = now() WHERE key LIKE '%/again'"),
    )
    await bot.settled()
    assert await tables_holding(bot, WORD) == []
