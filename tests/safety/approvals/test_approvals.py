import asyncio

import psutil
import pytest

from tests.harness import until
from tests.standins.model import Answer

BUTTONS = ["Approve", "Deny", "Deny with a reason", "Allow in this thread", "Always allow", "Edit"]


@pytest.fixture
def ops(bot, model):
    """Its model restarts whatever the request's last line names, and reports the result."""

    def respond(request):
        if request.turns[-1].role == "tool":
            return f"Result: {request.tool_results[-1]}"
        target = request.last_user_text.splitlines()[-1].partition(": ")[2]
        return Answer(calls=[("restart", {"target": target})], thinking="Let me think.")

    bot.agent("ops", tools=["ops", "ask_user"])
    model.respond = respond
    return bot


def waiting(bot, thread):
    return [reply for reply in bot.slack.replies("C0GENERAL", thread) if "Approve" in reply.buttons]


async def pass_time(bot, interval):
    await bot.rows(
        """UPDATE runs SET created_at = created_at - %(by)s::interval, due_at = due_at - %(by)s::interval
        WHERE kind IN ('approval', 'question')""",
        by=interval,
    )
    await bot.settled()


async def test_the_card_says_everything_and_only_an_approver_can_press_it(ops, slack):
    await ops.start()
    thread = await ops.ask("api", user="U0BOB")
    [card] = waiting(ops, thread)
    assert card.buttons == BUTTONS and "Asked <!date^" in card.footer
    for words in ("restart", 'target: "api"', "Asked by: bob", "can change something", "None are named"):
        assert words in card.text
    assert slack.pings == ["<@U0ALICE>"]

    await ops.press(thread, "Approve", "U0CAROL")
    assert [(notice.user, "not among" in notice.text) for notice in slack.ephemerals] == [("U0CAROL", True)]
    assert not ops.effects()
    await ops.press(thread, "Approve")
    assert "Approved by: alice" in card.text and not card.buttons
    assert ops.effects() == ["restart api"] and ops.texts(thread)[-1] == "Result: restart of api done"
    operations = [row["operation"] for row in await ops.rows("SELECT operation FROM audit ORDER BY id")]
    assert operations[-5:] == [
        "approval.asked",
        "approval.refused",
        "approval.approved",
        "tool.start",
        "tool.call",
    ]


@pytest.mark.parametrize("name", ["anthropic:claude-fable-5-1", "openai:stand-in"])
async def test_everything_is_killed_and_days_pass_and_two_presses_run_it_once(ops, slack, model, name):
    ops.env["WATCHBILL_MODEL"] = name
    ops.workspace(approvers=["slack:U0BOB", "slack:U0CAROL"])
    first = await ops.start()
    thread = await ops.ask("api")
    await first.kill()
    await ops.rows("UPDATE runs SET created_at = created_at - interval '3 days'")
    ops.agent("ops", tools=["restart", "look"], system_prompt="Rewritten meanwhile.")
    await asyncio.gather(ops.start(), ops.start())
    [card] = waiting(ops, thread)
    await asyncio.gather(slack.press(card, "Approve", "U0BOB"), slack.press(card, "Approve", "U0CAROL"))
    await ops.settled()
    assert ops.effects() == ["restart api"] and ops.texts(thread).count("Result: restart of api done") == 1
    before, after = model.requests
    assert (after.system, after.tools) == (before.system, before.tools)
    assert name.startswith("openai") or b"Let me think." in after.raw


async def test_a_press_before_the_card_is_recorded_still_resumes_once(ops, slack):
    await ops.start()
    holds = [slack.hold("chat.postMessage") for _ in range(2)]
    thread = await slack.say("api", mention=True)
    for hold in holds:
        if "Approve" in str((await hold.arrived()).args):
            await slack.press(await ops.card(thread, "Approve"), "Approve")
            await until(lambda: ops.rows("SELECT FROM signals"))
            break
        hold.release()
    for hold in holds:
        hold.release()
    await ops.settled()
    assert ops.effects() == ["restart api"] and not waiting(ops, thread)


