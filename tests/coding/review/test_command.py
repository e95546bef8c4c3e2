"""`watchbill merge-gate`, as another program drives it."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from tests.coding.review.support import (
    BREAKS_THE_TESTS,
    KINDS,
    ONE_OF_EACH,
    TIDY,
    UNTIDY,
    finding,
    make_repository,
    query,
)
from tests.coding.sandbox.conftest import commit, git
from tests.harness import ROOT, clean_environment, until

EMPTY = {
    "role": "merge-agent",
    "block_push": False,
    "findings": [],
    "auto_fixed": [],
    "hitl_summary": "",
    "tokens_used": 0,
    "cost_cents": 0,
}


def has_begun(install):
    """Scratch folders come and go meanwhile. `os.walk` passes over one that has gone, where `rglob` raises."""
    return any("began" in files for _, _, files in os.walk(install.environment()["WATCHBILL_DATA_DIR"]))


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "shop")


async def gate(install, repository, findings, **env):
    asked = query(git(repository, "diff", "main").decode(), correctness=findings)
    done = await install.run("merge-gate", "--repo", str(repository), "--query", "-", stdin=asked, **env)
    assert done.code == 0, done.err
    assert git(repository, "worktree", "list").count(b"\n") == 1
    assert git(repository, "branch", "--format=%(refname:short)").split() == [b"feature", b"main"]
    return json.loads(done.out), done.err


def test_with_nothing_to_fix_or_store_it_loads_no_database_settings_or_git(tmp_path):
    program = """import sys
