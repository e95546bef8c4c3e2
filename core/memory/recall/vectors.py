"""One model's vectors, and their sketches: 512 bits whose Hamming distance follows the angle."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from core.base.errors import WatchbillError
from core.memory.recall.embedding import QueryVector

_BITS = 512
_MOST_DIMENSIONS = 16_000


def _coins(seed: str, count: int) -> NDArray[np.uint8]:
    """The same in every process and release, which no random generator promises."""
    return np.unpackbits(np.frombuffer(hashlib.shake_128(seed.encode()).digest(count // 8), np.uint8))


def _unit(vector: Sequence[float]) -> NDArray[np.float32]:
    values = np.nan_to_num(np.asarray(vector, np.float32))
    return values / np.float32(np.linalg.norm(values) or 1)


class VectorSpace:
    def __init__(self, name: str, strangers: Sequence[Sequence[float]]) -> None:
        """`strangers` are the vectors of unrelated texts."""
        self.dimensions = len(strangers[0])
        if not 0 < self.dimensions <= _MOST_DIMENSIONS:
            raise WatchbillError(
                f"{name} has {self.dimensions} dimensions. Choose a model with up to 16,000."
            )
        self.name = f"{name} ({self.dimensions} dimensions)"
        self.id = int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:8], signed=True)
        self._planes = (
            _coins(self.name, _BITS * self.dimensions).reshape(_BITS, -1).astype(np.float32) * 2 - 1
        )
        units = np.array([_unit(vector) for vector in strangers])
        self.unrelated = min(float(np.inner(units, units)[np.triu_indices(len(units), 1)].mean()), 0.99)

    def unit(self, vector: Sequence[float]) -> NDArray[np.float32]:
        if len(vector) != self.dimensions:
            raise WatchbillError(f"The embedder {self.name} now gives {len(vector)} dimensions.")
        return _unit(vector)

    def query_vector(self, workspace: str, vector: Sequence[float]) -> QueryVector:
        unit = self.unit(vector)
        digits = to_json(unit.astype(float).round(6).tolist()).decode()
        return QueryVector(
            self.id, digits, f"x{self.sketches(workspace, unit).tobytes().hex()}", self.unrelated
        )

    def sketches(self, workspace: str, vectors: NDArray[np.float32]) -> NDArray[np.uint8]:
        """Sketch the vectors.

        Flipping the same bits throughout a workspace keeps its distances, and moves it away from every other.

        So all can share one graph, and none can crowd out another's neighbours.
        """
        # Unlike `@`, this starts no threads that spin.
        sides = np.einsum("ij,...j->...i", self._planes, vectors) > 0
        return np.packbits(sides ^ _coins(workspace, _BITS), axis=-1)
