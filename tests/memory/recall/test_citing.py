import json
import re

import pytest

from core.engine.citations import keep_known, linked
from core.memory.knowledge.pages import page_of
from core.workspaces.secrets import Redactor
from tests.automation.triggers.support import TOKEN, alert, hook, notification, post
from tests.harness import until
from tests.standins.model import Answer


@pytest.mark.parametrize(
    ("written", "shown", "cited"),
    [
        ("Do it [1]. Or not [9].", "Do it [1]. Or not.", [1]),
        ("Both [2][9][1], see [1, 9].", "Both [2][1], see [1].", [1, 2]),
        ("Run the reset[1]. Then print items[2] and wait.", None, [1]),
        ("Do it 【2】. Or not 【9】.", "Do it 【2】. Or not.", [2]),
        ("再起動します[1]。", None, [1]),
        ("Use `rows[9]`, items[9], grid[0][9] and [9](https://a.example).", None, []),
        ("```\nx = [9]\n```\nThe years [2019, 2020, 2021, 2022].", None, []),
        ("The ports are [80, 443].", None, []),
    ],
)
def test_only_citations_of_unknown_numbers_are_dropped(written, shown, cited):
    assert keep_known(written, {1, 2}, "ports: [80, 443]") == (shown or written, cited)


def test_a_title_and_its_link_stay_in_their_places():
    assert linked("a](https://evil.example) *b*", "https://x.example/a (b)") == (
        "[a\\](https://evil.example) \\*b\\*](https://x.example/a%20%28b%29)"
    )
    for link in (None, "javascript:alert(1)", "file:///etc/x", "https://user:pass@x.example/"):
        assert linked("Page", link) == "`Page`"


@pytest.mark.parametrize(
    ("markdown", "title", "link", "text"),
    [
        ("---\nTitle: 2024\nURL: /a/\n---\nBody", "2024", "https://w.example/a/", "Body"),
        ("---\nurl: 'javascript:x'\n---\n# Head\nBody", "Head", "https://w.example/p", "# Head\nBody"),
        ("---\nOnly a rule\n---\nBody", "", "https://w.example/p", None),
        ("---\ntitle: [broken\n---\nBody", "", "https://w.example/p", None),
        (
            "[Assumed: cp1252]\n\n---\nurl: /a\n---\nBody",
            "",
            "https://w.example/a",
            "[Assumed: cp1252]\n\nBody",
        ),
        ("Head\n====\nBody", "Head", "https://w.example/p", None),
    ],
)
def test_front_matter_gives_the_title_and_the_link(markdown, title, link, text):
    page = page_of(markdown, "https://w.example/p", Redactor())
    assert (page.title, page.link, page.text) == (title, link, text or markdown)


async def indexed(bot, count):
    await until(lambda: bot.rows("SELECT FROM documents HAVING count(*) = %(count)s", count=count))


async def test_an_alert_finds_its_runbook_whole(bot, slack, model):
    steps = [f"## Step {number}\nTurn valve {number} slowly." for number in range(12)]
    bot.write("default/knowledge/ops/ValveStuckOpen.md", "\n".join(steps))
    for number in range(20):
        bot.write(
            f"default/knowledge/other{number}.md", "Investigate this alert, if a valve or a pod is firing."
        )
    bot.workspace(triggers={"alerts": hook()})
    model.script("Looked.")
    process = await bot.start(HOOK_TOKEN=TOKEN)
    await indexed(bot, 21)
    body = json.loads(
        re.sub(
            r'"alertname": "\w+"', '"alertname": "ValveStuckOpen"', json.dumps(notification(alert("pod-1")))
        )
    )
    await post(process, "alerts", body)
    await until(lambda: model.requests)
    assert all(f"Turn valve {number} slowly." in model.requests[0].last_user_text for number in range(12))


async def test_a_long_page_comes_by_sections_and_any_agent_reads_on(bot, slack, model):
    filler = [f"## Part {number}\n{'Nothing of note here. ' * 40}" for number in range(30)]
    sections = [
        *filler[:15],
        "## Heron alarm\nThe heron is loose.",
        "## Cure\nClose the gate.",
        *filler[15:],
        "Fin.",
    ]
    bot.write("default/knowledge/zoo.md", "\n".join(sections))
    bot.agent("assistant", tools=[])
    model.script(
        Answer(calls=[("read_source", {"number": 1, "start": 24000})]), "Close it [1] [5].", "As I said [1]."
    )
    await bot.start()
    await indexed(bot, 1)
    thread = await bot.ask("What about the heron alarm?")
    first, second = model.requests
    assert "Close the gate." in first.last_user_text and "Fin." not in first.last_user_text
    assert len(first.last_user_text) < 5000 and "Fin." in str(second.tool_results)
    assert "[5]" not in bot.texts(thread)[-1] and "zoo.md" in bot.texts(thread)[-1]
    await bot.ask("Pardon?", thread_ts=thread)
    assert "zoo.md" in bot.texts(thread)[-1]


async def test_a_source_whose_channel_has_turned_private_gets_no_link(bot, slack, model):
    slack.add_channel("C0PLANS", "plans")
    model.script("In Dublin [1].", "Still [1].")
    await bot.start()
    await bot.ask("The heron cluster moves to Dublin", channel="C0PLANS", mention=False)
    thread = await bot.ask("Where does the heron cluster move?")
    assert "C0PLANS" in bot.texts(thread)[-1]
    await bot.rows("UPDATE channels SET visibility = 'private' WHERE key = 'slack:C0PLANS' RETURNING key")
    await bot.ask("Sure?", thread_ts=thread)
    assert bot.texts(thread)[-1] == "Still."


async def test_the_rule_for_citing_is_given_only_beside_a_source(bot, model):
    bot.write("default/knowledge/heron.md", "The heron lives in Dublin.")
    model.respond = lambda _: "Well."
    await bot.start()
    await until(lambda: bot.rows("SELECT FROM documents"))
    await bot.ask("Restart checkout")
    await bot.ask("Where does the heron live?")
    assert ["like [1]" in each.system + each.last_user_text for each in model.requests] == [False, True]
