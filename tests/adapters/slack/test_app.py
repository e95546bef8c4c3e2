"""The Home tab, the message shortcut and the doctor's findings."""

import re
from types import SimpleNamespace

from adapters.slack.manifest import SCOPES, SHORTCUT
from adapters.slack.platform import examine
from bot.settings import Settings
from bot.workspaces import open_workspaces
from core.chat import Chat
from tests.harness import GENERAL, ROOT
from tests.standins.model import Answer


def restart(target):
    return Answer(calls=[("restart", {"target": target})])


async def test_home_shows_what_waits_for_me_and_its_buttons_work(bot, slack, model):
    slack.add_channel("C0SECRET", "secret", private=True, members=["U0CAROL"])
    bot.workspace(approvers=["slack:U0BOB"], budgets={"workspace": {"cost": 20, "tokens": 1_000_000}})
    bot.agent("oncall", tools=["restart"])
    model.script(restart("vault"), restart("web"), restart("db"), "Web is back.", "I will leave it.")
    await bot.start()
    await bot.ask("restart vault", user="U0CAROL", channel="C0SECRET")
    web, db = await bot.ask("restart web"), await bot.ask("restart db")

    assert "Approve" not in (await slack.open_home("U0ALICE")).buttons
    home = await slack.open_home("U0BOB")
    assert home.buttons.count("Approve") == 2 and home.buttons.count("Stop") == 2
    assert "vault" not in home.text and "secret" not in home.text
    assert "alice's turn in #general" in home.text and "Agents: oncall" in home.text and "$20.00" in home.text

    await slack.press(home, "Approve", "U0BOB")
    await bot.settled()
    assert bot.effects() == ["restart web"] and bot.texts(web)[-1] == "Web is back."
    assert slack.homes["U0BOB"].buttons.count("Approve") == 1

    await slack.press(home, "Approve", "U0BOB")
    await bot.settled()
    assert "already approved by bob" in slack.homes["U0BOB"].text and not slack.ephemerals

    await slack.press(slack.homes["U0BOB"], "Deny with a reason", "U0BOB")
    await slack.submit(slack.views[-1], {"reason": "not at noon"}, "U0BOB")
    await bot.settled()
    assert "not at noon" in model.requests[-1].tool_results[-1] and bot.texts(db)[-1] == "I will leave it."
    assert "Approve" not in slack.homes["U0BOB"].buttons

    await slack.press(await slack.open_home("U0CAROL"), "Stop", "U0CAROL")
    await bot.settled()
    assert not slack.homes["U0CAROL"].buttons and bot.effects() == ["restart web"]


async def test_the_shortcut_asks_an_agent_about_a_message(bot, slack, model):
    bot.agent("oncall")
    bot.agent("writer")
    root = await slack.say("deploying", deliver=False)
    error = await slack.say("error 137", user="U0CAROL", thread_ts=root, deliver=False)
    await bot.start()
    await slack.shortcut(SHORTCUT, GENERAL, error, "U0BOB")
    await slack.submit(slack.views[-1], {"question": "Why? <!channel>", "agent": "writer"}, "U0BOB")
    await bot.settled()
    question, answer = slack.replies(GENERAL, root)
    assert (question.text, answer.author, slack.pings) == ("*bob asks*\nWhy? <!channel>", "writer", [])
    seen = model.requests[-1].last_user_text
    assert "The message at" in seen and "carol: error 137" in seen and "bob: writer: Why?" in seen


async def test_where_the_bot_is_absent_the_shortcut_answers_in_private(bot, slack, model):
    slack.add_channel("C0AWAY", "away", private=True, joined=False)
    message = await slack.say("错误 137 " * 900, user="U0CAROL", channel="C0AWAY")
    await bot.start()
    await slack.shortcut(SHORTCUT, "C0AWAY", message)
    await slack.submit(slack.views[-1], {})
    await bot.settled()
    [copy] = slack.replies("D0ALICE")
    assert len(bot.texts(copy.ts, "D0ALICE")) == 2
    assert "carol: 错误 137" in model.requests[-1].last_user_text


async def findings(bot, **changes):
    settings = Settings(WATCHBILL_WORKSPACES=bot.workspaces, **(bot.slack.env | changes))
    found = await examine(settings, SimpleNamespace(chat=Chat({}, open_workspaces(settings))))
    return {finding.subject: (finding.state, finding.text) for finding in found}


async def test_the_doctor_names_each_fault_and_its_cure(bot, slack):
    bot.workspace("sre", channels=["slack:#General"])
    assert {state for state, _ in (await findings(bot)).values()} == {"ok"}

    slack.add_channel("C0AWAY", "away", joined=False)
    bot.workspace("sre", channels=["slack:C0AWAY", "slack:#typo", "discord:1"])
    slack.scopes.remove("files:read")
    found = await findings(bot, SLACK_APP_TOKEN="xapp-wrong")
    assert [subject for subject, (state, _) in found.items() if state == "fail"] == [
        "Slack events",
        "Slack channel slack:C0AWAY",
        "Slack channel slack:#typo",
    ]
    assert found["Slack scopes"][0] == "warn" and "files:read" in found["Slack scopes"][1]
    assert (
        "#away, which lacks the bot. There, type /invite @watchbill" in found["Slack channel slack:C0AWAY"][1]
    )
    assert "SLACK_BOT_TOKEN" in (await findings(bot, SLACK_BOT_TOKEN="xoxb-wrong"))["Slack"][1]


def test_the_manual_gives_each_scope_with_its_reason():
    page = (ROOT / "docs/slack.md").read_text()
    assert dict(re.findall(r"^\| `([a-z_:.]+)` \| (.*) \|$", page, re.MULTILINE)) == SCOPES
