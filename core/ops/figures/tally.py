"""Keeps the figures up to date, so that no question has to read all runs, and no turn has to count itself.

Each step is one transaction that any process may take at any time. Workers take steps in the background, and
whoever reads figures takes one first, so they are current. Runs from before an upgrade are counted newest first.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

from core.base.concurrency import Background
from core.base.db import Database, DatabaseDownError, Sql
from core.base.db.store import PLAN_AFRESH
from core.ops.figures import tally_store as store

log = logging.getLogger(__name__)

RUNS_A_STEP = 300
"""A reader may have to wait for one step of another process."""
PAUSE_SECONDS = 15
OPEN_RUNS_SECONDS = 300


async def catch_up(db: Database, seconds: float = 0) -> datetime | None:
    """Count what is new and, for about this long, what is old. Return the time before which figures are missing."""
    deadline = time.monotonic() + seconds
    while await _count_news(db) and time.monotonic() < deadline + 1:
        pass
    while time.monotonic() < deadline and await _count_older(db):
        pass
    missing = await db.row(store.counted_since())
    return missing["since"] if missing else None


async def recount(db: Database, ids: Sequence[int], *also: Sql) -> None:
    """Bring some runs' figures up to date, however old they are. `also` is committed with that."""
    await db.batch(PLAN_AFRESH, store.LOCK, *store.recount(ids), *also)


@asynccontextmanager
async def in_background(db: Database) -> AsyncIterator[None]:
    async with Background() as background:
        background.start(_keep_counting(db))
        yield


async def _keep_counting(db: Database) -> None:
    next_look = 0.0
    while True:
        try:
            if time.monotonic() >= next_look:
                await _count_open(db)
                next_look = time.monotonic() + OPEN_RUNS_SECONDS
            if await catch_up(db, seconds=1):
                continue
        except DatabaseDownError as error:
            log.warning("Cannot count runs: %s", error)
        except Exception:
            log.exception("Cannot count runs")
        await asyncio.sleep(PAUSE_SECONDS)


async def _count_open(db: Database) -> None:
    ids = [row["id"] for row in await db.rows(PLAN_AFRESH, store.OPEN_AND_STALE)]
    for start in range(0, len(ids), RUNS_A_STEP):
        await recount(db, ids[start : start + RUNS_A_STEP])


async def _count_news(db: Database) -> bool:
    """Take one step, and return whether more is waiting."""
    [news] = await db.rows(PLAN_AFRESH, store.news(RUNS_A_STEP))
    runs, moving = news["runs"], []
    if news["is_time_to_move"] or news["is_full"]:
        window = news["spending_to"], news["settled"]
        runs += await _spenders(db, *window)
        moving = [store.move_on(*window, news["runs_to"]), store.DROP_OLD_HOURS]
    if runs or moving:
        thumbs = store.drop_thumbed(news["thumbs"])
        await recount(db, runs, thumbs, *moving)
    return bool(news["is_full"]) or len(news["thumbs"]) == RUNS_A_STEP


async def _count_older(db: Database) -> bool:
    """Take one step, and return whether there was one to take."""
    if (old := await db.row(PLAN_AFRESH, store.older(RUNS_A_STEP))) is None:
        return False
    window = old["since"], old["spending_from"]
    runs = old["runs"] + await _spenders(db, *window)
    await recount(db, runs, store.move_back(*window, old["runs_from"]))
    return True


async def _spenders(db: Database, start: str, end: str) -> list[int]:
    """Spending is counted under its run's agent, so that run must be counted first."""
    return [row["run_id"] for row in await db.rows(PLAN_AFRESH, store.spenders(start, end))]
