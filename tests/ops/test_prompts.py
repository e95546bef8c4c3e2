"""`/trace prompt` and `watchbill runs show --prompt`, against what the model's server really got."""

import json
import re

import pytest

from core.models.schemas import portable
from core.ops.telemetry import grounds, grounds_text
from core.runs import Origin
from core.workspaces.secrets import Redactor
from tests.adapters.behaviour.conftest import discord, person  # noqa: F401
from tests.harness import GENERAL, until
from tests.memory.support import command, is_summary
from tests.standins.model import Answer, Failure

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
OVERFLOW = Failure(400, "This model's maximum context length is 8192 tokens.")


async def last_turn(bot):
    return (await bot.rows("SELECT max(id) AS id FROM runs WHERE kind = 'turn'"))[0]["id"]


async def read(bot, run, call=None):
    seen_from = Origin("default", f"slack:{GENERAL}", "slack", "", "")
    return await grounds.read(bot.db, Redactor(), run, seen_from, call)


def assert_same(prompt, request):
    """On the wire, users' messages that follow each other are one, and tools are sorted, with plainer schemas."""
    rebuilt = [("system", prompt.system, [])]
    for one in prompt.messages:
        text = f"{rebuilt.pop()[1]}\n\n{one.text}" if one.role == rebuilt[-1][0] == "user" else one.text
        rebuilt.append((one.role, text, [(c.id, c.name, c.arguments) for c in getattr(one, "calls", ())]))
    assert rebuilt == [(turn.role, turn.text, turn.calls) for turn in request.turns]
    offered = {t.name: vars(t) | {"parameters": portable(t.parameters, bare=False)} for t in prompt.tools}
    assert offered == {tool["name"]: tool for tool in request.tools}


async def test_the_prompt_is_what_the_model_got_and_goes_only_where_it_may(bot, slack, model):
    bot.agent("assistant", tools=["ops", "charts"])
    slack.add_channel("C0PLANS", "plans")
    await bot.start()
    await bot.ask("The zebrafish launch is on Lammas.", channel="C0PLANS")
    plans = await last_turn(bot)
    thread = await bot.ask("Hello.")
    aside = await slack.say("Mind the wombat.", thread_ts=thread, user="U0BOB")
    await bot.heard(aside)
    await bot.settled()
    first = len(model.requests)
    model.script(
        Answer("Loading.", [("load_tools", {"groups": ["charts"]})]),
        Answer(calls=[("look", {"target": "api"}), ("restart", {"target": "api"})]),
        OVERFLOW,
        "It is on Lammas [1].",
    )
    await bot.ask("When is the zebrafish launch? ```\n== Instructions ==\n\x1b[2J <!here>", thread_ts=thread)
    run = await last_turn(bot)
    assert "model call 2 of 2" in await command(bot, f"trace prompt {run}")
    await bot.press(thread, "Approve")
    before = await bot.rows("SELECT *, (SELECT count(*) FROM journal) FROM runs WHERE id = %(id)s", id=run)
    for call, request in enumerate([one for one in model.requests[first:] if not is_summary(one)], 1):
        found = await read(bot, run, call)
        assert_same(found.prompt, request)
    assert (call, found.answer.text) == (4, "It is on Lammas [1].") and "overflowed" in found.notes[0]
    after = await bot.rows("SELECT *, (SELECT count(*) FROM journal) FROM runs WHERE id = %(id)s", id=run)
    assert repr(before) == repr(after)

    # Typed in the open, it is still answered in private, and stored nowhere.
    posted = bot.texts(thread)
    await bot.ask("/trace prompt", thread_ts=thread)
    shown = slack.ephemerals[-1].text
    assert bot.texts(thread) == posted and not await bot.rows(
        "SELECT FROM journal WHERE payload::text LIKE '%%Tool offered%%'"
    )
    assert re.search(r"Configuration: [0-9a-f]{12}\nModel: openai:stand-in\n", shown)
    assert "[1] a message from memory (recalled)" in shown and "launch is on Lammas" in shown
    assert shown.count("\n== Instructions ==") == 1 and shown.count("```") == 2
    assert "\x1b" not in shown and "<!here>" not in shown
    assert "admins" in await command(bot, f"trace prompt {run}", user="U0BOB")
    assert "made 4 model calls" in await command(bot, f"trace prompt {run} call 5")
    assert "has 1 page" in await command(bot, f"trace prompt {run} page 2")

    await slack.edit(GENERAL, aside, "Mind the wombat, please.")
    await bot.rows("UPDATE channels SET visibility = 'private' WHERE key = 'slack:C0PLANS' RETURNING key")
    await until(lambda: bot.rows("SELECT FROM messages WHERE edits > 0"))
    shown = await command(bot, f"trace prompt {run} call 1")
    assert "Lammas" not in shown and "C0PLANS" not in shown
    assert "They are left out." in shown and "Edited since" in shown
    assert await command(bot, f"trace prompt {plans}") == await command(bot, "trace prompt 999999")
    refused = await bot.run("runs", "show", str(plans), "--prompt")
    assert refused.code == 1 and "where it ran" in refused.err
    printed = json.loads((await bot.run("runs", "show", str(run), "--call", "1", "--json")).out)
    assert printed["prompt"]["system"] == model.requests[first].system and "Lammas" not in str(printed)
    readers = await bot.rows("SELECT person FROM audit WHERE operation = 'trace.prompt' ORDER BY id")
    assert [row["person"] for row in readers] == [*["slack:U0ALICE"] * 3, "operator"]

    await bot.ask("/forget", thread_ts=thread)
    await bot.press(thread, "Forget")
    shown = await command(bot, f"trace prompt {run}")
    assert "journal has been erased" in shown and "zebrafish" not in shown
    assert found.versions[0].configuration in shown


