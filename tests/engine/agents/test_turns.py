import asyncio
from itertools import pairwise

import pytest

from tests.harness import until
from tests.standins.model import Answer, Failure


def look(target="logs", **more):
    return "look", {"target": target, **more}


@pytest.fixture
def ops(bot):
    bot.agent("ops", tools=["ops", "charts"])
    return bot


async def test_an_agents_fields_reach_the_model(bot, model):
    bot.agent("ops", length_guidance="At most 9 words.", temperature=0.2, model_role="reasoning")
    bot.workspace(models={"reasoning": "openai:deep"})
    await bot.start()
    await bot.ask("hello")
    [request] = model.requests
    assert (request.model, request.body["temperature"], request.tools) == ("deep", 0.2, [])
    assert request.system.startswith("You are ops.\n\nAt most 9 words.")
    assert len(request.raw) < 4000


async def test_the_last_result_comes_back_only_where_it_may_be_seen(bot, slack, model):
    slack.add_channel("C0OTHER", "other")
    slack.add_channel("C0SHARED", "shared", shared=True)
    bot.agent("ops", last_memory_key="report")
    model.script("PUBLIC-1", "PRIVATE-1", "PUBLIC-2", "x", "x")
    await bot.start()
    for channel in ("C0GENERAL", "D0ALICE", "C0OTHER", "C0SHARED"):
        await bot.ask("report", channel=channel)
    seen = [request.last_user_text for request in model.requests]
    assert ["PUBLIC-" in text for text in seen] == [False, True, True, False]
    assert not any("PRIVATE" in text for text in seen)


async def test_history_moves_by_halves_and_never_parts_a_call_from_its_result(ops, model):
    """The stand-in refuses a result without its call."""

    def respond(request):
        if request.turns[-1].role == "tool" or request.system.startswith("You are ops") is False:
            return "Done."
        return Answer(calls=[look("a"), look("b"), look("c")])

    model.respond = respond
    ops.workspace(memory={"history_messages": 40})
    await ops.start()
    thread = await ops.ask("the opening")
    for number in range(12):
        await ops.ask(f"question {number}", thread_ts=thread)
    firsts = [
        r.turns for r in model.requests if r.turns[-1].role == "user" and r.system.startswith("You are ops")
    ]
    assert 36 <= max(len(turns) for turns in firsts) <= 42
    assert all("the opening" in turns[1].text for turns in firsts)
    moves = sum(after[: len(before) - 1] != before[:-1] for before, after in pairwise(firsts))
    assert 0 < moves <= 3


async def test_the_requester_steers_a_turn_and_anyone_else_gets_their_own(ops, slack, model):
    model.script(Answer(calls=[look(until="go")]), "For Alice.", "For Bob.")
    await ops.start()
    thread = await slack.say("check the logs", mention=True)
    await until(ops.effects)
    await ops.heard(await slack.say("and the backups", mention=True, thread_ts=thread, user="U0BOB"))
    await ops.heard(await slack.say("of staging, I mean", mention=True, thread_ts=thread))
    (ops.folder / "go").touch()
    await ops.settled()
    _, steered, bobs = model.requests
    assert steered.last_user_text == "alice: of staging, I mean" and b"backups" not in steered.raw
    assert bobs.last_user_text.endswith("bob: and the backups") and b"For Alice." in bobs.raw
    assert ops.texts(thread)[-2:] == ["For Alice.", "For Bob."]


@pytest.mark.parametrize("breaks", ["error", "end", "drop"])
async def test_a_broken_stream_runs_no_tool_and_retry_answers_once(ops, slack, model, breaks):
    model.respond = lambda _: Answer("Half of an answer", [look()], breaks=breaks, duration=0.1)
    await ops.start()
    thread = await ops.ask("go")
    [card] = slack.replies("C0GENERAL", thread)
    assert card.buttons == ["Retry"] and "could not answer" in card.text and not ops.effects()

    model.respond = lambda _: "Whole."
    await asyncio.gather(slack.press(card, "Retry"), slack.press(card, "Retry", "U0BOB"))
    await ops.settled()
    assert ops.texts(thread)[1:] == ["Whole."] and not card.buttons


async def test_retry_repeats_no_tool_and_a_failed_turn_does_not_hold_up_the_thread(ops, model):
    model.script(Answer(calls=[look()]), Failure(401, "Incorrect key sk-123"), "Meanwhile.", "At last.")
    await ops.start()
    thread = await ops.ask("go")
    await ops.ask("something else", thread_ts=thread)
    await ops.press(thread, "Retry")
    assert ops.effects() == ["look logs"]
    assert ops.texts(thread)[-2:] == ["Meanwhile.", "At last."] and "sk-123" not in str(ops.texts(thread))


async def test_bad_calls_go_back_to_the_model_as_errors_it_can_mend(ops, model):
    calls = [("lok", {}), ("look", "{not json"), ("look", {"target": {"id": 7}}), ("look", "[]"), look()]
    calls += [("look", '{"target": "a", "n": 1e999}'), ("look", '{"target": "\\ud800"}')]
    model.script(Answer(calls=calls), "Mended.")
    await ops.start()
    await ops.ask("go")
    hints = [
        "Did you mean look",
        "not valid JSON",
        "$.target",
        "one JSON object",
        "look of logs done",
        *["not valid JSON"] * 2,
    ]
    assert all(hint in result for hint, result in zip(hints, model.requests[1].tool_results, strict=True))