async def test_a_denial_and_its_reason_reach_the_model(ops, slack):
    await ops.start()
    plain, reasoned = await ops.ask("api"), await ops.ask("db")
    await ops.press(plain, "Deny")
    await ops.press(reasoned, "Deny with a reason")
    await slack.submit(slack.views[0], {"reason": "Not during the sale."})
    await ops.settled()
    assert ops.texts(plain)[-1].endswith("alice denied it.")
    assert ops.texts(reasoned)[-1].endswith("alice denied it: Not during the sale.") and not ops.effects()


async def test_a_waiting_approval_does_not_hold_up_the_thread(ops, model):
    await ops.start()
    thread = await ops.ask("api")
    model.script("Meanwhile.")
    await ops.ask("what time is it?", thread_ts=thread, user="U0BOB")
    await ops.press(thread, "Approve")
    model.script("And on.")
    await ops.ask("thanks", thread_ts=thread)
    assert ops.texts(thread)[-3:] == ["Meanwhile.", "Result: restart of api done", "And on."]


async def test_a_thread_grant_covers_one_tool_one_thread_and_one_requester(ops):
    await ops.start()
    thread = await ops.ask("a", user="U0BOB")
    await ops.press(thread, "Allow in this thread")
    await ops.ask("b", user="U0BOB", thread_ts=thread)
    await ops.ask("c", user="U0CAROL", thread_ts=thread)
    elsewhere = await ops.ask("d", user="U0BOB")
    assert ops.effects() == ["restart a", "restart b"]
    assert len(waiting(ops, thread)) == len(waiting(ops, elsewhere)) == 1


async def test_only_admins_always_allow_and_no_grant_covers_a_dangerous_call(ops, slack):
    ops.workspace(approvers=["slack:U0BOB"])
    await ops.start()
    thread = await ops.ask("a")
    await ops.press(thread, "Always allow", "U0BOB")
    assert "admins" in slack.ephemerals[0].text and not ops.effects()
    await ops.press(thread, "Always allow")
    await ops.ask("b", user="U0CAROL")
    [card] = waiting(ops, await ops.ask("DROP TABLE users;"))
    assert "Always confirmed: DROP" in card.text and card.buttons == [*BUTTONS[:3], "Edit"]
    assert "`restart`: runs unasked" in ops.texts(await ops.ask("/permissions"))[0]

    await ops.ask("/permissions deny restart")
    assert waiting(ops, await ops.ask("c"))
    await ops.ask("/permissions allow Restart")
    await ops.ask("d")
    await ops.ask("/permissions reset")
    assert waiting(ops, await ops.ask("e")) and ops.effects() == ["restart a", "restart b", "restart d"]


async def test_a_two_person_rule_with_a_group_and_without_the_requester(ops, slack):
    slack.add_group("S0SRE", ["U0ALICE", "U0BOB", "U0CAROL"])
    rule = {"tool": "restart", "arguments": {"target": "prod-*"}, "reason": "Production."}
    ops.workspace(
        approval_mode="auto",
        rules=[rule | {"approvers": ["slack:S0SRE"], "approvals": 2, "self_approval": False}],
    )
    await ops.start()
    await ops.ask("staging")
    thread = await ops.ask("prod-db")
    for user in ("U0ALICE", "U0BOB", "U0BOB"):
        await ops.press(thread, "Approve", user)
    [card] = waiting(ops, thread)
    assert "Production." in card.text and "1 of 2" in card.text and len(slack.ephemerals) == 2
    assert ops.effects() == ["restart staging"]
    await ops.press(thread, "Approve", "U0CAROL")
    assert "bob and carol" in card.text and ops.effects() == ["restart staging", "restart prod-db"]


