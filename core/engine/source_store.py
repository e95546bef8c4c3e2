"""The SQL of the sources that runs have been shown."""

from collections.abc import Mapping, Sequence

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.engine.sources import Citable, Source
from core.runs import Origin, Run

EMPTIED = "text = '', link = '', locator = '', erased = true"


def record(run: Run, by_place: Mapping[str, Sequence[Source]]) -> None:
    """Stage what a run has been shown, by its place in the prompt."""
    placed = [{"place": place, **vars(source)} for place, sources in by_place.items() for source in sources]
    if placed:
        run.stage(
            sql(
                """INSERT INTO sources (workspace, conversation, requester, run_key, root_key,
                                        place, name, text, trust, author, link, audience, said_in, locator)
                SELECT %(workspace)s, %(conversation)s, %(requester)s, %(key)s, %(root)s, * FROM unnest(
                    %(places)s::text[], %(names)s::text[], %(texts)b::text[], %(trusts)s::text[],
                    %(authors)s::text[], %(links)s::text[], %(audiences)s::text[], %(said_ins)s::text[],
                    %(locators)s::text[])""",
                **vars(run.origin),
                **{f"{column}s": [row[column] for row in placed] for column in placed[0]},
                key=run.key,
                root=run.root.key,
            )
        )


async def number(run: Run, citables: Sequence[Citable]) -> list[int]:
    """Give each its number in the conversation. This commits at once, since calls and sub-agents run side by side."""
    if not citables:
        return []
    here = "workspace = %(workspace)s AND conversation = %(conversation)s AND number IS NOT NULL"
    distinct = list({citable.locator: citable for citable in citables}.values())
    rows = await run.db.rows(
        sql(
            "SELECT pg_advisory_xact_lock(hashtextextended('cite ' || %(conversation)s, 0))",
            conversation=run.origin.conversation,
        ),
        sql(
            f"""WITH known AS (SELECT locator, number, erased FROM sources WHERE {here}), added AS (
                INSERT INTO sources (workspace, conversation, requester, run_key, root_key, place, name, trust,
                                     locator, text, link, audience, number)
                SELECT %(workspace)s, %(conversation)s, %(requester)s, %(key)s, %(root)s, '', 'a title', 'recalled',
                    locator, title, link, audience,
                    (SELECT coalesce(max(number), 0) FROM known) + row_number() OVER (ORDER BY place)
                FROM unnest(%(locators)s::text[], %(titles)s::text[], %(links)s::text[], %(audiences)s::text[])
                    WITH ORDINALITY AS given (locator, title, link, audience, place)
                WHERE locator NOT IN (SELECT locator FROM known WHERE NOT erased) RETURNING locator, number)
            SELECT locator, number FROM known WHERE NOT erased UNION ALL SELECT * FROM added""",
            **vars(run.origin),
            **{f"{column}s": [vars(one)[column] for one in distinct] for column in vars(distinct[0])},
            key=run.key,
            root=run.root.key,
        ),
    )
    numbers = {row["locator"]: row["number"] for row in rows}
    return [numbers[citable.locator] for citable in citables]


def numbered(origin: Origin) -> Sql:
    """Select what has a number in the conversation, and whether it may still be shown there."""
    return sql(
        """SELECT number, locator, text AS title, link, is_withheld(s, %(audience)s) AS is_withheld FROM sources AS s
        WHERE workspace = %(workspace)s AND conversation = %(conversation)s AND number IS NOT NULL""",
        **vars(origin),
    )


def citable_texts(origin: Origin) -> Sql:
    """Select what a conversation has been shown of the things that have numbers."""
    return sql(
        """SELECT locator, text FROM sources WHERE workspace = %(workspace)s AND conversation = %(conversation)s
        AND locator <> '' AND number IS NULL""",
        **vars(origin),
    )


def withheld_places(run: Run) -> Sql:
    """Select the places in a run's prompt whose text has since been erased, or may no longer be shown there."""
    return sql(
        """SELECT DISTINCT place FROM sources AS s
        WHERE root_key = %(root)s AND run_key = %(key)s AND is_withheld(s, %(audience)s)""",
        root=run.root.key,
        key=run.key,
        audience=run.origin.audience,
    )


def erase(erasure: Erasure) -> list[Sql]:
    """A person's sources are only emptied: the thread goes on, and the gate must know that it has read some."""
    if erasure.person:
        return [erasure.sql(f"UPDATE sources SET {EMPTIED} WHERE {erasure.where()}")]
    return [erasure.sql(f"DELETE FROM sources WHERE {erasure.where()}")]
