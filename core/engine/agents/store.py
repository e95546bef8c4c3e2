"""The SQL that gives messages their position in a conversation, and that of agents' last results."""

from dataclasses import asdict
from datetime import timedelta

from core.base.db import Sql, as_json, sql
from core.engine.registry import AttachmentContents
from core.runs import Origin, Run
from core.runs.store import ANCESTRY

NOTICE_SPEAKER = "watchbill:notice"
_COLUMNS = (
    "id, platform_id, run_key, position, role, speaker, speaker_name, text, data, attachments, seen, edits"
)
HERE = "workspace = %(workspace)s AND conversation = %(conversation)s"
LENGTH = f"(SELECT coalesce(max(position) + 1, 0) FROM messages WHERE {HERE})"
_EARLIER_AGE = timedelta(days=7)
_EARLIER_MESSAGES = 20


def requests(run: Run) -> Sql:
    """Select this run's message, and the requester's others that no turn has taken in."""
    return sql(
        f"""SELECT {_COLUMNS} FROM messages WHERE {HERE} AND speaker IN (%(requester)s, '{NOTICE_SPEAKER}')
            AND role = 'user' AND (run_key = %(key)s OR position IS NULL) ORDER BY sent_at, id""",
        **vars(run.origin),
        key=run.key,
    )


def said_since(run: Run, *, in_other_threads: bool) -> Sql:
    """Select what people have written or edited in a run's thread since the request that it works for.

    `in_other_threads` adds the rest of a direct message, where people seldom reply in threads. What a run's parent
    had taken in before it started the run is left out.
    """
    return sql(
        f"""WITH {ANCESTRY}, asked AS (
            SELECT key, created_at FROM runs JOIN ancestry USING (id)
            WHERE kind = 'turn' OR runs.parent_id IS NULL ORDER BY id DESC LIMIT 1)
        SELECT {_COLUMNS}, edits = 0 AND own_turn IS NOT NULL AND joined IS NULL AS has_own_turn
        FROM (SELECT * FROM messages WHERE workspace = %(workspace)s
                AND conversation = (SELECT thread_of(%(workspace)s, %(conversation)s))
              UNION ALL SELECT * FROM messages WHERE workspace = %(workspace)s AND audience = %(audience)s
                AND conversation <> %(conversation)s AND %(others)s
                AND EXISTS (SELECT FROM channels WHERE key = %(audience)s AND visibility = 'direct')) AS m
        LEFT JOIN LATERAL (SELECT id AS own_turn, result ->> 'joined' AS joined FROM runs
                           WHERE key = m.run_key AND key <> (SELECT key FROM asked)) AS own ON true
        WHERE heard_at > (SELECT created_at FROM asked)
            AND (joined IS NULL OR heard_at > %(began)s) ORDER BY heard_at, id""",
        **vars(run.origin),
        id=run.id,
        began=run.created_at,
        others=in_other_threads,
    )


def unread_attachments(origin: Origin) -> Sql:
    """Select the messages with unread attachments: the opening one, and then from the latest back."""
    return sql(
        f"""SELECT {_COLUMNS} FROM messages WHERE {HERE} AND attachments IS NOT NULL AND seen IS NULL
            AND position >= 0 ORDER BY position > 0, position DESC""",
        **vars(origin),
    )


def take_in_asides(origin: Origin, before_id: int | None = None) -> Sql:
    """Add what people said to each other and decided, ahead of a message or up to now."""
    return sql(
        f"""UPDATE messages SET position = {LENGTH} + place - 1 FROM (
            SELECT id, row_number() OVER (ORDER BY sent_at, id) AS place FROM messages
            WHERE {HERE} AND position IS NULL AND run_key IS NULL
              AND (%(id)s::bigint IS NULL OR sent_at <= (SELECT sent_at FROM messages WHERE id = %(id)s))
        ) AS asides WHERE messages.id = asides.id""",
        **vars(origin),
        id=before_id,
    )


def take_in(origin: Origin, message_id: int) -> Sql:
    """Give a message the next position. One at -1 was stored for the thread's timeline alone, and has none yet."""
    return sql(
        f"UPDATE messages SET position = {LENGTH} WHERE id = %(id)s AND coalesce(position, -1) < 0",
        **vars(origin),
        id=message_id,
    )


