"""Statements that keep their plan."""

import psycopg
import pytest

from core.db import Database, planned, sql


@pytest.fixture
async def db(database_url, monkeypatch):
    monkeypatch.setattr("core.db.database.CONNECTIONS", 2)
    async with Database(database_url) as db:
        await db._pool.wait()
        await db.batch(sql("CREATE TABLE notes (text text UNIQUE)"))
        yield db


def add(text):
    return planned("INSERT INTO notes VALUES (%(text)s || '%%') RETURNING *", text=text, unused=1)


async def test_values_stay_text_and_a_connection_plans_once(db):
    texts = ["it's", "$1 %s %(text)s", "\\'); DROP TABLE notes; --", "", "é", "f"]
    assert [await db.row(add(text)) for text in texts] == [{"text": f"{text}%"} for text in texts]
    plans = await db.rows(sql("SELECT generic_plans > 1 AS kept, custom_plans FROM pg_prepared_statements"))
    assert plans == [{"kept": True, "custom_plans": 0}]


async def test_a_failed_transaction_leaves_the_plan_usable(db):
    for _ in range(2):
        with pytest.raises(psycopg.errors.UniqueViolation):
            await db.batch(add("twice"), add("twice"))
    assert await db.row(add("twice")) == {"text": "twice%"}


@pytest.mark.parametrize("upset", ["DEALLOCATE ALL", "ALTER TABLE notes ADD COLUMN IF NOT EXISTS later int"])
async def test_a_pooler_or_a_migration_costs_no_transaction_and_repeats_none(db, upset):
    await db.batch(add("a"))
    await db.batch(add("b"))
    await db.batch(sql(upset))
    await db.batch(sql(upset))
    await db.batch(sql("INSERT INTO notes VALUES ('c')"), add("d"))
    assert len(await db.rows(sql("SELECT FROM notes"))) == 4
