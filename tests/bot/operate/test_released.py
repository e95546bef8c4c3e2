"""What releases have stored, which every later one must take up.

Before a release: `WATCHBILL_RELEASE=1 pytest tests/bot/operate/test_released.py` pins its migrations, and saves a
backup under its version. Leave the backups of earlier releases as they are.
"""

import hashlib
import itertools
import json
import os
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from core.base.db.migrate import migrations
from tests.bot.operate.support import calling, obey
from tests.coding.review.test_in_chat import DIFF, INJECTION, reviewers
from tests.harness import GENERAL, until
from tests.mcp.chat import command
from tests.standins.slack_workspace import Message

RELEASED = Path(__file__).with_name("released")
PINS = RELEASED / "migrations.json"
RELEASING = bool(os.environ.get("WATCHBILL_RELEASE"))


def test_a_released_migration_is_never_changed_and_new_ones_come_after_it():
    digests = {name: hashlib.sha256(script.encode()).hexdigest() for name, script in migrations().items()}
    if RELEASING:
        PINS.write_text(json.dumps(digests, indent=1) + "\n")
    pinned = list(json.loads(PINS.read_text()).items())
    assert list(digests.items())[: len(pinned)] == pinned, "Put the change in a new migration."


async def save_release(ops, backup):
    ops.agent("ops", tools=["ops", "pages", "create_trigger"])
    process = await ops.start()
    await command(ops, "memory add The mascot is a quokka")
    for call in (
        calling("pages_publish", title="Report", markdown="All is well."),
        calling("create_trigger", name="builds", message="build failed", prompt="Say why."),
    ):
        await ops.press(await ops.ask(call), "Approve")
    reviewers(ops.model, security=[INJECTION])
    await ops.ask(f"/review ```{DIFF}```")
    ops.model.respond = obey
    thread = await ops.ask(calling("restart", target="api"))
    await process.stop()
    await ops.rows("UPDATE runs SET worker = NULL")  # It names this machine.
    assert (await ops.run("backup", str(backup))).code == 0
    backup.chmod(0o644)
    messages = [message.data for message in ops.slack.channels[GENERAL].messages.values()]
    backup.with_suffix(".json").write_text(json.dumps({"thread": thread, "messages": messages}) + "\n")


@pytest.mark.parametrize(
    "release", sorted({version("watchbill"), *(path.stem for path in RELEASED.glob("*.zip"))})
)
async def test_a_release_s_waiting_approval_page_trigger_and_block_are_taken_up(ops, slack, release):
    backup = RELEASED / f"{release}.zip"
    if RELEASING and release == version("watchbill"):
        await save_release(ops, backup)
    elif not backup.exists():
        pytest.skip(f"{release} is not released yet.")
    shutil.rmtree(ops.workspaces)
    restored = await ops.run("restore", str(backup), "--replace", "--resume")
    assert restored.code == 0, restored.err
    await ops.rows(
        """UPDATE runs SET created_at = created_at + age, due_at = due_at + age
        FROM (SELECT now() - max(created_at) AS age FROM runs) AS since"""
    )
    shown, channel = json.loads(backup.with_suffix(".json").read_text()), slack.channels[GENERAL]
    # A message under an agent's own name has no `user`.
    channel.messages = {
        data["ts"]: Message(GENERAL, data.get("user", slack.bot_user_id), data) for data in shown["messages"]
    }
    # Like Slack, it must not give a press or a command an id that the release has already seen.
    slack._serial = itertools.count(10**6)
    channel.threads = {}
    for ts, message in channel.messages.items():
        if (top := message.data.get("thread_ts", ts)) != ts:
            channel.threads.setdefault(top, []).append(message)
    [page] = await ops.rows("UPDATE pages SET expires_at = now() + interval '1 day' RETURNING token")

    process, thread = await ops.start(), shown["thread"]
    await ops.press(thread, "Approve")
    await until(lambda: ops.texts(thread)[-1] == "Result: restart of api done")
    assert ops.effects() == ["restart api"] and "quokka" in await command(ops, "memory list")
    await ops.ask("/trace prompt", thread_ts=thread)
    assert "== Result of restart ==\n  restart of api done" in slack.ephemerals[-1].text
    for turn in await ops.rows("SELECT id FROM runs WHERE kind = 'turn' AND finished_at IS NOT NULL"):
        assert "== Instructions ==" in await command(ops, f"trace prompt {turn['id']}")
    assert "All is well." in (await process.get(f"/pages/{page['token']}"))[1]
    assert "/gate clear" in await command(ops, "gate")
    noticed = await slack.say("The build failed")
    await until(lambda: ops.texts(noticed) == ["Noted."])
    assert (await ops.run("audit", "verify")).code == 0
