import asyncio

import psycopg
import pytest

from core.base.db import sql
from core.runs import NewRun, Origin
from core.runs import store as runs
from core.safety.audit import Audit, record_config, search, verify
from core.safety.audit import store as audit_store
from core.safety.audit.chain import BrokenChainError
from core.workspaces import Workspaces
from core.workspaces.secrets import Redactor

AUDIT = Audit(Redactor(["correct horse battery"]))


def entry(details):
    return AUDIT.entry("tool", details, user="slack:U0ALICE", workspace="default")


async def details(db):
    return [row["details"] async for row in search.every(db, audit_store.Filter())]


@pytest.fixture
async def five(db, monkeypatch):
    monkeypatch.setattr(search, "PAGE", 2)
    await db.batch(*(entry(f"step {n} é 🙂 \0 \ud800 100%") for n in range(5)))
    return await verify(db)


async def test_details_are_redacted_before_they_are_cut(db):
    await db.batch(entry("a" * 490 + "correct horse battery" + "b" * 100))
    assert await details(db) == ["a" * 490 + "[REDACTED…"]


async def test_failed_transaction_leaves_no_entry_and_no_gap(db):
    with pytest.raises(psycopg.errors.DivisionByZero):
        await db.batch(entry("lost"), sql("SELECT 1 / 0"))
    await db.batch(entry("kept"))
    assert await details(db) == ["kept"]
    assert (await verify(db)).entries == 1


async def test_writers_that_lock_runs_before_or_after_do_not_deadlock(db):
    await db.batch(runs.start(NewRun("a", "turn", Origin("default", "c", "s", "t", "u"), {})))
    lock = sql("UPDATE runs SET tokens = tokens + 1")
    orders = [(lock, entry("a")), (entry("b"), lock)]
    await asyncio.gather(verify(db), *(db.batch(*orders[n % 2]) for n in range(200)), verify(db))
    assert (await verify(db)).entries == 200


@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        *[
            (f"UPDATE audit SET {change} WHERE position = 3", "entry 3 w")
            for change in (
                "details = 'x'",
                "person = 'x'",
                "details = NULL",
                "salt = NULL",
                "success = false",
                "operation = 'x'",
                "workspace = 'x'",
                "audience = ''",
                "run_id = 1",
                "at = at + '1 microsecond'",
                "at = NULL",
                "hash = NULL",
            )
        ],
        ("DELETE FROM audit WHERE position = 2", "entry 2 is missing"),
        ("DELETE FROM audit WHERE position = 5", "entry 5 is missing"),
        ("DELETE FROM audit_head", "last entry"),
        ("UPDATE audit_head SET hash = 'x'", "entry 5 was replaced"),
        (
            "UPDATE audit_head SET (position, hash) = (SELECT 4, hash FROM audit WHERE position = 4)",
            "entry 5",
        ),
        (
            "UPDATE audit SET position = -position WHERE position IN (2, 3);"
            "UPDATE audit SET position = 5 + position WHERE position < 0",
            "entry 2 was changed, moved",
        ),
        (
            "ALTER TABLE audit DISABLE TRIGGER audit_link;"
            "INSERT INTO audit (workspace, operation, success) VALUES ('a', 'b', true)",
            "outside the chain",
        ),
    ],
)
async def test_tampering_is_named(db, five, tampering, finding):
    await db.batch(sql(tampering))
    with pytest.raises(BrokenChainError, match=finding):
        await verify(db)


async def test_erasing_keeps_the_chain(db, five):
    await db.batch(sql("UPDATE audit SET person = NULL, details = NULL, salt = NULL WHERE position = 2"))
    found = await verify(db)
    assert (found.entries, found.erased, found.head) == (5, 1, five.head)


async def test_head_kept_elsewhere_shows_a_cut_tail(db, five):
    await db.batch(entry("later"))
    assert (await verify(db, five.head)).entries == 6
    await db.batch(
        sql("DELETE FROM audit WHERE position > 4"),
        sql("UPDATE audit_head SET (position, hash) = (SELECT position, hash FROM audit WHERE position = 4)"),
    )
    assert (await verify(db)).entries == 4
    with pytest.raises(BrokenChainError, match="cut off"):
        await verify(db, five.head)


async def test_config_change_is_recorded_once_by_replicas_that_start_after_it(db, tmp_path):
    async def start_replicas():
        workspaces = Workspaces(tmp_path)
        workspaces.load()
        await asyncio.gather(*(record_config(db, workspaces) for _ in range(5)))

    file = tmp_path / "sre" / "workspace.yaml"
    file.parent.mkdir()
    for mode in "ask", "ask", "plan", "ask":
        file.write_text(f"approval_mode: {mode}")
        await start_replicas()
    file.unlink()
    file.parent.rmdir()
    await start_replicas()
    rows = await search.latest(db, audit_store.Filter(["sre"]), 10)
    assert [row["details"] for row in rows] == [
        f"{verb} workspace.yaml" for verb in ("added", "changed", "changed", "removed")
    ]
    await verify(db)
