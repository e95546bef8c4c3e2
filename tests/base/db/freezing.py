"""A process that updates a row and is frozen before it has finished: `python -m tests.base.db.freezing URL HOW`."""

# ruff: noqa: T201
import asyncio
import sys

from core.base.db import Database, DatabaseDownError, sql

UPDATE = sql("UPDATE notes SET count = count + 1")
# The test holds this lock until it has frozen the process.
GATE = sql("SELECT pg_advisory_xact_lock(1)")
LARGE = sql("SELECT repeat('x', 10000) FROM generate_series(1, 2000)")
TRANSACTIONS = {
    "all sent": [GATE, UPDATE],
    "half sent": [GATE, UPDATE, sql("SELECT length(%(text)s)", text="x" * 2**23)],
    "result unread": [GATE, UPDATE, LARGE],
    "read unread": [GATE, sql("SELECT FROM notes"), LARGE],
}


async def main(url, how):
    async with Database(url) as db:
        try:
            await db.batch(*TRANSACTIONS[how])
            print("committed")
        except DatabaseDownError:
            print("rolled back")
        print((await db.row(sql("SELECT count FROM notes")))["count"])


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
