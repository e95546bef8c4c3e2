import re
import socket

import pytest

from bot.embedded.ollama import local_model
from tests.bot.embedded.test_ollama import PROGRAMS
from tests.harness import GENERAL, until
from tests.memory.support import tables_holding
from tests.standins.model import Answer

VPN = "---\ntitle: Reset the VPN\nurl: https://wiki.example/vpn\n---\nTo reset the VPN, run `vpn reset`."


def from_the_page(request):
    """Answers as a model should that is shown the page, and stays silent on what is no question."""
    said = request.last_user_text.splitlines()[-1]
    if "?" not in said:
        return "NOTHING"
    number = re.search(r"\[(\d+)\] Reset the VPN", request.last_user_text)
    return f"Run `vpn reset` [{number[1]}]." if number else "Try turning it off and on."


@pytest.fixture
async def post(bot, slack, model):
    bot.write("default/knowledge/vpn.md", VPN)
    bot.workspace(listen=["slack:#general"], escalate_to=["slack:U0CAROL"], admins=["slack:U0ROOT"])
    model.respond = from_the_page
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM documents"))

    async def post(text, thread=None, **fields):
        return await bot.ask(text, thread_ts=thread, **{"mention": False} | fields)

    return post


def cards(slack, thread):
    return [reply for reply in slack.replies(GENERAL, thread) if reply.buttons]


async def test_a_post_is_answered_with_links_and_buttons_in_one_call(bot, slack, model, post):
    thread = await post("How do I reset the VPN?")
    answer, _ = bot.texts(thread)
    assert "[1]" in answer and "https://wiki.example/vpn" in answer and "Reset the VPN" in answer
    assert len(model.requests) == 1
    await bot.press(thread, "Solved", user="U0BOB")
    assert cards(slack, thread) and "Only the asker" in slack.ephemerals[-1].text
    await bot.press(thread, "Solved")
    assert not cards(slack, thread) and "Solved" in bot.texts(thread)[-1]


async def test_nine_posts_at_once_get_nine_threads(bot, slack, post):
    threads = [await slack.say(f"How do I reset VPN number {number}?") for number in range(9)]
    await until(lambda: all(cards(slack, thread) for thread in threads))
    assert all("vpn reset" in bot.texts(thread)[0] for thread in threads)


async def test_what_is_no_question_gets_no_sign_and_summons_nobody_later(bot, slack, model, post):
    thread = await post("Lunch is here")
    await post("Is it pizza?", thread, user="U0BOB")
    assert bot.texts(thread) == [] and len(model.requests) == 1
    assert await bot.rows("SELECT FROM messages WHERE role = 'assistant'") == []
    assert await bot.rows("SELECT FROM help_questions") == []


async def test_the_asker_is_heard_after_a_greeting_and_after_a_bystander(bot, slack, post):
    thread = await post("Hi team", files=[slack.add_file("party.bin", bytes(200))])
    assert bot.texts(thread) == []
    await post("How do I reset the VPN?", thread)
    await post("me too", thread, user="U0BOB")
    await post("Can I reset the VPN once more?", thread)
    assert sum("vpn reset" in text for text in bot.texts(thread)) == 2


async def test_the_question_that_is_listed_is_the_one_that_lacks_an_answer(bot, post):
    async def listed():
        [row] = await bot.rows("SELECT text FROM help_questions AS q JOIN messages AS m ON m.id = q.message")
        return row["text"]

    thread = await post("Hi")
    await post("Where is the printer?", thread)
    await post("Anyone?", thread)
    assert await listed() == "Where is the printer?"
    await bot.press(thread, "Solved")
    await post("Reset the VPN?", thread)
    assert await listed() == "Reset the VPN?"


async def test_stop_leaves_a_hand_over_standing(bot, slack, post):
    thread = await post("How do I reset the VPN?")
    await bot.press(thread, "Get a person")
    await post("/stop", thread, mention=True, user="U0BOB")
    [card] = cards(slack, thread)
    assert "<@U0CAROL>" in card.text
    assert "Nothing is running" in str([bot.texts(thread), [told.text for told in slack.ephemerals]])


async def test_an_answer_from_no_source_is_withheld_unless_it_was_asked_for(bot, slack, model, post):
    thread = await post("Why is the printer on fire?")
    [offer] = bot.texts(thread)
    assert "A person can help" in offer
    assert await bot.rows("SELECT FROM messages WHERE strpos(text, 'turning it off') > 0") == []
    asked = await post("Why is the kettle on fire?", mention=True)
    assert "turning it off" in bot.texts(asked)[0]
    model.respond = lambda _: "Pour water on it [77]."
    assert "water" not in str(bot.texts(await post("Why is the sofa on fire?")))


