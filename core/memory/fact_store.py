"""Durable facts, each with who said it and where. Turns get them back through recall, as data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from core.base.db import Database, Sql, sql
from core.chat.reach_store import Reach, in_reach, with_words
from core.memory.recall import add_passage
from core.runs import Origin

MOST_CHARACTERS = 500

_VISIBLE = f"workspace = ANY(%(workspaces)s) AND {in_reach()}"


@dataclass(frozen=True)
class Fact:
    id: int
    text: str
    speaker: str
    speaker_name: str
    link: str | None = None


async def new_id(db: Database) -> int:
    [row] = await db.rows(sql("SELECT nextval('facts_id_seq')"))
    return int(row["nextval"])


def add(origin: Origin, fact: Fact) -> list[Sql]:
    return [
        sql(
            """INSERT INTO facts (id, workspace, audience, text, speaker, speaker_name, link)
            VALUES (%(id)s, %(workspace)s, %(audience)s, %(text)s, %(speaker)s, %(speaker_name)s, %(link)s)""",
            **asdict(origin),
            **asdict(fact),
        ),
        add_passage(
            origin.workspace,
            origin.audience,
            "fact",
            str(fact.id),
            fact.speaker,
            fact.speaker_name,
            fact.text,
            fact.link,
        ),
    ]


def told_by_command(origin: Origin, fact_id: int) -> Sql:
    return sql(
        "INSERT INTO fact_sources VALUES (%(id)s, NULL, %(workspace)s, %(conversation)s, %(requester)s, now())",
        **asdict(origin),
        id=fact_id,
    )


def drawn_from(fact_id: int, messages: Sequence[int], facts: Sequence[int]) -> Sql:
    """Record a fact's sources.

    It inherits the sources of the facts that it replaces, whose words it may still hold.
    """
    return sql(
        """INSERT INTO fact_sources
        SELECT %(id)s, id, workspace, conversation, speaker, sent_at FROM messages WHERE id = ANY(%(messages)s)
        UNION SELECT %(id)s, message_id, workspace, conversation, speaker, sent_at FROM fact_sources
        WHERE fact_id = ANY(%(facts)s)""",
        id=fact_id,
        messages=list(messages),
        facts=list(facts),
    )


def visible(reach: Reach, limit: int, *, only: int | None = None, search: str = "", skip: int = 0) -> Sql:
    """Select facts, newest first. `only` is an id."""
    return reach.sql(
        f"""SELECT * FROM facts WHERE {_VISIBLE} {"AND id = %(id)s" if only is not None else ""}
            {"AND text ILIKE ALL(%(words)s)" if search.strip() else ""}
        ORDER BY id DESC LIMIT %(limit)s OFFSET %(skip)s""",
        id=only,
        words=with_words(search),
        limit=limit,
        skip=skip,
    )


def count(reach: Reach) -> Sql:
    return reach.sql(f"SELECT count(*) FROM facts WHERE {_VISIBLE}")


def worded(reach: Reach, text: str) -> Sql:
    return reach.sql(f"SELECT id FROM facts WHERE {_VISIBLE} AND lower(text) = lower(%(text)s)", text=text)


def remove(fact_id: int) -> Sql:
    return sql("DELETE FROM facts WHERE id = %(id)s", id=fact_id)
