"""Chooses the documents that a turn is given: a short one whole, and a long one by its sections."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.base.db import Database, Row
from core.memory.recall import query_hints, search_store
from core.memory.recall.ranking import SearchHit
from core.memory.recall.store import Passage

PIECES = 30
"""How many pieces the documents are ranked by."""
MOST_DOCUMENTS = 4
ALL_BYTES, ONE_BYTES = 7000, 5000
_LEAST_BYTES = 1100
_NAMED = 3.0
_FAINT = 0.6
_FOLLOWING = 0.75
"""The share of its score that a piece lends to the next: the steps tend to follow the words that describe a fault."""


def ranked(pieces: Sequence[SearchHit], query: str) -> list[list[SearchHit]]:
    """Group pieces, which come best first, by their document, and put the documents in order.

    A document scores by its best piece, by the query's words in all its pieces, and by being named.
    """
    by_document: dict[str, list[SearchHit]] = defaultdict(list)
    for piece in pieces:
        by_document[piece.row["source"]].append(piece)
    words = {source: _by_words(found) for source, found in by_document.items()}
    most_words, scores = max([1e-9, *words.values()]), {}
    for source, found in by_document.items():
        is_named = query_hints.names_page(query, found[0].row["speaker_name"])
        if is_named or any(piece.relevant for piece in found):
            scores[source] = found[0].score / pieces[0].score + words[source] / most_words + _NAMED * is_named
    order = sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_DOCUMENTS]
    # Being named puts a document first, but does not crowd out the others.
    least = _FAINT * min(max(scores.values(), default=0), 2)
    return [by_document[source] for source in order if scores[source] >= least]


def _by_words(pieces: Sequence[SearchHit]) -> float:
    terms = {term for piece in pieces for term in piece.terms}
    return sum(max(piece.terms.get(term, 0) for piece in pieces) for term in terms)


async def given(db: Database, workspace: str, documents: Sequence[Sequence[SearchHit]]) -> list[Passage]:
    """One passage for each document, best first, for as long as there is room."""
    if not documents:
        return []
    hits = {piece.id: piece.score for pieces in documents for piece in pieces[:4]}
    sources = [pieces[0].row["source"] for pieces in documents]
    rows = await db.rows(
        search_store.BY_INDEX, search_store.documents(workspace, sources, list(hits), ONE_BYTES)
    )
    by_source, room, passages = {row["source"]: row for row in rows}, ALL_BYTES, []
    for pieces in documents:
        if (row := by_source.get(pieces[0].row["source"])) is None:
            continue
        is_whole = row["text"] is not None and len(row["text"].encode()) <= room
        if not is_whole and room < _LEAST_BYTES:
            continue
        # A long document leaves room for the next one.
        text = row["text"] if is_whole else _sections(row["pieces"] or [], hits, min(room, ALL_BYTES // 2))
        room -= len(text.encode())
        passages.append(replace(pieces[0].passage(), text=text, title=row["title"], is_part=not is_whole))
    return [passage for passage in passages if passage.text]


def _sections(pieces: Sequence[Row], hits: Mapping[int, float], room: int) -> str:
    """The best pieces and those that follow them, in the document's order."""
    scores: dict[int, float] = defaultdict(float)
    for piece in pieces:
        scores[piece["id"]] = max(scores[piece["id"]], hits[piece["hit"]] * _FOLLOWING ** piece["after"])
    texts, chosen = {piece["id"]: piece["text"] for piece in pieces}, []
    for piece_id in sorted(scores, key=scores.__getitem__, reverse=True):
        if (size := len(texts[piece_id].encode())) <= room:
            chosen.append(piece_id)
            room -= size
    return "\n\n".join(texts[piece_id] for piece_id in sorted(chosen))
