"""The SQL that reads a thread for a case. It only reads, and checks audiences as it does."""

from core.base.db import Row, Sql, sql
from core.chat import TURN
from core.engine.agents.store import HERE, NOTICE_SPEAKER
from core.memory.history_store import IS_WITHHELD
from core.runs import Origin
from core.safety.approvals.approval import APPROVAL

_LATEST_MESSAGES = 1000
_MESSAGES_FOR_NAMES = 20_000


def turn(seen_from: Origin, run_id: int | None) -> Sql:
    """Select a turn whose request is still stored: the one with this number, or else the conversation's last."""
    which = "r.id = %(id)s" if run_id else "m.conversation = %(conversation)s"
    return sql(
        f"""SELECT r.id, r.key, r.workspace, r.audience, r.surface, r.conversation, r.requester, r.status, r.input,
            r.finished_at, m.position, visibility,
            EXISTS (SELECT FROM feedback WHERE run_id = r.id AND NOT up) AS is_thumbed_down,
            EXISTS (SELECT FROM runs WHERE key = r.key || '/help') AS offered_a_person,
            EXISTS (SELECT FROM runs WHERE parent_id = r.id AND kind = %(approval)s) AS asked_approval,
            EXISTS (SELECT FROM runs, json_array_elements(result -> 'votes') AS vote
                WHERE parent_id = r.id AND kind = %(approval)s AND vote ->> 'choice' = 'deny') AS was_denied
        FROM runs AS r JOIN channels ON channels.key = r.audience
        JOIN messages AS m ON (m.workspace, m.conversation, m.run_key) = (r.workspace, r.conversation, r.key)
        WHERE {which} AND m.workspace = %(workspace)s AND r.kind = %(turn)s AND r.fence > 0
            AND r.audience IN (SELECT * FROM audiences_visible_in(%(audience)s))
            AND m.role = 'user' AND m.speaker <> %(notice)s AND m.position >= 0
        ORDER BY m.position DESC LIMIT 1""",
        **vars(seen_from),
        id=run_id,
        turn=TURN,
        approval=APPROVAL,
        notice=NOTICE_SPEAKER,
    )


def messages(origin: Origin, turn: Row) -> Sql:
    """Select, oldest first, what came before a turn's request, and what belongs to the turn."""
    return sql(
        f"""WITH own AS (
            SELECT %(key)s AS key UNION SELECT key FROM runs
            WHERE {HERE} AND finished_at IS NOT NULL AND parent_id IS NULL AND result ->> 'joined' = %(id)s)
        SELECT role, speaker, speaker_name, from_bot, text, data, seen, run_key, {IS_WITHHELD} AS is_withheld,
            coalesce(run_key IN (SELECT key FROM own), false) AS is_own,
            speaker IN (SELECT speaker FROM unremembered WHERE workspace = %(workspace)s) AS has_opted_out
        FROM messages WHERE {HERE} AND position >= 0 AND (run_key IN (SELECT key FROM own)
            OR position < %(position)s AND (position = 0 OR position >= %(position)s - %(most)s))
        ORDER BY position""",
        **vars(origin),
        key=turn["key"],
        id=str(turn["id"]),
        position=turn["position"],
        most=_LATEST_MESSAGES,
    )


def deciders(origin: Origin) -> Sql:
    """Select who has voted on the conversation's approvals. Results and notices may name them."""
    return sql(
        f"""SELECT DISTINCT vote ->> 'by' AS key, vote ->> 'by_name' AS name
        FROM runs, json_array_elements(result -> 'votes') AS vote
        WHERE kind = %(approval)s AND vote ->> 'by' <> '' AND parent_id IN (
            SELECT id FROM runs WHERE {HERE} AND finished_at IS NOT NULL AND parent_id IS NULL) ORDER BY 1""",
        **vars(origin),
        approval=APPROVAL,
    )


def colleagues(workspace: str) -> Sql:
    """Select who has lately spoken in a workspace. Their names are only looked for, and never shown."""
    return sql(
        """SELECT DISTINCT speaker AS key, speaker_name AS name FROM (
            SELECT * FROM messages ORDER BY id DESC LIMIT %(most)s) AS latest
        WHERE workspace = %(workspace)s AND role = 'user' AND NOT from_bot AND speaker <> %(notice)s ORDER BY 1""",
        workspace=workspace,
        most=_MESSAGES_FOR_NAMES,
        notice=NOTICE_SPEAKER,
    )
