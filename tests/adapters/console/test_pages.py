"""The Approvals, Questions, Knowledge, Agents and Audit pages. Alice runs `default`, and cannot read #secret."""

import csv
import io
import json
import sys

import pytest

from core.base.db import sql
from core.evals import store as evals
from core.evals.report import Attempt, CaseResult, Report
from core.runs import NewRun, Origin
from core.runs import store as runs
from tests.automation.workflows.support import call, define, tool
from tests.delegation.plans.support import plan
from tests.harness import GENERAL, ROOT, until
from tests.helpdesk.test_desk import VPN, from_the_page
from tests.memory.recall.support import Site
from tests.standins import discord_world as world

SECRET, OTHER = "C0SECRET", "C0OTHER"
IN_SECRET = {"channel": SECRET, "user": "U0BOB"}


@pytest.fixture
def settings(bot, slack):
    """Writes workspace.yaml of `default`, beside a workspace that only Carol runs."""
    slack.add_channel(SECRET, "hush", private=True, members=["U0BOB"])
    slack.add_channel(OTHER, "elsewhere")
    bot.workspace("rival", channels=[f"slack:{OTHER}"], admins=["slack:U0CAROL"])
    return lambda **keys: bot.workspace(admins=["slack:U0ALICE", "slack:U0BOB"], **keys)


def cells(shown):
    return list(csv.DictReader(io.StringIO(shown.body.removeprefix("\ufeff"))))


async def test_approvals_and_the_audit(bot, slack, discord, ask, model, console, settings):
    settings(approvers=["slack:U0BOB", "slack:U0CAROL"])
    for workspace in ("default", "rival"):
        bot.agent("dev", workspace, tools=["ops", "ask_user"])
    define(
        bot, tool("go", "restart", "${env}"), name="ship", command="ship", lock="${env}", inputs={"env": {}}
    )
    alice = await console.sign_in()
    assert "Nothing waits" in (await alice.get("approvals")).text

    model.script(*(call("restart", target=target) for target in ("<b>api</b>", "zeppelin", "walrus")))
    first = await bot.ask("restart it")
    hidden = await bot.ask("restart it", **IN_SECRET)
    await bot.ask("restart it", OTHER)
    model.script(call("ask_user", question="Which colour?"), plan("Restart"), "Planned.")
    await bot.ask("paint it")
    await bot.ask("/plan mend the API")
    await bot.ask("/ship staging")
    await bot.ask("/lock zeppelin the zeppelin is late", **IN_SECRET)
    page = await alice.get("approvals")
    mine, withheld, question, planned, step = page.rows("Waiting")
    assert "<b>api</b>" in mine[0] and mine[1:4] == ["bob , carol", "alice", "#general"]
    assert withheld[0] == "Approval Private" and withheld[2:4] == ["bob", "Private"]
    assert "Which colour?" in question[0] and "mend the API" in planned[0] and step[0].startswith("Workflow")
    card = await bot.card(first, "Approve")
    assert page.html.find("a", string="Open the card")["href"].endswith(
        f"p{card.ts.replace('.', '')}?thread_ts={first}"
    )
    assert [row[0] for row in page.rows("Locks")] == ["staging", "Private Frozen"]
    assert not any(word in page.body for word in ("zeppelin", "walrus", "hush", SECRET, "rival"))

    model.script("Done.", "Done.")
    await bot.press(first, "Allow in this thread", "U0CAROL")
    await bot.press(hidden, "Allow in this thread", "U0BOB", SECRET)
    page = await alice.get("approvals")
    assert [row[1:4] for row in page.rows("Grants")] == [
        ["bob , in one thread", "bob", "Private"],
        ["alice , in one thread", "carol", "#general"],
    ]
    revoked, kept = page.forms("revoke-grant")
    assert "is revoked" in (await alice.submit(revoked)).text
    listed = bot.texts(await bot.ask("/permissions grants"))[0]
    assert kept["grant"] in listed and revoked["grant"] not in listed
    await bot.ask(f"/permissions revoke {kept['grant']}", user="U0CAROL")
    assert "admins" in slack.ephemerals[-1].text

    await bot.ask("/lock =1+1 why not")
    page = await alice.get("audit", operation="approval.approved", person="slack:U0CAROL")
    assert [row[1:4] for row in page.rows("Entries")] == [["carol", "approval.approved", "restart"]]
    # She has had no turn, and her decision is in a child of the run that asked.
    turn = (await bot.rows("SELECT min(id) AS id FROM runs WHERE kind = 'turn'"))[0]["id"]
    typed = await alice.get("audit", operation="Approval.Approved", person="@Carol", run=f"#{turn}")
    assert typed.rows("Entries") == page.rows("Entries")
    assert "Swap them" in (await alice.get("audit", 400, **{"from": "2001-01-02", "to": "2001/1/1"})).text
    assert "No entry matches" in (await alice.get("audit", to="2001-01-01")).text
    assert "as a date" in (await alice.get("audit", 400, to="yesterday")).text
    await alice.get("audit.csv", 404, workspace="rival")
    exported = await alice.get("audit.csv")
    for body in (exported.body, (await alice.get("audit")).body):
        assert not any(word in body for word in ("zeppelin", "walrus", "hush", "rival"))
    assert [row["details"] for row in cells(exported) if row["operation"] == "lock.freeze"] == [
        "(withheld)",
        "'=1+1 why not",
    ]
    assert cells(exported)[-1]["operation"] == "audit.export"

    operator = await console.sign_in(None)
    model.script(call("restart", target="db"))
    thread = await ask("restart it")
    links = [link["href"] for link in (await operator.get("approvals")).html("a", string="Open the card")]
    [card] = [key for key, said in discord.messages.items() if "Approve" in said.buttons]
    assert links[-1] == f"https://discord.com/channels/{world.SERVER}/{thread}/{card}"

    async def verified(visitor):
        assert (
            "checking" in (await visitor.submit((await visitor.get("audit")).forms("verify-audit")[0])).text
        )
        await bot.settled()
        return [(await one.get("audit")).html.section.get_text(" ") for one in (alice, operator)]

    little, much = await verified(alice)
    assert "Intact" in little and "Entries" not in little and "Head" in much
    await bot.rows("UPDATE audit SET success = false WHERE workspace = 'rival'")
    little, much = await verified(operator)
    assert "Broken" in little and "was changed" not in little and "was changed" in much


