"""The SQL of a thread's timeline."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Literal

from core.base.db import Sql, as_json, sql
from core.chat import Message
from core.engine.agents.store import HERE, LENGTH, NOTICE_SPEAKER
from core.memory.history_store import IS_WITHHELD
from core.memory.sweep_store import ERASED
from core.runs import Origin

# A trigger works in a conversation of its own until it ends, so open runs are found by where they show.
_RUNS = f"""work AS (
    SELECT id, key FROM runs WHERE {HERE} AND finished_at IS NOT NULL AND parent_id IS NULL AND audience = %(audience)s
    UNION SELECT id, key FROM runs WHERE workspace = %(workspace)s AND finished_at IS NULL AND audience = %(audience)s
        AND thread_of(workspace, conversation) = %(conversation)s
    UNION SELECT runs.id, runs.key FROM runs JOIN work ON parent_id = work.id
        WHERE workspace = %(workspace)s AND audience = %(audience)s)"""

# A request that no turn has taken in may be one that a hook blocked. Of the steps that a turn stored at one moment,
# only the last was said at that moment: the others are drafts, or remarks with a time of their own.
# A card that was read back from the platform says how things ended. The events say how they went.
_MESSAGES = f"""SELECT coalesce(remarked_at, sent_at) AS at, 0 AS place, id, role AS kind, speaker_name AS who, text,
        edits > 0 AS is_edited, attachments, false AS has_more
    FROM (SELECT *, position = max(position) OVER (PARTITION BY run_key, sent_at) AS is_last
          FROM messages WHERE {HERE} AND audience = %(audience)s) AS m
    WHERE role = 'user' AND speaker <> '{NOTICE_SPEAKER}' AND (position IS NOT NULL OR run_key IS NULL)
        AND NOT (from_bot AND EXISTS (SELECT FROM cards WHERE audience = m.audience AND platform_id = m.platform_id))
       OR role = 'assistant' AND (is_last OR remarked_at IS NOT NULL) AND text NOT IN ('', %(erased)s)"""

_RESULTS = f"""FROM messages WHERE {HERE} AND audience = %(audience)s AND role = 'tool' AND text <> %(erased)s
    AND ({IS_WITHHELD}) IS NOT TRUE"""

_EVENTS = f"""SELECT at, 1, e.id, e.kind, '', text, false, NULL,
        call_id IS NOT NULL AND (work.key, call_id) IN (SELECT run_key, data ->> 'call_id' {_RESULTS})
    FROM run_events AS e JOIN work ON run_id = work.id WHERE text <> ''"""

# The audit also stands in for a run's events where those are gone, or were never stored.
_AUDITED = """SELECT at, 2, a.id,
        operation || CASE WHEN operation = 'tool.call' AND NOT success THEN '.failed' ELSE '' END,
        coalesce(person, ''), details, false, NULL, false
    FROM audit AS a JOIN work ON run_id = work.id
    WHERE details IS NOT NULL AND (operation = ANY(%(operations)s) OR operation IN ('tool.call', 'trigger.fire')
        AND NOT EXISTS (SELECT FROM run_events WHERE run_id = work.id
                        AND (kind = 'call') = (operation = 'tool.call')))"""


def entries(origin: Origin, operations: Sequence[str], span: range, most: int, most_bytes: int) -> Sql:
    """Select the numbered entries in a span, with their `total`. Past a limit, the first and the latest are taken."""
    return sql(
        f"""WITH RECURSIVE {_RUNS}, numbered AS (
            SELECT *, row_number() OVER (ORDER BY at, place, id) AS number, count(*) OVER () AS total
            FROM ({_MESSAGES} UNION ALL {_EVENTS} UNION ALL {_AUDITED}) AS everything
        ), counted AS (
            SELECT *, count(*) OVER latest AS later, sum(octet_length(text)) OVER latest AS later_bytes
            FROM numbered WHERE number >= %(first)s AND number < %(stop)s WINDOW latest AS (ORDER BY number DESC))
        SELECT * FROM counted WHERE number = %(first)s OR later <= %(most)s AND later_bytes <= %(bytes)s
        ORDER BY number""",
        **asdict(origin),
        erased=ERASED,
        operations=list(operations),
        first=span.start,
        stop=span.stop,
        most=most,
        bytes=most_bytes,
    )


def whole_result(origin: Origin, event_id: int) -> Sql:
    """Select the result of an entry that `has_more`, as the history keeps it: whole, or naming its artifact."""
    return sql(
        f"""SELECT text {_RESULTS} AND (run_key, data ->> 'call_id') = (
            SELECT key, call_id FROM run_events AS e JOIN runs ON runs.id = run_id WHERE e.id = %(event)s)""",
        **asdict(origin),
        erased=ERASED,
        event=event_id,
    )


def extent(origin: Origin, window: int) -> Sql:
    """Select how long a thread's history is, and whether work was done there of which the history says little."""
    return sql(
        f"""SELECT {LENGTH} AS length, EXISTS (SELECT FROM summaries WHERE {HERE}) AS is_summarised,
            coalesce(sum(octet_length(text)) FILTER (WHERE role <> 'tool'), 0) AS latest_bytes,
            count(*) FILTER (WHERE heard_at IS NULL AND run_key IS NULL) AS read_on_joining,
            EXISTS (SELECT FROM runs AS r WHERE {HERE} AND finished_at IS NOT NULL AND parent_id IS NULL
                    AND (kind IN ('trigger', 'workflow')
                         OR EXISTS (SELECT FROM runs WHERE parent_id = r.id AND kind IN ('subagent', 'task'))))
            OR EXISTS (SELECT FROM runs WHERE {HERE} AND finished_at IS NULL AND kind = 'workflow')
            AS has_other_work
        FROM messages WHERE {HERE} AND position >= {LENGTH} - %(window)s""",
        **asdict(origin),
        window=window,
    )


