"""The SQL that derives `run_figures` and `totals`.

`OFFSET 0` keeps a subquery a look-up for each row. As a join, it may be planned to read a whole table.
"""

from collections.abc import Sequence
from typing import LiteralString

from core.base.db import Sql, sql
from core.chat import TURN
from core.content.artifacts.passwords import PASSWORD
from core.delegation.plans.tracking import PLAN
from core.helpdesk.cards import HELP_CARD
from core.ops.figures.histograms import ANSWER_TIMES, APPROVAL_WAITS, BUCKETS
from core.safety.approvals.approval import APPROVAL
from core.safety.questions.question import QUESTION

ASKING_KINDS = [APPROVAL, QUESTION, PASSWORD, PLAN]
"""The runs that wait for a person."""
EVERYONE = "*"
IN_HAND = f"is_open AND kind <> '{HELP_CARD}'"
"""The condition of the index `run_figures_in_hand`."""
_HAS_CHANGED = (
    "NOT EXISTS (SELECT FROM runs WHERE id = f.id AND (status, commits) = (f.status, f.commits) OFFSET 0)"
)

# A row is stamped when its transaction begins, and shows only when that commits. By then, it has long done so.
_SETTLED = "now() - interval '1 hour'"
LOCK = sql("SELECT FROM tallied FOR UPDATE")
DROP_OLD_HOURS = sql("DELETE FROM totals WHERE span = 'hour' AND at < now() - interval '4 days'")

_EACH_SPAN_AND_PERSON = f"""CROSS JOIN LATERAL (VALUES ('week'), ('day'), ('hour')) AS spans (span)
    CROSS JOIN LATERAL (VALUES (one.person), ('{EVERYONE}')) AS people (person)
    WHERE span <> 'hour' OR one.at > now() - interval '3 days' GROUP BY 1, 2, 3, 4, 5, 6"""
_KEY = "span, people.person, date_trunc(span, one.at, 'UTC'), workspace, agent, model"
# The only index of `spending` begins with the workspace.
_SPENDERS = """ARRAY(WITH RECURSIVE spenders (name) AS (
    SELECT min(workspace) FROM spending
    UNION ALL SELECT (SELECT min(workspace) FROM spending WHERE workspace > name) FROM spenders WHERE name IS NOT NULL)
    SELECT name FROM spenders)"""
_IN_WINDOW = (
    f"s.workspace = ANY({_SPENDERS}) AND s.at > %(start)s::timestamptz AND s.at <= %(end)s::timestamptz"
)
SPENDING = """SELECT s.at, s.workspace, s.requester AS person, s.model, s.tokens, s.cost_usd,
    coalesce((SELECT agent FROM run_figures WHERE id = s.run_id), '') AS agent,
    CASE WHEN s.cost_usd = 0 AND NOT starts_with(s.model, 'local:') THEN s.tokens ELSE 0 END AS unpriced_tokens
    FROM spending AS s"""
"""Each model call once, under the agent of the run that made it."""


def news(most: int) -> Sql:
    """Select what has happened since the last step, and how far the marks may then move."""
    return sql(
        f"""SELECT spending_to::text, new.is_full,
            greatest(spending_to, CASE WHEN is_full THEN least(new.last, {_SETTLED}) ELSE {_SETTLED} END)::text
                AS settled,
            spending_to < {_SETTLED} - interval '5 minutes' AS is_time_to_move,
            coalesce((SELECT max(id) FROM (SELECT id, created_at FROM run_figures WHERE id > runs_to OFFSET 0) AS noted
                WHERE created_at < {_SETTLED} AND id < ALL(new.ids)), runs_to) AS runs_to,
            new.ids || ARRAY(SELECT id FROM run_figures AS f WHERE {IN_HAND} AND {_HAS_CHANGED})
                || coalesce(thumbs.runs, '{{}}') AS runs,
            coalesce(thumbs.ids, '{{}}') AS thumbs
        FROM tallied,
        LATERAL (SELECT coalesce(array_agg(id), '{{}}') AS ids, max(created_at) AS last, count(*) = %(most)s AS is_full
            FROM (SELECT id, created_at FROM runs AS r WHERE id > runs_to
                  AND NOT EXISTS (SELECT FROM run_figures WHERE id = r.id OFFSET 0) ORDER BY id LIMIT %(most)s) AS r
        ) AS new,
        (SELECT array_agg(id) AS ids, array_agg(run_id) AS runs
            FROM (SELECT * FROM thumbed_runs ORDER BY id LIMIT %(most)s) AS oldest) AS thumbs""",
        most=most,
    )


