"""The SQL of a search. Each statement reads a bounded number of rows, and filters by audience itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.base.db import Sql, sql
from core.chat import Thread
from core.memory.recall.embedding import QueryVector
from core.memory.recall.query_hints import name_words, with_parts
from core.memory.recall.store import KINDS, Kind

EXACT_VECTORS = 3000
"""So many of the newest are all compared. Older ones are reached through the graph."""
_POSTINGS = 4000
_POSTINGS_A_TERM = 1000
_GRAPH_BREADTH = 100
_HISTORY_ROWS = 2000

# The OR keeps this a hashed filter: as a join, it would cost an index its order.
_VISIBLE = """(audience IN (SELECT * FROM audiences_visible_in(%(audience)s))
    OR audience = '*' AND (%(shares_knowledge)s OR NOT EXISTS (
        SELECT FROM channels AS c WHERE c.key = %(audience)s AND visibility = 'shared')))"""
_HERE = f"workspace = %(workspace)s AND {_VISIBLE}"
_FILTERS = {
    "speaker": """(speaker = %(speaker)s OR strpos(lower(speaker_name), lower(ltrim(%(speaker)s, '@'))) > 0)""",
    "channel": """audience IN (
        SELECT key FROM channels WHERE key = %(channel)s OR lower(name) = lower(ltrim(%(channel)s, '#')))""",
    "conversation": "source = %(conversation)s",
    "since": "said_at >= %(since)s",
    "until": "said_at < %(until)s",
}
# Statistics lag behind an import, and mislead about a small workspace beside a large one.
# So the plan is the same for any values, and need not be made again for each search.
BY_INDEX = sql(
    f"""SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('plan_cache_mode', 'force_generic_plan', true),
    set_config('jit', 'off', true), set_config('hnsw.ef_search', '{_GRAPH_BREADTH}', true)"""
)


@dataclass(frozen=True)
class SearchScope:
    """Where a search looks."""

    workspace: str
    audience: str
    kinds: Sequence[Kind] = KINDS
    speaker: str | None = None
    channel: str | None = None
    """This and `speaker` are keys or names."""
    conversation: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    shown: Sequence[int] = ()
    """Passages that the asker has already."""
    shares_knowledge: bool = False
    """Whether `knowledge/` is searched even for a channel that is shared with outsiders."""

    @classmethod
    def of(cls, thread: Thread) -> "SearchScope":
        """All that may be used in a thread."""
        origin, options = thread.run.origin, thread.workspace.config.recall
        return cls(origin.workspace, origin.audience, shares_knowledge=options.share_knowledge)

    @property
    def params(self) -> dict[str, Any]:
        return vars(self) | {"kinds": list(self.kinds), "shown": list(self.shown)}

    @property
    def filters(self) -> str:
        return "".join(f" AND {clause}" for name, clause in _FILTERS.items() if getattr(self, name))

    @property
    def admits(self) -> str:
        """A condition on a row that has `passage` and `audience`."""
        chosen = f" AND passage IN (SELECT id FROM passages WHERE workspace = %(workspace)s{self.filters})"
        return f"{_VISIBLE} AND passage <> ALL(%(shown)s::bigint[]){chosen if self.filters else ''}"


def survey(scope: SearchScope, query: str, conversation: str | None, start: int) -> Sql:
    """The query's words, which of them name a speaker, and the range of all that can be seen.

    `shown` holds the passages of the conversation's opening, and of all in it from the position `start`.
    """
    thread = "FROM messages WHERE workspace = %(workspace)s AND conversation = %(thread)s"
    everything = f"FROM postings WHERE key = posting_key(%(workspace)s, '', '') AND {_VISIBLE}"
    return sql(
        f"""SELECT recall_words(%(query)s) AS words, ARRAY(
            SELECT name FROM unnest(%(names)s::text[]) AS name, LATERAL (
                SELECT FROM postings WHERE key = posting_key(%(workspace)s, 'message', '@' || name)
                AND {_VISIBLE} LIMIT 1) AS spoke) AS names,
            ARRAY(SELECT id FROM passages WHERE message = ANY(ARRAY(
                SELECT id FROM (SELECT id, position {thread} ORDER BY position DESC LIMIT {_HISTORY_ROWS}) AS latest
                WHERE position IS NULL OR position >= %(start)s
                UNION ALL SELECT id {thread} AND position = 0))) AS shown,
            count(*), max(passage) AS newest, min(passage) AS last_counted,
            (SELECT passage {everything} ORDER BY passage LIMIT 1) AS oldest
        FROM (SELECT passage {everything} ORDER BY passage DESC LIMIT {EXACT_VECTORS}) AS counted""",
        **scope.params,
        query=with_parts(query),
        names=name_words(query),
        thread=conversation,
        start=start,
    )


def by_words(
    scope: SearchScope, terms: Sequence[str], extent: Mapping[str, Any], total: float, most: int
) -> Sql:
    """The best of each kind by BM25, and each term's rarity. A common term's count is extrapolated."""
    return sql(
        f"""WITH hits AS MATERIALIZED (
            SELECT term, kind, array_agg(passage) AS passages, array_agg(weight) AS weights,
                CASE WHEN count(*) < %(cap)s THEN count(*) ELSE count(*)::float8
                    * (%(newest)s::bigint - %(oldest)s::bigint + 1)
                    / greatest(%(newest)s - min(passage) + 1, 1) END AS holders
            FROM unnest(%(terms)s::text[]) AS term, unnest(%(kinds)s::text[]) AS kind, LATERAL (
                SELECT passage, weight FROM postings WHERE key = posting_key(%(workspace)s, kind, term)
                AND {scope.admits} ORDER BY passage DESC LIMIT %(cap)s) AS newest
            GROUP BY term, kind
        ), rarities AS MATERIALIZED (
            SELECT term, ln(1 + (greatest(%(total)s::float8 - sum(holders), 0) + 0.5) / (sum(holders) + 0.5)) AS rarity
            FROM hits GROUP BY term
        )
        SELECT (SELECT json_object_agg(term, rarity) FROM rarities) AS rarities, (
            SELECT json_agg(best) FROM unnest(%(kinds)s::text[]) AS wanted, LATERAL (
                SELECT passage AS id, wanted AS kind, sum(weight * rarity) AS score
                FROM hits JOIN rarities USING (term), unnest(passages, weights) AS hit (passage, weight)
                WHERE kind = wanted GROUP BY passage ORDER BY score DESC, passage DESC LIMIT %(most)s) AS best
        ) AS best""",
        **scope.params,
        terms=list(terms),
        cap=min(_POSTINGS_A_TERM, _POSTINGS // max(len(terms), 1)),
        newest=extent["newest"],
        oldest=extent["oldest"],
        total=total,
        most=most,
    )


def by_meaning(scope: SearchScope, query_vector: QueryVector, most: int, *, graph: bool) -> Sql:
    """Search by meaning. Sketches choose the candidates, and the full vectors order them."""
    ours = f"space = %(space)s AND workspace = %(workspace)s AND {scope.admits}"
    older = f"""UNION SELECT passage FROM (
        SELECT passage, space, workspace, audience, kind FROM vectors
        ORDER BY sketch <~> %(sketch)s::bit(512) LIMIT {_GRAPH_BREADTH}) AS near
        WHERE {ours} AND kind = ANY(%(kinds)s)"""
    return sql(
        f"""SELECT passage AS id, kind, -(vector <#> %(vector)s::halfvec) AS score
        FROM vectors WHERE space = %(space)s AND passage = ANY(ARRAY(
            SELECT passage FROM unnest(%(kinds)s::text[]) AS wanted, LATERAL (
                SELECT passage FROM (
                    SELECT passage, sketch FROM vectors WHERE {ours} AND kind = wanted
                    ORDER BY passage DESC LIMIT {EXACT_VECTORS}) AS newest
                ORDER BY sketch <~> %(sketch)s::bit(512) LIMIT %(most)s) AS best
            {older if graph else ""}))""",
        **scope.params,
        **vars(query_vector),
        most=most,
    )


def _side(beyond: str, order: str) -> str:
    """The query for a message's neighbours on one side.

    A message's neighbours are those of its thread or, outside threads, of its channel and hour.
    """
    where = f"workspace = p.workspace AND audience = p.audience AND (said_at, id) {beyond} (p.said_at, p.id)"
    nearest = f"ORDER BY said_at {order}, id {order} LIMIT %(reach)s"
    return f"""CASE WHEN kind <> 'message' THEN '{{}}'
        WHEN threaded THEN ARRAY(SELECT id FROM passages WHERE source = p.source AND {where} {nearest})
        ELSE ARRAY(SELECT id FROM (
            SELECT id, said_at FROM passages WHERE kind = 'message' AND {where} {nearest}) AS near
            WHERE said_at BETWEEN p.said_at - interval '1 hour' AND p.said_at + interval '1 hour') END"""


def surroundings(
    scope: SearchScope,
    seeds: Sequence[int],
    reach: int,
    terms: Sequence[str],
    query_vector: QueryVector | None,
) -> Sql:
    """The seeds and their neighbours, with all that ranking needs. One JSON value is quicker to read than rows."""
    similarity = """(SELECT -(vector <#> %(vector)s::halfvec) FROM vectors
        WHERE passage = p.id AND space = %(space)s)"""
    return sql(
        f"""WITH seeds AS MATERIALIZED (
            SELECT id, {_side("<", "DESC")} AS before, {_side(">", "ASC")} AS after
            FROM passages AS p, LATERAL (SELECT EXISTS (
                SELECT FROM passages WHERE source = p.source AND workspace = p.workspace AND id <> p.id)
                OFFSET 0) AS t (threaded)
            WHERE id = ANY(%(seeds)s::bigint[])
        ), found AS MATERIALIZED (
            SELECT * FROM passages WHERE id = ANY(ARRAY(SELECT unnest(before || id || after) FROM seeds))
        ), described AS (
            SELECT id, kind, audience, source, platform_id, speaker, speaker_name, text, link, said_at, before, after,
                {similarity if query_vector else "NULL"} AS similarity, (
                    SELECT json_object_agg(term, weight) FROM (
                        SELECT term, recall_weight(count(*), cardinality(words), kind) AS weight
                        FROM unnest(words || tags) AS term WHERE term = ANY(%(terms)s::text[]) GROUP BY term) AS held
                ) AS weights
            FROM found AS p LEFT JOIN seeds USING (id)
            WHERE {_HERE} AND id <> ALL(%(shown)s::bigint[]){scope.filters}
        )
        SELECT coalesce(json_agg(described), '[]')::text AS rows FROM described""",
        **scope.params,
        **(vars(query_vector) if query_vector else {}),
        seeds=list(seeds),
        reach=reach,
        terms=list(terms),
    )


def documents(workspace: str, sources: Sequence[str], hits: Sequence[int], whole_bytes: int) -> Sql:
    """Select documents that a search has found: the text of a short one, and each hit with the pieces after it."""
    return sql(
        """SELECT source, title, CASE WHEN octet_length(text) <= %(bytes)s THEN text END AS text, (
            SELECT json_agg(piece) FROM passages AS hit, LATERAL (
                SELECT hit.id AS hit, id, text, row_number() OVER (ORDER BY said_at, id) - 1 AS after FROM passages
                WHERE source = d.source AND workspace = d.workspace AND (said_at, id) >= (hit.said_at, hit.id)
                ORDER BY said_at, id LIMIT 5) AS piece
            WHERE hit.id = ANY(%(hits)s::bigint[]) AND hit.source = d.source) AS pieces
        FROM documents AS d WHERE workspace = %(workspace)s AND source = ANY(%(sources)s::text[])""",
        workspace=workspace,
        sources=list(sources),
        hits=list(hits),
        bytes=whole_bytes,
    )


def whole(scope: SearchScope, locator: str) -> Sql:
    """Select all of what a passage's locator names, if that can still be seen."""
    kind, _, key = locator.partition(" ")
    columns = "id, kind, audience, source, platform_id, speaker, speaker_name, link, said_at, 0 AS score"
    text, which = "text", "id = %(key)s::bigint"
    if kind == "document":
        text = "(SELECT text FROM documents AS d WHERE (d.workspace, d.source) = (p.workspace, p.source)) AS text"
        which = "kind = 'document' AND source = %(key)s"
    return sql(
        f"SELECT {columns}, {text} FROM passages AS p WHERE {_HERE} AND {which} LIMIT 1",
        **scope.params,
        key=key,
    )


def public_channel(workspace: str) -> Sql:
    """Select a channel of the team or server where the workspace has most of its public past."""
    return sql(
        """SELECT min(key) AS key FROM channels AS c WHERE visibility = 'public' GROUP BY realm
        ORDER BY count(*) FILTER (WHERE EXISTS (
            SELECT FROM passages WHERE audience = c.key AND workspace = %(workspace)s
        )) DESC, realm LIMIT 1""",
        workspace=workspace,
    )


def words_of(texts: Sequence[str]) -> Sql:
    """Select the `words` of each text, in the form in which they are searched for."""
    return sql(
        """SELECT recall_words(text) AS words
        FROM unnest(%(texts)s::text[]) WITH ORDINALITY AS given (text, place) ORDER BY place""",
        texts=list(texts),
    )
