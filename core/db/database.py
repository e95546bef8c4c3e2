"""Statements, and the pool that runs them.

A transaction is a list of statements sent as one message. It costs one round trip, and a process that
freezes or dies can never leave it open with locks held.
"""

import asyncio
import hashlib
import json
import logging
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self
from weakref import WeakKeyDictionary

import psycopg
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from core.errors import UnavailableError, WatchbillError
from core.records import dump

log = logging.getLogger(__name__)

Row = dict[str, Any]
CONNECTIONS = 6
WAIT_SECONDS = 5
# A `json` column takes it, but every operator on that value then fails.
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")
# A pooler has swapped the session, or a migration has changed the columns behind a `*`.
_PLAN_FAULTS = (
    psycopg.errors.InvalidSqlStatementName,
    psycopg.errors.DuplicatePreparedStatement,
    psycopg.errors.FeatureNotSupported,
)
_UNPLANNED_SECONDS = 600


class DatabaseDownError(UnavailableError):
    """The transaction may or may not have been committed."""


@dataclass(frozen=True)
class Sql:
    text: str
    params: Mapping[str, Any]
    keeps_plan: bool = False


def sql(text: str, /, **params: Any) -> Sql:
    return Sql(text, {name: _storable(value) for name, value in params.items()})


def planned(text: str, /, **params: Any) -> Sql:
    """For a statement that every turn sends: a connection plans it once, without seeing its values.

    Each parameter takes its type from where it first stands, so cast any that could be mistaken.
    """
    return Sql(text, sql(text, **params).params, keeps_plan=True)


@lru_cache(256)
def _plan(text: str) -> tuple[str, str]:
    """The statement that prepares `text`, and the one that then runs it."""
    name = f"plan_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    params = list(dict.fromkeys(_PLACEHOLDER.findall(text)))
    body = text % {param: f"${number}" for number, param in enumerate(params, 1)} if params else text
    arguments = f"({', '.join(f'%({param})s' for param in params)})" if params else ""
    return f"PREPARE {name} AS {body}", f"EXECUTE {name}{arguments}"


def as_json(value: object) -> str:
    """For a `json` column. Unlike `jsonb`, it keeps key order, which cached prompts depend on."""
    return _ESCAPED_NUL.sub(lambda match: match[1] or "\ufffd", json.dumps(dump(value), ensure_ascii=False))


def _storable(value: Any) -> Any:
    """PostgreSQL refuses NUL and half a surrogate pair, and either would lose the whole message."""
    if isinstance(value, str):
        return value.replace("\0", "\ufffd").encode(errors="replace").decode()
    return [_storable(item) for item in value] if isinstance(value, list) else value


class Database:
    def __init__(self, url: str, name: str = "watchbill") -> None:
        """`name` shows in `pg_stat_activity`."""
        self._url = url
        self._options: dict[str, Any] = {
            "application_name": name,
            "autocommit": True,
            "prepare_threshold": None,
            "client_encoding": "utf8",
            "connect_timeout": WAIT_SECONDS,
            "keepalives_idle": 10,
            "tcp_user_timeout": 20_000,
        }
        self._pool = AsyncConnectionPool(
            url,
            kwargs=self._options,
            min_size=2,
            max_size=CONNECTIONS,
            timeout=WAIT_SECONDS,
            # Giving up soon keeps the pool's back-off short: the next query starts a fresh attempt.
            reconnect_timeout=2,
            open=False,
        )
        self._prepared: WeakKeyDictionary[psycopg.AsyncConnection[Any], set[str]] = WeakKeyDictionary()
        self._unplanned_until = 0.0

    async def __aenter__(self) -> Self:
        try:
            # The pool hides why it cannot connect.
            await (await psycopg.AsyncConnection.connect(self._url, **self._options)).close()
        except psycopg.ProgrammingError:
            raise WatchbillError(
                "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        except psycopg.OperationalError as error:
            raise DatabaseDownError(f"Cannot reach PostgreSQL. Check DATABASE_URL. {error}") from error
        await self._pool.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()

    async def batch(self, *statements: Sql) -> list[list[Row]]:
        """Run the statements as one transaction, and return the rows of each."""
        try:
            async with self._pool.connection() as connection:
                if time.monotonic() >= self._unplanned_until and any(s.keeps_plan for s in statements):
                    try:
                        return await _send(connection, await self._prepare(connection, statements))
                    except _PLAN_FAULTS as error:
                        log.info("Statements are planned anew for a while: %s", error.diag.message_primary)
                        self._unplanned_until = time.monotonic() + _UNPLANNED_SECONDS
                        await self._pool.drain()
                return await _send(connection, statements)
        except (psycopg.errors.ProgramLimitExceeded, psycopg.errors.StatementTooComplex):
            raise
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
            if not isinstance(error, PoolTimeout):
                # After a restart or a failover, the idle connections are dead too.
                await self._pool.drain()
            raise DatabaseDownError(f"PostgreSQL is not answering: {error}") from error

    async def _prepare(
        self, connection: psycopg.AsyncConnection[Any], statements: Sequence[Sql]
    ) -> list[Sql]:
        """In a message of its own, since a transaction that fails does not undo it."""
        known = self._prepared.setdefault(connection, set())
        for text in {s.text for s in statements if s.keeps_plan} - known:
            try:
                await connection.execute(f"SET plan_cache_mode = force_generic_plan; {_plan(text)[0]}")
            except asyncio.CancelledError:
                await connection.close()  # It may have been prepared all the same.
                raise
            known.add(text)
        return [Sql(_plan(s.text)[1], s.params) if s.keeps_plan else s for s in statements]

    async def rows(self, *statements: Sql) -> list[Row]:
        """The rows of the last statement."""
        return (await self.batch(*statements))[-1]

    async def row(self, *statements: Sql) -> Row | None:
        return next(iter(await self.rows(*statements)), None)


async def _send(connection: psycopg.AsyncConnection[Any], statements: Sequence[Sql]) -> list[list[Row]]:
    cursor = psycopg.AsyncClientCursor(connection, row_factory=dict_row)
    await cursor.execute(";\n".join(cursor.mogrify(s.text, s.params or None) for s in statements))
    return [await cursor.fetchall() if cursor.rownumber is not None else [] async for _ in cursor.results()]
