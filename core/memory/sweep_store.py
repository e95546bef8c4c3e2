"""The SQL that follows erased messages through the sources, and removes what was drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import LiteralString

from core.base.db import Row, Sql, sql
from core.engine.agents.store import NOTICE_SPEAKER
from core.engine.source_store import EMPTIED
from core.engine.sources import ANYWHERE
from core.memory.erasure_store import clear_runs
from core.memory.everyday_words import EVERYDAY_WORDS
from core.runs import Ending, Run
from core.runs import store as runs

ERASED = "[Erased, since it drew on a message that was deleted.]"


@dataclass(frozen=True)
class Trail:
    """The messages that one conversation has lost, and where their words have gone."""

    workspace: str
    since: datetime
    erased_at: datetime
    words: list[str]
    """Without everyday words, and those that people's remaining messages in the conversation have too."""
    rare: list[str]
    """Those of `words` that are in no document, no person's remaining message, and no earlier message of a bot."""
    facts: list[str]
    turns: list[str]
    """The keys of the runs that answered the messages, or wrote them."""
    conversations: list[str]
    audiences: list[str]

    def on_to(self, places: Sequence[Row]) -> "Trail":
        return replace(
            self,
            conversations=[*self.conversations, *(place["conversation"] for place in places)],
            audiences=[*self.audiences, *(place["audience"] for place in places)],
        )

    def sql(self, text: LiteralString) -> Sql:
        return sql(text, **vars(self), anywhere=ANYWHERE, erased=ERASED, notice=NOTICE_SPEAKER)


def _repeats(text: LiteralString) -> LiteralString:
    return f"repeats({text}, %(words)s::text[], %(rare)s::text[])"


_THERE = "workspace = %(workspace)s AND conversation = ANY(%(conversations)s)"
_TURNS = "(SELECT * FROM runs WHERE key = ANY(%(turns)s::text[]))"
_IS_DRAWN = f"""role <> 'user' AND sent_at >= %(since)s AND text <> %(erased)s
    AND (run_key = ANY(%(turns)s::text[]) OR {_repeats("concat_ws(' ', text, data ->> 'calls')")})"""


def conversations(sweep: str) -> Sql:
    return sql("SELECT DISTINCT conversation FROM erased_messages WHERE sweep = %(sweep)s", sweep=sweep)


def trail(run: Run, conversation: str) -> Sql:
    return sql(
        """WITH gone AS (
            SELECT * FROM erased_messages WHERE sweep = %(sweep)s AND conversation = %(conversation)s
        ), own AS (
            SELECT unnest(words) AS word FROM gone
            EXCEPT SELECT all_words(%(everyday)s)
            EXCEPT SELECT all_words(text) FROM messages
            WHERE workspace = %(workspace)s AND conversation = %(conversation)s AND role = 'user' AND NOT from_bot
              AND speaker <> %(notice)s)
        SELECT %(workspace)s AS workspace, min(sent_at) AS since, %(erased_at)s AS erased_at,
            ARRAY(SELECT word FROM own) AS words,
            ARRAY(SELECT word FROM own WHERE NOT EXISTS (
                SELECT FROM postings JOIN passages AS p ON p.id = passage LEFT JOIN messages AS m ON m.id = p.message
                WHERE key IN (posting_key(%(workspace)s, 'message', word), posting_key(%(workspace)s, 'document', word))
                  AND (m.id IS NULL OR m.role = 'user' AND NOT m.from_bot
                       OR m.sent_at < (SELECT min(sent_at) FROM gone))
            )) AS rare,
            ARRAY(SELECT unnest(facts) FROM gone) AS facts,
            ARRAY(SELECT DISTINCT run_key FROM gone WHERE run_key IS NOT NULL) AS turns,
            ARRAY[%(conversation)s] AS conversations, array_agg(DISTINCT audience) AS audiences
        FROM gone""",
        sweep=run.key,
        workspace=run.origin.workspace,
        conversation=conversation,
        erased_at=run.created_at,
        everyday=EVERYDAY_WORDS,
        notice=NOTICE_SPEAKER,
    )


def shown_elsewhere(trail: Trail) -> Sql:
    """Select further conversations that were shown the words. An erased source was found by an earlier pass."""
    return trail.sql(
        f"""SELECT DISTINCT s.conversation, coalesce(r.audience, '') AS audience
        FROM sources AS s LEFT JOIN runs AS r ON r.key = s.run_key
        WHERE s.workspace = %(workspace)s AND s.created_at >= %(since)s AND (s.audience <> '' OR said_in <> '')
          AND (said_in = ANY(%(conversations)s::text[] || %(facts)s::text[] || %(anywhere)s::text)
               OR said_in = '' AND s.audience = ANY(%(audiences)s))
          AND s.conversation <> ALL(%(conversations)s)
          AND (erased AND r.finished_at IS NULL OR erased AND r.finished_at >= %(erased_at)s OR {_repeats("text")})"""
    )


def unfinished(trail: Trail) -> Sql:
    """Select the runs that began before the words were gone, and may yet write them."""
    return trail.sql(
        f"""SELECT id FROM runs WHERE {_THERE} AND finished_at IS NULL
        AND (created_at <= %(erased_at)s AND (kind <> 'help' OR status <> 'waiting')
             OR EXISTS (SELECT FROM sources WHERE root_key = runs.key AND (erased OR {_repeats("text")})))"""
    )


def turns(trail: Trail) -> Sql:
    """Select the keys of the finished turns that drew on the words, by conversation."""
    return trail.sql(
        f"""SELECT conversation, array_agg(key) AS keys FROM runs
        WHERE finished_at IS NOT NULL AND result IS NOT NULL AND key = ANY(
            %(turns)s::text[] || ARRAY(SELECT run_key FROM messages WHERE {_THERE} AND {_IS_DRAWN}))
        GROUP BY conversation"""
    )


