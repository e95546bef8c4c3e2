"""Orders tools by how well their words and their meaning match a query."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

_SATURATION, _LENGTH_SHARE = 1.2, 0.75
"""BM25's usual k1 and b."""
_BEGINNING_WEIGHT, _BEGINNING_LETTERS = 0.5, 3
"""A word that only begins with one of the query's counts for less: `wikipedia` for `wiki`."""

Vector = NDArray[np.float32]


def ranked(
    query: Collection[str], tools: Sequence[Mapping[str, float]], vectors: Sequence[Vector]
) -> list[int]:
    """Return the tools' positions, best first. This blocks.

    Each tool is its words with their weights. `vectors` are the query's and then the tools'. Without them, only
    tools that share a word with the query are returned.
    """
    by_words = _bm25(query, tools)
    if not vectors:
        return [int(position) for position in np.argsort(-by_words, kind="stable") if by_words[position]]
    by_meaning = np.einsum("ij,j->i", np.array(vectors[1:]), vectors[0])
    scores = _standard(by_words) + _standard(by_meaning)
    return [int(position) for position in np.argsort(-scores, kind="stable")]


def _bm25(query: Collection[str], tools: Sequence[Mapping[str, float]]) -> NDArray[np.float64]:
    beginnings = tuple(word for word in query if len(word) >= _BEGINNING_LETTERS)
    known = {word for tool in tools for word in tool}
    weights = {word: _BEGINNING_WEIGHT for word in known if word.startswith(beginnings)}
    weights |= {word: 1 for word in query if word in known}
    lengths = np.array([sum(tool.values()) for tool in tools], float)
    damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * lengths / (lengths.mean() or 1))
    scores = np.zeros(len(tools))
    for word, weight in sorted(weights.items()):
        counts = np.array([tool.get(word, 0) for tool in tools], float)
        holders = np.count_nonzero(counts)
        rarity = math.log(1 + (len(tools) - holders + 0.5) / (holders + 0.5))
        scores += weight * rarity * counts / (counts + damping)
    return scores


def _standard(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale scores so that two kinds can be added."""
    return scores / (scores.std() or 1)