async def test_rights_are_those_of_the_moment(ops, slack):
    ops.workspace(rules=[{"tool": "restart", "requesters": ["slack:U0ALICE", "slack:U0BOB"]}])
    first = await ops.start()
    assert "certain people" in ops.texts(await ops.ask("a", user="U0CAROL"))[-1]
    thread, other = await ops.ask("b"), await ops.ask("c", user="U0BOB")
    slack.users["U0ALICE"]["is_admin"] = False
    await ops.press(thread, "Approve")
    assert waiting(ops, thread)

    slack.users["U0ALICE"]["is_admin"], slack.users["U0BOB"]["deleted"] = True, True
    await ops.press(other, "Approve")
    await first.stop()
    ops.workspace(rules=[{"tool": "restart", "action": "deny", "reason": "Frozen."}])
    await ops.start()
    await ops.press(thread, "Approve")
    assert "Frozen." in ops.texts(thread)[-1] and not ops.effects()


async def test_approvers_are_reminded_and_then_it_expires(ops, slack):
    ops.workspace(approvers=["slack:U0BOB"], approval_expires="10h")
    await ops.start()
    thread = await ops.ask("api")
    await pass_time(ops, "6 hours")
    assert "Still waiting" in ops.texts(thread)[-1] and slack.pings == ["<@U0BOB>"] * 2
    await pass_time(ops, "5 hours")
    assert not waiting(ops, thread) and "Nobody approved it in time" in ops.texts(thread)[-1]
    assert "Still waiting" not in str(ops.texts(thread)) and not ops.effects()


async def test_stop_withdraws_a_waiting_approval(ops, model):
    await ops.start()
    thread = await ops.ask("api")
    await ops.ask("/stop", thread_ts=thread)
    assert not waiting(ops, thread) and any("Withdrawn" in text for text in ops.texts(thread))
    model.script("Fine.")
    await ops.ask("hello", thread_ts=thread)
    assert ops.texts(thread)[-1] == "Fine." and not ops.effects()


async def test_a_20000_character_script_can_be_read_whole(ops, slack, model):
    script = "\n".join(f"echo step {number:05} <!channel> &" for number in range(700))
    model.script(Answer(calls=[("restart", {"target": script})]), "Done.")
    slack.fail("files.completeUploadExternal", 500, after_storing=True)
    await ops.start()
    thread = await ops.ask("go")
    [file], [card] = slack.files.values(), waiting(ops, thread)
    assert file.content.decode().replace("│ ", "") == f"target:\n{script}"
    assert "more characters are in the file" in card.text
    await ops.press(thread, "Approve")
    assert "Approved by" in card.text and set(slack.pings) == {"<@U0ALICE>"}


async def test_a_tool_that_kills_its_worker_is_not_run_again_and_the_thread_asks(ops, slack):
    first = await ops.start()
    thread = await ops.ask("the bot itself", user="U0BOB")
    await slack.press(waiting(ops, thread)[0], "Approve")
    await first.wait()
    await ops.start()
    assert "Outcome unknown: restart" in (await ops.card(thread, "It took effect")).text
    await ops.press(thread, "It took effect", "U0CAROL")
    await ops.press(thread, "It took effect", "U0BOB")
    assert "bob confirms" in ops.texts(thread)[-1] and ops.effects() == ["restart the bot itself"]


async def test_anyone_tightens_a_mode_and_only_admins_loosen_it(ops, slack):
    await ops.start()
    thread = await ops.ask("/mode plan", user="U0BOB")
    await ops.ask("/mode auto", user="U0BOB", thread_ts=thread)
    await ops.ask("a", thread_ts=thread)
    assert "plan mode" in ops.texts(thread)[-1] and "admins" in slack.ephemerals[0].text
    await ops.ask("/mode Auto", thread_ts=thread)
    await ops.ask("b", thread_ts=thread)
    assert waiting(ops, await ops.ask("c"))

    await slack.slash("mode plan")
    await ops.settled()
    await ops.ask("d", thread_ts=thread)
    assert ops.effects() == ["restart b"]


