"""The main job with no key: a real model reads through a real MCP server, proposes a change, and makes it once."""

import asyncio
import socket
import sys
import zipfile
from pathlib import Path

import aiohttp
import pytest

from tests.adapters.console.support import LINK
from tests.harness import GENERAL, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

REQUEST = "Check the status of the shop, then restart the service that is down."


@pytest.fixture
def no_key(install):
    """No model is named, and no Ollama of the machine's own is found."""
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        install.env["OLLAMA_HOST"] = "{}:{}".format(*nobody_listens.getsockname())
        install.env |= dict.fromkeys(("WATCHBILL_MODEL", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"))
        yield


def restarts(install):
    log = "".join(file.read_text() for file in install.folder.glob("data/logs/mcp/demo/shop.log"))
    return [line.partition("Restarted ")[2].split()[0] for line in log.splitlines() if "Restarted " in line]


async def test_in_slack_a_denial_changes_nothing_and_an_approval_restarts_once(bot, slack, no_key):
    async def decide(label):
        thread = await slack.say(REQUEST, mention=True)
        await bot.heard(thread)
        await bot.settled(240)
        card = await bot.card(thread, label)
        assert "shop_restart" in card.text and "checkout" in card.text
        await slack.press(card, label)
        await bot.settled(240)
        sys.stdout.write(f"\n{label}: {bot.texts(thread)}\n")
        return slack.replies(GENERAL, thread)

    await bot.run("init", "demo", "--template", "demo")
    with (bot.workspaces / "demo/workspace.yaml").open("a") as config:
        config.write("channels: [slack:C0GENERAL]\n")
    process = await bot.start(timeout=300)  # It downloads and converts the model.
    assert "demo model" in process.log
    await decide("Deny")
    assert restarts(bot) == []
    *_, answer = await decide("Approve")
    assert restarts(bot) == ["checkout"] and answer.author == "assistant" and answer.text
    assert await process.stop() == 0


async def test_from_a_wheel_installed_elsewhere_one_command_does_the_job(install, no_key):
    async def run(*command, typed="", first=None):
        embedded = {"DATABASE_URL": None, "REDIS_URL": None}
        env = install.environment(PYTHONPATH=None, WATCHBILL_WORKSPACES=None, **embedded)
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, cwd=install.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe
        )
        if first:
            await first(process)
        out, err = await process.communicate(typed.encode())
        assert process.returncode == 0, err.decode()
        return out.decode()

    async def open_the_console(process):
        process.stdin.write(b"/console\n")
        link = LINK.search((await process.stdout.readuntil(b"works once")).decode())[0]
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            page = await http.post(link)
            assert "Overview" in await page.text()
            assert "--accent" in await (await http.get(page.url / "static/console.css")).text()

    uv = Path(sys.executable).with_name("uv")
    await run(uv, "build", "--wheel", "--out-dir", "dist", ROOT)
    [wheel] = (install.folder / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    folders = ("adapters", "bot", "core", "workspaces/_examples", "workspaces/_templates")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    assert packed == {str(path.relative_to(ROOT)) for path in files if path.suffix != ".pyc"}
    await run(uv, "venv", "--python", sys.executable, "venv")
    await run(uv, "pip", "install", "--python", "venv", wheel)

    shown = await run("venv/bin/watchbill", "up", typed=f"{REQUEST}\nApprove\n", first=open_the_console)
    sys.stdout.write(shown)
    assert "✓ shop_status" in shown and "✓ shop_restart checkout" in shown
    assert restarts(install) == ["checkout"]
    await run("venv/bin/watchbill", "init", "team")
    assert "No problems" in await run("venv/bin/watchbill", "check")
