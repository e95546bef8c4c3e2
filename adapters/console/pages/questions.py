"""What the help desk solved, escalated and left unanswered, and which pages are missing."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence

from aiohttp import web

from adapters.console.csv_export import Cells, send_csv
from adapters.console.page import Page
from adapters.console.paging import ROWS
from adapters.console.visit import Visit
from core.base.concurrency import together
from core.base.db.store import PLAN_AFRESH
from core.helpdesk import store
from core.helpdesk.gaps import MOST_QUESTIONS, find_gaps
from core.ops.figures import periods
from core.ops.listings.places import Readable

STATES: dict[store.State, str] = {
    "solved": "Solved",
    "open": "Answered",
    "escalated": "Escalated",
    "unanswered": "Unanswered",
}
_GAPS_SHOWN, _EXPORTED_AT_ONCE = 10, 1000


def _period(visit: Visit) -> periods.Period:
    return periods.named(visit.text("period") or "30d")


def _states(visit: Visit) -> Sequence[store.State]:
    chosen = visit.choice("state", STATES)
    return [state for state in STATES if chosen in ("", state)]


async def questions(visit: Visit) -> web.Response:
    period, readable = _period(visit), await Readable.of(visit.viewer, visit.workspace_names())
    reach, before = readable.reach, visit.number("before")
    listing = store.listed(reach, period.start, _states(visit), ROWS + 1, before)
    (_, counted, rows), gaps = await together(
        visit.db.batch(PLAN_AFRESH, store.counts(reach.workspaces, period.start), listing),
        find_gaps(visit.db, reach, period.start, ["unanswered", "escalated"]),
    )
    counts = Counter[str]()
    for row in counted:
        counts[row["state"]] += row["count"]
    return await visit.render(
        "questions.html",
        periods=periods.OFFERED,
        period=period,
        states=STATES,
        counts=counts,
        gaps=gaps[:_GAPS_SHOWN],
        other_gaps=sum(map(len, gaps[_GAPS_SHOWN:])),
        newest=MOST_QUESTIONS if sum(map(len, gaps)) == MOST_QUESTIONS else None,
        rows=rows[:ROWS],
        older=rows[ROWS - 1]["id"] if len(rows) > ROWS else None,
        places=readable.places,
        has_desk=any(workspace.config.listen for workspace in visit.workspaces()),
    )


async def export(visit: Visit) -> web.StreamResponse:
    period, states, viewer = _period(visit), _states(visit), visit.viewer
    readable = await Readable.of(viewer, visit.workspace_names())
    what = f"{', '.join(states)}; {period.label}"
    await visit.db.batch(
        *(
            visit.services.audit.entry("questions.export", what, user=viewer.key, workspace=name)
            for name in readable.reach.workspaces
        )
    )

    async def batches() -> AsyncIterator[list[Cells]]:
        before = None
        while rows := await visit.db.rows(
            PLAN_AFRESH, store.listed(readable.reach, period.start, states, _EXPORTED_AT_ONCE, before)
        ):
            yield [
                (
                    *(row["sent_at"], row["workspace"], readable.places.name(row["audience"])),
                    *(row["speaker_name"], row["text"], STATES[row["state"]], row["changed_at"], row["link"]),
                )
                for row in rows
            ]
            before = rows[-1]["id"]

    headings = "asked", "workspace", "channel", "person", "question", "state", "changed", "link"
    return await send_csv(visit, "questions", headings, batches())


PAGE = Page("Questions", {"questions": questions, "questions.csv": export})
