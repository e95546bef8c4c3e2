"""`find_tools`: how an agent with a large catalogue comes by the few tools that it needs."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from core.base.db import Database
from core.base.errors import WatchbillError
from core.base.text import clip
from core.engine.registry import AgentContext
from core.engine.tools import Call, Outcome, Tool, Toolbox
from core.engine.tools.toolbox import FIND_TOOLS, loading
from core.memory.recall import search_store
from core.memory.recall.embedding import Embedder
from core.memory.recall.query_hints import spaced

if TYPE_CHECKING:
    from core.memory.recall.tool_ranking import Vector

log = logging.getLogger(__name__)

USUAL_HITS, MAX_HITS = 5, 20
EMBEDDING_SECONDS = 20
"""How long a search waits for tools to be embedded. It then goes by words, and the next search carries on."""
_TOOLS_REMEMBERED = 20_000
_BATCH = 64
_QUERY_CHARACTERS = 500
_GROUPS_CHARACTERS = 2500
_PARAMETERS_CHARACTERS = 2000
_GIST_CHARACTERS = 200
_SENTENCE_END = re.compile(r"\n\s*\n|(?<=[.。])\s")
_PARAMETERS = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "description": "What one step needs done, in a few words."},
        "limit": {"type": "integer", "minimum": 1, "description": f"{USUAL_HITS} if left out."},
    },
    "required": ["query"],
}


class _Texts(NamedTuple):
    """What a tool is found by."""

    name: str
    group: str
    description: str
    parameters: str

    @property
    def gist(self) -> str:
        """What is embedded. The rest of a description is mostly about arguments, which blurs it."""
        first_sentence = _SENTENCE_END.split(self.description.strip(), 1)[0]
        return f"{self.group} {self.name}: {first_sentence[:_GIST_CHARACTERS]}"


_WEIGHTS = (3, 1, 1, 0.3)
"""Of a word, in each of the `_Texts`."""


class ToolSearch:
    """Each process keeps the words and the vectors of the tools that it has searched."""

    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        self._words: LRUCache[_Texts, dict[str, float]] = LRUCache(_TOOLS_REMEMBERED)
        self._vectors: LRUCache[tuple[int, str], Vector] = LRUCache(_TOOLS_REMEMBERED)
        self._embedding = asyncio.Lock()

    def offer(self, _: AgentContext, toolbox: Toolbox) -> list[Tool]:
        if not toolbox.is_large:
            return []
        tools = list(toolbox.deferred.values())
        groups = clip(", ".join(sorted({tool.group for tool in tools if tool.group})), _GROUPS_CHARACTERS)
        about = (
            "You have many more tools than you are shown. Search them by what they do, once for each step of a task, "
            f"before you say that you cannot do it. You can then call those that it finds. They come from: {groups}"
        )
        return [Tool(FIND_TOOLS, about, _PARAMETERS, partial(self._find, tools), effect="read", trust=None)]

    async def _find(self, tools: Sequence[Tool], call: Call) -> Outcome | str:
        limit = min(int(call.arguments.get("limit", USUAL_HITS)), MAX_HITS)
        hits = (await self.search(call.arguments["query"][:_QUERY_CHARACTERS], tools))[:limit]
        return loading(hits) if hits else "No tool matches. Try other words for what you need done."

    async def search(self, query: str, tools: Sequence[Tool]) -> list[Tool]:
        """Order the tools, best first. One whose name the query spells out leads."""
        from core.memory.recall.tool_ranking import ranked

        if not query.strip():
            return []
        texts = await asyncio.to_thread(lambda: [_texts_of(tool) for tool in tools])
        (asked,) = await self._db.rows(search_store.words_of([spaced(query)]))
        words, vectors = await self._words_of(texts), await self._vectors_of(query, texts)
        found = [
            tools[position] for position in await asyncio.to_thread(ranked, asked["words"], words, vectors)
        ]
        spelled = set(re.findall(r"[\w-]+", query.lower()))
        return sorted(found, key=lambda tool: tool.name.lower() not in spelled)

    async def _words_of(self, texts: Sequence[_Texts]) -> list[dict[str, float]]:
        known = {one: self._words[one] for one in texts if one in self._words}
        missing = list(set(texts) - known.keys())
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            rows = iter(await self._db.rows(search_store.words_of([text for one in batch for text in one])))
            for one in batch:
                weights: dict[str, float] = defaultdict(float)
                for weight in _WEIGHTS:
                    for word in next(rows)["words"]:
                        weights[word] += weight
                known[one] = self._words[one] = weights
        return [known[one] for one in texts]

    async def _vectors_of(self, query: str, texts: Sequence[_Texts]) -> "list[Vector]":
        """The query's vector and then the tools', or none if the embedder is off, loading, failing or slow."""
        if not (space := self._embedder.space):
            return []
        keys = [(space.id, one.gist) for one in texts]
        try:
            async with asyncio.timeout(EMBEDDING_SECONDS), self._embedding:
                known = {key: self._vectors[key] for key in keys if key in self._vectors}
                missing = list(set(keys) - known.keys())
                for start in range(0, len(missing), _BATCH):
                    batch = missing[start : start + _BATCH]
                    vectors = await self._embedder.unit_vectors([gist for _, gist in batch])
                    for key, vector in zip(batch, vectors, strict=True):
                        known[key] = self._vectors[key] = vector
                return [*await self._embedder.unit_vectors([query]), *(known[key] for key in keys)]
        except (WatchbillError, TimeoutError) as error:
            log.warning(
                "Tools are found by their words alone for now. %s", str(error) or "The embedder is slow."
            )
            return []


def _texts_of(tool: Tool) -> _Texts:
    group = spaced(tool.group)
    parameters = " ".join(
        f"{name} {schema.get('description', '') if isinstance(schema, Mapping) else ''}"
        for name, schema in tool.parameters.get("properties", {}).items()
    )
    return _Texts(
        spaced(tool.name).removeprefix(f"{group} "),
        group,
        spaced(tool.description),
        spaced(parameters[:_PARAMETERS_CHARACTERS]),
    )
