"""Sets up a connection, and runs a transaction on it."""

from collections.abc import Sequence

import psycopg
from psycopg import AsyncConnection, AsyncCursor
from psycopg.pq import PipelineStatus

from core.base.db.statements import Row, Sql

Connection = AsyncConnection[Row]

# An error can quote a value ("Failing row contains ..."), so this keeps our sessions' errors out of the
# server's log. We log them ourselves, without values. Only a superuser, or a role granted it, may set this.
HIDE_ERRORS = """SELECT set_config('log_min_messages', 'log', false)
    WHERE has_parameter_privilege('log_min_messages', 'SET')"""


async def configure(connection: Connection) -> None:
    await connection.execute(HIDE_ERRORS)
    [server] = await _rows(await connection.execute("SELECT pg_backend_pid() AS pid"))
    if server["pid"] != connection.info.backend_pid:
        # A pooler answered. It may give each transaction another session, where the name of a prepared
        # statement means nothing, or means another client's statement.
        connection.prepare_threshold = None


async def transact(connection: Connection, statements: Sequence[Sql]) -> list[list[Row]]:
    """Run the statements as one transaction in one round trip, and return the rows of each."""
    if len(statements) == 1:
        return [await _rows(await _execute(connection, statements[0]))]
    pipeline = None
    try:
        # A pipeline is one transaction, which the server commits as soon as it has all of it. With
        # `connection.transaction()`, the COMMIT would wait for this process, with the locks held.
        async with connection.pipeline() as pipeline:
            cursors = await _send_all_or_nothing(connection, statements)
    finally:
        # A cancellation can leave psycopg inside the pipeline, where later statements would never be committed.
        if not connection.closed and connection.pgconn.pipeline_status != PipelineStatus.OFF:
            await connection.close()
        if pipeline and connection.closed:
            # Or psycopg's abandoned exit asks the closed connection for results, once it is garbage collected.
            pipeline.result_queue.clear()
    return [await _rows(cursor) for cursor in cursors]


async def _send_all_or_nothing(connection: Connection, statements: Sequence[Sql]) -> list[AsyncCursor[Row]]:
    try:
        return [await _execute(connection, statement) for statement in statements]
    except BaseException as error:
        # Unless the server has aborted the transaction, leaving the pipeline would commit what was sent.
        if not (isinstance(error, psycopg.Error) and error.sqlstate):
            await connection.close()
        raise


async def _execute(connection: Connection, statement: Sql) -> AsyncCursor[Row]:
    return await connection.execute(statement.text, statement.params or None)


async def _rows(cursor: AsyncCursor[Row]) -> list[Row]:
    return await cursor.fetchall() if cursor.rownumber is not None else []
