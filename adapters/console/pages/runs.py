"""What is running or stuck, the list of all runs, and one run."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from aiohttp import web

from adapters.console.csv_export import Cells, send_csv
from adapters.console.errors import NotFoundError
from adapters.console.page import Page
from adapters.console.paging import ROWS
from adapters.console.visit import Visit
from core.chat import TURN
from core.ops.console.actions import retry_command
from core.ops.figures import periods, report
from core.ops.run_list import detail, export, filters, listing, stuck, words
from core.ops.run_list.listing import Listing
from core.ops.store import UNFINISHED
from core.ops.telemetry import outline

STUCK_ROWS, MAX_STUCK_ROWS = 10, 200
_FILTERS = ("agent", "model", "person", "period", "from", "to", "kind", "status", "thumb", "all")


@dataclass(frozen=True)
class _Found:
    listing: Listing
    is_search_cut: bool


async def _find(visit: Visit, most: int) -> _Found:
    workspaces, among, is_cut = visit.workspace_names(), None, False
    wanted = await filters.read(visit.db, workspaces, {name: visit.text(name) for name in _FILTERS})
    if searched := visit.text("q"):
        among, is_cut = await words.search(visit.viewer, workspaces, searched)
    return _Found(await listing.read(visit.db, wanted, most, visit.number("before"), among), is_cut)


async def runs(visit: Visit) -> web.Response:
    """A number is a run's if there is such a run, and otherwise a word."""
    number = outline.number(visit.text("q"))
    if number and await detail.exists(visit.viewer, number):
        return web.Response(status=303, headers={"Location": visit.url(f"runs/{number}")})
    workspaces, found = visit.workspace_names(), await _find(visit, ROWS)
    is_filtered = any(map(visit.text, (*_FILTERS, "q", "before")))
    all_stuck = bool(visit.text("stuck"))
    in_hand = (
        None
        if is_filtered
        else await stuck.read(visit.db, workspaces, MAX_STUCK_ROWS if all_stuck else STUCK_ROWS)
    )
    shown = [*found.listing.runs, *(run for run, _ in (in_hand.stuck if in_hand else ()))]
    agents, models = await report.choices(visit.db, workspaces)
    missing_before = found.listing.missing_before
    return await visit.render(
        "runs.html",
        listing=found.listing,
        still_counting=missing_before and report.still_counting(missing_before),
        most_matches=found.is_search_cut and words.MAX_MATCHES,
        most_exported=export.MAX_ROWS,
        words=await words.read(visit.viewer, visit.services.audit, shown),
        in_hand=in_hand,
        is_filtered=is_filtered,
        agents=agents,
        models=models,
        kinds=sorted(visit.services.registry.run_kinds),
        statuses=filters.STATUSES,
        periods=periods.OFFERED,
    )


async def runs_as_csv(visit: Visit) -> web.StreamResponse:
    found = (await _find(visit, export.MAX_ROWS)).listing.runs
    said = await words.read(visit.viewer, visit.services.audit, found)

    async def batches() -> AsyncIterator[list[Cells]]:
        yield [export.cells(run, said[run.id]) for run in found]

    return await send_csv(visit, "runs", export.HEADINGS, batches())


async def run(visit: Visit) -> web.Response:
    run_id = int(visit.request.match_info["id"])
    if (found := await detail.read(visit.viewer, visit.services.audit, run_id, visit.number("call"))) is None:
        raise NotFoundError("Your workspaces have no run with that number.")
    tree = found.run.outline
    is_open = tree.status in UNFINISHED
    return await visit.render(
        "run.html",
        detail=found,
        lines=list(outline.in_order(tree)),
        may_stop=is_open and found.visibility and tree.kind not in visit.services.registry.standing_kinds,
        may_retry=found.words and await retry_command(visit.db, run_id),
        may_save=not is_open and found.words and tree.kind == TURN and not tree.joined,
    )


PAGE = Page("Runs", {"runs": runs, "runs.csv": runs_as_csv, "runs/{id:[0-9]{1,18}}": run})
