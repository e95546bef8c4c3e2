"""The audit: its entries by filter, the last check of its chain, and an export."""

from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import datetime, time, timedelta

from aiohttp import web

from adapters.console.csv_export import Cells, send_csv
from adapters.console.page import Page
from adapters.console.paging import ROWS
from adapters.console.visit import Visit
from core.base.db import Row
from core.ops.figures import periods
from core.ops.figures.people import find, is_key
from core.ops.listings import audit as listing
from core.ops.listings import people
from core.safety.audit import store
from core.safety.audit.check import check_state
from core.safety.audit.store import Filter

_OUTCOMES = {"ok": True, "failed": False}


async def _filter(visit: Visit) -> Filter:
    """The operator also sees the entries of workspaces that are gone, and those about all of them."""
    is_whole = visit.viewer.is_operator and not visit.text("workspace")
    first, last = (periods.day(typed) if (typed := visit.text(name)) else None for name in ("from", "to"))
    if first and last:
        periods.check_order(first, last)
    return Filter(
        None if is_whole else visit.workspace_names(),
        user=await _person(visit),
        operation=visit.text("operation").lower() or None,
        success=_OUTCOMES.get(visit.choice("outcome", _OUTCOMES)),
        run=visit.number("run"),
        since=datetime.combine(first, time(), visit.time_zone) if first else None,
        until=datetime.combine(last + timedelta(days=1), time(), visit.time_zone) if last else None,
    )


async def _person(visit: Visit) -> str | None:
    if (typed := visit.text("person")).lower() in ("", "operator"):
        return typed.lower() or None
    names = visit.workspace_names()
    others = {} if is_key(typed) else await listing.deciders(visit.viewer, visit.services.chat, names)
    return await find(visit.db, names, typed, others)


async def entries(visit: Visit) -> web.Response:
    viewer = visit.viewer
    rows = await listing.latest(viewer, await _filter(visit), ROWS + 1, visit.number("before"))
    named = [(row["workspace"], key) for row in rows for key in (row["person"] or "").split(",") if key]
    return await visit.render(
        "audit.html",
        rows=rows[:ROWS],
        older=rows[ROWS - 1]["position"] if len(rows) > ROWS else None,
        names=await people.names(viewer, visit.services.chat, named),
        operations=[
            row["operation"] for row in await visit.db.rows(store.operations(visit.workspace_names()))
        ],
        check=await check_state(visit.db),
    )


async def export(visit: Visit) -> web.StreamResponse:
    viewer, wanted = visit.viewer, await _filter(visit)
    # Only which filters were set: a person's key in the details would outlast their wish to be forgotten.
    used = [name for name, value in asdict(wanted).items() if value is not None and name != "workspaces"]
    what = f"filtered by {', '.join(used)}" if used else "all entries"
    await visit.db.batch(
        *(
            visit.services.audit.entry("audit.export", what, user=viewer.key, workspace=name)
            for name in visit.workspace_names()
        )
    )

    async def batches() -> AsyncIterator[list[Cells]]:
        async for rows in listing.pages(viewer, wanted):
            yield [
                (
                    *(row["position"], row["at"], row["workspace"], row["person"], row["operation"]),
                    *("ok" if row["success"] else "failed", row["run_id"], row["place"]),
                    _details(row),
                )
                for row in rows
            ]

    headings = "entry", "time", "workspace", "person", "operation", "outcome", "run", "channel", "details"
    return await send_csv(visit, "audit", headings, batches())


def _details(row: Row) -> str:
    if row["is_withheld"]:
        return "(withheld)"
    return "(erased)" if row["details"] is None else str(row["details"])


PAGE = Page("Audit", {"audit": entries, "audit.csv": export})