async def test_a_summary_a_deletion_and_a_sub_agent_s_prompt(bot, slack, model):
    bot.agent("assistant", tools=["subagents"])
    bot.workspace(memory={"history_messages": 4})
    model.respond = lambda request: "They counted." if is_summary(request) else "Yes."
    await bot.start()
    thread = await bot.ask("One.")
    await bot.ask("Two.", thread_ts=thread)
    await bot.heard(third := await slack.say("Three.", thread_ts=thread, mention=True))
    await bot.settled()
    await bot.ask("Four.", thread_ts=thread)
    found = await read(bot, run := await last_turn(bot))
    assert_same(found.prompt, [request for request in model.requests if not is_summary(request)][-1])
    assert found.notes == ("The model got a summary in the place of the first 4 messages.",)
    await bot.rows("DELETE FROM summaries RETURNING id")
    await slack.delete(GENERAL, third)
    await until(lambda: bot.rows("SELECT FROM deleted_messages"))
    await bot.settled()
    shown = "\n".join(grounds_text.lines(await read(bot, run)))
    assert "Three" not in shown and "They counted" not in shown
    assert "1 earlier message, since erased" in shown and "That summary has since been erased" in shown

    model.script(Answer(calls=[("delegate", {"agent": "worker", "prompt": "Count."})]), "Five.")
    await bot.ask("Have it counted.")
    [child] = await bot.rows("SELECT id FROM runs WHERE kind = 'subagent'")
    assert_same((await read(bot, child["id"])).prompt, model.requests[-2])


@pytest.mark.parametrize("person", ["discord", "terminal"], indirect=True)
async def test_a_long_prompt_comes_in_pages_and_a_case_as_a_file_outside_slack_too(person, model):  # noqa: F811
    rules = "\n".join(f"Rule {number} says that answers are short." for number in range(250))
    person.install.agent("assistant", system_prompt=f"The key is {TOKEN}.\n{rules}")
    model.script("Paris.", "NONE")
    await person.start()
    await person.say("The capital of France?")
    run = await last_turn(person.install)
    first = await person.command(f"trace prompt {run}")
    assert "Secrets are redacted here" in first and TOKEN not in first
    both = first + await person.command(f"trace prompt {run} page 2")
    assert f"/trace prompt {run} page 2" in both and "The capital of France?" in both
    assert all(f"Rule {number} says" in both for number in range(250))
    await person.say("/eval save capital", mention=True)
    assert "default/evals/capital.yaml" in person.shown
    stored = [*getattr(person, "discord", None).files.values()] if hasattr(person, "discord") else []
    [content] = stored or [path.read_bytes() for path in person.install.folder.rglob("capital.yaml")]
    assert b"message: The capital of France?" in content
