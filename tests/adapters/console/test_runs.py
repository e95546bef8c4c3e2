"""The Overview and Runs pages, `/usage` and `watchbill runs list`, on runs that the engine has made."""

import csv
import io
import json

from tests.harness import GENERAL, until
from tests.standins.model import Answer, Failure

PRICED = {"agent": {"model": "openai:stand-in", "prices": {"input": 1000, "output": 5000}}}
HOSTILE = "=cmd() <script>alert(1)</script> zebrafish"
SECRETS = ("narwhal", "pangolin", "hideout", "okapi")


def headline(page, label):
    figure = page.html.find("dt", string=label).parent.dd
    return figure.a or figure


async def test_figures_cover_all_runs_and_words_only_readable_ones(bot, slack, model, console):
    bot.workspace(admins=["slack:U0ALICE"], models=PRICED, budgets={"workspace": {"cost": 10}})
    bot.agent("assistant", tools=["ops"])
    bot.workspace("sales", admins=["slack:U0CAROL"], channels=["slack:C0SALES"])
    slack.add_channel("C0SALES", "sales")
    slack.add_channel("C0HIDEOUT", "hideout", private=True, members=["U0BOB"])
    slack.add_channel("D0OWN", None, im=True, members=["U0ALICE"])
    await console.start()
    alice = await console.sign_in()
    assert "mention the bot in a channel" in (await alice.get()).text
    assert "Nothing has run yet" in (await alice.get("runs")).text

    model.script(
        Answer("On it.", [("restart", {"target": "<b>db</b>"})]), "It is back.", "Yes.", "No.", "Hi."
    )
    thread = await bot.ask(HOSTILE, user="U0BOB")
    await bot.press(thread, "Approve")
    await slack.react(slack.replies(GENERAL, thread)[-1], "-1", "U0BOB")
    await bot.ask("narwhal zebrafish", "C0HIDEOUT", user="U0BOB")
    await bot.ask("pangolin zebrafish", "D0OWN", mention=False)
    await bot.ask("okapi zebrafish", "C0SALES", user="U0CAROL")
    model.script(Failure(401), "Second try.")
    failed_thread = await bot.ask("hello")
    turns = [row["id"] for row in await bot.rows("SELECT id FROM runs WHERE kind = 'turn' ORDER BY id")]
    public, private, direct, foreign, failed = turns

    overview = await alice.get(by="person")
    figures = [headline(overview, label).text for label in ("Turns", "Cost", "Failures", "Thumbs down")]
    assert figures == ["4", "$0.80", "1", "1"]
    assert [row[:3] for row in overview.rows("By person")] == [["bob", "2", "$0.60"], ["alice", "2", "$0.20"]]
    assert overview.rows("Budgets") == [["default", "480 tokens, $0.80", "$10.00", "8.0%"]]
    assert len(overview.html.select("svg[role=img][aria-label]")) == 6
    assert not overview.html.select("script, style, [style]")
    for label, count in (("Turns", 4), ("Failures", 1), ("Thumbs down", 1), ("Median approval", 1)):
        assert len((await alice.get(headline(overview, label)["href"])).rows("Runs")) == count
    assert "| All |" not in (usage := bot.texts(await bot.ask("/usage 7 days by model"))[0])
    assert "`openai:stand-in` | 4 | 1 | 480 | $0.80 |" in usage and "$0.80 | $10.00 | 8% |" in usage
    assert "`assistant` | 2 | 0 | 360 | $0.60 |" in bot.texts(await bot.ask("/usage", user="U0BOB"))[0]
    assert "| no price |" in bot.texts(await bot.ask("/usage", "C0SALES", user="U0CAROL"), "C0SALES")[0]
    assert not bot.texts(await bot.ask("/usage by person")) and "`bob` | 2" in slack.ephemerals[-1].text

    listed = await alice.get("runs")
    assert [row[1:4] for row in listed.rows("Runs")] == [
        ["failed", "assistant", "alice"],
        ["done", "assistant", "alice"],
        *[["done", "assistant", "bob"]] * 2,
    ]
    assert HOSTILE in listed.text and listed.rows("Stuck")[0][1] == "The model failed. It waits for Retry."
    for bob in ("BOB", " @Bób\u200b", "<@U0BOB|bob>", "Slack:u0bob"):
        assert len((await alice.get("runs", person=bob)).rows("Runs")) == 2
    typed = await alice.get("runs?agent=@Assistant&status=Failed&kind=Turn&period=14d")
    assert len(typed.rows("Runs")) == 1
    assert [one.text for one in typed.html.select("[selected]")] == ["failed", "14d", "@Assistant", "turn"]
    assert "no channel or person" in (await alice.get("runs", q="#general")).text
    assert len((await alice.get("runs", q="zebrafish")).rows("Runs")) == 1
    assert "No run matches" in (await alice.get("runs", q="narwhal")).text
    assert "Nobody called carol" in (await alice.get("runs", 400, person="carol")).text
    exported = await alice.get("runs.csv")
    assert [*csv.DictReader(io.StringIO(exported.body))][-1]["request"] == f"'{HOSTILE}"

    one = await alice.get("runs", q=f"#{public}")
    for said in (HOSTILE, '{"target": "<b>db</b>"}', "restart of <b>db</b> done", "You are assistant."):
        assert said in one.text
    assert ["Approved", "alice", "restart"] in [row[1:] for row in one.rows("Decisions")]
    assert one.forms("save-case") and not one.forms("stop") and not one.html.select("script, b")
    closed = [await alice.get(f"runs/{number}") for number in (private, direct)]
    assert all("120 tokens" in page.text and not page.forms("save-case") for page in closed)
    assert not [word for page in (listed, exported, *closed) for word in SECRETS if word in page.body]
    await alice.get(f"runs/{foreign}", 404)
    await alice.get("runs", 404, workspace="sales")
    audited = await bot.rows("SELECT operation, details FROM audit WHERE starts_with(operation, 'runs.')")
    assert {"operation": "runs.read", "details": f"run {public}"} in audited
    assert any(entry["operation"] == "runs.list" for entry in audited)

    # The call's result came from a channel that turns private, and then from one that the platform denies her.
    await bot.rows("UPDATE sources SET audience = 'slack:C0HIDEOUT' WHERE name = 'the result of restart'")
    assert "restart of <b>db</b> done" not in (await alice.get(f"runs/{public}")).text
    await bot.rows("UPDATE channels SET visibility = 'public' WHERE key = 'slack:C0HIDEOUT'")
    borrowing = (await alice.get(f"runs/{public}")).text
    assert "a channel that you cannot read" in borrowing and "<b>db</b>" not in borrowing
    await bot.rows("UPDATE sources SET audience = '' WHERE name = 'the result of restart'")
    await bot.rows(
        "UPDATE runs SET parent_id = %(public)s WHERE id = %(foreign)s", public=public, foreign=foreign
    )
    assert "sales" not in (await alice.get(f"runs/{public}")).body
    carols = await (await console.sign_in("U0CAROL", "C0SALES")).get(f"runs/{foreign}")
    assert "okapi" in carols.text and "part of" not in carols.text
    await bot.rows("UPDATE runs SET parent_id = NULL WHERE id = %(foreign)s", foreign=foreign)

    [retry] = (await alice.get(f"runs/{failed}")).forms("retry")
    await alice.submit(retry)
    await bot.settled()
    assert bot.texts(failed_thread)[-1] == "Second try."
    assert headline(await alice.get(), "Failures").text == "0"

    printed = (await bot.run("runs", "list")).out.splitlines()
    assert len(printed) == 6 and printed[-1].split()[3:9] == [
        "turn",
        "in",
        "default",
        "assistant",
        "bob",
        "done",
    ]
    [record] = json.loads((await bot.run("runs", "list", "--person", "carol", "--json")).out)
    assert (record["id"], record["agent"], record["unpriced_tokens"]) == (foreign, "assistant", 120)

    # Forgetting one thread takes every journal. What another run said still shows, and so do all figures.
    await bot.ask("/forget", thread_ts=failed_thread)
    await bot.press(failed_thread, "Forget")
    assert "Its words have been erased" in (await alice.get(f"runs/{failed}")).text
    left = (await alice.get(f"runs/{public}")).text
    assert "any /forget in the workspace" in left and "It is back." in left and "called restart" in left
    assert (await alice.get()).rows("By agent")[0][:3] == ["assistant", "4", "$1.00"]

    assert "of today's budget" not in overview.text
    bot.workspace(admins=["slack:U0ALICE"], models=PRICED, budgets={"workspace": {"cost": 1.1}})

    async def is_warned():
        return "default has used 91% of today's budget" in (await alice.get()).text

    await until(is_warned)

    # Without a worker, a request stays queued.
    await console.process.stop()
    alice.port = (await console.start("gateway")).port
    await bot.heard(await slack.say("anyone?", mention=True))
    await bot.rows("UPDATE runs SET due_at = now() - interval '2 minutes' WHERE status = 'queued'")
    await bot.rows(
        """INSERT INTO runs (key, kind, workspace, audience, surface, conversation, requester,
                             status, due_at, input, budget)
        VALUES ('lost/outcome:0.0', 'question', 'default', '', '', '', '', 'waiting', NULL, '{}', '{}')"""
    )
    unknown, unserved = (row[1] for row in (await alice.get("runs")).rows("Stuck"))
    assert "outcome is unknown" in unknown and "No worker is running" in unserved
