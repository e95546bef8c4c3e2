"""The embedder as the rest sees it: there or not, and never waited for."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from cachetools import TTLCache

from core.base.errors import WatchbillError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from core.memory.recall.vectors import VectorSpace

log = logging.getLogger(__name__)

TEXT_CHARACTERS = 2000
_QUERY_SECONDS = 1.5
_QUERIES_AT_ONCE = 4
_REST_SECONDS = 10
_KEPT_QUERIES, _KEPT_SECONDS = 256, 60
_STRANGERS = (
    "The ferry leaves at noon.",
    "Who wrote this symphony?",
    "Knead the dough until smooth.",
    "Interest rates fell again.",
    "My knee hurts when I run.",
    "Saturn has many moons.",
)


class EmbeddingModel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_local(self) -> bool: ...

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """Give each text a vector. Raises `WatchbillError` with the cause."""


@dataclass(frozen=True)
class QueryVector:
    """A text's vector, as PostgreSQL reads it."""

    space: int
    vector: str
    sketch: str
    unrelated: float


class Embedder:
    def __init__(self, open_model: Callable[[], Awaitable[EmbeddingModel]] | None) -> None:
        """Without a way to open a model, the embedder is off."""
        self._open_model = open_model
        self._model: EmbeddingModel | None = None
        self._free = asyncio.Semaphore(_QUERIES_AT_ONCE)
        self._resting_until = 0.0
        self._recent_queries: TTLCache[tuple[int, str, str], QueryVector] = TTLCache(
            _KEPT_QUERIES, _KEPT_SECONDS
        )
        self.space: VectorSpace | None = None
        """None until it has loaded."""
        self.asked_at = 0.0
        """When a search last wanted it, on the monotonic clock."""

    @property
    def is_on(self) -> bool:
        return self._open_model is not None

    @property
    def is_local(self) -> bool:
        """Whether it has loaded, and texts that it is given stay in this process."""
        return self.space is not None and self._model is not None and self._model.is_local

    async def load(self) -> "VectorSpace":
        """Load the model, which is slow the first time. It notices a server that has changed its dimension."""
        if not self._open_model:
            raise WatchbillError("Embeddings are off. Unset WATCHBILL_EMBEDDER to turn them on.")
        self._model = self._model or await self._open_model()
        self.space = await asyncio.to_thread(_space, self._model.name, await self._model.embed(_STRANGERS))
        return self.space

    async def embed(self, placed: Sequence[tuple[str, str]]) -> list[QueryVector]:
        """Give each workspace's text a vector. The model must have loaded."""
        space = self.space
        assert self._model and space
        vectors = await self._model.embed([text[:TEXT_CHARACTERS] for _, text in placed])
        return [
            space.query_vector(workspace, vector)
            for (workspace, _), vector in zip(placed, vectors, strict=True)
        ]

    async def embed_passages(self, placed: Sequence[tuple[str, str]]) -> list[QueryVector]:
        """Like `embed`. A request that has just been a query keeps the vector that it got then."""
        assert self.space
        known = [self._recent_queries.pop(_key(self.space.id, *one), None) for one in placed]
        others = [one for one, vector in zip(placed, known, strict=True) if vector is None]
        made = iter(await self.embed(others) if others else ())
        return [vector or next(made) for vector in known]

    async def unit_vectors(self, texts: Sequence[str]) -> "list[NDArray[np.float32]]":
        """Give each text a vector of length one, for comparing in memory. The model must have loaded."""
        space = self.space
        assert self._model and space
        return [
            space.unit(vector) for vector in await self._model.embed([t[:TEXT_CHARACTERS] for t in texts])
        ]

    async def query_vector(self, workspace: str, query: str) -> QueryVector | None:
        """Embed a query. Return None if the embedder is loading, failing or swamped: words alone will have to do."""
        self.asked_at = time.monotonic()
        if not (self.space and query.strip()) or self.asked_at < self._resting_until:
            return None
        try:
            async with asyncio.timeout(_QUERY_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            return None
        try:
            async with asyncio.timeout(_QUERY_SECONDS):
                [vector] = await self.embed([(workspace, query)])
            self._recent_queries[_key(vector.space, workspace, query)] = vector
            return vector
        except (WatchbillError, TimeoutError) as error:
            log.warning("Recall goes by words alone for now. %s", str(error) or "The embedder is slow.")
            self._resting_until = time.monotonic() + _REST_SECONDS
            return None
        finally:
            self._free.release()


def _key(space: int, workspace: str, text: str) -> tuple[int, str, str]:
    return space, workspace, " ".join(text[:TEXT_CHARACTERS].split())


def _space(name: str, strangers: Sequence[Sequence[float]]) -> "VectorSpace":
    from core.memory.recall.vectors import VectorSpace

    return VectorSpace(name, strangers)
