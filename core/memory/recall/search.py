"""Searching the index, and choosing what a turn is given."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from cachetools import TTLCache
from pydantic_core import from_json

from core.base.db import Database, Row, Sql
from core.engine.registry import AgentContext
from core.engine.sources import Sourced
from core.memory.recall import documents, query_hints, ranking, search_store
from core.memory.recall.embedding import Embedder, QueryVector
from core.memory.recall.ranking import SearchHit
from core.memory.recall.render import excerpt, for_model, line
from core.memory.recall.search_store import BY_INDEX, SearchScope
from core.memory.recall.store import Kind, Passage
from core.workspaces import Workspace
from core.workspaces.sections.recall import RecallOptions

_SEEDS = 30
_OTHERS_GIVEN: Mapping[Kind, int] = {"fact": 4, "document": documents.PIECES}
_CHARACTERS = 500
_BYTES_A_HIT = 300
_EXPECTED, _EXPECTED_SECONDS = 256, 30


@dataclass(frozen=True)
class _Question:
    text: str
    seen: Row
    """The survey's row."""
    query_vector: Awaitable[QueryVector | None]


@dataclass(frozen=True)
class Recall:
    db: Database
    embedder: Embedder
    _expected: TTLCache[tuple[str, str], asyncio.Task[QueryVector | None]] = field(
        default_factory=lambda: TTLCache(_EXPECTED, _EXPECTED_SECONDS), init=False
    )

    def expect(self, workspace: Workspace, request: str) -> None:
        """Embed a request while its turn is being claimed. It may yet be refused, so it goes to no other server."""
        if self.embedder.is_local and not workspace.screens_requests:
            plain = query_hints.without_names(request[: query_hints.QUERY_CHARACTERS], ())
            self._expected[workspace.name, plain] = self._query_vector(workspace.name, plain)

    def _query_vector(self, workspace: str, text: str) -> asyncio.Task[QueryVector | None]:
        begun = self._expected.pop((workspace, text), None)
        return begun or asyncio.create_task(self.embedder.query_vector(workspace, text))

    async def search(
        self, scope: SearchScope, query: str, *, limit: int, characters: int | None = None
    ) -> list[Passage]:
        """The best passages in a scope, best first, each cut down to `characters`."""
        async with self._asked(scope, query) as question:
            found = await self._find(scope, question, dict.fromkeys(scope.kinds, max(_SEEDS, 2 * limit)))
        found = ranking.worth_showing(found, limit, 0)
        return [
            excerpt(one.passage(), one.terms, characters) if characters else one.passage() for one in found
        ]

    async def context(self, agent_context: AgentContext, shown_from: int = 0) -> Sourced | None:
        """What a turn is given. It has its thread's opening already, and all from the position `shown_from`."""
        origin, options = agent_context.thread.run.origin, agent_context.thread.workspace.config.recall
        scope = SearchScope.of(agent_context.thread)
        query = agent_context.text
        if agent_context.event:
            query = f"{query_hints.of_event(agent_context.event)}\n{query}"
        given = await self.given(scope, query, options, origin.conversation, shown_from)
        return await for_model(agent_context.thread, given, "recalled") if given else None

    async def given(
        self,
        scope: SearchScope,
        query: str,
        options: RecallOptions,
        conversation: str = "a new one",
        shown_from: int = 0,
    ) -> list[Passage]:
        """What a turn gets for a request, best first."""
        async with self._asked(scope, query, conversation, shown_from) as question:
            scope = replace(scope, shown=question.seen["shown"])
            if options.scope == "workspace":
                chosen = await self._choose(scope, question, options)
            else:
                thread = conversation if options.scope == "thread" else None
                nearby = replace(scope, kinds=["message"], channel=scope.audience, conversation=thread)
                chosen = await self._choose(replace(scope, kinds=list(_OTHERS_GIVEN)), question, options)
                chosen += await self._choose(nearby, question, options)
        pieces = [one for one in chosen if one.kind == "document"]
        pages = await documents.given(self.db, scope.workspace, documents.ranked(pieces, question.text))
        return [*pages, *_fitted([one for one in chosen if one.kind != "document"], options)]

    @asynccontextmanager
    async def _asked(
        self, scope: SearchScope, query: str, conversation: str | None = None, shown_from: int = 0
    ) -> AsyncIterator[_Question]:
        """Prepare a query. Most queries name nobody, so each is embedded as it is while the survey looks for names."""
        query = query[: query_hints.QUERY_CHARACTERS]
        plain = query_hints.without_names(query, ())
        probing = self._query_vector(scope.workspace, plain)
        try:
            (seen,) = await self._read(search_store.survey(scope, query, conversation, shown_from))
            if (nameless := query_hints.without_names(query, seen["names"])) != plain:
                probing.cancel()
                probing = self._query_vector(scope.workspace, nameless)
            yield _Question(query, seen, probing)
        finally:
            probing.cancel()

    async def _choose(
        self, scope: SearchScope, question: _Question, options: RecallOptions
    ) -> list[SearchHit]:
        """The hits, best first, and then their neighbours."""
        most: dict[Kind, int] = {"message": max(_SEEDS, 2 * options.top_k) if options.top_k else 0}
        most = {
            kind: count for kind, count in {**most, **_OTHERS_GIVEN}.items() if count and kind in scope.kinds
        }
        found = await self._find(replace(scope, kinds=list(most)), question, most, options.message_range)
        messages = [one for one in found if one.kind == "message"]
        said = ranking.worth_showing(messages, options.top_k, options.message_range)
        others = [one for one in found if one.kind == "document" or (one.kind == "fact" and one.relevant)]
        hits = sorted([*said[: options.top_k], *others], key=lambda one: -one.score)
        return [*hits, *said[options.top_k :]]

    async def _find(
        self, scope: SearchScope, question: _Question, most: Mapping[Kind, int], reach: int = 0
    ) -> list[SearchHit]:
        seen = question.seen
        is_large = seen["count"] == search_store.EXACT_VECTORS
        if not most or (seen["count"] <= len(scope.shown) and not is_large):
            return []
        total = (
            seen["count"]
            * (seen["newest"] - seen["oldest"] + 1)
            / (seen["newest"] - seen["last_counted"] + 1)
        )
        words = query_hints.telling(seen["words"])
        terms = [*words, *query_hints.date_tags(question.text, datetime.now(UTC).date())]
        breadth = 2 * max(_SEEDS, *most.values())
        by_words = search_store.by_words(scope, terms, seen, total, breadth)
        if query_vector := await question.query_vector:
            by_meaning = search_store.by_meaning(scope, query_vector, breadth, graph=is_large)
            _, (lexical,), semantic = await self.db.batch(BY_INDEX, by_words, by_meaning)
        else:
            (lexical,), semantic = await self._read(by_words), []
        scales = ranking.ScoreScales(
            lexical["rarities"] or {}, words, seen["names"], query_vector.unrelated if query_vector else 0
        )
        seeds = ranking.seeds(lexical["best"] or [], semantic, scales, most)
        if not seeds:
            return []
        around = search_store.surroundings(scope, seeds, max(reach, ranking.REACH), terms, query_vector)
        (read,) = await self._read(around)
        return ranking.rank(from_json(read["rows"]), scales)

    async def _read(self, query: Sql) -> list[Row]:
        return (await self.db.batch(BY_INDEX, query))[1]


def _fitted(chosen: Sequence[SearchHit], options: RecallOptions) -> list[Passage]:
    """Fit the passages to their budget.

    Facts are few. Messages share a budget, and one that was said twice is given once.
    """
    room = _BYTES_A_HIT * max(options.top_k, RecallOptions().top_k)
    fitted: dict[str, Passage] = {}
    for one in chosen:
        passage = excerpt(one.passage(), one.terms, _CHARACTERS)
        size = len(line(passage).encode()) if passage.kind == "message" else 0
        if size <= room and passage.text not in fitted:
            fitted[passage.text] = passage
            room -= size
    return list(fitted.values())
