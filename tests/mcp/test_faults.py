import asyncio
import re
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from core.engine.tools import ToolError, UnknownOutcomeError
from core.mcp import process, service, session
from core.mcp.store import request_reload
from tests.harness import ROOT, until
from tests.mcp.servers import alive, effects, faults, free_port
from tests.standins.mcp_remote import RemoteStandIn


async def test_odd_names_loose_schemas_and_paged_and_changing_lists(worker, tmp_path):
    await worker.configure(ops=faults(tmp_path))
    tools = await worker.tools()
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in tools)
    said = await worker.text("ops_list_all_things", ids=[1, "b"], _top=3)
    assert said == "list all.things got {'ids': [1, 'b'], '$top': 3}"
    (long,) = [name for name in tools if "very" in name]
    assert "very_long got" in await worker.text(long, node={"next": {"next": {}}})
    assert (await worker.statuses())["ops"].dropped == {
        "hopeless": "its schema is not valid at $.properties.size.type"
    }
    await worker.text("ops_grow")

    async def grown():
        return "ops_grown" in await worker.tools()

    await until(grown)


async def test_output_and_log_are_bounded(worker, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MAX_LOG_BYTES", 100_000)
    await worker.configure(ops=faults(tmp_path))
    text = await worker.text("ops_shout", characters=1_200_000)
    assert len(text) < 1_000_100 and "of 1200000 are left out" in text
    await worker.mcp.__aexit__()
    assert 100_000 < sum(log.stat().st_size for log in (tmp_path / "logs/mcp/default").iterdir()) < 300_000


async def test_a_server_that_dies_in_a_write_is_not_asked_again_and_comes_back(worker, tmp_path):
    await worker.configure(ops=faults(tmp_path))
    first = await worker.text("ops_pid")
    (tmp_path / "hold").touch()
    with pytest.raises(UnknownOutcomeError):
        await worker.call("ops_crash")
    assert "ops_restart" in await worker.tools()
    (tmp_path / "hold").unlink()
    assert await worker.text("ops_pid") != first
    assert effects(tmp_path) == ["crash"]


async def test_a_slow_call_times_out_alone_and_a_frozen_server_is_replaced(worker, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "LIST_SECONDS", 2)
    await worker.configure(ops=faults(tmp_path, call_timeout=1))
    first = await worker.text("ops_pid")
    with pytest.raises(UnknownOutcomeError, match="within 1 seconds"):
        await worker.call("ops_restart", service="web", until="never")
    assert await worker.text("ops_pid") == first
    with pytest.raises(UnknownOutcomeError):
        await worker.call("ops_freeze")
    await until(lambda: not alive(first))
    assert await worker.text("ops_pid") != first
    assert effects(tmp_path) == ["web", "freeze"]


async def test_a_server_that_hangs_at_start_holds_up_no_other(worker, tmp_path, monkeypatch):
    monkeypatch.setattr(service, "FIRST_WAIT_SECONDS", 0.05)
    (tmp_path / "hold").touch()
    async with RemoteStandIn() as remote:
        await worker.configure(ops=faults(tmp_path), remote={"url": remote.url})
        await worker.mcp.warm()
        assert set(await until(worker.tools)) == {"remote_whoami", "remote_deploy"}
        assert await worker.text("remote_whoami")
        (tmp_path / "hold").unlink()
        assert await until(lambda: worker.tools("ops_restart"))


async def test_a_turn_gets_the_tools_of_a_server_that_takes_half_a_minute_to_start(
    worker, tmp_path, monkeypatch
):
    monkeypatch.setattr(service, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 30))
    await worker.configure(ops=faults(tmp_path))
    assert "ops_restart" in await worker.tools()


async def test_servers_that_an_agent_cannot_use_are_not_started(worker):
    async with RemoteStandIn() as remote:
        await worker.configure(remote={"url": remote.url})
        assert not await worker.tools("other_*", "remot")
        assert not remote.sessions
        assert await worker.tools("*_deploy")


async def test_a_write_is_sent_again_only_if_it_never_arrived(worker):
    async with RemoteStandIn() as remote:
        await worker.configure(remote={"url": remote.url})
        await worker.text("remote_deploy")
        remote.sessions.clear()
        await worker.text("remote_deploy")
        assert len(remote.calls) == 2
        for count, fault in enumerate([502, 202, "drop"], 3):
            remote.after_running = fault
            with pytest.raises(UnknownOutcomeError):
                await worker.call("remote_deploy")
            assert len(remote.calls) == count
        remote.after_running = "drop"
        assert await worker.text("remote_whoami")
        remote.guarded = True
        with pytest.raises(ToolError, match=r"Not run.*HTTP 401"):
            await worker.call("remote_deploy")


