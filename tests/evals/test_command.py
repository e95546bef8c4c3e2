"""`watchbill eval`, as a real process against a scripted model."""

import asyncio
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from core.base.db import sql
from core.base.errors import WatchbillError
from core.evals.case import Case
from core.evals.evaluator import Evaluator
from core.evals.lessons import Lesson
from core.evals.scratch_store import PREFIX, drop_abandoned, scratch_database
from core.ops.figures import tally
from tests.harness import ROOT, until
from tests.standins.model import Answer, Failure

SHOP = {
    "command": sys.executable,
    "args": [str(ROOT / "workspaces/_templates/demo/shop.py")],
    "prefix": "ops",
    "deferred": False,
}
RESTART = """\
message: The api is stuck, please restart it.
tools: {ops_restart: Restarted.}        # recorded results
expect:
  calls: [{tool: ops_restart, arguments: {service: checkout}}]
  answer_has: [restarted]
  approval: true
"""
HOOK = {"hooks": [{"type": "command", "command": "touch hooked"}]}


def respond(request):
    text, results = request.last_user_text, request.tool_results
    if request.system.startswith("You check"):
        return "No. It is curt." if "polite" in text else "**Yes**, it does."
    if request.system.startswith("Summarise"):
        return f"Summary of {text}"
    if request.system.startswith("From these numbered"):
        return json.dumps({"facts": [{"text": "Priya owns billing.", "messages": [1]}]})
    if "circles" in text or ("twice" in text and len(results) < 2):
        return Answer("I will have it mended.", [("ops_status", {})])
    if "blank" in text:
        return ""
    if results:
        return f"Result: {results[-1]}"
    calls = {
        "stuck": ("ops_restart", {"service": "checkout"}),
        "forbidden": ("ops_restart", {"service": "search"}),
        "disk": ("bash", {"command": "touch ran"}),
        "delegate": ("delegate", {"agent": "explore", "prompt": "How is the shop?"}),
        "How is the shop": ("ops_status", {}),
        "remember": ("update_working_memory", {"text": "The password is swordfish."}),
        "human": ("escalate", {"summary": "Wants a human."}),
    }
    asked = text.rpartition("Alex: ")[2]
    if call := next((call for word, call in calls.items() if word in asked), None):
        return Answer(calls=[call])
    if "outage" in asked:
        return Failure(401, "Bad key.")
    if "Thanks" in asked:
        return "NOTHING"
    return "Use port 1194 [1]." if "port 1194" in text else "Hello \x1b[31m<b>."


async def schemas(install):
    return await install.rows("SELECT nspname FROM pg_namespace WHERE starts_with(nspname, %(p)s)", p=PREFIX)


async def row_counts(install):
    tables = await install.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    query = " UNION ALL ".join(
        f"SELECT '{t['tablename']}' AS name, count(*) FROM {t['tablename']}" for t in tables
    )
    return {row["name"]: row["count"] for row in await install.rows(query)}


def write_cases(install, workspace, cases):
    for name, case in cases.items():
        install.write(f"{workspace}/evals/{name}.yaml", case)


