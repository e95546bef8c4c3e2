"""Reads that share a round trip."""

import asyncio

import psycopg
import pytest

from core.db import planned, sql


def echo(value):
    return planned("SELECT %(value)s::int AS value, pg_backend_pid() || ' ' || now() AS trip", value=value)


async def test_reads_at_one_time_share_trips_and_each_gets_its_own_rows(db):
    asked = [[100 * reader + n for n in range(1 + reader % 3)] for reader in range(60)]
    answers = await asyncio.gather(*(db.read(*map(echo, values)) for values in asked))
    assert [[row["value"] for [row] in answer] for answer in answers] == asked
    assert 1 < len({row["trip"] for answer in answers for [row] in answer}) < 10


async def test_a_reader_that_fails_or_leaves_takes_no_other_with_it(db):
    left = asyncio.create_task(db.read(echo(1)))
    broken = asyncio.create_task(db.read(sql("SELECT 1 / 0")))
    sound = asyncio.create_task(db.read(echo(2)))
    await asyncio.sleep(0)
    left.cancel()
    assert (await sound)[0][0]["value"] == 2
    with pytest.raises(psycopg.errors.DivisionByZero):
        await broken


async def test_a_read_does_not_join_a_trip_that_has_left(db):
    await db.batch(sql("CREATE TABLE notes (text text)"))
    early = asyncio.create_task(db.read(sql("SELECT FROM notes")))
    await asyncio.sleep(0)
    await db.batch(sql("INSERT INTO notes VALUES ('new')"))
    assert await db.read(sql("SELECT text FROM notes")) == [[{"text": "new"}]]
    assert len(await early) == 1