async def test_a_page_that_is_repeated_counts_as_cited_and_an_earlier_guess_does_not(bot, slack, model, post):
    model.respond = lambda _: "Sure. To reset the VPN, run `vpn reset`."
    assert "https://wiki.example/vpn" in bot.texts(await post("VPN broken?"))[0]
    model.respond = lambda _: "Kettles need vinegar."
    await post("Descaling?", mention=True)
    model.respond = lambda request: (
        f"Use vinegar {re.search(r'need vinegar.*(...)', request.last_user_text)[1]}."
    )
    assert "A person can help" in bot.texts(await post("What do kettles need?"))[0]
    model.respond = lambda request: f"Yes {re.search(r'kettles need.*(...)', request.last_user_text)[1]}."
    assert "A person can help" in bot.texts(await post("So what do all kettles need?"))[0]


async def test_a_copy_of_the_prompt_is_no_answer(bot, model, post):
    model.respond = lambda request: request.last_user_text
    [offer] = bot.texts(await post("How do I reset the VPN?"))
    assert "A person can help" in offer


async def test_it_may_ask_back_and_only_the_last_answer_has_buttons(bot, slack, model, post):
    model.respond = lambda _: "Which system is that on?"
    thread = await post("It is broken")
    model.respond = from_the_page
    await post("The VPN. Can I reset it?", thread)
    first, second, _ = bot.texts(thread)
    assert "Which system" in first and "vpn reset" in second and len(cards(slack, thread)) == 1


async def test_an_empty_answer_is_no_silence_and_is_tried_again_without_tools(bot, slack, model, post):
    model.respond = lambda request: "" if request.body.get("tools") else "Run `vpn reset` [1]."
    assert "vpn reset" in bot.texts(await post("How do I reset the VPN?"))[0]
    model.respond = lambda _: ""
    assert "A person can help" in bot.texts(await post("How do I reset the VPN now?"))[0]


async def test_a_person_is_offered_while_the_model_is_down(bot, slack, model, post):
    model.respond = lambda _: Answer(status=401)
    thread = await post("How do I reset the VPN?")
    await bot.press(thread, "Get a person")
    [card] = cards(slack, thread)
    assert "<@U0CAROL>" in card.text and "How do I reset the VPN?" in card.text


async def test_a_hand_over_pings_once_and_the_bot_is_quiet_until_mentioned(bot, slack, model, post):
    thread = await post("How do I reset the VPN?")
    model.respond = lambda _: "Alice cannot reset the VPN."
    card = await bot.card(thread, "Get a person")
    await slack.press(card, "Get a person")
    await slack.press(card, "Get a person")
    await until(lambda: "needs a person" in str(bot.texts(thread)))
    await bot.settled()
    [ping] = [text for text in bot.texts(thread) if "U0CAROL" in text]
    assert "Alice cannot reset the VPN." in ping and len(cards(slack, thread)) == 1
    calls, model.respond = len(model.requests), from_the_page
    await post("Can anyone reset the VPN?", thread)
    assert len(model.requests) == calls
    await post("How do I reset the VPN again?", thread, mention=True)
    assert "vpn reset" in bot.texts(thread)[-1]
    await bot.press(thread, "Solved", user="U0CAROL")
    assert not cards(slack, thread)


@pytest.mark.parametrize("helper", [None, "U0BOB"])
async def test_the_tool_hands_over_and_reminds_once_if_nobody_comes(bot, slack, model, post, helper):
    model.respond = None
    model.script(
        Answer(calls=[("escalate", {"summary": "Wants a human. <!channel>"})]), "I have called someone."
    )
    thread = await post("I want a human")
    assert "I have called someone." in bot.texts(thread) and len(slack.pings) == 1
    await post("Looking", thread, user=helper or "U0ALICE")
    for _ in range(2):
        await bot.rows(
            "UPDATE runs SET created_at = created_at - interval '2 hours', due_at = now() WHERE kind = 'help'"
            " RETURNING id"
        )
        await bot.settled()
    reminders = [text for text in bot.texts(thread) if "still waiting" in text and "<@U0CAROL>" in text]
    assert len(reminders) == (0 if helper else 1)


async def test_a_deleted_question_leaves_no_card_and_no_trace(bot, slack, model, post):
    thread = await post("Why does my zeppelin licence expire every single morning?")
    await bot.press(thread, "Get a person")
    await slack.delete(GENERAL, thread)

    async def is_gone():
        return not cards(slack, thread) and not await tables_holding(bot, "zeppelin")

    await until(is_gone)


