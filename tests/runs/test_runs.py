"""The promises of a run, with real workers and kinds of run that the tests define."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from core.base.db import Database, as_json, migrate, sql
from core.base.errors import UnavailableError
from core.runs import Ending, LeaseLost, NewRun, Origin, Run, Suspend, Wakeups, Worker, store
from core.runs import worker as worker_module
from tests.harness import until


class Kind:
    def __init__(self, advance):
        self.advance = advance
        self.endings = []

    async def wind_up(self, run, ending):
        self.endings.append((run.key, ending))


@pytest.fixture
def working(db, servers):
    @asynccontextmanager
    async def start(advance, slots=8):
        kind = Kind(advance)
        async with (
            Wakeups(servers[1]) as wakeups,
            Worker(db, wakeups, {"test": kind}, ["here"], slots=slots, lease_seconds=2, drain_seconds=0),
        ):
            yield kind

    return start


async def start(db, key, lane=None, workspace="w", surface="here"):
    origin = Origin(workspace, "test:channel", surface, "test:thread", "test:person")
    row = await db.row(store.start(NewRun(key, "test", origin, key, lane)))
    return row and row["id"]


async def reaches(db, key, status):
    query = sql("SELECT * FROM runs WHERE key = %(key)s AND status = %(status)s", key=key, status=status)
    return await until(lambda: db.row(query))


def claim(db, lease=timedelta(seconds=10)):
    scope = {"surfaces": ["here"], "kinds": ["test"], "held": [], "load": {}}
    return db.rows(store.claim(worker="test", free=9, share=9, free_for_triggers=9, lease=lease, **scope))


async def test_replicas_that_start_together_apply_each_migration_once(empty_database_url):
    async def replica():
        async with Database(empty_database_url) as db:
            return await migrate(db)

    applied = [name for names in await asyncio.gather(*(replica() for _ in range(5))) for name in names]
    assert len(applied) == len(set(applied)) > 0
    assert await replica() == []


async def test_a_key_starts_one_run(db):
    assert sum(map(bool, await asyncio.gather(*(start(db, "same") for _ in range(8))))) == 1


async def test_a_holder_whose_lease_was_taken_stores_nothing(db):
    await start(db, "a")
    [first] = await claim(db, lease=timedelta(0))
    [second] = await claim(db)
    late, current = (Run(db, row, timedelta(seconds=10)) for row in (first, second))
    late.record("step", "late")
    with pytest.raises(LeaseLost):
        await late.checkpoint()
    with pytest.raises(LeaseLost):
        await late.checkpoint()
    current.record("step", "current")
    await current.checkpoint()
    assert await db.rows(store.journal(current.id)) == [{"step": "step", "payload": "current"}]


async def test_a_call_that_changes_nothing_begins_before_the_commit_and_ends_after_it(db):
    run_id = await start(db, "a")
    run = Run(db, (await claim(db))[0], timedelta(seconds=10))
    run.record("opening", 1)
    with pytest.raises(ZeroDivisionError):
        async with run.checkpoint_meanwhile():
            raise ZeroDivisionError
    assert await db.rows(store.journal(run_id)) == [{"step": "opening", "payload": 1}]

    await db.batch(store.release(run_id, run.fence))
    run.record("late", 2)
    with pytest.raises(LeaseLost):
        async with run.checkpoint_meanwhile():
            pass


async def test_a_lane_goes_one_at_a_time_in_order_across_workers(db, working):
    events = []

    async def advance(run):
        events.append(("began", run.key))
        await run.db.rows(sql("SELECT 1"))
        events.append(("ended", run.key))

    for number in range(12):
        await start(db, str(number), lane="one")
    async with working(advance), working(advance), working(advance):
        await reaches(db, "11", "done")
    assert events == [(event, str(number)) for number in range(12) for event in ("began", "ended")]


async def test_a_waiting_run_is_only_a_row_and_gives_way_in_its_lane(db, working):
    async def advance(run):
        if run.key == "waits" and not run.signals:
            raise Suspend
        return run.signals

    waiting = await start(db, "waits", lane="one")
    await start(db, "next", lane="one")
    async with working(advance, slots=1):
        await reaches(db, "next", "done")
    row = await reaches(db, "waits", "waiting")
    assert (row["worker"], row["due_at"]) == (None, None)
    await db.batch(store.signal(waiting, "go"))
    async with working(advance):
        assert (await reaches(db, "waits", "done"))["result"] == ["go"]


async def test_a_signal_that_comes_while_the_run_is_suspending_wakes_it(db, working):
    async def advance(run):
        if not run.signals:
            await db.batch(store.signal(run.id, "early"))
            raise Suspend
        return run.signals

    await start(db, "a")
    async with working(advance):
        assert (await reaches(db, "a", "done"))["result"] == ["early"]


async def test_a_parent_and_its_children_share_one_slot(db, working):
    async def advance(run):
        return [run.join(name, "test", name).result for name in "xyz"] if run.key == "parent" else run.input

    await start(db, "parent")
    async with working(advance, slots=1):
        assert (await reaches(db, "parent", "done"))["result"] == ["x", "y", "z"]


async def test_ending_a_run_reaches_its_running_child(db, working):
    async def advance(run):
        return run.join("child", "test", None) if run.key == "parent" else await asyncio.Event().wait()

    parent, ending = await start(db, "parent"), Ending("stopped", "Enough.")
    async with working(advance) as kind:
        await reaches(db, "parent/child", "running")
        await db.batch(store.end(parent, ending))
        await reaches(db, "parent/child", "stopped")
        await reaches(db, "parent", "stopped")
    assert dict(kind.endings) == {"parent": ending, "parent/child": ending}


async def test_a_busy_workspace_leaves_room_for_another(db, working):
    async def advance(run):
        if run.origin.workspace == "busy":
            await asyncio.Event().wait()

    for number in range(30):
        await start(db, f"busy {number}", lane=str(number), workspace="busy")
    async with working(advance, slots=5):
        await reaches(db, "busy 3", "running")
        await start(db, "quiet", lane="quiet", workspace="quiet")
        await reaches(db, "quiet", "done")


async def test_an_outage_puts_a_run_off_and_a_bug_winds_it_up(db, working):
    async def advance(run):
        if run.key == "bug":
            raise KeyError("private detail")
        if not run.resumed:
            raise UnavailableError("Not now.")

    await start(db, "outage")
    await start(db, "bug")
    async with working(advance) as kind:
        await reaches(db, "outage", "done")
        await reaches(db, "bug", "failed")
    [(key, ending)] = kind.endings
    assert key == "bug" and "private" not in ending.reason


async def test_a_stop_does_not_wait_for_a_run_that_is_put_off(db):
    run_id = await start(db, "put off")
    [held] = await claim(db)
    await db.batch(store.release(run_id, held["fence"], 3600))
    assert not await claim(db)
    await db.batch(store.end(run_id, Ending("stopped", "Stopped.")))
    assert [row["id"] for row in await claim(db)] == [run_id]


async def test_a_run_that_keeps_killing_workers_is_given_up(db, working):
    await start(db, "poison")
    await db.batch(sql("UPDATE runs SET crashes = %(n)s, status = 'running'", n=worker_module.MAX_CRASHES))
    async with working(lambda run: pytest.fail("It ran again.")) as kind:
        await reaches(db, "poison", "failed")
    assert "died" in kind.endings[0][1].reason


async def test_a_worker_leaves_other_surfaces_alone(db):
    await start(db, "theirs", surface="elsewhere")
    await start(db, "ours")
    assert [row["key"] for row in await claim(db)] == ["ours"]


async def test_arq_carries_a_wake_up_to_another_process(servers, tmp_path):
    woken, surface = asyncio.Event(), str(tmp_path)
    async with Wakeups(servers[1]) as gateway, Wakeups(servers[1]) as worker:
        listening = asyncio.create_task(worker.listen(surface, lambda: bool(woken.set())))
        gateway.wake(surface)
        await asyncio.wait_for(woken.wait(), 30)
        listening.cancel()


async def test_stored_json_can_be_queried_whatever_text_it_holds(db):
    query = sql("SELECT %(value)s::json ->> 'text' AS text", value=as_json({"text": "a\0b \\u0000 \\\0"}))
    assert await db.rows(query) == [{"text": "a\ufffdb \\u0000 \\\ufffd"}]


async def test_a_child_started_while_its_parent_is_being_stopped_does_no_work(db, working):
    async def advance(run):
        assert run.key == "parent"
        await db.batch(store.end(run.id, Ending("stopped", "Enough.")))
        run.join("child", "test", None)

    await start(db, "parent")
    async with working(advance):
        await reaches(db, "parent/child", "stopped")
