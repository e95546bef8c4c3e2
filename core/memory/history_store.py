"""The SQL of a conversation as models are shown it, and of its summaries and titles."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from core.base.db import Row, Sql, as_json, sql
from core.base.records import dump
from core.engine.agents.store import HERE, LENGTH
from core.memory.consent_store import INDEXED, REMEMBERED
from core.models import (
    AssistantMessage,
    ToolResult,
)
from core.runs import Origin, Run

SOURCE = "id, md5(text) AS digest"
"""The columns that `sources` needs."""
UNCHANGED = "messages_unchanged(%(ids)s::bigint[], %(digests)s::text[])"
"""A condition: no source was edited or deleted while the model worked."""
_SUMMARISED_AT_ONCE = 500
LISTED = 10
_MESSAGES_READ = 3
_OF_IT = "m.workspace = c.workspace AND m.conversation = c.key AND m.role = 'user' AND m.position >= 0"
_LATEST = f"""SELECT c.key, c.audience, active_at, channels.name, visibility, t.text AS title, first.*, (
        SELECT json_agg(said) FROM (
            SELECT {SOURCE}, left(text, 300) AS text FROM messages AS m WHERE {_OF_IT} AND {REMEMBERED}
            ORDER BY position LIMIT {_MESSAGES_READ}) AS said) AS said
    FROM conversations AS c JOIN channels ON channels.key = c.audience
    LEFT JOIN titles AS t ON (t.workspace, t.conversation) = (c.workspace, c.key),
    LATERAL (SELECT link, CASE WHEN {INDEXED} THEN left(text, 300) ELSE '' END AS opening
             FROM messages AS m WHERE {_OF_IT} ORDER BY position LIMIT 1) AS first
    WHERE c.workspace = %(workspace)s AND c.audience IN (SELECT * FROM audiences_visible_in(%(audience)s))
    ORDER BY active_at DESC LIMIT {LISTED}"""


def sources(rows: Sequence[Row]) -> dict[str, object]:
    return {"ids": [row["id"] for row in rows], "digests": [row["digest"] for row in rows]}


@dataclass(frozen=True)
class Bookmark:
    """Which part of a conversation a turn was shown, by positions. Deleted messages leave gaps."""

    start: int = 0
    end: int = 0
    summarised: int = 0
    loaded: int = 0
    """How many messages lay between `start` and `end`."""


def append(run: Run, agent: str, message: AssistantMessage | ToolResult, remark: str | None) -> Sql:
    """Add a message to the conversation. Images stay behind: they are too dear to send with every later turn.

    `remark` is the journal's step in which it was written, if that was beside a call.
    """
    plain = message.portable() if message.role == "assistant" else replace(message, images=())
    data = dump(plain)
    return sql(
        f"""INSERT INTO messages (workspace, audience, conversation, role, speaker, speaker_name, text, data,
                                  run_key, position, remarked_at)
        VALUES (%(workspace)s, %(audience)s, %(conversation)s, %(role)s, 'agent:' || %(agent)s, %(agent)s,
                %(text)s, %(data)s, %(key)s, {LENGTH},
                (SELECT at FROM journal WHERE run_id = %(run)s AND step = %(remark)s))""",
        **vars(run.origin),
        role=message.role,
        agent=agent,
        text=data.pop("text"),
        data=as_json(data),
        key=run.key,
        run=run.id,
        remark=remark,
    )


def _bounds(mark: Bookmark | None) -> dict[str, int | None]:
    return asdict(mark) if mark else dict.fromkeys(asdict(Bookmark()))


IS_WITHHELD = f"""role = 'tool' AND (run_key, data ->> 'call_id') IN (
    SELECT run_key, place FROM sources AS s WHERE {HERE} AND is_withheld(s, %(audience)s))"""


def messages(origin: Origin, mark: Bookmark | None, window: int) -> Sql:
    """Select the opening message, and those that the bookmark spans or, without one, the latest."""
    return sql(
        f"""WITH bound AS (SELECT coalesce(%(end)s, {LENGTH}) AS last)
        SELECT position, role, speaker_name, text, data, seen, {IS_WITHHELD} AS withheld
        FROM messages, bound WHERE {HERE} AND position >= 0 AND position < last
            AND (position = 0 OR position >= coalesce(%(start)s, last - %(window)s)) ORDER BY position""",
        **vars(origin),
        **_bounds(mark),
        window=window,
    )


def summary(origin: Origin, mark: Bookmark | None = None) -> Sql:
    """Select the summary that the bookmark names or, without one, the latest."""
    return sql(
        f"""SELECT id, until, text FROM summaries WHERE {HERE} AND until <= coalesce(%(summarised)s, until)
        ORDER BY until DESC LIMIT 1""",
        **vars(origin),
        **_bounds(mark),
    )


def unsummarised(origin: Origin, until: int) -> Sql:
    """Select the next messages to summarise. Results go with their call, so it may read past `until`."""
    return sql(
        f"""SELECT {SOURCE}, position, speaker_name, role, data, seen,
            CASE WHEN {IS_WITHHELD} THEN '' ELSE text END AS text FROM messages WHERE {HERE}
            AND position >= (SELECT coalesce(max(until), 0) FROM summaries WHERE {HERE})
            AND position < (SELECT coalesce(min(position), %(until)s) FROM messages
                            WHERE {HERE} AND position >= %(until)s AND role <> 'tool')
        ORDER BY position LIMIT {_SUMMARISED_AT_ONCE}""",
        **vars(origin),
        until=until,
    )


def add_summary(origin: Origin, read: Sequence[Row], before: int | None, text: str) -> Sql:
    """Store a summary, unless a message that was read, or the summary before it, has changed meanwhile."""
    return sql(
        f"""INSERT INTO summaries (workspace, audience, conversation, until, text)
        SELECT %(workspace)s, %(audience)s, %(conversation)s, %(reached)s, %(text)s WHERE {UNCHANGED}
            AND (%(before)s::bigint IS NULL OR EXISTS (SELECT FROM summaries WHERE id = %(before)s FOR SHARE))""",
        **vars(origin),
        **sources(read),
        before=before,
        reached=read[-1]["position"] + 1,
        text=text,
    )


def latest_conversations(origin: Origin) -> Sql:
    return sql(_LATEST, **asdict(origin))


def add_title(workspace: str, row: Row) -> Sql:
    """Store the title of a row of `latest_conversations`, unless its messages have changed."""
    return sql(
        f"""INSERT INTO titles SELECT %(workspace)s, %(audience)s, %(key)s, %(title)s
        WHERE {UNCHANGED} ON CONFLICT DO NOTHING""",
        workspace=workspace,
        **{name: row[name] for name in ("audience", "key", "title")},
        **sources(row["said"]),
    )
