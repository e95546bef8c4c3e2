"""Finds entries, and writes them out for people and programs."""

from collections.abc import AsyncIterator
from datetime import UTC

from core.base.db import Database, Row
from core.base.db.store import PLAN_AFRESH
from core.safety.audit import store
from core.safety.audit.store import Filter

PAGE = 1000


async def latest(db: Database, wanted: Filter, limit: int, before: int | None = None) -> list[Row]:
    """Read the latest entries, or the latest before a position, oldest first."""
    return (await db.rows(PLAN_AFRESH, store.latest(wanted, limit, before)))[::-1]


async def pages(db: Database, wanted: Filter) -> AsyncIterator[list[Row]]:
    """Yield every entry, oldest first, a page at a time."""
    after = 0
    while page := await db.rows(PLAN_AFRESH, store.page(wanted, after, PAGE)):
        yield page
        after = page[-1]["position"]


async def every(db: Database, wanted: Filter) -> AsyncIterator[Row]:
    async for page in pages(db, wanted):
        for row in page:
            yield row


def exported(row: Row) -> Row:
    """An entry with all that its hash covers, in the form that is hashed."""
    return {
        "position": row["position"],
        "time": row["at"] and f"{row['at'].astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
        "workspace": row["workspace"],
        "audience": row["audience"],
        "run": row["run_id"],
        "operation": row["operation"],
        "success": row["success"],
        "user": row["person"],
        "details": row["details"],
        "salt": row["salt"] and str(row["salt"]),
        "digest": row["digest"] and row["digest"].hex(),
        "hash": row["hash"] and row["hash"].hex(),
    }


def line(row: Row) -> str:
    """Write an entry as one line, in which control and invisible characters are spelled out."""
    fields = (
        str(row["position"]),
        f"{row['at'].astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        row["workspace"],
        row["person"] or "-",
        row["operation"],
        "ok" if row["success"] else "failed",
        "(erased)" if row["details"] is None else row["details"],
    )
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in "  ".join(fields))