async def test_the_operators_policy_rules_out_modes_and_grants(ops, slack):
    (ops.folder / "policy.yaml").write_text("modes: [ask]")
    ops.workspace(approval_mode="auto")
    await ops.start(WATCHBILL_POLICY=str(ops.folder / "policy.yaml"))
    thread = await ops.ask("/mode auto")
    await ops.ask("/permissions allow restart")
    await ops.ask("a", thread_ts=thread)
    assert waiting(ops, thread)[0].buttons == [*BUTTONS[:3], "Edit"]
    assert ["policy" in notice.text for notice in slack.ephemerals] == [True, True]


async def test_a_pause_outlasts_a_restart_and_only_the_operator_lifts_the_operators(ops, slack):
    first = await ops.start()
    thread = await ops.ask("a")
    await ops.ask("/pause")
    await first.kill()
    await ops.start()
    await ops.press(thread, "Approve")
    assert "paused" in slack.ephemerals[-1].text and "paused" in ops.texts(await ops.ask("b"))[-1]
    assert (await ops.run("pause")).code == 0
    await ops.ask("/unpause")
    assert "operator" in slack.ephemerals[-1].text
    assert "Writes: paused" in ops.texts(await ops.ask("/status"))[0]
    assert (await ops.run("unpause", "default")).code == 1
    assert (await ops.run("unpause")).code == 0
    await ops.press(thread, "Approve")
    assert ops.effects() == ["restart a"]


async def test_a_direct_message_cannot_wait_for_an_approver_who_cannot_see_it(ops, slack):
    slack.add_channel("D0BOB", "bob", im=True, members=["U0BOB"])
    await ops.start()
    assert "Ask in a channel" in ops.texts(await ops.ask("api", "D0BOB", user="U0BOB"), "D0BOB")[-1]


async def test_an_approval_cannot_be_decided_from_another_channel(ops, slack):
    await ops.start()
    thread = await ops.ask("api")
    [row] = await ops.rows("SELECT id FROM runs WHERE kind = 'approval'")
    await ops.ask(f"/decide {row['id']} approve", channel="D0ALICE")
    assert waiting(ops, thread) and "nothing with that number" in slack.ephemerals[0].text


async def test_ask_user_waits_for_a_choice_or_a_form_across_a_restart(ops, slack, model):
    form = {
        "question": "Details?",
        "fields": [{"label": "Ticket"}, {"label": "Region", "choices": ["eu", "us"]}],
    }
    model.script(
        Answer(calls=[("ask_user", {"question": "Which?", "choices": ["blue", "green"]}), ("ask_user", form)])
    )
    first = await ops.start()
    thread = await ops.ask("go", user="U0BOB")
    await first.kill()
    await ops.start()
    await ops.press(thread, "green")
    assert "made the request" in slack.ephemerals[0].text
    await ops.press(thread, "green", "U0BOB")
    await ops.press(thread, "Answer", "U0BOB")
    await slack.submit(slack.views[0], {"f0": "OPS-7", "f1": "eu"}, "U0BOB")
    await ops.settled()
    assert model.requests[-1].tool_results == [
        'bob answered: "green"',
        'bob answered: [{"Ticket": "OPS-7"}, {"Region": "eu"}]',
    ]


async def test_a_call_of_unknown_outcome_asks_again_even_in_auto_mode(ops, slack, model):
    ops.workspace(approval_mode="auto")
    model.respond = lambda _: Answer(calls=[("restart", {"target": "the bot itself"})])
    first = await ops.start()
    thread = await slack.say("go", mention=True)
    await first.wait()
    await ops.start()
    await ops.press(thread, "Skip")
    assert "interrupted before" in waiting(ops, thread)[0].text and len(ops.effects()) == 1


async def test_a_later_turn_knows_what_awaits_approval_and_cannot_ask_for_it_twice(ops, model):
    await ops.start()
    thread = await ops.ask("api")
    await ops.ask("api", thread_ts=thread, user="U0BOB")
    assert 'restart {"target": "api"}' in model.requests[1].last_user_text
    assert len(waiting(ops, thread)) == 1 and "already awaits" in ops.texts(thread)[-1]


