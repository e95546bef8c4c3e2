"""Which part of a long list a page shows. `pager` in `listing.html` links to the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from adapters.console.visit import Visit
from core.base.errors import RefusalError

T = TypeVar("T")

ROWS = 50
MAX_PAGES = 200


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: Sequence[T]
    name: str
    """Of the value in the address that holds `number`."""
    number: int
    has_more: bool


@dataclass(frozen=True)
class Paging:
    name: str
    number: int

    @classmethod
    def of(cls, visit: Visit, name: str = "page") -> "Paging":
        if (number := visit.number(name) or 1) > MAX_PAGES:
            raise RefusalError(f"A list has {MAX_PAGES} pages at most. Narrow it with a filter or a search.")
        return cls(name, number)

    @property
    def limit(self) -> int:
        """One more than is shown, which tells whether another page follows."""
        return ROWS + 1

    @property
    def skip(self) -> int:
        return (self.number - 1) * ROWS

    def cut(self, rows: Sequence[T]) -> Paged[T]:
        """`rows` were read with `limit` and `skip`."""
        return Paged(rows[:ROWS], self.name, self.number, len(rows) > ROWS)