async def test_reads_run_side_by_side(ops, slack, model):
    model.script(Answer(calls=[look(name, until="go") for name in "abc"]), "Done.")
    await ops.start()
    thread = await slack.say("go", mention=True)
    await until(lambda: len(ops.effects()) == 3)
    await slack.until(lambda: [len(reply.steps) for reply in slack.replies("C0GENERAL", thread)] == [3])
    (ops.folder / "go").touch()
    await ops.settled()
    assert model.requests[1].tool_results == [f"look of {name} done" for name in "abc"]


async def test_a_group_loads_on_demand_and_stays_loaded_in_its_thread(ops, model):
    model.script(Answer(calls=[("load_tools", {"groups": ["charts"]})]), "Loaded.", "Again.", "Elsewhere.")
    await ops.start()
    await ops.ask("again", thread_ts=await ops.ask("go"))
    await ops.ask("go")
    assert ["chart" in request.tool_names for request in model.requests] == [False, True, True, False]


async def test_a_read_only_agent_has_no_tool_that_writes(bot, model):
    bot.agent("ops", tools=["ops"], read_only=True)
    bot.workspace(approval_mode="auto")
    model.script(Answer(calls=[("restart", {"target": "api"})]), "Cannot.")
    await bot.start()
    await bot.ask("go")
    assert model.requests[0].tool_names == ["look"] and not bot.effects()


@pytest.mark.parametrize(
    ("limits", "varied", "words"),
    [({}, False, "repeating"), ({"steps": 2}, True, "2 steps"), ({"tokens": 300}, True, "300 tokens")],
)
async def test_a_loop_or_a_spent_budget_ends_with_a_plain_message(ops, model, limits, varied, words):
    ops.workspace(limits=limits)
    model.respond = lambda request: Answer(calls=[look(str(len(request.turns) * varied))])
    await ops.start()
    thread = await ops.ask("go")
    assert words in ops.texts(thread)[-1] and len(model.requests) <= 3


@pytest.mark.parametrize(
    "answer", [Answer("Never ending. " * 9, pause_after=50), Answer(calls=[look(until="never")])]
)
async def test_the_time_budget_ends_a_model_or_a_tool_that_never_does(ops, model, answer):
    ops.workspace(limits={"seconds": 2})
    model.script(answer)
    await ops.start()
    assert "limit of 2 seconds" in ops.texts(await ops.ask("go"))[-1]


async def test_stop_works_across_workers_and_the_thread_goes_on(ops, slack, model):
    model.script(Answer(calls=[look(until="never"), ("restart", {"target": "api"})]), "Still here.")
    await asyncio.gather(ops.start("gateway"), ops.start("worker", WATCHBILL_SLOTS="1"))
    thread = await slack.say("go", mention=True)
    await until(ops.effects)
    await ops.start("worker")
    await slack.press_stop(thread, "U0BOB")
    await ops.settled()
    assert ops.texts(thread)[-1] == "Stopped by bob."
    assert slack.status(thread) == "active"
    await ops.ask("hello", thread_ts=thread)
    assert ops.texts(thread)[-1] == "Still here." and ops.effects() == ["look logs"]


async def test_a_read_that_a_crash_interrupted_just_runs_again(ops, slack, model):
    model.script(Answer(calls=[look(until="go")]), "Done.")
    first = await ops.start()
    thread = await slack.say("go", mention=True)
    await slack.until(lambda: slack.replies("C0GENERAL", thread))
    await until(ops.effects)
    await first.kill()
    (ops.folder / "go").touch()
    await ops.start()
    await ops.settled()
    assert ops.effects() == ["look logs"] * 2 and len(model.requests) == 2
    assert ops.texts(thread) == ["Done."] and slack.status(thread) == "active"


async def test_daily_budgets_hold_for_a_person_and_for_the_workspace(bot, slack, model):
    bot.workspace(budgets={"person": {"tokens": 100}, "workspace": {"tokens": 200}})
    await bot.start()
    users = ["U0ALICE", "U0ALICE", "U0BOB", "U0CAROL"]
    texts = [bot.texts(await bot.ask("hello", user=user))[0] for user in users]
    assert texts[1].startswith("You have used") and texts[3].startswith("This workspace has used")
    assert len(model.requests) == 2
    assert "| You | 120 tokens, $0.00 | 100 tokens |" in bot.texts(await bot.ask("/usage"))[0]
    await bot.rows("UPDATE spending SET at = at - interval '1 day'")
    await bot.ask("hello")
    assert len(model.requests) == 3


async def test_an_admin_sets_a_threads_model(bot, slack, model):
    await bot.start()
    thread = await bot.ask("/model openai:other", user="U0BOB")
    assert "admins" in slack.ephemerals[0].text
    await bot.ask("/model anthropic:claude-test", thread_ts=thread)
    await bot.ask("hello", thread_ts=thread)
    await bot.ask("hello")
    assert [request.model for request in model.requests] == ["claude-test", "stand-in"]
