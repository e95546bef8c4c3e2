import asyncio
import random

import psycopg
import pytest

from core.base.db import Database, sql
from tests.harness import until


def add(text):
    return sql("INSERT INTO notes VALUES (%(text)s || '%%') RETURNING *", text=text, unused=1)


async def texts(db):
    return [row["text"] for row in await db.rows(sql("SELECT text FROM notes ORDER BY text"))]


@pytest.fixture
async def single(db, database_url):
    """A database that does everything on one connection."""
    async with Database(database_url, connections=1) as single:
        yield single


async def test_values_stay_text_and_a_repeated_statement_is_prepared(single):
    given = ["it's", "$1 %s %(text)s", "\\'); DROP TABLE notes; --", "", "é", "f"]
    assert [(await single.row(add(text)))["text"] for text in given] == [f"{text}%" for text in given]
    prepared = await single.rows(sql("SELECT statement FROM pg_prepared_statements"))
    assert prepared == [{"statement": "INSERT INTO notes VALUES ($1 || '%') RETURNING *"}]


async def test_statements_that_came_first_give_way_to_those_in_use(single):
    for number in range(150):
        early = sql(f"SELECT {number}, %(text)s::text", text="")
        await single.batch(early, early, add(str(number)))
    late = sql("SELECT 1 / %(number)s AS late", number=0)
    for _ in range(3):
        with pytest.raises(psycopg.errors.DivisionByZero):
            await single.batch(late, early)
    uses = "SELECT statement, generic_plans + custom_plans AS uses FROM pg_prepared_statements"
    prepared = {row["statement"]: row["uses"] for row in await single.rows(sql(uses))}
    assert len(prepared) == 100 and "SELECT 1 / $1 AS late" in prepared
    assert prepared["INSERT INTO notes VALUES ($1 || '%') RETURNING *"] == 149


async def test_a_failed_transaction_stores_nothing_and_raises_its_own_error(single):
    for _ in range(3):
        with pytest.raises(psycopg.errors.UniqueViolation):
            await single.batch(add("twice"), add("twice"), *(add(str(n)) for n in range(200)))
    await single.batch(add("twice"), add("once"))
    assert await texts(single) == ["once%", "twice%"]


async def test_a_commit_that_fails_is_an_error(single):
    await single.batch(sql("ALTER TABLE notes ADD UNIQUE (count) DEFERRABLE INITIALLY DEFERRED"))
    with pytest.raises(psycopg.errors.UniqueViolation):
        await single.batch(add("one"), add("two"))
    assert await texts(single) == []


async def test_a_statement_that_a_failure_left_unprepared_runs_later(single):
    await single.batch(add("one"))
    with pytest.raises(psycopg.errors.DivisionByZero):
        await single.batch(sql("SELECT 1 / 0"), add("two"))
    await single.batch(add("three"))
    assert await texts(single) == ["one%", "three%"]


async def test_large_values_and_large_results_pass_each_other(single):
    echo = sql("SELECT %(text)s::text AS text", text="x" * 2**22)
    assert await single.batch(echo, echo, echo) == [[dict(echo.params)]] * 3


async def test_a_value_that_cannot_be_sent_undoes_the_statements_before_it(single):
    with pytest.raises(psycopg.ProgrammingError, match="cannot adapt"):
        await single.batch(add("first"), add(object()))
    assert await texts(single) == []


async def test_a_transaction_that_is_cancelled_half_sent_stores_nothing(db, single):
    slow, too_much_for_the_socket = (
        sql("SELECT pg_sleep(30)"),
        sql("SELECT length(%(text)s)", text="x" * 2**22),
    )
    sending = asyncio.create_task(single.batch(add("first"), slow, too_much_for_the_socket, add("last")))
    await until(
        lambda: db.rows(
            sql("SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
        )
    )
    sending.cancel()
    with pytest.raises(asyncio.CancelledError):
        await sending
    assert await texts(single) == []


async def test_a_migration_costs_no_transaction_and_repeats_none(db, single):
    for text in "abc":
        await single.batch(add(text))
    await db.batch(sql("ALTER TABLE notes ADD COLUMN later int"))
    _, [row] = await single.batch(sql("INSERT INTO notes VALUES ('d')"), add("e"))
    assert "later" in row and await texts(db) == ["a%", "b%", "c%", "d", "e%"]


async def test_one_transaction_s_settings_reach_no_other(single):
    show = sql("SELECT current_setting('enable_seqscan') AS setting")
    local = sql("SELECT set_config('enable_seqscan', 'off', true)")
    answers = await asyncio.gather(single.row(local, show), single.row(show), single.row(show, show))
    assert [row["setting"] for row in answers] == ["off", "on", "on"]


async def test_a_long_queue_is_not_taken_for_an_outage(database_url):
    async with Database(database_url, connections=1) as db:
        await db.rows(sql("SELECT 1"))
        db._pool.timeout = 0.2
        answers = await asyncio.gather(*(db.rows(sql("SELECT pg_sleep(0.1)")) for _ in range(6)))
    assert len(answers) == 6


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
async def test_after_any_failure_or_cancellation_each_statement_gets_its_own_rows(single, monkeypatch):
    """Failures strike at every point of a pipeline, and the one connection is used again after each."""
    # On a busy event loop psycopg yields at more points.
    monkeypatch.setattr("psycopg.waiting.MAX_BUSY_TIME", 0)
    rng, committed, uncertain = random.Random(1), set(), set()
    for number in range(400):
        names = [f"{number}a", f"{number}b"]
        statements = [
            add(names[0]),
            *(sql("SELECT %(n)s::int", n=n) for n in range(rng.randrange(20))),
            add(names[1]),
        ]
        if fails := rng.random() < 0.5:
            statements.insert(rng.randrange(len(statements)), sql("SELECT 1 / %(zero)s", zero=0))
        sending = asyncio.create_task(single.batch(*statements))
        for _ in range(rng.choice([0, 0, 1, 2])):
            for _ in range(rng.randrange(12)):
                await asyncio.sleep(0)
            sending.cancel()
        try:
            await sending
            committed.update(names)
        except psycopg.errors.DivisionByZero:
            assert fails
        except asyncio.CancelledError:
            uncertain.update([] if fails else names)
        assert await single.rows(sql("SELECT %(n)s::int AS n", n=number)) == [{"n": number}]
    stored = {text.rstrip("%") for text in await texts(single)}
    assert committed and committed <= stored <= committed | uncertain
    assert {name[:-1] for name in stored if name[-1] == "a"} == {
        name[:-1] for name in stored if name[-1] == "b"
    }


async def test_the_loser_of_a_deadlock_is_sent_again_and_applied_once(db):
    await db.batch(sql("CREATE TABLE counters AS SELECT id, 0 AS n FROM generate_series(1, 2) AS id"))
    # Each waits until the other has taken its first row. A sequence shows that across transactions.
    await db.batch(sql("CREATE SEQUENCE arrivals"))
    meet = sql(
        """DO $$ BEGIN PERFORM nextval('arrivals');
        WHILE (SELECT last_value FROM arrivals) < 2 LOOP PERFORM pg_sleep(0.01); END LOOP; END $$"""
    )
    one, two = (sql("UPDATE counters SET n = n + 1 WHERE id = %(id)s", id=row) for row in (1, 2))
    await asyncio.gather(db.batch(one, meet, two), db.batch(two, meet, one))
    assert await db.rows(sql("SELECT n FROM counters")) == [{"n": 2}, {"n": 2}]
    assert (await db.row(sql("SELECT last_value FROM arrivals")))["last_value"] > 2
