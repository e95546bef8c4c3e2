"""The tally against the rows that it is derived from, on a company's 90 days from before the upgrade."""

import asyncio

import pytest

from benchmarks.console.fill import fill
from core.base.db import Database, migrate, sql
from core.base.errors import RefusalError
from core.ops.figures import periods, report, tally, wording
from core.ops.figures.store import Scope
from core.ops.run_list import filters, listing

WORKSPACES = ["analytics", "default", "engineering", "helpdesk"]
TRUTH = """SELECT count(*) FILTER (WHERE kind = 'turn') AS turns, count(*) FILTER (WHERE status = 'failed') AS failures,
    count(*) FILTER (WHERE kind = 'approval') AS approvals,
    (SELECT count(*) FROM feedback WHERE NOT up AND run_id = ANY(array_agg(runs.id))) AS downs,
    (SELECT sum(tokens) FROM spending WHERE at >= %(start)s) AS tokens,
    (SELECT sum(cost_usd) FROM spending WHERE at >= %(start)s) AS cost_usd,
    (SELECT coalesce(sum(tokens), 0) FROM spending WHERE at >= %(start)s AND model ~ 'in-house') AS unpriced_tokens
    FROM runs WHERE created_at >= %(start)s"""


async def agrees(db):
    for name, by in (
        ("24h", "model"),
        ("7d", "person"),
        ("90d", "agent"),
        ("45d", "person"),
        ("100d", "workspace"),
    ):
        period = periods.named(name)
        found = await report.read(db, Scope(WORKSPACES), period, by, 100)
        truth = await db.row(sql(TRUTH, start=period.start))
        for figures in (found.total, sum((group.figures for group in found.groups), report.Figures())):
            assert {name: getattr(figures, name) for name in truth} == pytest.approx(
                {name: float(value or 0) for name, value in truth.items()}
            )
    return found


async def test_figures_are_exact_after_an_upgrade_whoever_counts_and_however_often(
    empty_database_url, monkeypatch
):
    monkeypatch.setattr(tally, "RUNS_A_STEP", 120)
    await asyncio.to_thread(fill, empty_database_url, 900, "slack:T0TEAM")
    async with Database(empty_database_url) as db:
        # A `/forget` has taken the journals, and the agents are still known.
        await db.batch(sql("DELETE FROM journal WHERE run_id < 400"))
        await migrate(db)
        early = await report.read(db, Scope(WORKSPACES), periods.named("90d"), "agent", 100)
        assert "are still being counted" in report.caveats(early)[-1]

        interrupted = asyncio.create_task(tally.catch_up(db, 60))
        others = asyncio.gather(tally.catch_up(db, 60), tally.catch_up(db, 60))
        await db.batch(sql("SELECT FROM tallied FOR UPDATE"))
        interrupted.cancel()
        assert await others == [None, None]
        found = await agrees(db)
        by_agent = await report.read(db, Scope(WORKSPACES), periods.named("100d"), "agent", 100)
        assert [group.figures.turns for group in by_agent.groups if not group.key] == [0]
        exact = await db.row(
            sql("""SELECT percentile_disc(ARRAY[0.5, 0.95]) WITHIN GROUP (
                ORDER BY extract(epoch FROM finished_at - created_at)::float) AS seconds
            FROM runs WHERE kind = 'turn' AND status = 'done' AND NOT outline @> '[{"name": "wait"}]'""")
        )
        assert [found.total.answer_time(share) for share in (0.5, 0.95)] == pytest.approx(
            exact["seconds"], rel=0.15
        )

        # Thumbs are taken back, and the previous release ran for a while, which counts nothing.
        await db.batch(
            sql("DELETE FROM feedback WHERE run_id > 300"),
            sql(
                "UPDATE tallied SET runs_to = 500, spending_to = (SELECT created_at FROM runs WHERE id = 500)"
            ),
            sql("TRUNCATE totals, run_figures"),
            sql("UPDATE tallied SET runs_from = runs_to, spending_from = spending_to"),
        )
        await asyncio.gather(tally.catch_up(db, 60), tally.catch_up(db, 60))
        await agrees(db)
        await db.batch(sql("DELETE FROM feedback WHERE run_id > 100"))
        found = await agrees(db)

        # An inquiry was removed while it was being counted, so the trigger did not see its row.
        await db.batch(
            sql("""INSERT INTO run_figures VALUES (9999, now(), true, false, false, 0, 0, 0, NULL, NULL,
                'default', 'inquiry', 'waiting', '', '', '')""")
        )
        await tally.catch_up(db)
        assert not await db.rows(sql("SELECT FROM run_figures WHERE id = 9999"))

        wanted, listed, before = await filters.read(db, WORKSPACES, {"kind": "turn"}), [], None
        while page := (await listing.read(db, wanted, 250, before)).runs:
            listed, before = listed + [run.id for run in page], page[-1].id
        assert len(listed) == found.total.turns and listed == sorted(set(listed), reverse=True)
        failed = await db.rows(sql("SELECT id FROM runs WHERE status = 'failed' ORDER BY id DESC LIMIT 3"))
        monkeypatch.setattr(listing, "_LOOKED_AT", 2)
        rare = await listing.read(db, await filters.read(db, None, {"status": "failed"}), 3)
        assert failed and [run.id for run in rare.runs] == [row["id"] for row in failed]


@pytest.mark.parametrize(
    ("given", "cure"),
    [
        ({"period": "soon"}, "such as `7d`"),
        ({"period": "999999d"}, "366 days at most"),
        ({"to": "2026-02-03"}, "the first day too"),
        ({"from": "2999-01-01"}, "still to come"),
        ({"from": "03/04/2026"}, "its year first"),
        ({"from": "2026-02-30"}, "such as 2026-03-31"),
        ({"from": "2026-03-02", "to": "2026-03-01"}, "Swap them"),
        ({"from": "9999-12-31", "to": "9999-12-31"}, "such as 2026-03-31"),
    ],
)
def test_a_bad_period_is_refused_with_its_cure(given, cure):
    with pytest.raises(RefusalError, match=cure):
        filters.read_period(given)


@pytest.mark.parametrize(
    "typed", ["2026-03-04", " 2026/3/4 ", "2026.03.04", "20260304", "2026\u201303\u201304"]
)
def test_a_date_is_read_however_it_is_punctuated(typed):
    assert periods.between(typed, typed).label == "2026-03-04"


def test_a_duration_is_rounded_into_the_next_unit():
    written = [wording.duration(seconds) for seconds in (0.34, 0.9996, 95, 119.97, 3599, 7500, 6.9 * 86400)]
    assert written == ["340 ms", "1.0 s", "95 s", "2 min", "1 h", "2 h 5 min", "7 days"]
