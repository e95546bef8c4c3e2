"""One connection: how statements become a message, and which of them it has planned."""

import asyncio
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import psycopg
from psycopg import abc, adapt
from psycopg.rows import dict_row

from core.db.statements import Row, Sql

_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


@lru_cache(256)
def _plan(text: str) -> tuple[str, str]:
    """The statement that prepares `text`, and the one that then runs it."""
    name = f"plan_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    params = list(dict.fromkeys(_PLACEHOLDER.findall(text)))
    body = text % {param: f"${number}" for number, param in enumerate(params, 1)} if params else text
    arguments = f"({', '.join(f'%({param})s' for param in params)})" if params else ""
    return f"PREPARE {name} AS {body}", f"EXECUTE {name}{arguments}"


@dataclass(frozen=True)
class _Literals:
    """Quotes only the values that a statement uses."""

    params: Mapping[str, Any]
    quoter: abc.Transformer

    def __getitem__(self, name: str) -> str:
        return self.quoter.as_literal(self.params[name]).decode()


class Connection(psycopg.AsyncConnection[Any]):
    @cached_property
    def _planned(self) -> set[str]:
        return set()

    @cached_property
    def _quoter(self) -> abc.Transformer:
        """A cursor would set up a new one for each statement."""
        return adapt.Transformer(self)

    async def prepare(self, statements: Sequence[Sql]) -> list[Sql]:
        """In a message of its own, since a transaction that fails does not undo it."""
        for text in {s.text for s in statements if s.keeps_plan} - self._planned:
            try:
                await self.execute(f"SET plan_cache_mode = force_generic_plan; {_plan(text)[0]}")
            except asyncio.CancelledError:
                await self.close()  # It may have been prepared all the same.
                raise
            self._planned.add(text)
        return [Sql(_plan(s.text)[1], s.params) if s.keeps_plan else s for s in statements]

    async def send(self, statements: Sequence[Sql]) -> list[list[Row]]:
        texts = [s.text % _Literals(s.params, self._quoter) if s.params else s.text for s in statements]
        cursor = await self.cursor(row_factory=dict_row).execute(";\n".join(texts))
        return [
            await cursor.fetchall() if cursor.rownumber is not None else [] async for _ in cursor.results()
        ]
