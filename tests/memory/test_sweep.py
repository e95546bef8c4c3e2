import asyncio

from tests.harness import GENERAL, until
from tests.memory.support import command, tables_holding
from tests.standins.model import Answer

WORD = "quokka"


async def gone(bot, *but):
    await bot.settled()
    assert set(await tables_holding(bot, WORD)) <= set(but)


async def test_deleting_a_request_removes_the_reply_and_the_notes_that_its_turn_wrote(bot, slack, model):
    bot.agent("keeper", tools=["memory"], last_memory_key="last")
    await bot.start()
    notes = [("update_working_memory", {"text": "A marsupial is our mascot"}), ("add_goal", {"text": WORD})]
    model.script(Answer(calls=notes), f"A {WORD}, good.")
    thread = await bot.ask(f"the mascot is a {WORD}")
    await command(bot, "memory search mascot", user="U0BOB")

    await slack.delete(GENERAL, thread)
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep'"))
    await gone(bot)

    assert await tables_holding(bot, "marsupial") in ([], ["audit"])
    await bot.ask("Which mascot?", user="U0BOB")
    assert "marsupial" not in model.requests[-1].raw.decode()


async def test_a_quote_in_another_thread_goes_and_what_did_not_use_it_stays(bot, slack, model):
    await bot.start()
    first = await bot.ask(f"the mascot is a {WORD}")
    model.script(f"Alice says that it is a {WORD}.")
    second = await bot.ask("Which mascot, and which office?", user="U0BOB")
    model.script("The office is in Lisbon.")
    await bot.ask("And the office?", user="U0BOB", thread_ts=second)
    model.script(f"I hear of a {WORD}.")
    await bot.ask("What does Alice say?", user="U0BOB")
    assert WORD in model.requests[-1].raw.decode()

    await slack.delete(GENERAL, first)
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep'"))
    await gone(bot)

    await bot.ask("Go on", user="U0BOB", thread_ts=second)
    prompt = model.requests[-1].raw.decode()
    assert "Lisbon" in prompt and "Which mascot, and which office?" in prompt and WORD not in prompt


async def test_forget_me_reaches_the_reply_that_quoted_them_to_another(bot, slack, model):
    await bot.start()
    await bot.ask(f"my mascot is a {WORD}")
    model.script(f"Alice has a {WORD}.")
    await bot.ask("Which mascot has Alice?", user="U0BOB")

    await bot.press(await bot.ask("/forget me"), "Forget")

    await gone(bot)


async def test_a_turn_that_is_thinking_about_a_deleted_message_keeps_none_of_it(bot, slack, model):
    await bot.start()
    first = await bot.ask(f"the mascot is a {WORD}")
    go_on = asyncio.Event()

    async def respond(request):
        await go_on.wait()
        return f"A {WORD}." if WORD in request.raw.decode() else "I do not know."

    model.respond = respond
    second = await slack.say("Which mascot?", user="U0BOB", mention=True)
    await until(lambda: len(model.requests) == 2)
    await slack.delete(GENERAL, first)
    await until(lambda: bot.rows("SELECT FROM sources WHERE erased"))
    go_on.set()
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep' AND status = 'done'"))

    await gone(bot)
    assert bot.texts(second)[-1] == "I do not know."


async def test_the_audit_of_a_change_outlives_the_request(bot, slack, model):
    bot.agent("keeper", tools=["ops"])
    await bot.start()
    model.script(Answer(calls=[("restart", {"target": WORD})]), "Done.")
    thread = await bot.ask(f"restart {WORD}")
    await bot.press(thread, "Approve")

    await slack.delete(GENERAL, thread)
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep'"))
    await gone(bot, "audit")

    [change] = await bot.rows("SELECT details FROM audit WHERE operation = 'tool.start'")
    assert WORD in change["details"]


async def test_deleting_small_talk_erases_no_later_finding(bot, slack, model):
    await bot.start()
    thanks = await bot.ask("thanks, looks good")
    model.script("Good news: the database looks healthy.")
    thread = await bot.ask("How is it doing? Thanks", user="U0BOB", thread_ts=thanks)

    await slack.delete(GENERAL, thanks)
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep' AND status = 'done'"))

    await bot.ask("Go on", user="U0BOB", thread_ts=thread)
    assert "the database looks healthy" in model.requests[-1].raw.decode()


async def test_anothers_card_that_has_the_erased_words_closes(bot, slack, model):
    bot.agent("keeper", tools=["ops"])
    await bot.start()
    first = await bot.ask(f"the mascot is a {WORD}")
    model.script(Answer(calls=[("restart", {"target": WORD})]))
    thread = await bot.ask("Restart the mascot", user="U0BOB")
    card = await bot.card(thread, "Approve")

    await slack.delete(GENERAL, first)
    await until(lambda: bot.rows("SELECT FROM runs WHERE kind = 'sweep' AND status = 'done'"))

    await gone(bot)
    assert not card.buttons and not bot.effects()