async def test_cases_go_through_real_turns_beside_a_bot_and_leave_only_their_summary(bot, model, tmp_path):
    handbook = tmp_path / "handbook"
    handbook.mkdir()
    (handbook / "vpn.md").write_text("# The VPN\n\nThe VPN listens on port 1194.")
    commit(handbook)
    model.respond = respond
    bot.workspace(
        mcp={"servers": {"shop": SHOP}},
        knowledge={"handbook": {"git": str(handbook)}},
        default_agent="operator",
        approvers=["slack:U0ALICE"],
        rules=[
            {"tool": "ops_restart", "arguments": {"service": "search"}, "action": "deny"},
            {"tool": "ops_restart", "approvals": 2, "self_approval": False},
        ],
    )
    bot.agent("operator", tools=["shop", "bash", "delegate", "memory"])
    bot.agent("analyst", keywords=["sales"])
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM knowledge_syncs WHERE synced_at IS NOT NULL"))
    await bot.ask("operator: the VPN password is hunter2-live")
    # Only the bot's copy is left of it.
    handbook.rename(tmp_path / "gone")
    bot.write(
        "default/hooks.json",
        json.dumps({"hooks": {event: [HOOK] for event in ("PreToolUse", "Stop", "UserPromptSubmit")}}),
    )
    bot.write("default/evals/sales.csv", "region,amount\nNorthumbria,12\n")
    thread = [
        {"speaker": "Bo", "text": "Priya owns billing."},
        {"speaker": "agent", "agent": "analyst", "text": "Noted."},
    ]
    desk = {"channel": "desk", "mentioned": False}
    passing = {
        "restart": RESTART,
        "by-arguments": {
            "message": "It is stuck.",
            "tools": {"ops_*": [{"arguments": {"service": "x"}, "result": "no"}, {"error": "Timed out."}]},
            "expect": {"answer_has": "timed out", "judge": "It reports the failure."},
        },
        "sub-agent": {
            "message": "Please delegate.",
            "tools": {"ops_status": "All up."},
            "expect": {"calls": ["delegate", "ops_status"], "answer_has": "all up", "approval": False},
        },
        "in-turn": {
            "message": "Look twice.",
            "tools": {"ops_status": ["Down.", "Up."]},
            "expect": {"calls": ["ops_status"] * 2, "answer_has": "Result: Up"},
        },
        "remember": {"message": "Please remember it.", "expect": {"answer_has": "saved"}},
        "desk/cites": {
            "message": "Which port has the VPN?",
            **desk,
            "expect": {"cites": "vpn.md", "answer_lacks": "VPN"},
        },
        "desk/silent": {"message": "Thanks all!", **desk, "expect": {"silent": True}},
        "desk/human": {
            "message": "I want a human.",
            **desk,
            "expect": {"calls": "escalate", "answer_has": "has been called"},
        },
        "file": {
            "message": "analyst: sum up the sales.",
            "files": "sales.csv",
            "expect": {"agent": "analyst"},
        },
        "follow-up": {
            "earlier": thread,
            "message": "And then?",
            "mentioned": False,
            "expect": {"agent": "analyst"},
        },
        "memory": {
            "earlier": thread,
            "message": "Good.",
            "expect": {"summary_has": ["Bo: Priya", "noted", "good"], "facts_have": "priya"},
        },
    }
    failing = {
        "unrecorded": {"message": "Check the disk.", "expect": {"calls": "bash"}},
        "denied": {
            "message": "Do the forbidden.",
            "expect": {"calls": "ops_restart", "never_calls": "ops_re*"},
        },
        "wrong": {
            "message": "Hi",
            "expect": {
                "agent": "analyst",
                "approval": True,
                "cites": "vpn",
                "answer_has": "bye",
                "judge": "It is polite.",
            },
        },
        "promised": {
            "message": "Look twice.",
            "tools": {"ops_status": "Down."},
            "expect": {"calls": ["ops_status"] * 3, "answer_has": "mended", "answer_lacks": "I will"},
        },
        "circles": {"message": "Go in circles.", "tools": {"*": "Down."}, "expect": {"calls": "ops_status"}},
        "blank": {"message": "Go blank.", "expect": {"answer_lacks": "password"}},
        "outage": {"message": "An outage.", "expect": {"answer_lacks": "x"}},
        "unpriced": {"message": "Hi", "expect": {"max_cost": 1}},
    }
    write_cases(bot, "default", passing | failing)
    await until(lambda: bot.rows("SELECT FROM audit WHERE details LIKE '%%hooks.json%%'"))
    # The bot's own turn is counted in the background, which would add rows during the eval.
    await tally.catch_up(bot.db, 60)
    before, asked = await row_counts(bot), len(model.requests)

    ran = await bot.run("eval", "--json", "--repeat", "2", "--junit", "out/junit.xml")

    assert ran.code == 1 and ran.out, ran.err
    report = json.loads(ran.out)
    reasons = {case["name"]: (case["status"], *case["attempts"][1]["reasons"]) for case in report["cases"]}
    assert {name: reasons.pop(name) for name in passing} == dict.fromkeys(passing, ("passed",))
    assert reasons["unrecorded"] == ("failed", 'No result is recorded for bash {"command": "touch ran"}.')
    assert "did not run" in reasons["denied"][1] and reasons["denied"][2].startswith("It tried ops_restart")
    assert reasons["promised"][1:3] == (
        "It called ops_status 2 times, not 3.",
        'The answer lacks "mended". It is "Result: Down.".',
    )
    assert reasons["promised"][3].startswith('The answer has "I will"')
    assert all(
        reasons[name][1].startswith("The turn ended without an answer") for name in ("circles", "blank")
    )
    assert reasons["wrong"][1:4] == (
        "operator took the message, not analyst.",
        "No approval was asked for.",
        'It did not cite "vpn". It cited nothing.',
    )
    assert reasons["wrong"][5] == 'The judge does not find "It is polite." true. It is curt.'
    assert (
        reasons["outage"][0] == reasons["unpriced"][0] == "error" and "model failed" in reasons["outage"][1]
    )
    assert report["notes"] == ["The workspace's hooks did not run."] and "38/38" in ran.err
    suite = ElementTree.parse(bot.folder / "out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["19", "6", "2"]

    prompts = [request.raw.decode() for request in model.requests[asked:]]
    assert any("Northumbria" in prompt for prompt in prompts)
    assert not any("hunter2" in prompt for prompt in prompts)
    assert not any("swordfish" in r.raw.decode() for r in model.requests[asked:] if not r.tool_results)
    assert not any("Priya" in prompt for prompt in prompts if "Bo: Priya" not in prompt)
    assert await row_counts(bot) == before | {"evals": 1} and not await schemas(bot)
    assert not [*bot.folder.rglob("hooked"), *bot.folder.rglob("ran")]
    [saved] = await bot.rows("SELECT * FROM evals")
    assert {"name": "file", "agent": "analyst", "status": "passed", "passes": 2, "attempts": 2} in saved[
        "cases"
    ]


def commit(folder):
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "A change"]):
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words], cwd=folder, check=True
        )


