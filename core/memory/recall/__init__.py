"""One index of messages, facts and documents, searched by words and by meaning."""

from core.memory.recall.embedding import Embedder, EmbeddingModel
from core.memory.recall.render import listing
from core.memory.recall.search import Recall
from core.memory.recall.search_store import SearchScope
from core.memory.recall.store import KINDS, WHOLE_WORKSPACE, Kind, Passage, add_passage, remove_passages

__all__ = [
    "KINDS",
    "WHOLE_WORKSPACE",
    "Embedder",
    "EmbeddingModel",
    "Kind",
    "Passage",
    "Recall",
    "SearchScope",
    "add_passage",
    "listing",
    "remove_passages",
]
