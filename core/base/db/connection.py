"""Sets up a connection, and runs a transaction on it.

A transaction goes to the server as one libpq pipeline, in one write. psycopg's cursors write each statement by
itself, which takes three times the processor. psycopg still converts the values, and does the waiting.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from uuid import uuid4

from psycopg import AsyncConnection, OperationalError
from psycopg.abc import Buffer, PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.generators import fetch_many, send
from psycopg.pq import ExecStatus, Format, PipelineStatus
from psycopg.pq.abc import PGresult

from core.base.db.statements import Row, Sql, sql

# An error can quote a value ("Failing row contains ..."), so this keeps our sessions' errors out of the
# server's log. We log them ourselves, without values. Only a superuser, or a role granted it, may set this.
HIDE_ERRORS = """SELECT set_config('log_min_messages', 'log', false)
    WHERE has_parameter_privilege('log_min_messages', 'SET')"""
_PLACEHOLDER = re.compile(r"%%|%\((\w+)\)([sb])")
_MOST_PREPARED = 100
"""Each takes memory on the server. Beyond so many, those that were used longest ago are dropped."""


class _Query(NamedTuple):
    text: bytes
    types: tuple[int, ...]


class _Bound(NamedTuple):
    query: _Query
    values: Sequence[Buffer | None]
    formats: Sequence[Format] | None


@lru_cache(512)
def _numbered(text: str) -> tuple[bytes, list[str], list[PyFormat]]:
    """Write `$1`, `$2` and so on for a text's values. Return it with their names and formats, in that order."""
    formats: dict[str, PyFormat] = {}

    def number(match: re.Match[str]) -> str:
        if not match[1]:
            return "%"
        formats.setdefault(match[1], PyFormat(match[2]))
        return f"${list(formats).index(match[1]) + 1}"

    return _PLACEHOLDER.sub(number, text).encode(), list(formats), list(formats.values())


class Connection(AsyncConnection[Row]):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._converter = Transformer(self)
        self._may_prepare = False
        self._seen: set[_Query] = set()
        """A query that comes again is prepared."""
        self._names: dict[_Query, bytes] = {}
        """Of the queries that are prepared, the last used last."""

    async def configure(self) -> None:
        await self.transact([sql(HIDE_ERRORS)])
        [[server]] = await self.transact([sql("SELECT pg_backend_pid() AS pid")])
        # With another pid, a pooler answered. It may give each transaction another session, where the name
        # of a prepared statement means nothing.
        self._may_prepare = server["pid"] == self.info.backend_pid

    async def transact(self, statements: Sequence[Sql]) -> list[list[Row]]:
        """Run the statements as one transaction in one round trip, and return the rows of each."""
        if len(statements) == 1 and not statements[0].params:
            # It may be a script of several statements, which a pipeline does not take.
            cursor = await self.execute(statements[0].text, prepare=False)
            return [await cursor.fetchall() if cursor.rownumber is not None else []]
        bound = [self._bind(statement) for statement in statements]
        try:
            results = await self.wait(self._exchange(bound))
        finally:
            # Inside a pipeline that was cut short, later statements would get the results of these.
            if not self.closed and self.pgconn.pipeline_status != PipelineStatus.OFF:
                await self.close()
        return [self._rows(result) for result in results]

    def _bind(self, statement: Sql) -> _Bound:
        if not statement.params:
            return _Bound(_Query(statement.text.encode(), ()), (), None)
        text, names, formats = _numbered(statement.text)
        values = self._converter.dump_sequence([statement.params[name] for name in names], formats)
        return _Bound(_Query(text, self._converter.types or ()), values, self._converter.formats)

    def _drop_least_used(self) -> int:
        """Queue a command for each prepared query that is one too many, and return their number."""
        unwanted = list(islice(self._names, max(0, len(self._names) - _MOST_PREPARED)))
        for query in unwanted:
            self.pgconn.send_query_params(b'DEALLOCATE "%s"' % self._names.pop(query), None)
        return len(unwanted)

    def _queue(self, statements: Sequence[_Bound]) -> list[_Query | None]:
        """Queue the pipeline's commands. For each, return the query that it prepares, or None if it runs one."""
        commands: list[_Query | None] = []
        for query, values, formats in statements:
            if self._may_prepare and query in self._seen and query not in self._names:
                self._names[query] = uuid4().hex.encode()
                self.pgconn.send_prepare(self._names[query], query.text, query.types)
                commands.append(query)
            if name := self._names.pop(query, None):
                self._names[query] = name
                self.pgconn.send_query_prepared(name, values, formats)
            else:
                self.pgconn.send_query_params(query.text, values, query.types, formats)
                self._seen.add(query)
            commands.append(None)
        return commands

    def _exchange(self, statements: Sequence[_Bound]) -> PQGen[list[PGresult]]:
        """Send a pipeline, and read all its results.

        It is one transaction, which the server commits as soon as it has all of it. A COMMIT of its own would wait
        for this process, with the locks held.
        """
        self.pgconn.enter_pipeline_mode()
        # These go first, where no statement's failure can skip them.
        dropped = self._drop_least_used()
        commands = self._queue(statements)
        self.pgconn.pipeline_sync()
        yield from send(self.pgconn)
        results: list[PGresult] = []
        while not results or results[-1].status != ExecStatus.PIPELINE_SYNC:
            if not (more := (yield from fetch_many(self.pgconn))):
                raise OperationalError("the connection is lost")
            results += more
        self.pgconn.exit_pipeline_mode()
        for prepared, result in zip(commands, results[dropped:], strict=False):
            if prepared and result.status != ExecStatus.COMMAND_OK:
                del self._names[prepared]
        # A commit that fails has a result of its own, after those of the commands.
        if failed := [result for result in results if result.status == ExecStatus.FATAL_ERROR]:
            raise error_from_result(failed[0])
        return [result for prepared, result in zip(commands, results[dropped:], strict=False) if not prepared]

    def _rows(self, result: PGresult) -> list[Row]:
        if not result.ntuples:
            return []
        columns = [(result.fname(column) or b"").decode() for column in range(result.nfields)]
        self._converter.set_pgresult(result)
        rows = self._converter.load_rows(0, result.ntuples, lambda row: dict(zip(columns, row, strict=True)))
        self._converter.set_pgresult(None)
        return rows
