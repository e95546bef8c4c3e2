"""The SQL that erases a thread, a person or old age from the built-in tables.

A run keeps its row and key, so that an event that is delivered again is not answered again. Only an
erased run has SQL's NULL as its result once it is finished.
"""

from typing import LiteralString

from core.base.db import Sql
from core.base.erasure import Erasure
from core.engine.agents.store import NOTICE_SPEAKER
from core.engine.source_store import EMPTIED

_RUNS = "SELECT id FROM erased_runs"
_OVER = "finished_at IS NOT NULL AND id NOT IN (SELECT id FROM open_runs)"
_NAMES_DECIDER = r"^[^{]* denied it[.:]|^\S+ \((edited and )?approved by "
_NAMELESS_VOTE = '{"by": "", "by_name": "Someone", "reason": ""}'


def unfinished_runs(erasure: Erasure) -> Sql:
    return erasure.sql(f"SELECT id FROM runs WHERE {erasure.where()} AND finished_at IS NULL")


def clear_runs(selection: LiteralString) -> list[LiteralString]:
    """The statements that erase all that was stored by the runs whose ids a query selects."""
    tables: tuple[LiteralString, ...] = ("last_results", "journal", "signals", "outbox")
    return [
        *(f"DELETE FROM {table} WHERE run_id IN ({selection})" for table in tables),
        f"UPDATE runs SET input = 'null', result = NULL, ending = NULL WHERE id IN ({selection})",
    ]


def erase(erasure: Erasure) -> list[Sql]:
    """Erase the subject's rows. Summaries, titles, facts and the search index follow the messages by triggers."""
    where, said = erasure.where(), erasure.where(person="speaker", at="sent_at")
    ours = "workspace = %(workspace)s"
    # These include the runs that a sweep has emptied, which keep their events and the audit of their changes.
    over = f"SELECT id FROM runs WHERE {where} AND {_OVER}"
    audited = f"""{ours} AND salt IS NOT NULL AND (run_id IN ({over})
        OR at <= %(before)s AND (%(person)s = ANY(string_to_array(person, ',')) OR %(subject)s = '*'))"""
    statements = [
        """INSERT INTO forgotten VALUES (%(workspace)s, %(subject)s, %(before)s)
        ON CONFLICT (workspace, subject) DO UPDATE SET until = excluded.until""",
        # A run that goes on is left whole, with all below it: it may ask their journals what was done.
        f"""CREATE TEMPORARY TABLE open_runs ON COMMIT DROP AS WITH RECURSIVE tree AS (
            SELECT id FROM runs WHERE {ours} AND finished_at IS NULL
            UNION SELECT runs.id FROM runs JOIN tree ON parent_id = tree.id) SELECT id FROM tree""",
        f"""CREATE TEMPORARY TABLE erased_runs ON COMMIT DROP AS SELECT id, key FROM runs
        WHERE {where} AND {_OVER} AND result IS NOT NULL""",
        f"""DELETE FROM messages AS m WHERE {ours} AND ({said} OR run_key IN (SELECT key FROM erased_runs))
            AND NOT EXISTS (SELECT FROM runs WHERE key = m.run_key AND finished_at IS NULL)""",
        f"""DELETE FROM facts WHERE id IN (
            SELECT fact_id FROM fact_sources WHERE {erasure.where(person="speaker", at="sent_at")})""",
        f"DELETE FROM note_lines WHERE {where}",
        f"DELETE FROM checklist_items WHERE {where}",
        *clear_runs(_RUNS),
        f"DELETE FROM run_events WHERE run_id IN ({over})",
        f"DELETE FROM feedback WHERE run_id IN ({_RUNS}) OR {ours} AND person = %(person)s",
        *(_unname_deciders(audited) if erasure.person else []),
        f"UPDATE audit SET person = NULL, details = NULL, salt = NULL WHERE {audited}",
        f"UPDATE conversations SET partner = NULL WHERE {ours} AND partner = %(person)s",
        f"""DELETE FROM conversations AS c WHERE {ours} AND %(subject)s IN (key, '*') AND active_at <= %(before)s
            AND NOT EXISTS (SELECT FROM messages WHERE workspace = c.workspace AND conversation = c.key)""",
    ]
    return [erasure.sql(text) for text in statements + (_COPIES if erasure.subject != "*" else [])]


