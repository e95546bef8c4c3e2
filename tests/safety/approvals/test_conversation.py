"""A card follows what is said in its thread."""

import asyncio
import json

from tests.harness import GENERAL, until
from tests.standins import mcp_scripted
from tests.standins.model import Answer


def scale(desk, replicas, text=""):
    return desk.call("scale", text, service="checkout", replicas=replicas)


async def propose_forty(desk, **fields):
    await desk.bot.start()
    steps = desk.call("metrics"), scale(desk, 40, "It needs more replicas.")
    return await desk.ask("scale checkout up", *steps, **fields)


def heard(request):
    return "\n".join(turn.text for turn in request.turns)


async def test_a_correction_supersedes_the_card_and_the_turn_keeps_its_findings(desk, bot, model):
    thread = await propose_forty(desk)
    await desk.ask("no, make it 4", scale(desk, 4), thread_ts=thread, mention=False)
    old, new = desk.cards(thread)
    assert "Superseded" in old.text and not old.buttons and "replicas: 4\n" in new.text
    assert model.requests[-1].last_user_text == "alice: no, make it 4" and len(model.requests) == 3
    assert "pool of checkout" in model.requests[-1].tool_results[0]
    await bot.press(thread, "Approve")
    assert desk.made("scale") == [{"service": "checkout", "replicas": 4}]


async def test_an_edit_of_the_request_is_heard(desk, bot, slack, model):
    thread = await propose_forty(desk)
    model.respond = lambda _: "I will leave it."
    await slack.edit(GENERAL, thread, "<@U0WATCHBILL> only look at checkout")
    await until(lambda: not desk.waiting(thread))
    await bot.settled()
    assert "only look at checkout" in model.requests[-1].last_user_text
    assert "Superseded" in desk.cards(thread)[0].text and not desk.made("scale")


async def test_an_approver_is_heard_without_a_mention_and_a_bystander_is_not(desk, model):
    thread = await propose_forty(desk, user="U0BOB")
    await desk.ask("nice weather", thread_ts=thread, mention=False, user="U0CAROL")
    assert len(model.requests) == 2 and desk.waiting(thread)
    await desk.ask("forty would sink the database", "Then I will not.", thread_ts=thread, mention=False)
    assert "alice: forty would sink" in model.requests[-1].last_user_text
    assert "Superseded" in desk.cards(thread)[0].text and not desk.made("scale")


async def test_the_same_call_keeps_its_card_and_votes_however_often_people_speak(desk, bot):
    bot.workspace(
        rules=[{"tool": "desk_scale", "approvals": 2, "approvers": ["slack:U0ALICE", "slack:U0BOB"]}]
    )
    thread = await propose_forty(desk)
    await bot.press(thread, "Approve", "U0BOB")
    for number in range(6):
        await desk.ask(f"why? ({number})", scale(desk, 40, "The pool is full."), thread_ts=thread)
    [card] = desk.cards(thread)
    assert "Approved so far by: bob" in card.text and "The pool is full." in bot.texts(thread)
    await bot.press(thread, "Approve")
    assert desk.made("scale") == [{"service": "checkout", "replicas": 40}]


async def test_a_press_waits_while_the_agent_thinks_even_across_a_crash(desk, bot, slack, model):
    first = await bot.start()
    thread = await desk.ask("scale checkout up", scale(desk, 40))
    model.respond = lambda _: Answer("Hm", pause_after=1, resume=asyncio.Event())
    await slack.say("no, make it 4", thread_ts=thread)
    await until(lambda: len(model.requests) == 2)
    await slack.press(desk.waiting(thread)[0], "Approve")
    await slack.until(lambda: slack.ephemerals)
    assert "Noted" in slack.ephemerals[0].text
    await first.kill()
    model.respond = lambda _: scale(desk, 4)
    await bot.start()
    await until(lambda: len(desk.cards(thread)) == 2)
    await bot.settled()
    assert "Superseded" in desk.cards(thread)[0].text and not desk.made("scale")


async def test_deleting_the_request_withdraws_the_card(desk, bot, slack):
    await bot.start()
    thread = await desk.ask("hello", "Hello.")
    await desk.ask("scale checkout up", scale(desk, 40), thread_ts=thread)
    [row] = await bot.rows("SELECT platform_id FROM messages WHERE text LIKE '%%scale checkout up'")
    await slack.delete(GENERAL, row["platform_id"])
    await until(lambda: not desk.waiting(thread))
    assert "The request was deleted." in desk.cards(thread)[0].text and not desk.made("scale")


