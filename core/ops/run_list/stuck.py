"""The work in hand, and that part of it which does not go on by itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from core.base.db import Database
from core.base.db.store import PLAN_AFRESH
from core.ops.run_list import listing, store
from core.ops.run_list.listing import ListedRun
from core.ops.store import PROCESSES

LATE, UNANSWERED = timedelta(minutes=1), timedelta(hours=1)
_REASONS = {
    "unknown_outcome": "A call's outcome is unknown. Check what happened, and answer its card.",
    "lease_lapsed": "Its worker fell silent, and no other has taken over.",
    "late": "No worker has taken it for over a minute: they are full, or an earlier run holds its lane.",
    "put_off": "A service that it needs is out of reach. It keeps trying.",
    "model_failed": "The model failed. It waits for Retry.",
    "unanswered": "It has waited over an hour for a person.",
}
_NO_WORKER = "No worker is running. Start `watchbill worker` or `watchbill up`."


@dataclass(frozen=True)
class WorkInHand:
    counts: dict[str, int]
    """By status."""
    workers: int
    stuck: list[tuple[ListedRun, str]]
    """Each with a sentence on why."""
    stuck_count: int


async def read(db: Database, workspaces: Sequence[str], most: int) -> WorkInHand:
    """The caller has let the tally catch up."""
    _, counts, stuck, processes = await db.batch(
        PLAN_AFRESH, store.open_runs(workspaces), store.stuck(workspaces, LATE, UNANSWERED, most), PROCESSES
    )
    workers = sum("worker" in row["name"].partition(" ")[0] for row in processes)
    reasons = _REASONS if workers else _REASONS | {"late": _NO_WORKER, "lease_lapsed": _NO_WORKER}
    runs = await listing.by_id(db, workspaces, [row["id"] for row in stuck])
    return WorkInHand(
        {row["status"]: row["count"] for row in counts},
        workers,
        [(runs[row["id"]], reasons[row["reason"]]) for row in stuck if row["id"] in runs],
        stuck[0]["total"] if stuck else 0,
    )
