"""Turns what words and vectors found into one order."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from core.base.db import Row
from core.base.records import load
from core.memory.recall.query_hints import is_identifier, name_words
from core.memory.recall.store import Kind, Passage

REACH = 2
_WORDS, _MEANING = 0.5, 0.5
_LENT = (0.3, 0.2)
"""The share of its score that a message lends to those one and two places away."""
_NAMED_SPEAKER = 1.5
_IDENTIFIER = 2.0
_CLOSE = 0.3
_ALIKE = 0.2
_COVERED, _COVERED_ALONE, _COVERED_UNLIKE = 0.3, 0.1, 0.7
_FAINT = 0.15
_STEM_LETTERS = 6


@dataclass(frozen=True)
class ScoreScales:
    """What one search's raw scores are measured against."""

    rarities: Mapping[str, float]
    """Of the query's terms that occur at all."""
    words: Sequence[str]
    names: Collection[str]
    unrelated: float
    """The similarity of texts that have nothing in common."""

    def closeness(self, similarity: float | None) -> float:
        return 0 if similarity is None else max(0, (similarity - self.unrelated) / (1 - self.unrelated))


class SearchHit(NamedTuple):
    id: int
    kind: Kind
    score: float
    row: Row
    neighbours: Mapping[int, int]
    """How many places away each is, by id."""
    terms: Mapping[str, float]
    """The query's that it holds, rarest first, each with what it adds to the score by words."""
    relevant: bool
    """Whether it would be worth showing unasked, as opposed to being the best there is."""

    def passage(self) -> Passage:
        return load(Passage, self.row | {"score": self.score})


def seeds(
    by_words: Sequence[Row], by_meaning: Sequence[Row], scales: ScoreScales, most: Mapping[Kind, int]
) -> list[int]:
    """Choose the hits whose surroundings are worth reading: so many of each kind."""
    scores = _fused(
        {row["id"]: row["score"] for row in by_words},
        {row["id"]: scales.closeness(row["score"]) for row in by_meaning},
    )
    kinds = {row["id"]: row["kind"] for row in (*by_words, *by_meaning)}
    order = sorted(scores, key=lambda passage: (scores[passage], passage), reverse=True)
    return [passage for kind in most for passage in [p for p in order if kinds[p] == kind][: most[kind]]]


def _fused(words: Mapping[int, float], meaning: Mapping[int, float]) -> dict[int, float]:
    """Add up both scores, each as a share of its best, which unlike a z-score does not drift as the index grows."""
    scores: dict[int, float] = defaultdict(float)
    for share, found, least in ((_WORDS, words, 1e-9), (_MEANING, meaning, _CLOSE)):
        best = max([least, *found.values()])
        for passage, score in found.items():
            scores[passage] += share * score / best
    return scores


def rank(rows: Sequence[Row], scales: ScoreScales) -> list[SearchHit]:
    """Order the passages, best first."""
    rarities, near = scales.rarities, _neighbours(rows)
    rarest = sorted(rarities, key=rarities.__getitem__, reverse=True)
    weights = {row["id"]: row["weights"] or {} for row in rows}
    held = {
        p: {term: weights[p][term] * rarities[term] for term in rarest if term in weights[p]} for p in weights
    }
    closeness = {row["id"]: scales.closeness(row["similarity"]) for row in rows}
    own = _fused({passage: sum(terms.values()) for passage, terms in held.items()}, closeness)
    exact = {
        word: _IDENTIFIER * rarities[word] / rarities[rarest[0]]
        for word in scales.words
        if word in rarities and is_identifier(word)
    }
    speakers = {row["speaker_name"] for row in rows}
    named = {name for name in speakers if any(word in scales.names for word in name_words(name))}
    # Names are matched by who spoke, so they are not among the words to be covered.
    # They count by their length, which keeps the small words of any language from outweighing the rest.
    asked = max(sum(map(len, scales.words)) - sum(len(name[:_STEM_LETTERS]) for name in scales.names), 1)
    found = []
    for row in rows:
        passage, terms = row["id"], held[row["id"]]
        lent = [_LENT[away - 1] * own[other] for other, away in near[passage].items() if away <= REACH]
        score = own[passage] + sum(lent)
        if row["kind"] != "message":
            score *= 1 + sum(_LENT)
        elif row["speaker_name"] in named:
            score *= _NAMED_SPEAKER
        score += (bonus := sum([exact.get(term, 0) for term in terms]))
        covered = sum(map(len, terms)) / asked >= _needed_share(row, closeness[passage])
        if score > 0:
            relevant = covered or bonus > 0 or closeness[passage] >= _CLOSE
            found.append(SearchHit(passage, row["kind"], score, row, near[passage], terms, relevant))
    return sorted(found, key=lambda one: (one.score, one.id), reverse=True)


def _needed_share(row: Row, closeness: float) -> float:
    """The share of a query's words that makes a passage relevant.

    Some word of any remark is in some document, and a whole page is much to give for it.
    """
    if row["similarity"] is None:
        return _COVERED_ALONE
    return _COVERED_UNLIKE if row["kind"] == "document" and closeness < _ALIKE else _COVERED


def _neighbours(rows: Sequence[Row]) -> dict[int, dict[int, int]]:
    near: dict[int, dict[int, int]] = {row["id"]: {} for row in rows}
    for seed in (row for row in rows if row["before"] or row["after"]):
        chain = enumerate([*reversed(seed["before"]), seed["id"], *seed["after"]])
        for (first, one), (second, other) in combinations([link for link in chain if link[1] in near], 2):
            near[one][other] = near[other][one] = second - first
    return near


def worth_showing(found: Sequence[SearchHit], top_k: int, reach: int) -> list[SearchHit]:
    """The hits and then their neighbours, or nothing if none of them is relevant."""
    if not any(one.relevant for one in found):
        return []
    hits = [one for one in found[:top_k] if one.score >= _FAINT * found[0].score]
    beside = {other for one in hits for other, away in one.neighbours.items() if away <= reach}
    beside -= {one.id for one in hits}
    return [*hits, *(one for one in found if one.id in beside)]
