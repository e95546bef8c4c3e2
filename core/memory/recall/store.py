"""What the index holds. Messages enter and leave it by trigger, and all else through these statements."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from core.base.db import Database, Row, Sql, sql
from core.chat import Message
from core.memory.recall.embedding import TEXT_CHARACTERS, QueryVector

Kind = Literal["message", "fact", "document"]
KINDS: tuple[Kind, ...] = ("message", "fact", "document")
COMMAND_LINE = "command-line"
"""The audience that every channel sees, unless it is shared with outsiders."""
WHOLE_WORKSPACE = "*"
"""The audience of what every channel of a workspace may see."""
_BATCH = 32
REPLY_CHARACTERS = 250
"""How much of a bot's reply is embedded. Its opening and the request beside it say what it is about, and the whole
would cost about as much as all the rest of its turn. Its words are indexed whole."""
CLAIM_UNEMBEDDED = sql(
    f"""WITH claimed AS (
        UPDATE unembedded SET due_at = now() + interval '15 seconds' WHERE passage = ANY(ARRAY(
            SELECT passage FROM unembedded WHERE due_at <= now() ORDER BY passage DESC LIMIT {_BATCH}
            FOR UPDATE SKIP LOCKED)) RETURNING passage)
    SELECT id, workspace, left(text, CASE (SELECT role FROM messages WHERE id = passages.message)
        WHEN 'assistant' THEN {REPLY_CHARACTERS} ELSE {TEXT_CHARACTERS} END) AS text
    FROM passages WHERE id = ANY(ARRAY(SELECT passage FROM claimed))"""
)


@dataclass(frozen=True)
class Passage:
    id: int
    kind: Kind
    audience: str
    source: str
    """A message's conversation, or whatever names a fact or a document."""
    platform_id: str | None
    speaker: str
    speaker_name: str
    text: str
    link: str | None
    said_at: datetime
    score: float
    """Comparable only within one search."""
    title: str = ""
    """A document's."""
    is_part: bool = False
    """Whether there is more of it than `text`."""

    @property
    def locator(self) -> str:
        """Names the whole that it is part of."""
        return f"document {self.source}" if self.kind == "document" else f"passage {self.id}"


def add_passage(
    workspace: str,
    audience: str,
    kind: Literal["fact", "document"],
    source: str,
    speaker: str,
    speaker_name: str,
    text: str,
    link: str | None = None,
    also_by: str = "",
) -> Sql:
    """Add a passage. It can be found by its words, and by those of `also_by`, as soon as this commits."""
    return sql(
        """INSERT INTO passages (workspace, audience, kind, source, speaker, speaker_name, text, link, words, tags)
        VALUES (%(workspace)s, %(audience)s, %(kind)s, %(source)s, %(speaker)s, %(name)s, %(text)s, %(link)s,
                recall_words(%(text)s || ' ' || %(also_by)s), recall_tags(%(speaker)s, %(name)s, now()))""",
        workspace=workspace,
        audience=audience,
        kind=kind,
        source=source,
        speaker=speaker,
        name=speaker_name,
        text=text,
        link=link,
        also_by=also_by,
    )


def remove_passages(workspace: str, kind: Literal["fact", "document"], source: str) -> Sql:
    return sql(
        "DELETE FROM passages WHERE workspace = %(workspace)s AND kind = %(kind)s AND source = %(source)s",
        workspace=workspace,
        kind=kind,
        source=source,
    )


def count_unembedded(workspace: str | None = None) -> Sql:
    return sql(
        """SELECT count(*) FROM unembedded WHERE %(workspace)s::text IS NULL
        OR passage IN (SELECT id FROM passages WHERE workspace = %(workspace)s)""",
        workspace=workspace,
    )


def requeue(workspace: str) -> Sql:
    """Queue a workspace's passages to be embedded again. Each vector stays in use until its successor is ready."""
    return sql(
        """INSERT INTO unembedded SELECT id FROM passages WHERE workspace = %(workspace)s
        FOR KEY SHARE SKIP LOCKED ON CONFLICT DO NOTHING""",
        workspace=workspace,
    )


def note_space(space: int, unrelated: float) -> Sql:
    return sql(
        "INSERT INTO vector_spaces VALUES (%(space)s, %(unrelated)s) ON CONFLICT DO NOTHING",
        space=space,
        unrelated=unrelated,
    )


def requeue_other_models(space: int) -> Sql:
    return sql(
        """INSERT INTO unembedded SELECT id FROM passages WHERE id IN (
            SELECT passage FROM vectors WHERE space < %(space)s
            UNION ALL SELECT passage FROM vectors WHERE space > %(space)s)
        FOR KEY SHARE SKIP LOCKED ON CONFLICT DO NOTHING""",
        space=space,
    )


def add_vectors(rows: Sequence[Row], probes: Sequence[QueryVector]) -> Sql:
    """A passage that is gone gets nothing. One that is being deleted is passed over, so no lock is awaited."""
    return sql(
        """WITH stored AS (
            INSERT INTO vectors SELECT id, %(space)s, workspace, audience, kind, sketch::bit(512), vector::halfvec
            FROM unnest(%(ids)s::bigint[], %(sketches)s::text[], %(vectors)s::text[]) AS made (id, sketch, vector)
            JOIN passages USING (id) ORDER BY id FOR KEY SHARE OF passages SKIP LOCKED
            ON CONFLICT (passage) DO UPDATE
            SET space = excluded.space, sketch = excluded.sketch, vector = excluded.vector RETURNING passage)
        DELETE FROM unembedded WHERE passage = ANY(ARRAY(SELECT passage FROM stored))""",
        space=probes[0].space,
        ids=[row["id"] for row in rows],
        sketches=[query_vector.sketch for query_vector in probes],
        vectors=[query_vector.vector for query_vector in probes],
    )


def known_of(workspace: str, messages: Sequence[Message]) -> Sql:
    return sql(
        """SELECT ARRAY(SELECT platform_id FROM messages WHERE workspace = %(workspace)s
                AND audience = %(audience)s AND platform_id = ANY(%(ids)s)) AS stored,
            ARRAY(SELECT speaker FROM unremembered WHERE workspace = %(workspace)s) AS opted_out,
            ARRAY(SELECT key FROM conversations WHERE workspace = %(workspace)s
                AND key = ANY(%(conversations)s)) AS answered,
            EXISTS (SELECT FROM channels WHERE key = %(audience)s AND visibility = 'shared') AS shared""",
        workspace=workspace,
        audience=messages[0].channel.key,
        ids=[message.id for message in messages],
        conversations=[message.conversation for message in messages],
    )


async def settle(db: Database) -> None:
    """Vacuum after an import. Until they are vacuumed, new rows cannot be read from an index alone."""
    for table in ("messages", "passages", "postings", "vectors", "unembedded"):
        await db.batch(sql(f"VACUUM (ANALYZE, SKIP_LOCKED, INDEX_CLEANUP {table != 'vectors'}) {table}"))
