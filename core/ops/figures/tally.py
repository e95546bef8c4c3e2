"""Keeps the figures up to date, so that no question has to read all runs, and no turn has to count itself.

Each step is one transaction that any process may take at any time. Workers take steps in the background, and
whoever reads figures takes one first, so they are current. Runs from before an upgrade are counted newest first.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime

from core.base.concurrency import Background
from core.base.db import Database, DatabaseDownError
from core.base.db.store import PLAN_AFRESH
from core.ops.figures import tally_store as store

log = logging.getLogger(__name__)

RUNS_A_STEP = 300
"""A reader may have to wait for one step of another process."""
PAUSE_SECONDS = 15


async def catch_up(db: Database, seconds: float = 0) -> datetime | None:
    """Count what is new and, for about this long, what is old. Return the time before which figures are missing."""
    deadline = time.monotonic() + seconds
    while await _count_news(db) and time.monotonic() < deadline + 1:
        pass
    while time.monotonic() < deadline and await _count_older(db):
        pass
    missing = await db.row(store.counted_since())
    return missing["since"] if missing else None


async def count_now(db: Database, run_id: int) -> None:
    """Bring one run's figures up to date, however old it is."""
    await db.batch(PLAN_AFRESH, store.LOCK, *store.recount([run_id]))


@asynccontextmanager
async def in_background(db: Database) -> AsyncIterator[None]:
    async with Background() as background:
        background.start(_keep_counting(db))
        yield


async def _keep_counting(db: Database) -> None:
    while True:
        try:
            if await catch_up(db, seconds=1):
                continue
        except DatabaseDownError as error:
            log.warning("Cannot count runs: %s", error)
        except Exception:
            log.exception("Cannot count runs")
        await asyncio.sleep(PAUSE_SECONDS)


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
        await db.batch(PLAN_AFRESH, store.LOCK, *store.recount(runs), thumbs, *moving)
    return bool(news["is_full"]) or len(news["thumbs"]) == RUNS_A_STEP


async def _count_older(db: Database) -> bool:
    """Take one step, and return whether there was one to take."""
    if (old := await db.row(PLAN_AFRESH, store.older(RUNS_A_STEP))) is None:
        return False
    window = old["since"], old["spending_from"]
    runs = old["runs"] + await _spenders(db, *window)
    await db.batch(PLAN_AFRESH, store.LOCK, *store.recount(runs), store.move_back(*window, old["runs_from"]))
    return True


async def _spenders(db: Database, start: str, end: str) -> list[int]:
    """Spending is counted under its run's agent, so that run must be counted first."""
    return [row["run_id"] for row in await db.rows(PLAN_AFRESH, store.spenders(start, end))]
