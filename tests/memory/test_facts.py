import asyncio
from types import SimpleNamespace

from core.base.records import load
from core.engine.agents.notices import announce
from core.runs import Budget, Origin
from core.runs.types import Root
from tests.harness import until
from tests.memory.support import command, drawn, is_dream, night, shown


async def overhear(bot, text, **where):
    return await bot.ask(text, mention=False, **where)


async def fact_texts(bot):
    facts = await bot.rows("SELECT text FROM facts ORDER BY text")
    assert facts == await bot.rows("SELECT text FROM passages WHERE kind = 'fact' ORDER BY text")
    return [row["text"] for row in facts]


async def test_a_fact_is_added_listed_found_recalled_as_data_and_removed(bot, model):
    await bot.start()
    assert "fact 1" in await command(bot, "memory add The billing   database is db-7")
    assert "already" in await command(bot, "memory ADD the billing database is db-7", user="U0BOB")
    assert "db-7 (alice, " in await command(bot, "memory list")
    assert "db-7" in await command(bot, "memory search billing")
    await bot.ask("Which is the billing database?")
    context = model.requests[0].last_user_text.partition("<context>")[2].partition("</context>")[0]
    assert "alice: The billing database is db-7" in context

    assert "no fact" in await command(bot, "memory remove 2")
    assert "Write `/memory" in await command(bot, "memory add")
    await command(bot, "memory remove 1")
    assert not await fact_texts(bot)


async def test_a_dream_draws_facts_with_their_speaker_and_replaces_what_changed(bot, model):
    await bot.start()
    await overhear(bot, "we deploy on Tuesdays", user="U0BOB")
    answer = drawn(
        ("Deploys are on Tuesday.", 1, None), ("deploys are on tuesday.", [1]), ("Made up.", [9]), ()
    )
    model.script(f"Here:\n```json\n{answer}\n```")
    assert "New facts: 1" in await command(bot, "dream")
    assert "Nothing new" in await command(bot, "dream")
    await command(bot, "memory add Tuesday is deploy day")

    moved = await overhear(bot, "deploys move to Friday", user="U0CAROL")
    model.script("I would rather not.", drawn(("Deploys are on Friday.", [1], [1, 2])))
    assert "did not answer in JSON" in await command(bot, "dream")
    assert "replaced: 2" in await command(bot, "dream")
    assert await fact_texts(bot) == ["Deploys are on Friday."]
    [fact] = await bot.rows("SELECT speaker_name, link FROM facts")
    assert fact["speaker_name"] == "carol" and moved.replace(".", "") in fact["link"]


async def test_an_edited_or_deleted_message_takes_its_facts_along_even_in_mid_dream(bot, slack, model):
    await bot.start()
    said = await overhear(bot, "the code is quokka")
    await overhear(bot, "db-7 is the primary")
    resume = asyncio.Event()

    async def respond(request):
        await resume.wait()
        code = "quokka" if "quokka" in request.last_user_text else "numbat"
        return drawn((f"The code is {code}.", [1]), ("db-7 is primary.", [2]))

    model.respond = respond
    await slack.slash("dream")
    await until(lambda: model.requests)
    await bot.rows("UPDATE messages SET text = 'the code is numbat' WHERE platform_id = %(id)s", id=said)
    resume.set()
    await bot.settled()
    assert set(await fact_texts(bot)) == {"The code is numbat.", "db-7 is primary."}
    await bot.rows("DELETE FROM messages WHERE platform_id = %(id)s", id=said)
    assert await fact_texts(bot) == ["db-7 is primary."]


async def test_only_the_words_of_writers_become_shared_facts(bot, slack, model):
    bot.workspace(memory={"writers": ["slack:U0ALICE", "slack:S0LEADS"]})
    slack.add_group("S0LEADS", ["U0CAROL"])
    await bot.start()
    assert "memory.writers" in await command(bot, "memory add Bob is right", user="U0BOB")
    for user in ("U0ALICE", "U0BOB", "U0CAROL"):
        await overhear(bot, f"said by {user}", user=user)
    model.script(drawn(("Carol spoke.", [2])))
    await command(bot, "dream")
    [request] = model.requests
    assert [user in request.last_user_text for user in ("U0ALICE", "U0BOB", "U0CAROL")] == [True, False, True]
    assert "admins" in await command(bot, "memory remove 1", user="U0BOB")


async def test_after_five_nights_down_two_replicas_dream_once(bot, model):
    await bot.start()
    await overhear(bot, "we deploy on Tuesdays")
    model.script(drawn(("Deploys are on Tuesday.", [1])))
    await night(bot, missed=5, workers=2)
    assert await fact_texts(bot) == ["Deploys are on Tuesday."]
    assert await bot.rows("SELECT kind FROM runs ORDER BY id") == [{"kind": "nightly"}, {"kind": "dream"}]
    assert len(model.requests) == 1


async def test_what_is_said_while_opted_out_is_never_recalled_or_dreamt(bot, model):
    await bot.start()
    model.script("A quokka is a fine pet.", "A quokka, then.")
    await bot.ask("name a pet")
    await command(bot, "memory off")
    thread = await bot.ask("my pet is a quokka")
    [turn] = await bot.rows("SELECT * FROM runs WHERE kind = 'turn' ORDER BY id DESC LIMIT 1")
    model.script("Your pet quokka is fed.")
    task = SimpleNamespace(key="task", root=Root("turn", turn["key"]))
    await bot.db.batch(
        *announce(task, "news", load(Origin, turn), load(Budget, turn["budget"]), "Fed the pet quokka", "")
    )
    await bot.settled()
    assert bot.texts(thread)[-1] == "Your pet quokka is fed."
    assert "quokka" in await shown(bot, "which pet?", thread_ts=thread)
    assert "not to be remembered" in await command(bot, "memory add My pet is a quokka")
    assert "quokka" not in await shown(bot, "Which pet has alice?", user="U0BOB")

    await command(bot, "memory on")
    model.script("{}", drawn())
    assert "quokka" not in await command(bot, "resume") + model.requests[-1].last_user_text
    await command(bot, "dream")
    assert is_dream(model.requests[-1]) and "quokka" not in model.requests[-1].last_user_text


async def test_read_only_memory_recalls_and_learns_nothing(bot):
    await bot.start()
    await command(bot, "memory add The mascot is a numbat")
    bot.workspace(memory={"read_only": True})
    await until(lambda: bot.rows("SELECT FROM unremembered"))
    await bot.ask("the other mascot is a quokka")
    for line in ("memory add More", "memory profile More", "dream"):
        assert "read-only" in await command(bot, line)
    later = await shown(bot, "Which mascot?")
    assert "numbat" in later and "quokka" not in later