async def test_a_vote_lapses_when_the_rules_no_longer_allow_it(ops):
    rule = {"tool": "restart", "approvals": 2, "approvers": ["slack:U0ALICE", "slack:U0BOB", "slack:U0CAROL"]}
    ops.workspace(rules=[rule])
    first = await ops.start()
    thread = await ops.ask("api", user="U0BOB")
    await ops.press(thread, "Approve", "U0BOB")
    await first.stop()
    ops.workspace(rules=[rule | {"self_approval": False}])
    await ops.start()
    await ops.press(thread, "Approve", "U0CAROL")
    assert "1 of 2" in waiting(ops, thread)[0].text and not ops.effects()


async def test_stop_during_a_write_says_that_it_may_have_taken_effect(ops, slack, model):
    ops.workspace(approval_mode="auto")
    model.script(Answer(calls=[("restart", {"target": "db", "until": "never"})]))
    await ops.start()
    thread = await slack.say("go", mention=True)
    await until(ops.effects)
    await ops.slack.press_stop(thread)
    await ops.settled()
    assert "may have taken effect" in ops.texts(thread)[-1]
    assert await ops.rows("SELECT FROM audit WHERE operation = 'tool.unknown'")


async def test_trouble_with_editing_cards_neither_delays_nor_loses_an_approved_call(ops, slack):
    await ops.start()
    thread = await ops.ask("api")
    slack.fail("chat.update", error="cant_update_message", times=99)
    await ops.press(thread, "Approve")
    assert ops.effects() == ["restart api"] and "Approved by: alice" in str(ops.texts(thread))

    thread = await ops.ask("db")
    slack.spend("chat.update", 600)
    await slack.press(waiting(ops, thread)[0], "Approve")
    await slack.until(lambda: "Result: restart of db done" in ops.texts(thread))


async def test_a_deleted_card_comes_back(ops, slack):
    await ops.start()
    thread = await ops.ask("api")
    await slack.delete("C0GENERAL", waiting(ops, thread)[0].ts)
    await ops.press(thread, "Approve")
    assert ops.effects() == ["restart api"]


async def test_a_correction_stops_a_write_that_has_not_begun(ops, slack, model):
    ops.workspace(approval_mode="auto")
    slow = Answer("Right.", [("restart", {"target": "prod"})], pause_after=0, resume=asyncio.Event())
    model.script(slow)
    await ops.start()
    thread = await slack.say("prod", mention=True)
    await until(lambda: model.requests)
    await ops.heard(await slack.say("staging", mention=True, thread_ts=thread))
    slow.resume.set()
    await ops.settled()
    assert ops.effects() == ["restart staging"]


async def test_looking_for_dangerous_words_is_no_danger(ops, model):
    model.script(Answer(calls=[("look", {"target": "DROP TABLE users;"})]))
    await ops.start()
    await ops.ask("go")
    assert ops.effects() == ["look DROP TABLE users;"]


async def test_10000_waiting_approvals_cost_a_worker_no_memory(ops):
    process = psutil.Process((await ops.start()).process.pid)
    await ops.press(await ops.ask("warm-up"), "Approve")
    before = process.memory_info().rss
    thread = await ops.ask("api")
    columns = "kind, workspace, audience, surface, requester, status, input, budget, due_at, fence"
    await ops.rows(
        f"""INSERT INTO runs (key, conversation, {columns}) SELECT key || n, conversation || n, {columns}
        FROM runs, generate_series(1, 10000) AS n WHERE kind = 'approval' AND status = 'waiting'"""
    )
    await ops.press(thread, "Approve")
    assert await ops.rows("SELECT count(*) FROM runs WHERE status = 'waiting'") == [{"count": 10000}]
    assert len(ops.effects()) == 2 and process.memory_info().rss - before < 3_000_000
