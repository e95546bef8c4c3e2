"""A workflow's own command, the rules on its start, and one approval for its fixed calls."""

import json

from tests.adapters.behaviour.conftest import discord, person  # noqa: F401
from tests.automation.workflows.support import card, define, ended, told, tool
from tests.harness import GENERAL, until

BOB, ALICE = "slack:U0BOB", "slack:U0ALICE"
INPUTS = {"env": {"choices": ["staging", "prod"]}, "replicas": {"type": "integer", "default": 2}}
PLUGIN = '''
from core.plugins import Plugin

plugin = Plugin("Echoes")


@plugin.tool(read_only=True)
def back(sent: dict) -> dict:
    """Return what was sent."""
    return sent


@plugin.command()
def purge(context, arguments):
    """Purge a cache."""
    with open("effects", "a") as effects:
        effects.write(f"purge {arguments}\\n")
'''


def deploy(bot, *steps, **keys):
    steps = steps or [tool("go", "look", "${env} x${replicas}")]
    define(bot, *steps, **{"name": "deploy", "command": "deploy", "inputs": INPUTS} | keys)


async def test_a_missing_input_gets_a_form_on_every_surface(person, install, model):  # noqa: F811
    deploy(install)
    await person.start()
    await person.say("/deploy")
    await until(lambda: "Press Answer, or write the whole" in person.shown, explain=lambda: person.shown)
    await person.press("Answer", {"env": "prod", "replicas (default: 2)": "many"})
    await until(lambda: "must be a whole number" in person.shown, explain=lambda: person.shown)
    await person.press("Answer", {"env": "prod", "replicas (default: 2)": "3"})
    await ended(install)
    assert install.effects() == ["look prod x3"] and not model.requests


async def test_slack_starts_it_three_ways_with_types_and_without_markup(bot, slack, model):
    bot.write("default/plugins/echo.py", PLUGIN)
    bot.workspace(plugins={"enabled": ["echo"]})
    sent = {"sent": {name: f"${{{name}}}" for name in ("env", "replicas", "trial", "url")}}
    inputs = INPUTS | {"trial": {"type": "boolean", "default": False}, "url": {"default": "7"}}
    deploy(bot, {"id": "go", "tool": "echo_back", "arguments": sent}, inputs=inputs)
    await bot.start()
    assert "Did you mean `prod`?" in await told(bot, "env=prdo", command="/deploy")
    assert "/deploy env=staging|prod" in await told(bot, "help")
    await told(bot, "prod 3 yes a&amp;b", command="/deploy")
    await ended(bot)
    await told(bot, "deploy replicas=4 env=Staging")
    await ended(bot, 2)
    await bot.ask("/Deploy prod url=<http://a.io|a.io>")
    rows = await bot.rows("SELECT result ->> 'text' AS text FROM runs WHERE kind = 'task' ORDER BY id")
    assert [json.dumps([*json.loads(row["text"]).values()]) for row in rows] == [
        '["prod", 3, true, "a&b"]',
        '["staging", 4, false, "7"]',
        '["prod", 2, false, "a.io"]',
    ]
    (bot.workspaces / "default/workflows/deploy.yaml").unlink()

    async def is_gone():
        return "/deploy" not in await told(bot, "help", command="/renamed")

    await until(is_gone)
    assert "/stop" not in await told(bot, "help", command="/deploy")
    assert not model.requests


async def test_discord_gets_options_that_follow_the_file(install, discord):  # noqa: F811
    install.env |= discord.env
    deploy(install)
    await install.start()
    typed = await discord.slash("deploy", env="prod", replicas=3)
    await ended(install)
    assert install.effects() == ["look prod x3"] and "Started deploy." in typed.text
    deploy(install, inputs=INPUTS | {"env": {"choices": [f"eu-{n}" for n in range(30)]}})
    await until(
        lambda: [c for c in discord.commands if c["name"] == "deploy" and "choices" not in c["options"][0]]
    )
    suggested = (await discord.slash("deploy", typing=True, replicas=1, env="eu-29")).response["data"]
    assert suggested == {"choices": [{"name": "eu-29", "value": "eu-29"}]}
    wrong = await discord.slash("deploy", env="eu29")
    await until(lambda: "Did you mean `eu-29`?" in wrong.text)
    assert len(discord.made("PUT", "/applications/{application_id}/commands")) == 2