def note_seen(message_id: int, seen: object) -> Sql:
    return sql("UPDATE messages SET seen = %(seen)s WHERE id = %(id)s", id=message_id, seen=as_json(seen))


def add_notice(key: str, origin: Origin, headline: str, data: str, *, taken_in: bool = False) -> Sql:
    """The message alone. `taken_in` is for news that the run with this key has answered already."""
    return sql(
        f"""INSERT INTO messages (workspace, audience, conversation, platform_id, role, speaker, speaker_name,
                                 text, seen, run_key, position)
        VALUES (%(workspace)s, %(audience)s, %(conversation)s, %(key)s, 'user', %(speaker)s, 'Watchbill',
                %(headline)s, %(seen)s, %(key)s, {LENGTH if taken_in else "NULL"})
        ON CONFLICT DO NOTHING""",
        **asdict(origin),
        key=key,
        speaker=NOTICE_SPEAKER,
        headline=headline,
        seen=as_json(AttachmentContents(data)) if data else None,
    )


def add_aside(origin: Origin, text: str) -> Sql:
    """Add a line that calls for no answer to the history of the thread in which a run shows, if it has one."""
    return sql(
        """INSERT INTO messages (workspace, audience, conversation, role, speaker, speaker_name, text)
        SELECT workspace, audience, key, 'user', %(speaker)s, 'Watchbill', %(text)s FROM conversations
        WHERE workspace = %(workspace)s AND key = thread_of(%(workspace)s, %(conversation)s)""",
        **asdict(origin),
        speaker=NOTICE_SPEAKER,
        text=text,
    )


def withdraw_notice(key: str, origin: Origin) -> Sql:
    """Withdraw news that the agent has learnt in another way. Its turn then finds nothing to answer."""
    return sql(
        """DELETE FROM messages WHERE workspace = %(workspace)s AND audience = %(audience)s
            AND platform_id = %(key)s AND position IS NULL""",
        **asdict(origin),
        key=key,
    )


def earlier_turns(run: Run) -> Sql:
    """Select what was said in this channel's other threads before this one began, newest first.

    A message without a position is left out, since no hook has passed it yet.
    """
    return sql(
        """WITH began AS (
            SELECT min(sent_at) AS at FROM messages WHERE workspace = %(workspace)s AND conversation = %(conversation)s
        ), threads AS (
            SELECT conversation, max(sent_at) AS asked_at FROM messages, began
            WHERE workspace = %(workspace)s AND audience = %(audience)s AND platform_id IS NOT NULL
              AND sent_at < began.at AND sent_at > began.at - %(age)s::interval
            GROUP BY conversation ORDER BY asked_at DESC LIMIT %(most)s
        )
        SELECT conversation, role, speaker, speaker_name, text, seen, sent_at
        FROM messages JOIN threads USING (conversation)
        WHERE workspace = %(workspace)s AND position IS NOT NULL AND role <> 'tool' AND text <> ''
        ORDER BY asked_at DESC, position DESC LIMIT %(most)s""",
        **vars(run.origin),
        age=_EARLIER_AGE,
        most=_EARLIER_MESSAGES,
    )


def last_result(run: Run, key: str) -> Sql:
    return sql(
        """SELECT text, audience FROM last_results WHERE workspace = %(workspace)s AND key = %(key)s
            AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s)) ORDER BY at DESC LIMIT 1""",
        workspace=run.origin.workspace,
        key=key,
        audience=run.origin.audience,
    )


def keep_last_result(run: Run, key: str, text: str) -> Sql:
    return sql(
        """INSERT INTO last_results (workspace, key, audience, run_id, text)
        VALUES (%(workspace)s, %(key)s, %(audience)s, %(run_id)s, %(text)s)
        ON CONFLICT (workspace, key, audience)
        DO UPDATE SET run_id = excluded.run_id, text = excluded.text, at = now()""",
        workspace=run.origin.workspace,
        key=key,
        audience=run.origin.audience,
        run_id=run.id,
        text=text,
    )
