"""A release's own code leaves work of each kind waiting, and this code takes it to its end."""

import pytest

from core.base.db import Database
from core.base.db.migrate import migrations
from tests.automation.triggers.support import TOKEN, post
from tests.bot.operate.support import calling, obey, start_afresh
from tests.delegation.plans.support import call, plan
from tests.harness import GENERAL, until
from tests.releases import COMMITS, tree_at

RELEASE = {
    "name": "release",
    "inputs": ["service"],
    "steps": [
        {"id": "check", "tool": "look", "arguments": {"target": "${service}"}},
        {"id": "go-ahead", "approval": "Release ${service}? ${check}"},
        {"id": "ship", "dependsOn": ["go-ahead"], "tool": "restart", "arguments": {"target": "${service}"}},
        {"id": "report", "prompt": "Report this. ${ship}"},
    ],
}


def respond(request):
    """Like `obey`, but it also finds the call in a trigger's prompt, and drafts a plan when asked for one."""
    if request.turns[-1].role != "tool":
        if "mend the alert" in request.last_user_text:
            return call("restart", target="by trigger")
        if "update_plan" in request.tool_names and "restart" not in request.tool_names:
            return plan("Restart")
        if "- [ ] Restart" in request.last_user_text:
            return call("look", target="by plan")
    return obey(request)


@pytest.mark.parametrize("release", COMMITS)
async def test_all_that_a_release_left_waiting_is_finished_once(
    bot, slack, model, tmp_path, empty_database_url, release
):
    if not (tree := tree_at(COMMITS[release], tmp_path / "release")):
        pytest.skip(f"This checkout's history does not reach back to {release}.")
    slack.limits.clear()
    model.respond = respond
    bot.env |= {"DATABASE_URL": empty_database_url, "ALERTS_TOKEN": TOKEN}
    bot.write("default/workflows/release.yaml", RELEASE)
    bot.agent("ops", tools=["ops", "subagents", "ask_user"])
    bot.workspace(
        approvers=["slack:U0ALICE", "slack:U0BOB"],
        rules=[{"tool": "restart", "arguments": {"target": "prod"}, "approvals": 2}],
        background={"tools": ["restart"]},
        triggers={
            "alerts": {
                "webhook": {"secret": "ALERTS_TOKEN"},
                "channel": "slack:C0GENERAL",
                "prompt": "Please mend the alert.",
            }
        },
    )

    async def ask(text, label="Approve"):
        thread = await slack.say(text, mention=True)
        await bot.card(thread, label)
        return thread

    old = await start_afresh(bot, "up", tree)
    async with Database(empty_database_url) as bot.db:
        assert len(await bot.rows("SELECT FROM migrations")) < len(migrations())
        turn, denied = await ask(calling("restart", target="api")), await ask(calling("restart", target="db"))
        half_approved = await ask(calling("restart", target="prod"))
        await bot.press(half_approved, "Approve")
        at_approval, at_call = (
            await ask("/workflow run release web"),
            await ask("/workflow run release cache"),
        )
        await bot.press(at_call, "Approve")
        delegated = await ask(
            calling("delegate", agent="worker", prompt=calling("restart", target="by child"))
        )
        in_background = await ask(
            calling("run_in_background", tool="restart", arguments={"target": "by task"})
        )
        question = await ask(calling("ask_user", question="Which one?", choices=["Red", "Blue"]), "Blue")
        planned = await ask("/plan mend the API", "Accept")
        known = set(slack.channels[GENERAL].threads)
        assert await post(old, "alerts", {"what": "down"}) == 202
        [triggered] = await until(lambda: slack.channels[GENERAL].threads.keys() - known)
        await bot.card(triggered, "Approve")
        await bot.ask(
            "/ingest", files=[slack.add_file("zoo.md", b"# Heron\nIn Dublin.\n# Keys\nUnder the mat.")]
        )
        assert await old.stop() == 0
        assert sorted(bot.effects()) == ["look cache", "look web"]

        new = await bot.start()
        for thread in (turn, at_approval, at_approval, at_call, delegated, in_background, triggered):
            await bot.press(thread, "Approve")
        await bot.press(half_approved, "Approve")
        assert "restart prod" not in bot.effects()
        await bot.press(half_approved, "Approve", "U0BOB")
        await bot.press(denied, "Deny")
        await bot.press(question, "Blue")
        await bot.press(planned, "Accept")

        await bot.ask("Where is the heron?")
        assert (
            "In Dublin." in model.requests[-1].last_user_text
            and "the mat" in model.requests[-1].last_user_text
        )

        restarted = ["api", "prod", "web", "cache", "by child", "by task", "by trigger"]
        assert sorted(bot.effects()) == sorted(
            ["look cache", "look web", "look by plan", *(f"restart {target}" for target in restarted)]
        )
        assert bot.texts(turn)[-1] == "Result: restart of api done" and "Blue" in bot.texts(question)[-1]
        assert not await bot.rows("SELECT kind, status FROM runs WHERE status <> 'done'")
        shown = list(slack.channels[GENERAL].messages.values())
        assert not [
            message.text for message in shown if message.buttons and "Show output" not in message.buttons
        ]
        assert not [message.text for message in shown if message.streaming or "is working" in message.text]
        assert "Traceback" not in new.log and (await bot.run("audit", "verify")).code == 0