from bot.cli import main
main(sys.argv[1:], standalone_mode=False)
assert not {"psycopg", "bot.settings", "core.coding.review.local", "httpx"} & set(sys.modules)"""
    critical, minor = finding("a.py", 1, "Injection", "Bind it", "CRITICAL"), finding("a.py", 2, "Long name")
    argv = [sys.executable, "-c", program, "merge-gate", "--query", query(security=[critical, minor])]
    env = clean_environment() | {"PYTHONPATH": str(ROOT)}
    printed = subprocess.run(argv, env=env, cwd=tmp_path, check=True, capture_output=True).stdout
    assert json.loads(printed) == EMPTY | {
        "block_push": True,
        "findings": [critical | {"severity": "Critical", "sources": ["security"]}],
        "notes": [minor | {"sources": ["security"]}],
    }


async def test_a_dry_run_prints_the_empty_result_and_a_bad_query_only_an_error(install):
    dry = await install.run("merge-gate", "--dry-run", "--query", "{", "--repo", "nowhere")
    assert (dry.code, json.loads(dry.out)) == (0, EMPTY)
    bad = await install.run("merge-gate", "--query", query(tests=[finding("a", 1, "x", severity="High")]))
    assert (bad.code, bad.out) == (1, "")
    assert "wave_reports[0].findings[0].severity is \"High\", but it should be 'Critical'" in bad.err


async def test_one_fix_of_each_kind_reaches_the_checkout_beside_uncommitted_work(install, repository):
    (repository / "app.py").write_text(UNTIDY + "# unsaved\n")
    (repository / "app.py").chmod(0o755)
    (repository / "new.txt").write_text("mine \n")
    (outside := repository.parent / "outside.py").write_text("x = 1 \n")
    (repository / "link.py").symlink_to(outside)
    strays = [finding(path, 1, "Trailing whitespace") for path in ("../outside.py", str(outside), "link.py")]
    verdict, warnings = await gate(install, repository, [*ONE_OF_EACH, *strays])
    assert [(fixed["fix_type"], fixed["line"]) for fixed in verdict["auto_fixed"]] == list(
        zip(KINDS, (1, 3, 7, 10, 11), strict=True)
    )
    assert (repository / "app.py").read_text() == TIDY + "# unsaved\n"
    assert (repository / "app.py").stat().st_mode & 0o777 == 0o755
    assert git(repository, "status", "-s").split(b"\n") == [b" M app.py", b"?? link.py", b"?? new.txt", b""]
    assert [note["file"] for note in verdict["notes"]] == [stray["file"] for stray in strays]
    assert (outside.read_text(), verdict["findings"], verdict["hitl_summary"], warnings) == (
        "x = 1 \n",
        [],
        "",
        "",
    )


async def test_fixes_that_break_the_tests_are_undone_and_remembered_as_important(install, repository):
    commit(repository, {".watchbill.yaml": "owner: slack:U0ALICE\ntest: 'true'\n"})
    for _ in range(2):
        verdict, _ = await gate(install, repository, [ONE_OF_EACH[2], BREAKS_THE_TESTS])
    assert (verdict["auto_fixed"], verdict["block_push"], git(repository, "status", "-s")) == ([], False, b"")
    assert [(f["file"], f["severity"]) for f in verdict["findings"]] == [
        ("app.py", "Important"),
        ("legacy.py", "Important"),
    ]
    assert all(
        words in verdict["hitl_summary"] for words in ("slack:U0BOB", "legacy.py:2", "`sh check.sh` failed")
    )
    visible = "SELECT FROM facts WHERE audience IN (SELECT * FROM audiences_visible_in(%(kind)s))"
    for kind, count in (("public", 2), ("shared", 0)):
        await install.rows(
            "INSERT INTO channels VALUES (%(kind)s, 'slack:T', NULL, %(kind)s, now())", kind=kind
        )
        assert len(await install.rows(visible, kind=kind)) == count


async def test_untested_fixes_say_so_and_a_verdict_outlasts_its_database(install, tmp_path):
    repository = make_repository(tmp_path / "shop", {})
    findings = [ONE_OF_EACH[2], finding("*", None, "No changelog", severity="Important")]
    verdict, warnings = await gate(
        install, repository, findings, DATABASE_URL=f"postgresql:///x?host={tmp_path}"
    )
    assert (
        "Not tested" in verdict["auto_fixed"][0]["description"] and "No changelog" in verdict["hitl_summary"]
    )
    assert "were not tested" in warnings and "not in memory" in warnings


async def test_an_edit_during_the_tests_is_kept(install, tmp_path):
    repository = make_repository(tmp_path / "shop", {".gitignore": "node_modules"})
    (repository / "node_modules").mkdir()
    # The default branch has no settings, so the checkout's count.
    commit(
        repository,
        {".watchbill.yaml": "test: touch began; until [ -e node_modules/go ]; do sleep 0.02; done"},
    )
    gating = asyncio.create_task(gate(install, repository, [ONE_OF_EACH[2]]))
    await until(lambda: has_begun(install))
    (repository / "app.py").write_text(UNTIDY + "\n")
    (repository / "node_modules" / "go").touch()

    verdict, warnings = await gating

    assert (verdict["auto_fixed"], len(verdict["notes"])) == ([], 1) and "was edited" in warnings
    assert (repository / "app.py").read_text() == UNTIDY + "\n"


async def test_a_branchs_tests_get_no_variable_or_file_of_the_caller(install, tmp_path):
    (private := tmp_path / "private").write_text("mine")
    repository = make_repository(tmp_path / "shop", {})
    test = f'test: test -z "$DEPLOY_KEY" && test ! -e {private} && test -e app.py'
    commit(repository, {".watchbill.yaml": test})

    verdict, _ = await gate(
        install, repository, [ONE_OF_EACH[2]], DEPLOY_KEY="k", WATCHBILL_SANDBOX="unconfined"
    )

    assert len(verdict["auto_fixed"]) == 1


async def test_no_test_runs_after_a_critical_finding(install, tmp_path):
    repository = make_repository(tmp_path / "shop", {})
    commit(repository, {".watchbill.yaml": "test: exit 3"})
    critical = finding("app.py", 1, "It sends the keys away", "Remove it", "CRITICAL")

    verdict, _ = await gate(install, repository, [ONE_OF_EACH[2], critical])

    assert verdict["block_push"] and not verdict["auto_fixed"] and "exit 3" not in json.dumps(verdict)


async def test_a_gate_that_is_ended_during_the_tests_fails_and_leaves_no_copy(install, tmp_path):
    repository = make_repository(tmp_path / "shop", {})
    commit(repository, {".watchbill.yaml": "test: touch began; while true; do sleep 0.02; done"})
    words = ["-m", "tests.host", "merge-gate", "--repo", "shop", "--query", query(a=[ONE_OF_EACH[2]])]
    in_background = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", sys.executable, *words]
    process = await asyncio.create_subprocess_exec(*in_background, cwd=tmp_path, env=install.environment())
    await until(lambda: has_begun(install))

    process.terminate()

    assert await process.wait() == 1
    assert not await asyncio.to_thread(has_begun, install)