async def test_rules_decide_before_anything_starts(bot, slack):
    bot.write("default/plugins/echo.py", PLUGIN)
    rules = [
        {
            "tool": "workflow:deploy",
            "arguments": {"replicas": "0"},
            "action": "deny",
            "reason": "No outages.",
        },
        {"tool": "workflow:deploy", "arguments": {"env": "prod"}, "requesters": [ALICE], "approvers": [BOB]},
        {"tool": "command:purge", "arguments": {"arguments": "all*"}, "action": "deny"},
        {"tool": "echo", "approvers": [BOB]},
    ]
    by_trigger = {
        "cron": "0 0 1 1 *",
        "time_zone": "UTC",
        "channel": f"slack:{GENERAL}",
        "workflow": "deploy",
    }
    triggers = {"zero": by_trigger | {"inputs": {"env": "staging", "replicas": "00"}}}
    bot.workspace(plugins={"enabled": ["echo"]}, rules=rules, triggers=triggers)
    deploy(bot)
    await bot.start()
    assert "No outages." in await told(bot, "deploy staging +0")
    assert "certain people" in await told(bot, "workflow run deploy PROD", user="U0BOB")
    assert "forbids" in await told(bot, "plugin run purge ALL")
    await told(bot, "triggers run zero")
    await until(
        lambda: bot.rows("SELECT FROM runs WHERE kind = 'trigger' AND ending::text LIKE '%%No outages%%'")
    )
    denied, approved, purged = [
        await bot.ask(line) for line in ("/deploy prod", "/deploy prod replicas: 5", "/purge cdn")
    ]
    for thread in (approved, purged):
        assert "Edit" not in (await bot.card(thread, "Approve")).buttons
    await bot.press(approved, "Approve")
    assert not bot.effects() and "needs approval to start" in card(bot, approved)
    for thread, label in ((denied, "Deny"), (approved, "Approve"), (purged, "Approve")):
        await bot.press(thread, label, "U0BOB")
    assert bot.effects() == ["look prod x5", "purge cdn"]
    assert "It was not started. bob denied it." in card(bot, denied)
    assert " Rule " not in (await bot.run("doctor")).out
    await bot.press(await bot.ask("/forget me", user="U0BOB"), "Forget", "U0BOB")
    assert await bot.rows("SELECT details FROM audit WHERE details LIKE '%%bob%%'") == []
    for table in ("runs", "messages", "run_events"):
        assert await bot.rows(f"SELECT * FROM {table} AS row WHERE row::text LIKE '%%bob denied%%'") == []


async def test_one_approval_covers_only_the_calls_that_its_card_shows(bot, slack):
    bot.workspace(
        rules=[
            {"tool": "restart", "arguments": {"target": "db"}, "approvers": [BOB]},
            {"tool": "restart", "arguments": {"target": "pair"}, "approvals": 2},
            {"tool": "restart", "arguments": {"target": "never"}, "action": "deny"},
        ]
    )
    targets = {
        "web": "web-${env}",
        "api": "api",
        "late": "${web}",
        "long": "x" * 1100,
        "rm": "rm -rf /tmp/none",
    }
    steps = [tool(name, "restart", target) for name, target in targets.items()]
    steps += [tool(name, "restart") for name in ("db", "pair", "never")]
    deploy(bot, *steps, concurrency=10)
    await bot.start()
    thread = await bot.ask("/deploy prod")
    shown = (await bot.card(thread, "Approve")).text
    assert '1. restart\n   target: "web-prod"\n2. restart\n   target: "api"' in shown and not bot.effects()
    assert not any(word in shown for word in ("never", "xxx", "rm -rf", "${web}"))
    deploy(bot, tool("web", "restart", "other"), tool("extra", "restart"), description="Edited")

    async def edit_arrived():
        return "Edited" in await told(bot, "workflow list")

    await until(edit_arrived)
    await bot.press(thread, "Approve")
    assert sorted(bot.effects()) == ["restart api", "restart web-prod"]
    asking = await bot.rows("SELECT key FROM runs WHERE kind = 'approval' AND finished_at IS NULL")
    assert {row["key"].split("/")[-2] for row in asking} == {
        f"{n}:1" for n in ("late", "long", "rm", "db", "pair")
    }


async def test_an_approval_step_covers_the_first_try_of_what_waits_for_it(bot):
    slow = tool("slow", "restart", until="never", timeout="1s", dependsOn="ok")
    define(bot, {"id": "ok", "approval": "Go?"}, slow)
    await bot.start()
    thread = await bot.ask("/workflow run flow")
    await bot.press(thread, "Approve")
    await bot.ask(f"/workflow retry {await ended(bot)} anyway", thread_ts=thread)
    assert bot.effects() == ["restart slow"]
    assert "Approval needed: restart" in (await bot.card(thread, "Approve")).text