async def test_questions_are_grouped_and_keep_their_audience(bot, slack, post):
    slack.add_channel("C0SECRET", "secret", private=True)
    bot.workspace(
        listen=["slack:#general", "slack:C0SECRET"], escalate_to=["slack:U0CAROL"], description="both"
    )
    await until(lambda: "both" in (bot.workspaces / "default/workspace.yaml").read_text())
    for text in ("Where is the printer?", "where is the printer please?", "How do I reset the VPN?"):
        await post(text)
    await bot.press(await post("Who signs my expenses?"), "Get a person")
    await bot.press(await post("Can I reset the VPN twice?"), "Solved")
    await post("Is the merger off?", channel="C0SECRET", mention=True)
    listed = bot.texts(await post("/questions", mention=True))[-1]
    assert re.search(
        r"Escalated.*expenses.*Unanswered.*2 times.*printer.*Open.*reset the VPN\?", listed, re.DOTALL
    )
    assert "twice" not in listed and "merger" not in listed


async def test_a_direct_question_is_offered_to_the_workspace_that_knows(bot, slack, model):
    bot.workspace("it", channels=["slack:C0GENERAL"])
    bot.workspace("board", admins=["slack:U0CAROL"])
    bot.write("it/knowledge/vpn.md", VPN)
    bot.write("board/knowledge/merger.md", "The merger closes in May.")
    model.respond = from_the_page
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM documents HAVING count(*) = 2"))
    direct = {"channel": "D0ALICE", "mention": False}
    thread = await bot.ask("When does the merger close?", **direct)
    assert "board" not in str(bot.texts(thread, "D0ALICE"))
    thread = await bot.ask("How do I reset the VPN?", **direct)
    assert "vpn reset" not in str(bot.texts(thread, "D0ALICE"))
    await bot.press(thread, "Ask it", channel="D0ALICE")
    assert "https://wiki.example/vpn" in bot.texts(thread, "D0ALICE")[-1]


async def test_a_bystander_is_judged_by_the_agent_and_not_by_english_words(bot, slack, model):
    model.respond = lambda request: "NOTHING" if request.last_user_text.endswith("lol") else "On it."
    await bot.start()
    for said, answers in (("check this out lol", 1), ("restart the pods", 2), ("Starte die Pods neu", 2)):
        thread = await bot.ask("hello")
        await bot.ask(said, thread_ts=thread, mention=False, user="U0BOB")
        assert bot.texts(thread) == ["On it."] * answers


async def test_the_template_is_sound(bot):
    made = await bot.run("init", "help", "--template", "helpdesk")
    assert "listen" in made.out and (await bot.run("check")).code == 0
    assert list((bot.workspaces / "help/knowledge").iterdir())


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_with_a_real_model_an_answer_has_its_link_or_a_person_is_offered(bot, slack, tmp_path):
    bot.write("default/knowledge/vpn.md", VPN)
    bot.agent("assistant", system_prompt="You are the team's help desk.", temperature=0)
    bot.workspace(listen=["slack:#general"], escalate_to=["slack:U0CAROL"])
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        async with local_model(tmp_path / "model", "demo", programs_dir=PROGRAMS, host=host) as real:
            await bot.start(WATCHBILL_MODEL=f"openai:{real.name}", OPENAI_BASE_URL=real.base_url)
            await until(lambda: bot.rows("SELECT FROM documents"))
            for question in ("How do I reset the VPN?", "How many days off do I get?"):
                thread = await slack.say(question)
                await bot.heard(thread)
                await bot.settled(300)
                said = "\n".join(bot.texts(thread))
                assert (
                    "VPN" in question and "https://wiki.example/vpn" in said
                ) or "a person" in said.lower()


async def test_the_demo_model_cannot_call_a_person_and_a_bare_citation_is_no_answer(bot, slack, model):
    bot.write("default/knowledge/vpn.md", VPN)
    bot.workspace(listen=["slack:#general"], escalate_to=["slack:U0CAROL"])
    model.script("[1]")
    await bot.start(WATCHBILL_MODEL="openai:watchbill-demo")
    await until(lambda: bot.rows("SELECT FROM documents"))
    thread = await slack.say("How do I reset the VPN?")
    await bot.card(thread, "Get a person")
    assert (
        "[1] Reset the VPN" in model.requests[0].last_user_text and b"escalate" not in model.requests[0].raw
    )
    assert "wiki.example" not in "".join(bot.texts(thread))
