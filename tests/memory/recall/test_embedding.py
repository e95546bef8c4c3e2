import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from bot.settings import Settings
from bot.wiring.recall import embedder_for
from core.base.db import sql
from core.memory.recall import Recall, SearchScope, search_store
from core.memory.recall.backlog import Backlog
from core.memory.recall.store import REPLY_CHARACTERS, count_unembedded
from tests.harness import until
from tests.memory.recall.support import recalled


@pytest.fixture
async def load(db, site):
    """Recall, with the site's embedder as it is now."""
    async with AsyncExitStack() as stack:

        async def load():
            settings = Settings(embedder="openai:small", embedder_url=f"{site.url}/v1")
            backlog = Backlog(db, embedder_for(settings, stack))
            await backlog.prepare()
            return Recall(db, backlog.embedder)

        yield load


async def drain(recall):
    while await Backlog(recall.db, recall.embedder).step():
        pass


async def texts(recall, query, workspace="default"):
    return [
        passage.text
        for passage in await recall.search(SearchScope(workspace, "slack:general"), query, limit=1)
    ]


async def caught_up(db):
    async def done():
        return not (await db.rows(count_unembedded()))[0]["count"]

    await until(done, 120)


@pytest.mark.parametrize("dimensions", [1024, 3072])
async def test_a_new_model_never_meets_the_old_ones_vectors(past, site, load, dimensions):
    await past.say("my car broke")
    await past.say("the doctor called")
    site.dimensions = 384
    await drain(old := await load())
    assert await texts(old, "automobile") == ["my car broke"]

    site.dimensions = dimensions
    new = await load()
    await past.db.batch(sql("UPDATE unembedded SET due_at = 'infinity' WHERE passage = 1"))
    await drain(new)
    assert await texts(new, "physician") == ["the doctor called"]
    assert (await texts(new, "automobile"), await texts(new, "car")) == ([], ["my car broke"])
    assert await texts(old, "doctor") == ["the doctor called"]

    await past.db.batch(sql("UPDATE unembedded SET due_at = now()"))
    await drain(new)
    assert await texts(new, "automobile") == ["my car broke"]


async def test_vectors_keep_to_their_audience_and_reach_past_the_newest(past, site, load, monkeypatch):
    monkeypatch.setattr(search_store, "EXACT_VECTORS", 20)
    site.dimensions = 64
    await past.channel("secret", "private")
    await past.say("my car broke")
    await past.say("the doctor called", channel="secret")
    await past.say(*(f"car {n}" for n in range(150)), "a doctor too", workspace="other")
    await past.say(*(f"filler {n}" for n in range(40)))
    await drain(recall := await load())
    assert await texts(recall, "automobile") == ["my car broke"]
    assert not any("doctor" in text for text in await texts(recall, "physician"))


async def test_workers_share_the_queue_and_a_long_text_holds_up_nothing(past, site, load):
    site.longest, site.dimensions = 300, 64
    await past.say(*(f"note {n}" for n in range(80)), "long " * 500)
    workers = [await load(), await load()]
    site.embedded.clear()
    await asyncio.gather(*map(drain, workers))
    assert len(site.embedded) == len(set(site.embedded)) == 81
    assert len(await past.db.rows(sql("SELECT FROM vectors"))) == 81


async def test_every_search_of_a_burst_goes_by_meaning(past, site, load, monkeypatch):
    monkeypatch.setattr("core.memory.recall.embedding._QUERY_SECONDS", 60)
    site.dimensions = 64
    await past.say("my car broke")
    await drain(recall := await load())
    assert await asyncio.gather(*(texts(recall, "automobile") for _ in range(20))) == [["my car broke"]] * 20


async def test_a_request_is_embedded_once_for_its_turn_and_not_if_it_may_be_refused(bot, past, site):
    bot.env |= site.env
    bot.slack.add_user("U0GUEST", "gus", guest=True)
    bot.slack.add_channel("C0GUARDED", "guarded")
    bot.workspace("guarded", channels=["slack:#guarded"])
    guard = {"hooks": [{"type": "command", "command": "exit 2"}]}
    bot.write("guarded/hooks.json", json.dumps({"UserPromptSubmit": [guard]}))
    await past.say("my car broke")
    await bot.start()
    await caught_up(bot.db)
    await bot.ask("a blocked secret", "C0GUARDED")
    await bot.ask("a guest's secret", user="U0GUEST")
    # The query has single spaces, which tells it from the message.
    await bot.ask("which  automobile")
    assert site.embedded.count("which automobile") == 1 and "secret" not in " ".join(site.embedded)


async def test_a_request_that_was_a_query_is_indexed_with_that_vector(past, site, load):
    site.dimensions = 64
    await past.say("the doctor called")
    recall = await load()
    await texts(recall, "my car broke")
    await past.say("my car\nbroke", "lunch is ready")
    site.embedded.clear()
    await drain(recall)
    assert sorted(site.embedded) == ["lunch is ready", "the doctor called"]
    assert await texts(recall, "automobile") == ["my car\nbroke"]


async def test_a_reply_is_embedded_by_its_opening_and_found_by_any_word(bot, site):
    bot.env |= site.env
    request, reply = "Well, " * 100 + "what broke?", "My car broke. " * 50 + "Call the quokka."
    bot.model.script(reply)
    await bot.start()
    await bot.ask(request)
    await caught_up(bot.db)
    assert reply[:REPLY_CHARACTERS] in site.embedded and reply not in site.embedded
    assert any(text.endswith("what broke?") for text in site.embedded)
    assert "Call the quokka." in (await recalled(bot, "quokka"))[0]


async def test_with_nothing_to_search_nothing_is_found(past, site, load):
    assert await texts(await load(), "automobile") == []


async def test_words_serve_while_the_embedder_is_down_and_vectors_catch_up(bot, past, site):
    bot.env |= site.env
    site.down = True
    await past.say("my car broke")
    process = await bot.start()
    await until(lambda: "by their words alone" in process.log)
    assert await recalled(bot, "car") == ["my car broke"]
    site.down = False
    await caught_up(bot.db)
    assert await recalled(bot, "automobile") == ["my car broke"]

    await bot.ask("/reindex", user="U0BOB")
    assert "admins" in bot.slack.ephemerals[-1].text
    await bot.ask("/reindex")
    await until(lambda: site.embedded.count("my car broke") == 2)


async def test_the_default_model_finds_a_paraphrase_and_nothing_for_a_stranger(bot, past):
    bot.env["WATCHBILL_EMBEDDER"] = None
    for text in (
        "I am taking next week off to go hiking",
        "The database ran out of disk space",
        "Pizza at noon?",
    ):
        await past.say(text)
    await bot.start()
    await caught_up(bot.db)
    assert await recalled(bot, "postgres storage full", "--limit", "1") == [
        "The database ran out of disk space"
    ]
    assert await recalled(bot, "What is the capital of France?") == []
