"""`/plan` and `/goal`."""

import json

from tests.content.artifacts.support import sent_files
from tests.delegation.plans.support import call, plan, verdict
from tests.harness import until

EDIT, RESTART = call("edit_file", target="pool"), call("restart", target="api")


async def fill_in(bot, thread, label, text):
    await bot.press(thread, label)
    await bot.slack.submit(bot.slack.views[-1], {"text": text})
    await bot.settled()


async def outcome(bot):
    return [
        row["result"] for row in await bot.rows("SELECT result FROM runs WHERE kind = 'goal' ORDER BY id")
    ]


async def test_a_plan_only_reads_is_revised_and_starts_when_accepted(dev, model, slack):
    first = await dev.start()
    model.script(RESTART, call("look", target="x"), plan("Restart", findings=["It hangs"]), "Planned.")
    thread = await dev.ask("/plan mend the API")
    assert "restart" not in model.requests[0].tool_names and dev.effects() == ["look x"]
    assert "It hangs" in str(dev.texts(thread))
    await first.kill()
    await dev.start()
    await dev.press(thread, "Accept", "U0BOB")
    assert "whose plan it is" in slack.ephemerals[0].text
    model.script(plan("Drain", "Restart"), "Revised.")
    await fill_in(dev, thread, "Comment", "Drain it first")
    assert "Drain it first" in model.requests[4].last_user_text
    await fill_in(dev, thread, "Edit", "- Drain slowly\n- Restart")
    assert sum("Accept" in reply.buttons for reply in slack.replies("C0GENERAL", thread)) == 1
    artifacts = await dev.rows("SELECT text FROM artifacts ORDER BY created_at")
    assert ["Drain" in row["text"] for row in artifacts] == [False, True, True]
    model.script(RESTART, plan("Drain slowly!", "Restart!"), "Mended.")
    await dev.press(thread, "Accept")
    assert "- [ ] Drain slowly" in model.requests[6].last_user_text
    assert dev.effects() == ["look x", "restart api"] and "Mended." in dev.texts(thread)
    assert not model.refusals


async def test_a_plan_can_be_rejected_taken_up_in_words_or_come_to_nothing(dev, model, slack):
    await dev.start()
    model.script(plan("Restart"), "Planned.")
    thread = await slack.say("It hangs on Mondays.")
    await dev.ask("/plan fix that", thread_ts=thread)
    assert "Mondays" in model.requests[0].last_user_text
    await dev.press(thread, "Reject")
    assert not await dev.rows("SELECT FROM plans UNION ALL SELECT FROM checklist_items")
    model.script(plan("Restart"), "Planned.", RESTART, plan("Restart!"), "Mended.")
    thread = await dev.ask("/plan edit the pool")
    await dev.ask("go ahead", thread_ts=thread)
    assert "Taken up by dev" in str(dev.texts(thread)) and "Mended." in dev.texts(thread)
    await dev.ask("/plan", thread_ts=thread)
    assert b"- [x] Restart" in dict(sent_files(slack))["plan.md"]
    model.script("FAILED: which API?")
    assert dev.texts(await dev.ask("/plan mend it")) == ["FAILED: which API?"]
    assert not await dev.rows("SELECT FROM runs WHERE finished_at IS NULL AND kind = 'plan'")


async def test_a_slash_command_needs_no_thread(dev, model, slack):
    await dev.start()
    model.script(plan("Restart"), "Planned.", RESTART, plan("Restart!"), "Mended.")
    await slack.slash("plan mend it")

    def posted():
        return list(slack.channels["C0GENERAL"].messages.values())

    [card] = await until(lambda: [message for message in posted() if "Accept" in message.buttons])
    await slack.press(card, "Accept")
    await until(lambda: "Mended." in [message.text for message in posted()])
    assert dev.effects() == ["restart api"]


async def test_hooks_screen_tasks_goals_comments_and_edits(dev, model, slack):
    dev.write("default/guard.sh", "grep -q swordfish && { echo 'No fish.' >&2; exit 2; }; exit 0")
    hook = {"hooks": [{"type": "command", "command": "sh guard.sh"}]}
    dev.write("default/hooks.json", json.dumps({"hooks": {"UserPromptSubmit": [hook]}}))
    await dev.start()
    model.script(plan("Restart"), "Planned.")
    thread = await dev.ask("/plan mend it")
    await dev.ask("/plan swordfish")
    await dev.ask("/goal swordfish")
    await fill_in(dev, thread, "Comment", "swordfish")
    await fill_in(dev, thread, "Edit", "- swordfish")
    assert ["No fish." in told.text for told in slack.ephemerals] == [True] * 4 and len(model.requests) == 2


