"""Runs transactions on a pool of connections.

A transaction is a list of statements that is complete before any of it is sent, so none stays open across a
call to a model, a tool or a platform.
"""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any, Self

import psycopg
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from core.base.concurrency import cancel, cancellable
from core.base.db.connection import Connection
from core.base.db.statements import Row, Sql, sql
from core.base.errors import UnavailableError, WatchbillError

log = logging.getLogger(__name__)

_RESENDS, _DEADLOCK_PAUSE_SECONDS = 2, 0.1

APPLICATION = "watchbill"
CONNECTIONS = 6
"""Besides the reserved one."""
WAIT_SECONDS = 5
STALLED_SECONDS = 2

# A process can freeze with half a transaction sent, or with a large result unread. PostgreSQL's timeouts
# do not cover both, so another process ends the session if it has written, or if someone waits for it.
_END_STALLED_SESSIONS = sql(
    """SELECT application_name, pg_terminate_backend(pid) FROM pg_stat_activity AS stalled
    WHERE datname = current_database() AND usename = session_user AND starts_with(application_name, %(ours)s)
      AND xact_start IS NOT NULL AND wait_event_type = 'Client'
      AND state_change < now() - make_interval(secs => %(seconds)s)
      AND (backend_xid IS NOT NULL OR EXISTS (
          SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND stalled.pid = ANY(pg_blocking_pids(pid))))""",
    ours=APPLICATION,
    seconds=STALLED_SECONDS,
)


class DatabaseDownError(UnavailableError):
    """The transaction may or may not have been committed."""


class Database:
    def __init__(self, url: str, name: str = APPLICATION, connections: int = CONNECTIONS) -> None:
        """`name` shows in `pg_stat_activity`, and begins with `APPLICATION`."""
        self._url = url
        self._options: dict[str, Any] = {
            "application_name": name,
            "autocommit": True,
            "row_factory": dict_row,
            "client_encoding": "utf8",
            "connect_timeout": WAIT_SECONDS,
            "keepalives_idle": 10,
            "tcp_user_timeout": 20_000,
        }
        self._pool = self._new_pool(connections)
        self._reserved = self._new_pool(1)
        # Callers queue here and not in the pool, whose time limit would take a long queue for an outage.
        self._free_connections = asyncio.Semaphore(connections)
        self._failed_connects = 0

    def _new_pool(self, size: int) -> AsyncConnectionPool[Connection]:
        return AsyncConnectionPool(
            self._url,
            kwargs=self._options,
            connection_class=Connection,
            configure=Connection.configure,
            min_size=1,
            max_size=size,
            timeout=WAIT_SECONDS,
            # Giving up soon keeps the pool's back-off short: the next query starts a fresh attempt.
            reconnect_timeout=2,
            open=False,
        )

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
        await self._reserved.open()
        self._watchdog = asyncio.create_task(self._keep_ending_stalled_sessions())
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel(self._watchdog)
        await self._reserved.close()
        await self._pool.close()

    async def batch(self, *statements: Sql) -> list[list[Row]]:
        """Run the statements as one transaction, and return the rows of each."""
        failed_before = self._failed_connects
        async with self._free_connections:
            if self._failed_connects > failed_before:
                raise DatabaseDownError("PostgreSQL is not answering.")
            with cancellable():
                return await self._run(self._pool, statements)

    async def rows(self, *statements: Sql) -> list[Row]:
        """Run the statements as one transaction, and return the rows of the last."""
        return (await self.batch(*statements))[-1]

    async def row(self, *statements: Sql) -> Row | None:
        """Like `rows`, but return only the first row, if there is one."""
        return next(iter(await self.rows(*statements)), None)

    async def urgent_rows(self, statement: Sql) -> list[Row]:
        """Skip the queue, on the reserved connection. The statement must be quick and wait for no lock."""
        with cancellable():
            return (await self._run(self._reserved, [statement]))[0]

    async def _run(self, pool: AsyncConnectionPool[Connection], statements: Sequence[Sql]) -> list[list[Row]]:
        try:
            for _ in range(_RESENDS):
                try:
                    async with pool.connection() as connection:
                        return await connection.transact(statements)
                except psycopg.errors.DeadlockDetected:
                    # PostgreSQL has undone this transaction. The pause lets the other take the rows that it wants.
                    log.info("A transaction met a deadlock, and is sent again.")
                    await asyncio.sleep(_DEADLOCK_PAUSE_SECONDS)
                except psycopg.errors.FeatureNotSupported:
                    # A migration has changed the columns that a prepared statement returns. Nothing was
                    # committed, and a new connection has nothing prepared.
                    await pool.drain()
            async with pool.connection() as connection:
                return await connection.transact(statements)
        except (psycopg.errors.ProgramLimitExceeded, psycopg.errors.StatementTooComplex):
            raise
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
            if isinstance(error, PoolTimeout):
                # All who are queueing fail too, instead of each waiting out the limit in turn.
                self._failed_connects += pool is self._pool
            else:
                # After a restart or a failover, the idle connections are dead too.
                await self._pool.drain()
                await self._reserved.drain()
            raise DatabaseDownError(f"PostgreSQL is not answering: {error}") from error

    async def _keep_ending_stalled_sessions(self) -> None:
        while True:
            await asyncio.sleep(STALLED_SECONDS)
            try:
                ended = await self.urgent_rows(_END_STALLED_SESSIONS)
            except DatabaseDownError:
                continue
            except psycopg.Error as error:
                log.warning("Cannot look for stalled transactions: %s", error)
                continue
            for session in ended:
                log.warning("Rolled back a transaction of %s, which had stalled", session["application_name"])