def add_event(
    run_id: int,
    kind: Literal["alert", "call"],
    text: str,
    at: datetime | None = None,
    call_id: str | None = None,
) -> Sql:
    """Store an event. One without text shows nowhere, and keeps the audit from standing in for it."""
    return sql(
        """INSERT INTO run_events (run_id, kind, text, at, call_id)
        VALUES (%(run)s, %(kind)s, %(text)s, coalesce(%(at)s, clock_timestamp()), %(call_id)s)""",
        run=run_id,
        kind=kind,
        text=text,
        at=at,
        call_id=call_id,
    )


def add_repeat(run_key: str, text: str) -> Sql:
    """Store that a run's alert was sent again. Every member of a cluster may send it, so once a minute is enough."""
    return sql(
        """INSERT INTO run_events (run_id, kind, text, at) SELECT id, 'repeat', %(text)s, now() FROM runs
        WHERE key = %(key)s AND json_typeof(input) <> 'null' AND NOT EXISTS (
            SELECT FROM run_events WHERE run_id = runs.id AND kind = 'repeat' AND at > now() - interval '1 minute')""",
        key=run_key,
        text=text,
    )


def add_unheard(origin: Origin, messages: Sequence[Message]) -> Sql:
    """Store messages that were read from the platform, at a position that no history shows.

    One that started a run is a command, or is stored already. Once the bot is at work in a thread, a bot's message
    may be its own.
    """
    return sql(
        f"""WITH joined AS (
            SELECT min(created_at) AS at FROM runs WHERE {HERE} AND finished_at IS NOT NULL AND parent_id IS NULL)
        INSERT INTO messages (workspace, audience, conversation, platform_id, role, speaker, speaker_name, text,
                              sent_at, link, attachments, from_bot, position)
        SELECT %(workspace)s, %(audience)s, %(conversation)s, id, 'user', speaker, name, text,
            sent_at, link, attachments, from_bot, -1
        FROM joined, json_to_recordset(%(messages)s::json) AS said (
            id text, speaker text, name text, text text, sent_at timestamptz, link text,
            attachments json, from_bot boolean)
        WHERE NOT (from_bot AND sent_at >= coalesce(joined.at, 'infinity'))
          AND NOT EXISTS (SELECT FROM runs WHERE key = %(audience)s || ':' || said.id)
          AND NOT EXISTS (SELECT FROM deleted_messages WHERE audience = %(audience)s AND platform_id = said.id)
        ON CONFLICT DO NOTHING""",
        **asdict(origin),
        messages=as_json(
            [
                {
                    "id": message.id,
                    "speaker": message.sender.key,
                    "name": message.sender.name,
                    "text": message.full_text,
                    "sent_at": message.sent_at,
                    "link": message.link,
                    "attachments": message.attachments or None,
                    "from_bot": message.sender.standing == "bot",
                }
                for message in messages
            ]
        ),
    )
