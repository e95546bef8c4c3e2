"""A process that is frozen in the middle of a transaction leaves no lock behind."""

import asyncio
import signal
import sys
from contextlib import asynccontextmanager, suppress

import psutil
import psycopg
import pytest

from core.base.concurrency import cancel
from core.base.db import sql
from core.base.db.connection import Connection
from core.base.db.database import STALLED_SECONDS
from tests.harness import ROOT, until


def sessions(db, event):
    query = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND xact_start IS NOT NULL"
    return db.rows(sql(f"{query} AND wait_event = %(event)s", event=event))


async def has_stalled(db, event, caplog):
    """On a busy machine, the session can be ended before the test first looks at it."""
    return await sessions(db, event) or "which had stalled" in caplog.text


@asynccontextmanager
async def frozen(db, url, how):
    """Yields a function that thaws the process, and returns the lines that it then prints."""

    async def thaw():
        process.send_signal(signal.SIGCONT)
        return (await process.communicate())[0].decode().splitlines()

    await db.batch(sql("INSERT INTO notes VALUES ('one')"))
    with psycopg.connect(url, autocommit=True) as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "tests.base.db.freezing", url, how, cwd=ROOT, stdout=asyncio.subprocess.PIPE
        )
        try:
            await until(lambda: sessions(db, "advisory"))
            await until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
            process.send_signal(signal.SIGSTOP)
            await until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
            gate.execute("SELECT pg_advisory_unlock(1)")
            yield thaw
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()


async def test_a_transaction_that_was_sent_commits_without_its_process(db, database_url):
    async with frozen(db, database_url, "all sent") as thaw:
        await until(lambda: db.rows(sql("SELECT FROM notes WHERE count = 1")))
        await db.batch(sql("UPDATE notes SET count = count + 10"))
        assert await thaw() == ["committed", "11"]


@pytest.mark.parametrize(("how", "event"), [("half sent", "ClientRead"), ("result unread", "ClientWrite")])
async def test_a_stalled_write_is_rolled_back_though_nobody_waits_for_it(
    db, database_url, caplog, how, event
):
    async with frozen(db, database_url, how) as thaw:
        await until(lambda: has_stalled(db, event, caplog))
        # As a worker claims runs.
        await until(lambda: db.rows(sql("SELECT FROM notes FOR UPDATE SKIP LOCKED")))
        await db.batch(sql("UPDATE notes SET count = count + 10"))
        assert await thaw() == ["rolled back", "10"]


async def test_a_stalled_read_gives_way_to_a_migration(db, database_url):
    async with frozen(db, database_url, "read unread") as thaw:
        await until(lambda: sessions(db, "ClientWrite"))
        await asyncio.wait_for(db.batch(sql("ALTER TABLE notes ADD COLUMN later int")), 30)
        assert await thaw() == ["rolled back", "0"]


async def test_slow_work_and_other_programs_transactions_are_left_alone(db, database_url):
    with psycopg.connect(database_url) as other:
        other.execute("INSERT INTO notes VALUES ('theirs')")
        slow = sql("SELECT pg_sleep(%(seconds)s)", seconds=2 * STALLED_SECONDS + 0.5)
        await db.batch(sql("INSERT INTO notes VALUES ('ours')"), slow)
    assert len(await db.rows(sql("SELECT FROM notes"))) == 2


async def test_a_cancellation_that_the_driver_swallows_still_ends_the_task(db, monkeypatch):
    began = asyncio.Event()

    async def transact(connection, statements):
        began.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        raise psycopg.OperationalError("the connection is lost")

    monkeypatch.setattr(Connection, "transact", transact)
    task = asyncio.create_task(db.rows(sql("SELECT 1")))
    await began.wait()
    await cancel(task)

    assert task.cancelled()