@pytest.fixture
async def embedder(bot):
    async with Site() as site:
        bot.env |= site.env
        yield


async def test_questions_and_knowledge_from_a_gateway(bot, model, console, settings, embedder):
    settings(
        listen=["slack:#general", f"slack:{SECRET}"], knowledge={"wiki": {"site": f"{model.url}/s3cret/"}}
    )
    bot.write("default/knowledge/vpn.md", VPN)
    bot.write("rival/knowledge/walrus.md", "The walrus has its own VPN.")
    model.respond = from_the_page
    await console.start("gateway")
    await bot.start("worker")
    await until(lambda: bot.rows("SELECT FROM documents, knowledge_syncs HAVING count(*) = 2"))
    for text in ("=Is my car here?", "Who moved the automobile today?"):
        await bot.ask(text, mention=False)
    await bot.press(await bot.ask("How do I reset the VPN?", mention=False), "Solved")
    await bot.ask("Where is the zeppelin?", mention=False, **IN_SECRET)
    await bot.ask("/memory add The VPN is 100% free.")
    await bot.ask("/memory add The zeppelin has a VPN.", **IN_SECRET)
    await bot.ask("/memory add My zeppelin is blue.", "D0ALICE")
    await bot.ask("/memory profile I like short answers.")
    await bot.ask("/memory profile I fly a zeppelin.", **IN_SECRET)
    alice = await console.sign_in()

    await until(lambda: bot.rows("SELECT FROM unembedded HAVING count(*) = 0"))
    page = await alice.get("questions")
    assert "Questions 4" in page.text and "Solved 1" in page.text and "Unanswered 3" in page.text
    [gap] = page.rows("Missing pages")
    assert "automobile" in gap[0] and gap[1] == "2"
    assert [row["question"] for row in cells(await alice.get("questions.csv", state="unanswered"))] == [
        "Who moved the automobile today?",
        "'=Is my car here?",
    ]
    assert await bot.rows("SELECT FROM audit WHERE operation = 'questions.export'")

    page = await alice.get("knowledge")
    folder, wiki = page.rows("Sources")
    assert folder[2:4] == ["Current", "1"] and wiki[2].startswith("Failed") and "s3cret" not in page.body
    assert "Reset the VPN" in page.rows("Documents")[0][0]
    assert "No document matches" in (await alice.get("knowledge", q="walrus")).text
    assert [row[:3] for row in (await alice.get("knowledge/notes")).rows("Notes")] == [
        ["I like short answers.", "Profile", "alice"]
    ]
    for search, matches in (("vpn 100%", 1), ("zeppelin", 0), ("V_N", 0)):
        assert len((await alice.get("knowledge/facts", q=search)).forms("remove-fact")) == matches
    for path in (
        "questions",
        "questions.csv",
        "knowledge",
        "knowledge/facts",
        "knowledge/lessons",
        "knowledge/recall",
    ):
        body = (await alice.get(path)).body
        assert not any(word in body for word in ("zeppelin", "walrus", "hush", "rival")), path

    question, calls = "Is the VPN free to reset?", len(model.requests)
    page = await alice.get("knowledge/recall", q=question, **{"in": f"default slack:{GENERAL}"})
    recalled = json.loads((await bot.run("recall", "--json", stdin=question)).out)
    assert [text.get_text() for text in page.html.select("article p")] == [one["text"] for one in recalled]
    assert "words alone" not in page.text
    assert {"document", "fact"} <= {one["kind"] for one in recalled} and len(model.requests) == calls
    for place in (f"default slack:{SECRET}", "default slack:D0ALICE", f"rival slack:{GENERAL}"):
        await alice.get("knowledge/recall", 400, q=question, **{"in": place})
    assert not await bot.rows("SELECT FROM runs WHERE kind = 'inquiry'")

    [form] = (await alice.get("knowledge/facts")).forms("remove-fact")
    assert "is removed" in (await alice.submit(form)).text
    assert "No facts yet" in (await alice.get("knowledge/facts")).text


