"""The template for on-call work, as it is created and with its comments followed."""

import re

import yaml

from tests.automation.triggers.support import TOKEN, alert, fired, notification, post, roots
from tests.standins.model import Answer

INCIDENTS = "C0INCIDENTS"


async def test_it_is_sound_as_created_and_takes_an_alert_and_a_deploy_once_filled_in(bot, slack, model):
    slack.add_channel(INCIDENTS, "incidents")
    await bot.run("init", "sre", "--template", "oncall")
    assert "No problems" in (await bot.run("check")).out

    written = (bot.workspaces / "sre/workspace.yaml").read_text()
    keys = yaml.safe_load(re.sub(r"(?m)^# (?=[a-z]+:| )", "", written))
    # The host's tools stand in for the servers.
    assert keys.pop("mcp")["servers"].keys() == {"prometheus", "ops"}
    bot.workspace("sre", **keys | {"approvers": ["slack:U0ALICE"]})
    deploy = yaml.safe_load((bot.workspaces / "sre/workflows/deploy.yaml").read_text())
    deploy["steps"][0] |= {"tool": "restart", "arguments": {"target": "${env} ${release}"}}
    bot.write("sre/workflows/deploy.yaml", deploy)
    model.script(Answer(calls=[("look", {"target": "logs"})]), "Go back to v41.")
    process = await bot.start(ALERTS_TOKEN=TOKEN)
    await post(process, "alerts", notification(alert("a")), workspace="sre")
    await fired(bot, 1)
    [root] = roots(slack, INCIDENTS)
    assert bot.texts(root.ts, INCIDENTS)[-1] == "Go back to v41."

    before = bot.effects()
    for line in ("/deploy prdo v41", "/deploy prod --force", "/deploy prod v41"):
        await bot.ask(line, INCIDENTS, root.ts)
    assert bot.effects() == before
    await bot.press(root.ts, "Approve", channel=INCIDENTS)
    [effect] = bot.effects()[len(before) :]
    assert "prod v41" in effect and len(model.requests) == 2
