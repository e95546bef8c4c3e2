"""The SQL of working memory, profiles and checklists, which are all stored by the line."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal

from core.base.db import Sql, sql
from core.chat.reach_store import Reach, in_reach, with_words
from core.runs import Origin, Run

_VISIBLE = """workspace = %(workspace)s AND list = %(list)s
    AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s))"""


@dataclass(frozen=True)
class NoteLine:
    id: str
    place: Decimal
    text: str


def lines(run: Run, documents: Sequence[str]) -> Sql:
    return sql(
        """SELECT document, id, place, text, audience, conversation, requester FROM note_lines
        WHERE workspace = %(workspace)s AND document = ANY(%(documents)s)
            AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s)) AND %(audience)s <> ALL(struck_in)
        ORDER BY place, created_at""",
        **vars(run.origin),
        documents=list(documents),
    )


def listed(reach: Reach, limit: int, search: str = "", skip: int = 0) -> Sql:
    """Select the lines of all working memories and profiles, and the open goals, newest first."""
    columns = "workspace, audience, requester, text, created_at"
    return reach.sql(
        f"""SELECT * FROM (
            SELECT {columns}, document, place FROM note_lines WHERE text <> ''
            UNION ALL SELECT {columns}, list, id FROM checklist_items
            WHERE done_at IS NULL AND starts_with(list, 'goals/')) AS notes
        WHERE workspace = ANY(%(workspaces)s) AND {in_reach()} AND text ILIKE ALL(%(words)s::text[])
        ORDER BY created_at DESC, document, place LIMIT %(limit)s OFFSET %(skip)s""",
        words=with_words(search),
        limit=limit,
        skip=skip,
    )


def add_line(run: Run, document: str, line: NoteLine) -> Sql:
    return sql(
        """INSERT INTO note_lines (id, workspace, audience, conversation, requester, document, place, text)
        VALUES (%(id)s, %(workspace)s, %(audience)s, %(conversation)s, %(requester)s, %(document)s, %(place)s,
                %(text)s)""",
        **asdict(run.origin),
        **asdict(line),
        document=document,
    )


def move_line(line: NoteLine) -> Sql:
    return sql("UPDATE note_lines SET place = %(place)s WHERE id = %(id)s", id=line.id, place=line.place)


def drop_lines(run: Run, lines: Sequence[NoteLine]) -> tuple[Sql, Sql]:
    """What is struck out in private stays for everyone else, who would never see what replaced it."""
    params = {"ids": [line.id for line in lines], "here": run.origin.audience}
    return (
        sql(
            """DELETE FROM note_lines WHERE id = ANY(%(ids)s) AND (audience = %(here)s
                OR EXISTS (SELECT FROM channels WHERE key = %(here)s AND visibility = 'public'))""",
            **params,
        ),
        sql(
            "UPDATE note_lines SET struck_in = struck_in || %(here)s::text WHERE id = ANY(%(ids)s)", **params
        ),
    )


def items(origin: Origin, name: str, with_done: int) -> Sql:
    return sql(
        f"""SELECT id, text, audience, conversation, requester, false AS done FROM checklist_items
        WHERE {_VISIBLE} AND done_at IS NULL
        UNION ALL (SELECT id, text, audience, conversation, requester, true FROM checklist_items
                   WHERE {_VISIBLE} AND done_at IS NOT NULL
                   ORDER BY done_at DESC LIMIT %(with_done)s) ORDER BY id""",
        **vars(origin),
        list=name,
        with_done=with_done,
    )


def add_item(origin: Origin, name: str, text: str) -> Sql:
    return sql(
        f"""INSERT INTO checklist_items (workspace, audience, conversation, requester, list, text)
        SELECT %(workspace)s, %(audience)s, %(conversation)s, %(requester)s, %(list)s, %(text)s
        WHERE NOT EXISTS (SELECT FROM checklist_items WHERE {_VISIBLE} AND done_at IS NULL AND text = %(text)s)""",
        **asdict(origin),
        list=name,
        text=text,
    )


def complete_items(ids: list[int]) -> Sql:
    return sql(
        "UPDATE checklist_items SET done_at = now() WHERE id = ANY(%(ids)s)",
        ids=ids,
    )