async def test_a_colleague_gets_the_findings_and_history_tells_who_decided_in_order(desk, bot, model):
    thread = await propose_forty(desk, user="U0BOB")
    await desk.ask("what did you find?", scale(desk, 40), "The pool.", thread_ts=thread, user="U0CAROL")
    assert "pool of checkout" in heard(model.requests[2]) and "It needs more" in heard(model.requests[2])
    assert "already awaits" in model.requests[3].tool_results[-1] and len(desk.cards(thread)) == 1
    await bot.press(thread, "Approve")
    await desk.ask("thanks", thread_ts=thread, user="U0BOB")
    story = heard(model.requests[-1])
    order = [
        "scale checkout up",
        "It needs more",
        "what did you find?",
        "alice approved the call of desk_scale (2",
    ]
    assert sorted(order, key=story.index) == order and story.count("It needs more") == 1


async def test_a_sub_agents_card_follows_the_conversation_too(desk, bot, model):
    def respond(request):
        if "You work for another agent" not in request.system:
            is_first = len(model.requests) == 1
            return (
                Answer(calls=[("delegate", {"agent": "ops", "prompt": "scale it"})]) if is_first else "Fine."
            )
        return "I dropped it." if "leave it" in request.last_user_text else scale(desk, 40)

    model.respond = respond
    await bot.start()
    thread = await bot.ask("scale checkout up")
    assert desk.waiting(thread)
    await bot.ask("no, leave it", thread_ts=thread)
    assert "Superseded" in desk.cards(thread)[0].text and not desk.made("scale")


async def edit(bot, card, **values):
    seen = len(bot.slack.views)
    await bot.slack.press(card, "Edit")
    [view] = await bot.slack.until(lambda: bot.slack.views[seen:])
    initial = {block["block_id"]: block["element"]["initial_value"] for block in view.data["blocks"]}
    await bot.slack.submit(view, initial | values)
    return initial


async def test_an_approver_edits_the_arguments_and_the_model_is_told(desk, bot, slack, model):
    thread = await propose_forty(desk, user="U0BOB")
    [card] = desk.waiting(thread)
    assert await edit(bot, card, a1="-3") == {"a0": "checkout", "a1": "40"}
    await slack.until(lambda: slack.ephemerals)
    assert "stays as it was" in slack.ephemerals[0].text and card.buttons
    await edit(bot, card, a1="4")
    await until(lambda: "Done." in bot.texts(thread))
    assert desk.made("scale") == [{"service": "checkout", "replicas": 4}]
    assert "Edited by: alice" in card.text and "replicas: 4" in card.text.partition("Changed to")[2]
    assert '"replicas": 4' in model.requests[-1].tool_results[-1]


async def test_edited_arguments_pass_the_gate_afresh(desk, bot, model):
    bot.workspace(rules=[{"tool": "desk_shell", "arguments": {"command": "*prod*"}, "action": "deny"}])
    await bot.start()
    thread = await desk.ask("tidy up", desk.call("shell", command="ls"))
    await edit(bot, desk.waiting(thread)[0], a0="git reset --hard")
    await until(lambda: len(desk.cards(thread)) == 2 and desk.waiting(thread))
    assert "Always confirmed" in desk.waiting(thread)[0].text
    await edit(bot, desk.cards(thread)[1], a0="ls prod")
    await until(lambda: "Done." in bot.texts(thread))
    assert "forbids it" in model.requests[-1].tool_results[-1] and not desk.made("shell")


async def test_an_approval_does_not_follow_a_server_to_another_address(desk, bot, tmp_path):
    thread = await propose_forty(desk)
    desk.serve(tmp_path / "production")
    await until(lambda: len(desk.cards(thread)) == 2)
    await bot.settled()
    old, new = desk.cards(thread)
    assert not old.buttons and "pointed elsewhere" in new.text
    await bot.press(thread, "Approve")
    assert [name for name, _ in mcp_scripted.calls(tmp_path / "production")] == ["scale"]


async def test_a_card_closes_when_its_channel_leaves_the_workspace(desk, bot):
    thread = await propose_forty(desk)
    bot.agent("other", workspace="sales")
    bot.workspace("sales", channels=[f"slack:{GENERAL}"])
    await until(lambda: not desk.waiting(thread))
    assert "belongs to another workspace" in desk.cards(thread)[0].text and not desk.made("scale")


async def test_stop_during_a_workflows_write_is_told_and_a_retry_takes_a_second_word(bot, slack):
    bot.agent("ops", tools=["ops"])
    bot.workspace(approval_mode="auto")
    step = {"id": "kick", "tool": "restart", "arguments": {"target": "api", "until": "never"}}
    bot.write("default/workflows/kick.yaml", json.dumps({"name": "kick", "steps": [step]}))
    await bot.start()
    thread = await slack.say("/workflow run kick", mention=True)
    await until(bot.effects)
    await bot.press(thread, "Stop")
    assert any("restart` had begun, and may have taken effect" in text for text in bot.texts(thread))
    await bot.press(thread, "Retry")
    assert "anyway" in slack.ephemerals[-1].text and len(bot.effects()) == 1
    [row] = await bot.rows("SELECT id FROM runs WHERE kind = 'workflow'")
    await slack.say(f"/workflow retry {row['id']} anyway", mention=True, thread_ts=thread)
    await until(lambda: len(bot.effects()) == 2)
