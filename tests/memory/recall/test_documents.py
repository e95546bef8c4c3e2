import re
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from core.base.erasure import Erasure
from core.memory.knowledge import store
from core.memory.knowledge.chunks import CHUNK_CHARACTERS, chunks
from tests.harness import GENERAL, until
from tests.memory.recall.support import recalled


def test_chunks_follow_headings_and_carry_those_above():
    text = (
        "Intro\r\n# Runbook\n## Restart\n```\n# no heading\n```\n## Empty\n\nRollback\n--------\nUndo it.\n"
    )
    assert chunks(text) == [
        "Intro",
        "Runbook > Restart\n```\n# no heading\n```",
        "Runbook > Empty",
        "Runbook > Rollback\nUndo it.",
    ]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.sampled_from(["word ", "\n\n", "End. ", "字" * 700, "x" * 1500]), max_size=30))
def test_a_long_section_loses_nothing(parts):
    body = "Start " + "".join(parts)
    pieces = chunks(body)
    assert "".join("".join(pieces).split()) == "".join(body.split())
    assert max(map(len, pieces)) <= CHUNK_CHARACTERS


async def test_a_page_is_ingested_replaced_and_removed(bot, site, find):
    bot.workspace(web={"private_hosts": ["127.0.0.1"]})
    await bot.start()
    url = f"{site.url}/runbook"
    for port in (5432, 6543):
        site.pages["runbook"] = f"<html><body><h1>Walrus</h1><p>It listens on port {port}.</p></body></html>"
        thread = await bot.ask(f"/ingest <{url}|the runbook>")
        assert bot.texts(thread) == [f"Ingested `{url}`, in 1 piece. I will use it in this workspace."]
        assert await recalled(bot, "walrus port") == [f"# Walrus\n\nIt listens on port {port}."]
    await bot.ask(f"/ingest <{site.url}/missing>")
    assert "404" in bot.slack.ephemerals[-1].text
    await bot.ask(f"/ingest remove <{url}>", user="U0BOB")
    assert bot.texts(await bot.ask("/ingest list")) == [f"- `{url}`"]
    await bot.ask(f"/ingest remove <{url}>")
    assert await find("walrus", channel=GENERAL) == []


async def test_files_come_from_the_message_or_its_thread_and_keep_their_audience(bot, slack, find):
    await bot.start()
    old = await slack.say("see this", files=[slack.add_file("a.md", b"otter in the root")], deliver=False)
    await bot.ask("/ingest", thread_ts=old)
    files = [
        slack.add_file("b.md", f"otter {slack.env['SLACK_BOT_TOKEN']}".encode()),
        slack.add_file("scan.pdf", b"%PDF-broken"),
    ]
    await bot.ask("/ingest", thread_ts=old, files=files)
    assert "could not ingest `scan.pdf`" in bot.texts(old)[-1]
    await bot.ask(
        "/ingest", channel="D0ALICE", mention=False, files=[slack.add_file("a.md", b"otter in private")]
    )
    [redacted] = set(await find("otter", channel=GENERAL)) - {"otter in the root"}
    assert re.fullmatch(r"otter \[REDACTED:[\w-]+\]", redacted)
    public = {"otter in the root", redacted}
    assert set(await find("otter", channel=GENERAL)) == public
    assert set(await find("otter", channel="D0ALICE")) == public | {"otter in private"}

    await bot.db.batch(*store.erase(Erasure("default", datetime.now(UTC), person="slack:U0ALICE")))
    assert await find("otter", channel="D0ALICE") == []


async def test_only_writers_ingest(bot, slack):
    bot.workspace(memory={"writers": ["slack:U0CAROL"]})
    await bot.start()
    for user in ("U0BOB", "U0CAROL"):
        await bot.ask("/ingest", user=user, files=[slack.add_file(f"{user}.md", b"otter")])
    assert await bot.rows("SELECT name FROM documents") == [{"name": "U0CAROL.md"}]


async def test_the_knowledge_folder_is_kept_in_step(bot, find):
    async def holds(*texts):
        async def same():
            return set(await find("heron", channel="anywhere")) == set(texts)

        await until(same)

    bot.write("default/knowledge/hosts/eu.md", "# Heron\nIn Frankfurt.")
    bot.write("default/knowledge/old.txt", "Heron is new.")
    bot.write("default/knowledge/.draft.md", "Heron draft")
    bot.write("default/knowledge/broken.pdf", "%PDF-heron")
    (bot.folder / "secret").write_text("heron token")
    (bot.workspaces / "default/knowledge/a-link.txt").symlink_to(bot.folder / "secret")
    process = await bot.start(OPENAI_API_KEY="plum-pudding-7")
    await holds("Heron\nIn Frankfurt.", "Heron is new.")
    assert "broken.pdf" in process.log
    bot.write("default/knowledge/hosts/eu.md", "# Heron\nIn Dublin, with plum-pudding-7.")
    (bot.workspaces / "default/knowledge/old.txt").unlink()
    await holds("Heron\nIn Dublin, with [REDACTED:known-secret].")
    bot.write("default/knowledge/note.md", "Heron was here.")
    await holds("Heron\nIn Dublin, with [REDACTED:known-secret].", "Heron was here.")
    (bot.workspaces / "default/knowledge/note.md").write_bytes(b"")
    await holds("Heron\nIn Dublin, with [REDACTED:known-secret].")
