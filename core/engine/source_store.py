"""The SQL of the sources that runs have been shown."""

from collections.abc import Mapping, Sequence

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.engine.sources import Source
from core.runs import Run


def record(run: Run, by_place: Mapping[str, Sequence[Source]]) -> None:
    """Stage what a run has been shown, by its place in the prompt."""
    placed = [{"place": place, **vars(source)} for place, sources in by_place.items() for source in sources]
    if placed:
        run.stage(
            sql(
                """INSERT INTO sources (workspace, conversation, requester, run_key, root_key,
                                        place, name, text, trust, author, link, audience, said_in)
                SELECT %(workspace)s, %(conversation)s, %(requester)s, %(key)s, %(root)s, * FROM unnest(
                    %(places)s::text[], %(names)s::text[], %(texts)b::text[], %(trusts)s::text[],
                    %(authors)s::text[], %(links)s::text[], %(audiences)s::text[], %(said_ins)s::text[])""",
                **vars(run.origin),
                **{f"{column}s": [row[column] for row in placed] for column in placed[0]},
                key=run.key,
                root=run.root.key,
            )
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
        return [
            erasure.sql(f"UPDATE sources SET text = '', link = '', erased = true WHERE {erasure.where()}")
        ]
    return [erasure.sql(f"DELETE FROM sources WHERE {erasure.where()}")]