def older(most: int) -> Sql:
    """Select the newest of the runs that are older than the tally. No row: none are left."""
    return sql(
        """SELECT spending_from::text, coalesce(first, 1) - 1 AS runs_from,
            least(spending_from, CASE WHEN cardinality(ids) = %(most)s THEN since ELSE '-infinity' END)::text AS since,
            coalesce(ids, '{}') AS runs
        FROM tallied, LATERAL (SELECT array_agg(id) AS ids, min(id) AS first, min(created_at) AS since
            FROM (SELECT id, created_at FROM runs WHERE id <= runs_from ORDER BY id DESC LIMIT %(most)s) AS r) AS old
        WHERE spending_from > '-infinity'""",
        most=most,
    )


OPEN_AND_STALE = sql(
    f"""SELECT id FROM run_figures AS f WHERE is_open AND {_HAS_CHANGED} UNION ALL
    SELECT id FROM runs AS r WHERE finished_at IS NULL
        AND NOT EXISTS (SELECT FROM run_figures WHERE id = r.id OFFSET 0)"""
)
"""What `news` leaves out: a help desk's cards, and work that was under way at the upgrade."""


def counted_since() -> Sql:
    """Select the time before which runs have yet to be counted. No row: all have been."""
    return sql("SELECT spending_from AS since FROM tallied WHERE spending_from > '-infinity'")


def spenders(start: str, end: str) -> Sql:
    """Select the runs that spent something in a window, and have yet to be tallied."""
    return sql(
        f"""SELECT DISTINCT run_id FROM spending AS s WHERE {_IN_WINDOW}
        AND NOT EXISTS (SELECT FROM run_figures WHERE id = run_id OFFSET 0)""",
        start=start,
        end=end,
    )


def _histogram(seconds: LiteralString, scale: LiteralString) -> LiteralString:
    bucket = f"""least(%(last)s::int, floor(
        ln(greatest({seconds} / %({scale}_shortest)s::float, 1)) / ln(%({scale}_growth)s::float)))::int"""
    return f"""sum((array_fill(0, ARRAY[{bucket}]) || %(sign)s::int || array_fill(0, ARRAY[%(last)s - {bucket}]))
        ::vector) FILTER (WHERE {seconds} IS NOT NULL)"""


_COUNT = f"""INSERT INTO totals AS t
        (span, person, at, workspace, agent, model, turns, failures, ups, downs, answer_times, approval_waits)
    SELECT {_KEY}, %(sign)s * count(*) FILTER (WHERE kind = '{TURN}'),
        %(sign)s * count(*) FILTER (WHERE has_failed AND NOT is_child), %(sign)s * sum(ups), %(sign)s * sum(downs),
        {_histogram("answer_seconds", "answer")}, {_histogram("approval_seconds", "approval")}
    FROM (SELECT *, created_at AS at FROM run_figures WHERE id = ANY(%(ids)s::bigint[])
          AND (kind IN ('{TURN}', '{APPROVAL}') OR has_failed OR ups + downs > 0)) AS one {_EACH_SPAN_AND_PERSON}
    ON CONFLICT (span, person, at, workspace, agent, model) DO UPDATE SET turns = t.turns + excluded.turns,
        failures = t.failures + excluded.failures, ups = t.ups + excluded.ups, downs = t.downs + excluded.downs,
        answer_times = coalesce(t.answer_times + excluded.answer_times, t.answer_times, excluded.answer_times),
        approval_waits =
            coalesce(t.approval_waits + excluded.approval_waits, t.approval_waits, excluded.approval_waits)"""


def _agent_of(run: LiteralString) -> LiteralString:
    """Erasure takes a run's journal, and leaves its replies."""
    return f"""(SELECT agent FROM replies WHERE run_id = {run} LIMIT 1),
        (SELECT payload ->> 'agent' FROM journal WHERE run_id = {run} AND step = 'opening'),
        (SELECT nullif(agent, '') FROM run_figures WHERE id = {run})"""


def _model_of(outline: LiteralString) -> LiteralString:
    """The model that used the most tokens."""
    return f"""(SELECT coalesce(step ->> 'fallback', step ->> 'model')
        FROM jsonb_path_query({outline}, '$[*] ? (@.name == "model")') AS step
        GROUP BY 1 ORDER BY sum((step ->> 'input_tokens')::bigint) DESC NULLS LAST, 1 LIMIT 1)"""


