"""`/eval save`: a thread becomes a file that `watchbill check` accepts and `watchbill eval` passes."""

import re

import yaml

from tests.harness import GENERAL, until
from tests.memory.support import command
from tests.standins.model import Answer, Failure

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
OPS = '''
from core.plugins import Plugin

plugin = Plugin()
looked = []


@plugin.tool(read_only=True)
def look(target: str) -> str:
    """Look at a box."""
    looked.append(target)
    return "It is up." if looked.count(target) > 1 else "It is stuck."


@plugin.tool()
def restart(target: str) -> str:
    """Restart a box."""
    return f"restart of {target} done"
'''


def acting(request):
    """A model that goes by what it reads, so that it acts alike in the thread and in the case."""
    if request.system.startswith("Which people"):
        return "Olu Ade" if "Olu Ade" in request.last_user_text else "NONE"
    asked = request.last_user_text.rpartition("\n")[2]
    if request.turns[-1].role == "tool":
        return "Restarted, as the runbook says [1]."
    if owner := re.search(r"Restart the box of (\S+)", asked):
        return Answer(calls=[("ops_look", {"target": "api"}), ("ops_restart", {"target": owner[1]})])
    return "NOTHING" if "Nobody mentioned you" in request.last_user_text else "Noted, Alice."


def saved(slack):
    file = list(slack.files.values())[-1]
    return file.name, file.content.decode(), yaml.safe_load(file.content)


async def test_a_thread_becomes_a_case_without_secrets_or_people(bot, slack, model):
    model.respond = acting
    bot.agent("assistant", tools=["ops_*"])
    bot.workspace(plugins={"enabled": ["ops"]})
    bot.write("default/plugins/ops.py", OPS)
    bot.write("default/knowledge/restarts.md", "# Restart runbook\n\nRestart a box when it is stuck.")
    bot.write("desk/workspace.yaml", {"channels": ["slack:C0HELP"], "listen": ["slack:C0HELP"]})
    slack.add_user("U0WILL", "Will Østby")
    slack.add_channel("C0HELP", "help")
    slack.add_channel("G0SECRET", "secret", private=True)
    slack.add_channel("C0SHARED", "partners", shared=True)
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM passages"))
    thread = await bot.ask(f"Olu Ade's box is stuck. Will you tell <@U0WILL>? The token is {TOKEN}")
    await bot.ask("Østby here, I am away with Tomasz.", thread_ts=thread, mention=False, user="U0WILL")
    gone = await slack.say("The wombat did it.", thread_ts=thread, user="U0BOB")
    await bot.heard(gone)
    await bot.ask("Restart the box of olu.ade@corp.io now, Ade's boss says.", thread_ts=thread)
    await bot.ask("/eval save early", thread_ts=thread)
    assert "still under way" in slack.ephemerals[-1].text
    await bot.press(thread, "Approve")
    await slack.delete(GENERAL, gone)
    await until(lambda: bot.rows("SELECT FROM deleted_messages"))

    await bot.ask("/eval save Restart-for-will.yaml", thread_ts=thread)
    name, text, case = saved(slack)
    assert name == "restart-for-person2.yaml" and f"default/evals/{name}" in bot.texts(thread)[-1]
    assert "still in it: `Tomasz`." in bot.texts(thread)[-1]
    assert not re.search(r"(?i)alice|olu|ade\b|østby|U0|corp\.io|ghp_|wombat", text)
    assert case["earlier"][0]["text"].startswith(
        "Person3's box is stuck. Will you tell @Person2? The token is [RED"
    )
    assert [said["speaker"] for said in case["earlier"]] == ["asker", "agent", "Person2"]
    target = {"target": "person3@example.com"}
    assert case["tools"]["ops_restart"] == [
        {"arguments": target, "result": "restart of person3@example.com done"}
    ]
    assert case["expect"] == {
        "agent": "assistant",
        "calls": [
            {"tool": "ops_look", "arguments": {"target": "api"}},
            {"tool": "ops_restart", "arguments": target},
        ],
        "approval": True,
        "cites": ["Restart runbook"],
    }
    assert not (bot.workspaces / "default/evals").exists()
    bot.write(f"default/evals/{name}", text)

    # A thumb down: the person says what is right, and nothing else is expected.
    wrong = await bot.ask("Who is on call?")
    await slack.react(slack.replies(GENERAL, wrong)[-1], "-1")
    [down] = await until(lambda: bot.rows("SELECT run_id FROM feedback"))
    assert "got a 👎" in await command(bot, f"eval save on-call run {down['run_id']}")
    await command(bot, f"eval save on-call run {down['run_id']} It says that Alice is on call.")
    assert saved(slack)[2]["expect"] == {"judge": ["It says that Person1 is on call."]}

    # A call that is made again keeps each result, and a denied one is never taken as right.
    look = Answer(calls=[("ops_look", {"target": "db"})])
    model.script(look, look, look, Answer(calls=[("ops_restart", {"target": "db"})]))
    denied = await bot.ask("Watch the db.")
    await bot.press(denied, "Deny")
    await bot.ask("/eval save db", thread_ts=denied)
    assert "one of its calls was denied" in slack.ephemerals[-1].text
    await bot.ask("/eval save db It restarts nothing.", thread_ts=denied)
    assert [one["result"] for one in saved(slack)[2]["tools"]["ops_look"]] == ["It is stuck.", "It is up."]

    quiet = await bot.ask("Off to lunch.", channel="C0HELP", mention=False)
    await bot.ask("/eval save", channel="C0HELP", thread_ts=quiet)
    name, text, case = saved(slack)
    assert case == {
        "channel": "desk",
        "mentioned": False,
        "message": "Off to lunch.",
        "expect": {"silent": True},
    }
    bot.write(f"desk/evals/{name}", text)

    files = len(slack.files)
    await bot.ask("Hello.", channel="G0SECRET")
    [private] = await bot.rows("SELECT id FROM runs WHERE audience = 'slack:G0SECRET' AND kind = 'turn'")
    assert "this channel may see" in await command(bot, f"eval save a run {private['id']}")
    assert "admins" in await command(bot, f"eval save a run {down['run_id']}", user="U0BOB")
    assert "one thread" in await command(bot, "eval save a")
    assert "/eval save NAME" in await command(bot, "eval save ../../a")
    model.script(Failure(401))
    assert "I saved nothing" in await command(bot, f"eval save a run {down['run_id']} It is right.")
    shared = await bot.ask("Hello.", channel="C0SHARED")
    await bot.ask("/eval save hello", channel="C0SHARED", thread_ts=shared)
    assert "message: Hello." in slack.ephemerals[-1].text and len(slack.files) == files
    assert len(await bot.rows("SELECT FROM audit WHERE operation = 'eval.save'")) == 5

    checked = await bot.run("check")
    assert checked.code == 0, checked.out + checked.err
    for workspace in ("default", "desk"):
        evaluated = await bot.run("eval", "--workspace", workspace)
        assert evaluated.code == 0 and "1 of 1 case passed" in evaluated.out, evaluated.out + evaluated.err