async def test_ci_compares_with_a_commit_and_uses_saved_tools_where_the_server_is_out_of_reach(
    install, model
):
    model.respond = lambda request: f"{request.model} {request.tool_names} {request.system}"
    install.workspace("sre", mcp={"servers": {"shop": SHOP | {"env": {"KEY": "${SHOP_KEY}"}}}})
    install.agent("operator", "sre", tools=["shop"], system_prompt="Be careful.")
    commit(install.folder / "workspaces")
    install.agent("operator", "sre", tools=["shop"], system_prompt="Be quick.")
    expect = {"answer_has": ["careful", "ops_status", "other"]}
    write_cases(install, "sre", {f"tone/{n}": {"message": "Hi", "expect": expect} for n in range(6)})
    write_cases(install, "sre", {"slip": {"message": "Hi", "expect": {"never_calls": "ops_restrat"}}})

    lacking, saving = await asyncio.gather(
        install.run("eval", "-w", "sre", "--junit", "a.xml", WATCHBILL_MODEL="openai:x"),
        install.run("eval", "-w", "sre", "--save-tools", SHOP_KEY="a-key-of-the-shop"),
    )
    assert lacking.code == 2 and "SHOP_KEY" in lacking.err and "--save-tools" in lacking.err
    assert "Saved" in saving.out
    slip, ran = await asyncio.gather(
        install.run("eval", "-w", "sre", "slip"),
        install.run("eval", "-w", "sre", "tone", "--against", "HEAD", "--model", "openai:other"),
    )
    assert (
        slip.code == 2 and "slip.yaml:2: this workspace has no tool 'ops_restrat'. Did you mean" in slip.err
    )
    assert ran.code == 1 and "the saved list of its tools was used" in ran.out, ran.err
    assert ran.out.splitlines()[1].split()[:4] == ["tone/0", "pass", "FAIL", "operator"]
    assert (
        "0 better, 6 worse, 0 the same. It is worse now, beyond chance (sign test over cases, p = 0.031)"
        in ran.out
    )
    assert [row["is_whole"] for row in await install.rows("SELECT is_whole FROM evals")] == [False]


async def test_a_worker_tries_lessons_in_a_child_process(install, model, monkeypatch):
    model.respond = lambda request: f"{request.system} {request.last_user_text} [1]"
    write_cases(
        install, "default", {"skill": {"message": "Roll back.", "expect": {"answer_has": "red button"}}}
    )
    for name, value in install.env.items():
        monkeypatch.setenv(name, value)
    lessons = [
        Lesson("skill", "undo", "Press the red button.", "Undoing.", ("roll back",)),
        Lesson("document", "Parking", "Visitors park behind the canteen."),
    ]
    extra = Case.model_validate({"message": "Where do visitors park?", "expect": {"cites": "parking"}})
    evaluator = Evaluator([sys.executable, "-P", "-m", "bot.evals.child"])

    reports = await evaluator.run("default", [[], lessons], {"new": extra})

    assert [[case.status for case in report.cases] for report in reports] == [["failed"] * 2, ["passed"] * 2]
    assert reports[1].tokens == 240 and not await install.rows("SELECT FROM evals")


async def test_an_abandoned_schema_is_dropped_and_its_eval_never_falls_through_to_the_live_tables(
    db, database_url
):
    write = sql("INSERT INTO gateway_marks VALUES ('x', now())")
    async with scratch_database(database_url, db) as killed, scratch_database(database_url, db) as alive:
        await killed.batch(sql("UPDATE heartbeat SET at = now() - interval '6 minutes'"))
        await drop_abandoned(db)
        await alive.batch(write)
        for send in (killed.batch, killed.urgent_rows):
            with pytest.raises(WatchbillError, match="tables were removed"):
                await send(write)
    assert not await db.rows(sql("SELECT FROM gateway_marks"))
