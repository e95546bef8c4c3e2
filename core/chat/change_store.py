"""The SQL of what happens to a message after it was said: edits, deletions and thumbs."""

from collections.abc import Sequence

from core.base.db import Sql, as_json, sql
from core.chat.inputs import Message
from core.runs import Ending
from core.runs import store as runs

REQUEST_DELETED = Ending("stopped", "The request was deleted.")
_THESE = "audience = %(channel)s AND platform_id = ANY(%(ids)s)"


def edit(message: Message, *, by_person: bool) -> list[Sql]:
    """Store the new text and, if files were added or removed, have the next turn read them afresh."""
    heard = ", heard_at = now(), edits = edits + 1" if by_person else ""
    statements = (
        f"UPDATE messages SET text = %(text)s{heard} WHERE {_THESE} AND text <> %(text)s",
        f"""UPDATE messages SET attachments = %(attachments)s::json, seen = NULL WHERE {_THESE}
        AND ARRAY(SELECT file ->> 'id' FROM json_array_elements(attachments) AS file) <> %(files)s::text[]""",
    )
    return [
        sql(
            statement,
            channel=message.channel.key,
            ids=[message.id],
            text=message.full_text,
            attachments=as_json(message.attachments) if message.attachments else None,
            files=[attachment.id for attachment in message.attachments],
        )
        for statement in statements
    ]


def hold_cards(message: Message) -> Sql:
    """If this transaction stored a person's words, hold the cards that wait there, and wake their runs to listen.

    In a direct message that is every card, since people seldom reply in threads there.
    """
    return sql(
        f"""WITH held AS (
            UPDATE runs AS card SET holds = holds + 1
            WHERE kind = 'approval' AND finished_at IS NULL AND result IS NULL AND audience = %(channel)s
              AND key LIKE '%%/approval:%%' AND (SELECT kind <> 'workflow' FROM runs WHERE id = card.parent_id)
              AND (thread_of(workspace, conversation) = %(conversation)s
                   OR EXISTS (SELECT FROM channels WHERE key = %(channel)s AND visibility = 'direct'))
              AND EXISTS (SELECT FROM messages WHERE workspace = card.workspace AND {_THESE} AND heard_at = now())
            RETURNING parent_id)
        UPDATE runs SET {runs.WAKE} WHERE id IN (SELECT parent_id FROM held) AND finished_at IS NULL""",
        channel=message.channel.key,
        conversation=message.conversation,
        ids=[message.id],
    )


def treatment(message: Message, run_key: str) -> Sql:
    """Select whether a message has had a run, is stored, and is part of its thread's history."""
    return sql(
        f"""SELECT EXISTS (SELECT FROM runs WHERE key = %(key)s) AS answered,
            count(*) > 0 AS stored, count(position) > 0 AS in_history FROM messages WHERE {_THESE}""",
        channel=message.channel.key,
        ids=[message.id],
        key=run_key,
    )


def delete(channel: str, message_ids: Sequence[str]) -> list[Sql]:
    """Delete messages, and end the work that they asked for.

    What a typed command started, such as a plan or a workflow, is not its child, and is found by its key.
    History may have gaps. A deleted reply takes its whole turn along, so no call loses its result.
    """
    statements = (
        """INSERT INTO deleted_messages (audience, platform_id) SELECT %(channel)s, unnest(%(ids)s::text[])
        ON CONFLICT DO NOTHING""",
        f"DELETE FROM messages WHERE {_THESE}",
        f"""WITH gone AS (DELETE FROM replies WHERE {_THESE} RETURNING run_id)
        DELETE FROM messages AS m USING runs AS r WHERE r.id IN (SELECT run_id FROM gone)
            AND (m.workspace, m.conversation, m.run_key) = (r.workspace, r.conversation, r.key)
            AND m.role <> 'user'""",
        # A run whose card is gone shows it again, or nobody could answer it.
        """WITH lost AS (
            UPDATE outbox SET delivered = false FROM runs
            WHERE id = run_id AND finished_at IS NULL AND status = 'waiting' AND audience = %(channel)s
              AND EXISTS (SELECT FROM unnest(%(ids)s::text[]) AS gone WHERE strpos(receipt::text, gone) > 0)
              AND json_typeof(content -> 'buttons') = 'array'
            RETURNING run_id)
        UPDATE runs SET due_at = now() WHERE id IN (SELECT run_id FROM lost) AND status = 'waiting'""",
    )
    asked_for = """SELECT coalesce((result ->> 'joined')::bigint, id) FROM runs
            WHERE key IN (SELECT %(channel)s || ':' || unnest(%(ids)s::text[]))
        UNION SELECT id FROM runs WHERE kind = 'trigger' AND finished_at IS NULL AND audience = %(channel)s
            AND input ->> 'message_id' = ANY(%(ids)s)
        UNION SELECT work.id FROM runs AS typed JOIN runs AS work ON starts_with(work.key, typed.key || '/')
            WHERE typed.key IN (SELECT %(channel)s || ':' || unnest(%(ids)s::text[])) AND typed.kind = 'command'
              AND work.finished_at IS NULL AND work.audience = %(channel)s"""
    withdraw = runs.end_each(asked_for, REQUEST_DELETED, channel=channel, ids=list(message_ids))
    return [withdraw, *(sql(text, channel=channel, ids=list(message_ids)) for text in statements)]


def note_reply(channel: str, message_id: str, run_id: int, agent: str) -> Sql:
    return sql(
        "INSERT INTO replies VALUES (%(channel)s, %(id)s, %(run)s, %(agent)s) ON CONFLICT DO NOTHING",
        channel=channel,
        id=message_id,
        run=run_id,
        agent=agent,
    )


def note_card(channel: str, message_id: str, run_id: int) -> Sql:
    return sql(
        "INSERT INTO cards VALUES (%(channel)s, %(id)s, %(run)s) ON CONFLICT DO NOTHING",
        channel=channel,
        id=message_id,
        run=run_id,
    )


def forget_reply(channel: str, message_id: str) -> Sql:
    return sql(f"DELETE FROM replies WHERE {_THESE}", channel=channel, ids=[message_id])


def feedback(channel: str, message_id: str, person: str, *, up: bool, removed: bool) -> Sql:
    given = f"""INSERT INTO feedback (workspace, audience, run_id, agent, platform_id, person, up)
        SELECT (SELECT workspace FROM runs WHERE id = run_id), audience, run_id, agent, platform_id,
               %(person)s, %(up)s
        FROM replies WHERE {_THESE} ON CONFLICT DO NOTHING"""
    taken_back = f"""DELETE FROM feedback WHERE run_id IN (SELECT run_id FROM replies WHERE {_THESE})
        AND {_THESE} AND person = %(person)s AND up = %(up)s"""
    return sql(taken_back if removed else given, channel=channel, ids=[message_id], person=person, up=up)