async def test_a_goal_goes_on_through_a_crash_until_the_inspector_is_content(dev, model):
    first = await dev.start()
    model.script(plan("Edit"), EDIT, plan("Edit!"), "Edited.", call("look", target="x", until="go"))
    model.script(verdict("FAIL", "It was never restarted."))
    model.script(plan("Edit!", "Restart"), RESTART, plan("Edit!", "Restart!"), "Restarted.", verdict("PASS"))
    thread = await dev.slack.say("/goal the API answers", mention=True)
    await until(lambda: "look x" in dev.effects())
    await first.kill()
    (dev.folder / "go").touch()
    await dev.start()
    await dev.settled()
    assert "restart" not in model.requests[4].tool_names
    assert "never restarted" in model.requests[6].last_user_text
    assert [effect for effect in dev.effects() if effect != "look x"] == ["edit_file pool", "restart api"]
    card, report = dev.texts(thread)
    assert "Goal: verified" in card and "✓ Restart" in card and report.endswith("Restarted.")


async def test_a_goal_ends_when_blocked_or_making_no_progress(dev, model):
    await dev.start()
    model.script(plan("Edit", paused="I need the password."), "Stuck.", "FAILED: no such API.")
    assert dev.texts(await dev.ask("/goal log in"))[-1].endswith("I need the password.")
    await dev.ask("/goal mend it")
    model.script(call("look", target="x"), plan("Look!"), "Seen.", "I cannot tell.", *["Trust me."] * 6)
    assert "No plan was written" in dev.texts(await dev.ask("/goal guess"))[-1]
    assert "The inspector gave no verdict" in model.requests[7].last_user_text
    assert await outcome(dev) == ["blocked"] * 3 and len(model.requests) == 13


async def test_a_goal_passes_a_rounds_step_limit_and_ends_at_its_budget(dev, model):
    dev.workspace(limits={"steps": 2, "tokens": 600})
    await dev.start()
    model.respond = lambda _: plan(f"Step {len(model.requests)}")
    await dev.ask("/goal never")
    assert await outcome(dev) == ["out of budget"] and len(model.requests) == 5


async def test_stop_stops_a_goal_and_its_plan_stays(dev, model, slack):
    await dev.start()
    model.script(plan("Wait"), call("look", target="x", until="never"))
    thread = await slack.say("/goal wait", mention=True)
    await until(lambda: dev.effects() and "☐ Wait" in str(dev.texts(thread)))
    await dev.ask("/stop", thread_ts=thread)
    [card] = slack.replies("C0GENERAL", thread)
    assert "Stopped by alice" in card.text and card.buttons == ["Edit"]
    assert not await dev.rows("SELECT FROM runs WHERE finished_at IS NULL AND surface <> ''")


async def test_deleting_a_typed_command_ends_the_work_that_it_started(dev, model, slack):
    await dev.start()
    model.script(*[call("look", target="x", until="never")] * 2)
    deleted, kept = [await slack.say(f"/{kind} wait", mention=True) for kind in ("plan", "goal")]
    await until(lambda: len(dev.effects()) == 2)
    await slack.delete("C0GENERAL", deleted)
    await until(lambda: dev.rows("SELECT FROM runs WHERE kind = 'plan' AND status = 'stopped'"))
    assert await dev.rows("SELECT FROM runs WHERE kind = 'goal' AND ending IS NULL")
    await slack.delete("C0GENERAL", kept)
    await until(lambda: dev.rows("SELECT FROM runs WHERE kind = 'goal' AND status = 'stopped'"))


async def test_an_accepted_plan_is_carried_out_though_its_card_cannot_be_edited(dev, model, slack):
    await dev.start()
    model.script(plan("Restart"), "Planned.")
    thread = await dev.ask("/plan mend the API")
    model.script(RESTART, plan("Restart!"), "Mended.")
    slack.fail("chat.update", error="cant_update_message", times=1)
    await dev.press(thread, "Accept")
    assert dev.effects() == ["restart api"] and "Mended." in dev.texts(thread)
    assert not await dev.rows("SELECT kind FROM runs WHERE status <> 'done'")