_DERIVE = f"""INSERT INTO run_figures
    SELECT id, created_at, finished_at IS NULL, parent_id IS NOT NULL,
        status = 'failed'
            OR coalesce(kind = '{TURN}' AND last_call = 'failed' AND status NOT IN ('queued', 'running'), false),
        commits, ups, downs,
        CASE WHEN kind = '{TURN}' AND status = 'done' AND last_call = 'ok' AND (
            NOT outline @> '[{{"name": "wait"}}]'
            OR NOT outline @> '[{{"name": "model", "outcome": "failed"}}]' AND NOT EXISTS (
                SELECT FROM runs WHERE parent_id = r.id AND kind = ANY(%(asking)s) OFFSET 0)) THEN seconds END,
        CASE WHEN kind = '{APPROVAL}' AND status = 'done' THEN seconds END,
        workspace, kind, status, coalesce({_agent_of("r.id")}, {_agent_of("r.parent_id")}, ''),
        coalesce({_model_of("outline")},
                 (SELECT {_model_of("parent.outline")} FROM runs AS parent WHERE id = r.parent_id), ''),
        requester
    FROM runs AS r,
    LATERAL (SELECT extract(epoch FROM finished_at - created_at) AS seconds,
        jsonb_path_query_array(outline, '$[*] ? (@.name == "model").outcome') ->> -1 AS last_call OFFSET 0) AS steps,
    -- One answer may fill several messages.
    LATERAL (SELECT count(DISTINCT person) FILTER (WHERE up) AS ups,
        count(DISTINCT person) FILTER (WHERE NOT up) AS downs FROM feedback WHERE run_id = r.id) AS thumbs
    WHERE id = ANY(%(ids)s::bigint[])
    ON CONFLICT (id) DO UPDATE SET
        (is_open, has_failed, commits, ups, downs, answer_seconds, approval_seconds, status, agent, model, person) = (
        excluded.is_open, excluded.has_failed, excluded.commits, excluded.ups, excluded.downs, excluded.answer_seconds,
        excluded.approval_seconds, excluded.status, excluded.agent, excluded.model, excluded.person)"""

# The trigger on `runs` misses a row that is being written at that moment.
_DROP_DELETED = """DELETE FROM run_figures AS f
    WHERE id = ANY(%(ids)s::bigint[]) AND NOT EXISTS (SELECT FROM runs WHERE id = f.id OFFSET 0)"""


def recount(ids: Sequence[int]) -> list[Sql]:
    """Take runs out of the totals, derive their figures afresh, and put them in again. Repeating it does no harm."""
    scales = {
        f"{name}_{field}": value
        for name, scale in (("answer", ANSWER_TIMES), ("approval", APPROVAL_WAITS))
        for field, value in vars(scale).items()
    }
    return [
        sql(_DROP_DELETED, ids=list(ids)),
        sql(_COUNT, ids=list(ids), sign=-1, last=BUCKETS - 1, **scales),
        sql(_DERIVE, ids=list(ids), asking=ASKING_KINDS),
        sql(_COUNT, ids=list(ids), sign=1, last=BUCKETS - 1, **scales),
    ]


def drop_thumbed(ids: Sequence[int]) -> Sql:
    return sql("DELETE FROM thumbed_runs WHERE id = ANY(%(ids)s::bigint[])", ids=list(ids))


def _add_spending(move: LiteralString, **params: object) -> Sql:
    """Add a window's spending, unless another process has moved the mark first."""
    return sql(
        f"""WITH moved AS ({move} RETURNING true)
        INSERT INTO totals AS t (span, person, at, workspace, agent, model, tokens, unpriced_tokens, cost_usd)
        SELECT {_KEY}, sum(tokens), sum(unpriced_tokens), sum(cost_usd)
        FROM ({SPENDING} WHERE {_IN_WINDOW} AND EXISTS (SELECT FROM moved) OFFSET 0) AS one {_EACH_SPAN_AND_PERSON}
        ON CONFLICT (span, person, at, workspace, agent, model) DO UPDATE SET tokens = t.tokens + excluded.tokens,
            unpriced_tokens = t.unpriced_tokens + excluded.unpriced_tokens,
            cost_usd = t.cost_usd + excluded.cost_usd""",
        **params,
    )


def move_on(start: str, end: str, runs_to: int) -> Sql:
    move = """UPDATE tallied SET spending_to = %(end)s::timestamptz, runs_to = greatest(runs_to, %(runs)s)
        WHERE spending_to = %(start)s::timestamptz"""
    return _add_spending(move, start=start, end=end, runs=runs_to)


def move_back(start: str, end: str, runs_from: int) -> Sql:
    move = """UPDATE tallied SET spending_from = %(start)s::timestamptz, runs_from = least(runs_from, %(runs)s)
        WHERE spending_from = %(end)s::timestamptz"""
    return _add_spending(move, start=start, end=end, runs=runs_from)
