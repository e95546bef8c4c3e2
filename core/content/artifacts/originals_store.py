"""The SQL of originals."""

from dataclasses import asdict, dataclass

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.runs import Origin


@dataclass(frozen=True)
class Original:
    """What a file belongs to, and goes with: a message or an artifact."""

    id: str
    message: str | None = None
    """The platform's id of the message that brought it."""
    attachment: str | None = None
    linked_from: tuple[str, str] | None = None
    """The conversation and the message that hold it, if `message` only links to them."""
    artifact: str | None = None


def add(origin: Origin, original: Original, path: str, parts: int) -> Sql:
    """Add a file without its parts, unless its path is taken or its message has been deleted meanwhile."""
    linked_conversation, linked_message = original.linked_from or (None, None)
    return sql(
        """WITH message AS (
            SELECT id, speaker FROM messages WHERE workspace = %(workspace)s AND audience = %(audience)s
                AND platform_id = %(message)s FOR KEY SHARE
        ), linked AS (
            SELECT id FROM messages WHERE workspace = %(workspace)s AND conversation = %(linked_conversation)s
                AND platform_id = %(linked_message)s LIMIT 1 FOR KEY SHARE
        )
        INSERT INTO originals (id, workspace, conversation, requester, message_id, linked_message_id, attachment,
                               artifact_id, path, parts)
        SELECT %(id)s, %(workspace)s, %(conversation)s, coalesce((SELECT speaker FROM message), %(requester)s),
            (SELECT id FROM message), (SELECT id FROM linked), %(attachment)s, %(artifact)s, %(path)s, %(parts)s
        WHERE %(message)s::text IS NULL OR EXISTS (SELECT FROM message) ON CONFLICT DO NOTHING""",
        **asdict(origin),
        **asdict(original),
        linked_conversation=linked_conversation,
        linked_message=linked_message,
        path=path,
        parts=parts,
    )


def add_part(original_id: str, number: int, content: bytes) -> Sql:
    return sql(
        """INSERT INTO original_parts SELECT id, %(number)s, %(content)b FROM originals WHERE id = %(id)s
        FOR KEY SHARE ON CONFLICT DO NOTHING""",
        id=original_id,
        number=number,
        content=content,
    )


def in_thread(workspace: str, conversation: str) -> Sql:
    return sql(
        """SELECT id, path, parts, parts = (SELECT count(*) FROM original_parts WHERE original = id) AS is_whole
        FROM originals WHERE workspace = %(workspace)s AND conversation = %(conversation)s""",
        workspace=workspace,
        conversation=conversation,
    )


def part(original_id: str, number: int) -> Sql:
    return sql(
        "SELECT content FROM original_parts WHERE original = %(id)s AND number = %(number)s",
        id=original_id,
        number=number,
    )


def erase(erasure: Erasure) -> list[Sql]:
    return [erasure.sql(f"DELETE FROM originals WHERE {erasure.where()}")]
