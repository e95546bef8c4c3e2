"""The audit: its entries by filter, the last check of its chain, and an export."""

from collections.abc import AsyncIterator
from dataclasses import asdict
from datetime import date, datetime, time, timedelta

from aiohttp import web

from adapters.console.csv_export import Cells, send_csv
from adapters.console.page import Page
from adapters.console.paging import ROWS
from adapters.console.visit import Visit
from core.base.errors import RefusalError
from core.ops.figures.people import find
from core.ops.listings import audit as listing
from core.ops.listings import people
from core.safety.audit import store
from core.safety.audit.check import check_state
from core.safety.audit.store import Filter

_OUTCOMES = {"ok": True, "failed": False}


async def _filter(visit: Visit) -> Filter:
    """The operator also sees the entries of workspaces that are gone, and those about all of them."""
    names, person = visit.workspaces(), visit.text("person")
    is_whole = visit.viewer.is_operator and not visit.text("workspace")
    is_key = person.lower() in ("", "operator")
    return Filter(
        None if is_whole else names,
        user=(person.lower() or None) if is_key else await find(visit.db, names, person),
        operation=visit.text("operation") or None,
        success=_OUTCOMES.get(visit.choice("outcome", _OUTCOMES)),
        run=visit.number("run"),
        since=_midnight(visit, "from"),
        until=_midnight(visit, "to", days_later=1),
    )


def _midnight(visit: Visit, name: str, days_later: int = 0) -> datetime | None:
    if not (typed := visit.text(name)):
        return None
    try:
        return datetime.combine(date.fromisoformat(typed) + timedelta(days_later), time(), visit.time_zone)
    except (ValueError, OverflowError):
        raise RefusalError(f"Give `{name}` as a date, such as 2026-03-31.") from None


async def entries(visit: Visit) -> web.Response:
    viewer = visit.viewer
    rows = await listing.latest(viewer, await _filter(visit), ROWS + 1, visit.number("before"))
    named = [(row["workspace"], key) for row in rows for key in (row["person"] or "").split(",") if key]
    return await visit.render(
        "audit.html",
        rows=rows[:ROWS],
        older=rows[ROWS - 1]["position"] if len(rows) > ROWS else None,
        names=await people.names(viewer, visit.services.chat, named),
        operations=[row["operation"] for row in await visit.db.rows(store.operations(visit.workspaces()))],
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
            for name in visit.workspaces()
        )
    )

    async def batches() -> AsyncIterator[list[Cells]]:
        async for rows in listing.pages(viewer, wanted):
            yield [
                (
                    *(row["position"], row["at"], row["workspace"], row["person"], row["operation"]),
                    *("ok" if row["success"] else "failed", row["run_id"], row["place"]),
                    "(withheld)"
                    if row["is_withheld"]
                    else "(erased)"
                    if row["details"] is None
                    else row["details"],
                )
                for row in rows
            ]

    headings = "entry", "time", "workspace", "person", "operation", "outcome", "run", "channel", "details"
    return await send_csv(visit, "audit", headings, batches())


PAGE = Page("Audit", {"audit": entries, "audit.csv": export})