async def test_agents_from_a_gateway(bot, model, console, settings):
    daily = {"cron": "0 9 * * *", "time_zone": "UTC", "agent": "dev"}
    server = {
        "command": sys.executable,
        "args": [str(ROOT / "tests/standins/mcp_server.py"), str(bot.folder)],
    }
    (bot.folder / "hold").touch()
    settings(
        rules=[{"tool": "edit_file", "action": "deny", "reason": "Not here."}],
        mcp={
            "servers": {"slow": server, "lost": {"url": f"{model.url}/s3cret", "headers": {"X-A": "s3cret"}}}
        },
        triggers={
            "digest": daily | {"channel": "slack:#general", "prompt": "Sum up the day."},
            "quiet": daily | {"channel": f"slack:{SECRET}", "prompt": "Find the zeppelin."},
            "stray": daily | {"channel": f"slack:{OTHER}", "prompt": "Hello."},
        },
    )
    bot.agent("dev", tools=["ops", "slow"], system_prompt="You <i>mend</i> things.")
    bot.write("default/skills/reboot.md", "---\ndescription: Reboots a host\n---\nDrain it first.\n")
    bot.write("default/agents/typo.yaml", "name: typo\nsystem_prompt: Hi\ntols: [ops]\n")
    bot.write("default/agents/tag.yaml", "name: tag\nsystem_prompt: !s3cret\n")
    bot.write("rival/agents/walrus.yaml", "name: walrus\n")
    cases = [CaseResult(status, (Attempt(status, agent="dev"),)) for status in ("passed", "failed")]
    await bot.db.batch(*evals.save(Report("default", "v1", "openai:old", tuple(cases), 1), is_whole=True))
    await console.start("gateway")
    worker = await bot.start("worker")
    await bot.ask("/memory add The day ends at five.")
    alice = await console.sign_in()

    async def with_a_failed_server():
        page = await alice.get("agents")
        return page if "Failed" in page.rows("MCP servers")[0][2] else None

    page = await until(with_a_failed_server, longest_pause=0.5)
    assert page.rows("MCP servers")[1][:3] == ["slow", "default", "Connecting"]
    assert page.rows("Agents")[0][2:5] == ["openai:stand-in", "3", "1"] and "1 of 2 passed" in page.text
    assert any(row[0] == "default/agents/typo.yaml:3" and "tools" in row[2] for row in page.rows("Mistakes"))
    assert "belongs to another workspace" in page.text and "YAML tag" in page.text
    assert [row[0] for row in page.rows("Triggers")][:2] == ["digest Sum up the day.", "quiet"]
    assert not any(word in page.body for word in ("s3cret", "zeppelin", "walrus", "rival"))

    page = await alice.get("agents/one", name="dev")
    tools = {row[0].split()[0]: row[1:] for row in page.rows("Tools")}
    assert tools["look"][:2] == ["Reads", "Runs unasked"] and tools["restart"][1] == "Asks first"
    assert tools["edit_file"][1] == "Refused" and "Not here." in tools["edit_file"][2]
    assert "You <i>mend</i> things." in page.text and "Reboots a host" in page.text
    assert page.rows("Evals")[0][1:3] == ["1 of 2 passed", "failed"]
    await alice.get("agents/one", 404, workspace="rival", name="assistant")

    # What a gateway leaves if it dies while it asks.
    left = NewRun(
        "left", "inquiry", Origin("default", "", "slack", "", ""), {"topic": "recall", "question": "Hi"}
    )
    await bot.db.batch(runs.start(left), sql("UPDATE runs SET created_at = '2020-01-01' WHERE key = 'left'"))
    await until(lambda: bot.rows("SELECT FROM runs WHERE key = 'left' HAVING count(*) = 0"))

    await worker.stop()
    page = await alice.get("agents/one", name="dev")
    assert "No worker answered" in page.text and "You <i>mend</i> things." in page.text
    assert not await bot.rows("SELECT FROM runs WHERE kind = 'inquiry'")
