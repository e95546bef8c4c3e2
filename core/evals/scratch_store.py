"""The scratch schema: a second, empty set of Watchbill's tables in the live database, which one eval has to itself.

A schema needs no right to create databases, works behind a pooler, and is no part of a backup.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import LiteralString, cast

from psycopg import errors
from psycopg.sql import Identifier

from core.base.concurrency import Background
from core.base.db import Database, DatabaseDownError, Row, Sql, sql
from core.base.db.migrate import migrations
from core.base.errors import WatchbillError

log = logging.getLogger(__name__)

PREFIX = "watchbill_eval_"
ABANDONED_AFTER = timedelta(minutes=5)
_HEARTBEAT_SECONDS, _SWEEP_SECONDS = 20, 300
_SCHEMAS = sql(
    "SELECT nspname AS name FROM pg_namespace WHERE nspname ~ %(pattern)s AND pg_has_role(nspowner, 'USAGE')",
    pattern=f"^{PREFIX}[0-9a-f]{{16}}$",
)


def _trusted(text: str) -> LiteralString:
    return cast(LiteralString, text)  # type: ignore[redundant-cast]


def _quoted(name: str) -> LiteralString:
    return _trusted(Identifier(name).as_string())


class ScratchDatabase(Database):
    """Runs every transaction in the scratch schema."""

    def __init__(self, url: str, schema: str, live_schema: str, search_path: str) -> None:
        super().__init__(url)
        self.live_schema = _quoted(live_schema)
        # The live schema stays on the path, for pgvector's types. So that no name can ever fall through to it, this
        # reads a table of the scratch schema: it fails if that is gone, and keeps it from going until the commit.
        self._enter = sql(
            f"""SELECT set_config('search_path', %(path)s, true), set_config('synchronous_commit', 'off', true),
                (SELECT count(*) FROM {_quoted(schema)}.heartbeat)""",
            path=f"{schema}, {search_path}",
        )

    async def batch(self, *statements: Sql) -> list[list[Row]]:
        try:
            return (await super().batch(self._enter, *statements))[1:]
        except errors.UndefinedTable as error:
            raise WatchbillError("The eval stood still for so long that its tables were removed.") from error

    async def urgent_rows(self, statement: Sql) -> list[Row]:
        return await self.rows(statement)


@asynccontextmanager
async def scratch_database(url: str, live: Database) -> AsyncIterator[ScratchDatabase]:
    """Make a scratch schema, and drop it afterwards. `live` must be migrated, so that it has pgvector."""
    await drop_abandoned(live)
    schema = PREFIX + secrets.token_hex(8)
    [here] = await live.rows(sql("SELECT current_schema() AS schema, current_setting('search_path') AS path"))
    try:
        await live.batch(_create(schema))
    except errors.InsufficientPrivilege as error:
        raise WatchbillError(
            "An eval works in a schema of its own, which this PostgreSQL user may not create. Have an administrator "
            "run GRANT CREATE ON DATABASE for it, or unset DATABASE_URL to use the embedded server."
        ) from error
    try:
        async with (
            ScratchDatabase(url, schema, here["schema"], here["path"]) as db,
            Background() as background,
        ):
            background.start(_keep_beating(db))
            yield db
    finally:
        with suppress(DatabaseDownError):
            await live.batch(_drop(schema))


def _create(schema: str) -> Sql:
    """One transaction, so that the schema is whole or absent."""
    steps = [
        f"CREATE SCHEMA {schema}",
        f"SELECT set_config('search_path', '{schema}, ' || current_setting('search_path'), true)",
        "CREATE TABLE heartbeat (at timestamptz PRIMARY KEY)",
        *migrations().values(),
        "INSERT INTO heartbeat VALUES (clock_timestamp())",
    ]
    return sql(_trusted("\n;\n".join(steps)))


def _drop(schema: str) -> Sql:
    """The heartbeat goes first, as every transaction locks that first."""
    name = _quoted(schema)
    return sql(f"DROP TABLE IF EXISTS {name}.heartbeat; DROP SCHEMA IF EXISTS {name} CASCADE")


async def _keep_beating(db: ScratchDatabase) -> None:
    while True:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        with suppress(DatabaseDownError):
            await db.batch(sql("UPDATE heartbeat SET at = now()"))


async def drop_abandoned(live: Database) -> None:
    """Drop the schemas of evals that were killed."""
    for row in await live.rows(_SCHEMAS):
        is_old = sql(
            f"SELECT FROM {_quoted(row['name'])}.heartbeat WHERE at < now() - %(age)s", age=ABANDONED_AFTER
        )
        # Its eval may have ended meanwhile.
        with suppress(errors.UndefinedTable):
            if await live.rows(is_old):
                await live.batch(_drop(row["name"]))


async def keep_dropping_abandoned(live: Database) -> None:
    """A scratch schema may hold people's words, so its removal does not wait for the next eval."""
    while True:
        try:
            await drop_abandoned(live)
        except (DatabaseDownError, errors.Error) as error:
            log.warning("Cannot look for the tables of killed evals: %s", error)
        await asyncio.sleep(_SWEEP_SECONDS)