def _unname_deciders(audited: LiteralString) -> list[LiteralString]:
    """Keep what was decided, but not by whom or why. Only the decisions' entries in the audit lead there."""
    decisions = f"""(SELECT run_id, at, split_part(operation, '.', 2) AS outcome, split_part(details, ' ', 1) AS tool
        FROM audit WHERE {audited} AND starts_with(operation, 'approval.') AND person IS NOT NULL) AS decision
        JOIN runs AS card ON card.id = decision.run_id"""
    closed_cards = f"SELECT card.id FROM {decisions} WHERE card.kind = 'approval' AND {_OVER}"
    return [
        f"""UPDATE messages AS m SET text = 'Someone' || substr(text, strpos(text, said.what))
        FROM {decisions}, concat(' ', outcome, ' the call of ', tool, ' (') AS said (what)
        WHERE m.workspace = card.workspace AND m.conversation = thread_of(card.workspace, card.conversation)
            AND speaker = '{NOTICE_SPEAKER}' AND m.run_key IS NULL AND strpos(text, said.what) > 0
            AND sent_at BETWEEN card.created_at AND decision.at""",
        f"""UPDATE messages AS m SET text = 'Someone denied it.'
        FROM {decisions} JOIN runs AS asker ON asker.id = card.parent_id
        WHERE (m.workspace, m.conversation, m.run_key) = (asker.workspace, asker.conversation, asker.key)
            AND outcome = 'denied' AND role = 'tool' AND data ->> 'is_error' = 'true' AND text ~ ' denied it[.:]'""",
        f"""UPDATE sources AS s SET {EMPTIED} FROM {decisions}
        WHERE (s.workspace, s.said_in) = (card.workspace, thread_of(card.workspace, card.conversation))
            AND s.name = 'this thread''s timeline'""",
        # A workflow whose start was denied says by whom, in its ending and in the audit.
        f"""UPDATE runs AS denied
        SET ending = jsonb_set(denied.ending::jsonb, '{{reason}}', '"Someone denied it."') FROM {decisions}
        WHERE denied.id = card.parent_id AND outcome = 'denied' AND denied.ending ->> 'reason' ~ ' denied it[.:]'""",
        f"""UPDATE audit AS quoting SET person = NULL, details = NULL, salt = NULL FROM {decisions}
        WHERE quoting.run_id = card.parent_id AND quoting.details ~ '{_NAMES_DECIDER}'""",
        f"DELETE FROM signals WHERE run_id IN ({closed_cards}) AND payload ->> 'by' = %(person)s",
        f"""UPDATE runs SET result = jsonb_set(result::jsonb, '{{votes}}', (
            SELECT jsonb_agg(CASE WHEN vote ->> 'by' = %(person)s THEN vote || '{_NAMELESS_VOTE}' ELSE vote END
                             ORDER BY place)
            FROM jsonb_array_elements(result::jsonb -> 'votes') WITH ORDINALITY AS votes (vote, place)))
        WHERE id IN ({closed_cards}) AND json_array_length(result -> 'votes') > 0""",
    ]


_FINISHED = f"SELECT id FROM runs WHERE workspace = %(workspace)s AND {_OVER}"
_CALLS = "json_array_elements(asked.data -> 'calls')"
_ASKED = "asked.workspace = %(workspace)s AND asked.role = 'assistant'"

# Memory hands words to other threads' runs and keeps no list of which, so all such copies go.
_COPIES = [
    # What a command answered, such as a list of facts, is no stored message, so it could be read back in.
    """INSERT INTO forgotten SELECT DISTINCT workspace, 'bots in ' || conversation, %(before)s FROM runs
    WHERE workspace = %(workspace)s AND kind = 'command'
    ON CONFLICT (workspace, subject) DO UPDATE SET until = greatest(forgotten.until, excluded.until)""",
    f"DELETE FROM journal WHERE run_id IN ({_FINISHED})",
    f"DELETE FROM outbox WHERE run_id IN ({_FINISHED})",
    """UPDATE audit SET person = NULL, details = NULL, salt = NULL WHERE workspace = %(workspace)s
        AND operation LIKE 'tool.%%' AND details ~ '^(update_working_memory|complete_goal):? '""",
    f"""UPDATE messages AS m SET text = '[Erased. Call the tool again.]' FROM messages AS asked, {_CALLS} AS call
    WHERE {_ASKED} AND call ->> 'name' IN ('search_memory', 'complete_goal') AND m.role = 'tool'
        AND (m.workspace, m.conversation, m.run_key) = (asked.workspace, asked.conversation, asked.run_key)
        AND m.data ->> 'call_id' = call ->> 'id'""",
    f"""UPDATE messages AS asked SET data = jsonb_set(data::jsonb, '{{calls}}', (
        SELECT jsonb_agg(CASE WHEN call ->> 'name' = 'update_working_memory'
            THEN call::jsonb || '{{"arguments": "{{}}"}}' ELSE call::jsonb END ORDER BY place)
        FROM {_CALLS} WITH ORDINALITY AS calls (call, place)))
    WHERE {_ASKED} AND data::text LIKE '%%"update_working_memory"%%'""",
]