def withdraw_cards(trail: Trail) -> Sql:
    """End the work whose waiting card has the words. It would keep them for days, and then use them."""
    asking = f"""SELECT parent_id FROM runs WHERE {_THERE} AND kind = 'approval' AND finished_at IS NULL
        AND created_at >= %(since)s AND {_repeats("input::text")}"""
    asking += f""" UNION SELECT id FROM runs JOIN outbox ON run_id = id
        WHERE {_THERE} AND kind = 'help' AND finished_at IS NULL AND {_repeats("content::text")}"""
    return runs.end_each(
        asking, Ending("stopped", "It drew on a message that has been erased."), **vars(trail)
    )


def _written(table: LiteralString, text: LiteralString, at: LiteralString = "created_at") -> LiteralString:
    return f"""DELETE FROM {table} AS t WHERE {_THERE} AND {at} >= %(since)s AND (
        EXISTS (SELECT FROM {_TURNS} AS r WHERE (r.conversation, r.requester) = (t.conversation, t.requester)
                AND t.{at} BETWEEN r.created_at AND coalesce(r.finished_at, now()))
        OR {_repeats(text)})"""


def erase(trail: Trail) -> list[Sql]:
    """Erase what was drawn from the words. History keeps its shape, so that no call loses its result."""
    swept = "SELECT id FROM swept_runs"
    statements = (
        f"""CREATE TEMPORARY TABLE swept_runs ON COMMIT DROP AS WITH RECURSIVE open_runs AS (
            SELECT id FROM runs WHERE {_THERE} AND finished_at IS NULL
            UNION SELECT runs.id FROM runs JOIN open_runs ON parent_id = open_runs.id)
        SELECT id FROM runs AS r
        WHERE {_THERE} AND finished_at >= %(since)s AND result IS NOT NULL AND id NOT IN (SELECT id FROM open_runs)
          AND (coalesce(root_key, key) = ANY(%(turns)s::text[]) OR {_repeats("concat(input, result)")}
               OR EXISTS (SELECT FROM journal WHERE run_id = r.id AND {_repeats("payload::text")})
               OR EXISTS (SELECT FROM outbox WHERE run_id = r.id AND {_repeats("content::text")}))""",
        f"""UPDATE sources SET {EMPTIED}
        WHERE {_THERE} AND created_at >= %(since)s AND NOT erased
          AND (trust <> 'trusted' OR author <> '' OR said_in <> '') AND {_repeats("text")}""",
        f"""UPDATE messages SET text = %(erased)s, data = CASE role WHEN 'tool' THEN data ELSE json_build_object(
            'calls', ARRAY(SELECT call::jsonb || '{{"arguments": "{{}}"}}'
                           FROM json_array_elements(data -> 'calls') AS call)) END
        WHERE {_THERE} AND {_IS_DRAWN}""",
        f"""UPDATE messages SET text = %(erased)s, seen = NULL
        WHERE {_THERE} AND speaker = %(notice)s AND sent_at >= %(since)s AND position IS NOT NULL
          AND {_repeats("concat_ws(' ', text, seen ->> 'text')")}""",
        f"DELETE FROM passages WHERE message IN (SELECT id FROM messages WHERE {_THERE} AND text = %(erased)s)",
        _written("note_lines", "text"),
        _written("checklist_items", "text"),
        _written("letters", "text"),
        _written("pages", "title || ' ' || markdown"),
        _written("plans", "goal || ' ' || findings::text", "updated_at"),
        # What people uploaded is their own, and goes with their own message.
        _written("artifacts", "text") + " AND message_id IS NULL",
        # All of a run's calls go together, so that the audit stands in for them. Alerts draw on no message.
        f"""DELETE FROM run_events WHERE kind = 'call' AND run_id IN (
            SELECT id FROM runs AS r WHERE {_THERE} AND finished_at >= %(since)s AND (
                coalesce(root_key, key) = ANY(%(turns)s::text[])
                OR EXISTS (SELECT FROM run_events WHERE run_id = r.id AND kind = 'call' AND {_repeats("text")})))""",
        *clear_runs(swept),
        # Nobody can clear the record of a change by deleting their request.
        f"""UPDATE audit AS entry SET person = NULL, details = NULL, salt = NULL
        WHERE run_id IN ({swept}) AND {_repeats("details")} AND NOT EXISTS (
            SELECT FROM audit AS change JOIN runs AS r ON r.id = entry.run_id
            WHERE change.run_id IN (r.id, r.parent_id) AND change.operation = 'tool.start'
              AND strpos(entry.details, split_part(change.details, ' ', 1)) > 0)""",
        "DROP TABLE swept_runs",
    )
    return [trail.sql(text) for text in statements]


def close(sweep: str, conversation: str) -> Sql:
    return sql(
        "DELETE FROM erased_messages WHERE sweep = %(sweep)s AND conversation = %(conversation)s",
        sweep=sweep,
        conversation=conversation,
    )


def drop_answers_of_commands(run: Run) -> list[Sql]:
    """Commands such as `/memory search` show messages without a model, and so record no sources."""
    finished = """SELECT id FROM runs WHERE workspace = %(workspace)s AND kind = 'command'
        AND result IS NOT NULL AND finished_at IS NOT NULL"""
    return [
        sql(f"DELETE FROM {table} WHERE run_id IN ({finished})", workspace=run.origin.workspace)
        for table in ("journal", "outbox")
    ]