async def test_a_token_is_sent_as_bearer(worker):
    async with RemoteStandIn(guarded=True) as remote:
        remote.access["sesame-123"] = "robot"
        worker.variables["WIKI"] = "sesame-123\n"
        await worker.configure(
            a={"url": remote.url, "auth_token": "${WIKI}"},
            b={"url": remote.url, "headers": {"Authorization": "Bearer ${WIKI}"}},
            c={"url": remote.url},
        )
        assert [await worker.text(f"{name}_whoami") for name in "ab"] == ["done as robot"] * 2
        assert "HTTP 401. Check its `auth_token`" in (await worker.statuses())["c"].problem
        assert worker.secrets == {"sesame-123"}


async def test_an_edit_restarts_only_its_server_and_lets_a_call_finish(worker, tmp_path):
    await worker.configure(ops=faults(tmp_path), same=faults(tmp_path))
    tools = await worker.tools()
    old, same = await worker.text("ops_pid"), await worker.text("same_pid")
    under_way = asyncio.create_task(worker.text("ops_restart", service="web", until="go"))
    await until(lambda: effects(tmp_path))
    await worker.configure(ops=faults(tmp_path, exclude_tools=["crash"]), same=faults(tmp_path))
    assert await worker.text("ops_pid") != old
    assert await worker.text("same_pid") == same
    with pytest.raises(ToolError, match="no longer offers ops_crash"):
        await worker.call(tools["ops_crash"])
    (tmp_path / "go").touch()
    assert await under_way == "restarted web"
    await until(lambda: not alive(old))
    await worker.configure()
    await until(lambda: not alive(same))


async def test_a_reload_reaches_every_worker(worker, new_worker, db):
    async with RemoteStandIn() as remote:
        await worker.configure(remote={"url": remote.url})
        for each in (worker, await new_worker()):
            await each.text("remote_whoami")
        await db.batch(request_reload("default"))
        await until(lambda: len(remote.sessions) == 4)


async def test_a_server_that_cannot_be_used_says_why(worker):
    worker.variables |= {"SLACK_BOT_TOKEN": "xoxb-ours", "PROGRAM": "rm", "URL_TOKEN": "sesame-123"}
    await worker.configure(
        policy={"programs": ["absent", "false"]},
        unset={"command": "false", "args": ["${NOWHERE}"]},
        nosy={"command": "false", "env": {"T": "${SLACK_BOT_TOKEN:-x}"}},
        forbidden={"command": "${PROGRAM}"},
        absent={"command": "absent"},
        lost={"command": "false", "cwd": "nowhere"},
        quits={"command": "false"},
        twin={"command": "false", "prefix": "quits"},
        closed={"url": f"http://127.0.0.1:{free_port()}/${{URL_TOKEN}}"},
        bare={"url": "localhost/mcp"},
        off={"command": "false", "enabled": False},
    )
    expected = {
        "unset": "skipped: NOWHERE is not set",
        "nosy": "skipped: .*policy.* read SLACK_BOT_TOKEN",
        "forbidden": "skipped: .*policy.* run",
        "absent": "failed: There is no program absent",
        "lost": "failed: .*nowhere does not exist",
        "quits": "failed: .*quits.log",
        "twin": "skipped: .*another `prefix`",
        "closed": "failed: It cannot be reached",
        "bare": "skipped: .*https://",
        "off": "disabled",
    }
    statuses = await worker.statuses()
    for name, pattern in expected.items():
        assert re.match(pattern, f"{statuses[name].state}: {statuses[name].problem}"), statuses[name]
    assert "sesame" not in repr(statuses)


async def test_a_program_that_is_installed_beside_watchbill_need_not_be_on_the_path(worker, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    await worker.configure(beside={"command": "ruff"})
    assert "beside.log" in (await worker.statuses())["beside"].problem


def test_the_sdk_is_not_imported_without_a_server(tmp_path):
    program = """if True:
        import asyncio, pathlib, sys
        from core.mcp import McpService
        from core.engine.registry import Registry
        from core.workspaces import Workspaces
        mcp = McpService(None, Workspaces(pathlib.Path()), {}, pathlib.Path(), bytes, "", print)
        mcp.register(Registry())
        asyncio.run(mcp.warm())
        print({"mcp", "mcp_types", "jsonschema"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "set()\n"
