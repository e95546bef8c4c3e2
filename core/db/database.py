"""The pool that runs statements.

A transaction is a list of statements sent as one message. It costs one round trip, and a process that
freezes or dies can never leave it open with locks held.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any, Self

import psycopg
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from core.concurrency import cancel
from core.db.connection import Connection
from core.db.statements import Row, Sql
from core.errors import UnavailableError, WatchbillError

log = logging.getLogger(__name__)

CONNECTIONS = 6
WAIT_SECONDS = 5
# A pooler has swapped the session, or a migration has changed the columns behind a `*`.
_PLAN_FAULTS = (
    psycopg.errors.InvalidSqlStatementName,
    psycopg.errors.DuplicatePreparedStatement,
    psycopg.errors.FeatureNotSupported,
)
_UNPLANNED_SECONDS = 600
_STATEMENTS_A_TRIP = 24


class DatabaseDownError(UnavailableError):
    """The transaction may or may not have been committed."""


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
            connection_class=Connection,
            kwargs=self._options,
            min_size=2,
            max_size=CONNECTIONS + 1,
            timeout=WAIT_SECONDS,
            # Giving up soon keeps the pool's back-off short: the next query starts a fresh attempt.
            reconnect_timeout=2,
            open=False,
        )
        # Waiting here costs a fraction of waiting in the pool, which starts a task for each.
        self._free = asyncio.Semaphore(CONNECTIONS)
        self._unplanned_until = 0.0
        self._boarding: tuple[list[Sql], asyncio.Task[list[list[Row]]]] | None = None
        self._trips: set[asyncio.Task[list[list[Row]]]] = set()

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
        await cancel(*self._trips)
        await self._pool.close()

    async def batch(self, *statements: Sql) -> list[list[Row]]:
        """Run the statements as one transaction, and return the rows of each."""
        return await self._in_turn(statements)

    async def read(self, *statements: Sql) -> list[list[Row]]:
        """Like `batch`, for statements that change nothing. Reads that wait for a connection share one message.

        A round trip costs more than most statements, so the busier a process is, the less each turn costs.
        """
        if self._boarding is None or len(self._boarding[0]) >= _STATEMENTS_A_TRIP:
            aboard: list[Sql] = []
            self._boarding = aboard, (trip := asyncio.create_task(self._in_turn(aboard)))
            self._trips.add(trip)
            trip.add_done_callback(self._forget)
        aboard, trip = self._boarding
        first = len(aboard)
        aboard += statements
        try:
            return (await asyncio.shield(trip))[first : first + len(statements)]
        except psycopg.Error:
            # The fault may be another's.
            return await self.batch(*statements)

    def _forget(self, trip: asyncio.Task[list[list[Row]]]) -> None:
        self._trips.discard(trip)
        if not trip.cancelled():
            trip.exception()  # Or it would be logged, if all its readers have left.

    async def _in_turn(self, statements: Sequence[Sql]) -> list[list[Row]]:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            raise DatabaseDownError("PostgreSQL is not answering: every connection is busy.") from None
        finally:
            if self._boarding and self._boarding[0] is statements:
                self._boarding = None
        try:
            return await self.batch_at_once(*statements)
        finally:
            self._free.release()

    async def batch_at_once(self, *statements: Sql) -> list[list[Row]]:
        """Ahead of all that waits. The pool has one connection to spare, so this is for one caller."""
        try:
            async with self._pool.connection() as connection:
                if time.monotonic() >= self._unplanned_until and any(s.keeps_plan for s in statements):
                    try:
                        return await connection.send(await connection.prepare(statements))
                    except _PLAN_FAULTS as error:
                        log.info("Statements are planned anew for a while: %s", error.diag.message_primary)
                        self._unplanned_until = time.monotonic() + _UNPLANNED_SECONDS
                        await self._pool.drain()
                return await connection.send(statements)
        except (psycopg.errors.ProgramLimitExceeded, psycopg.errors.StatementTooComplex):
            raise
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
            if not isinstance(error, PoolTimeout):
                # After a restart or a failover, the idle connections are dead too.
                await self._pool.drain()
            raise DatabaseDownError(f"PostgreSQL is not answering: {error}") from error

    async def rows(self, *statements: Sql) -> list[Row]:
        """The rows of the last statement."""
        return (await self.batch(*statements))[-1]

    async def row(self, *statements: Sql) -> Row | None:
        return next(iter(await self.rows(*statements)), None)
