"""The SQL of the cards that wait for a person, for a dashboard and for the console."""

from collections.abc import Collection, Sequence

from core.base.db import Sql, sql
from core.delegation.plans.proposal import REVISION


def cards(
    workspaces: Sequence[str],
    kinds: Collection[str],
    limit: int,
    *,
    surface: str | None = None,
    skip: int = 0,
) -> Sql:
    """Select the runs of these kinds whose card awaits an answer, oldest first, each with the `total` of all.

    `above` holds the kinds of its parent and grandparent. A plan has a card for each revision, of which
    only the latest still has buttons.
    """
    return sql(
        """SELECT r.*, o.content, o.receipt, c.name AS channel, waiting.total,
            ARRAY(SELECT payload FROM signals WHERE run_id = r.id ORDER BY id) AS votes,
            (SELECT max(at) FROM journal WHERE run_id = r.id AND starts_with(step, %(revision)s)) AS revised_at,
            ARRAY(SELECT kind FROM runs WHERE id IN (r.parent_id, (SELECT parent_id FROM runs WHERE id = r.parent_id)))
                AS above
        FROM (
            SELECT id, slot, count(*) OVER () AS total FROM runs JOIN outbox ON run_id = id
            WHERE finished_at IS NULL AND ending IS NULL AND result IS NULL AND kind = ANY(%(kinds)s)
                AND workspace = ANY(%(workspaces)s) AND surface = coalesce(%(surface)s, surface)
                AND slot ~ '^(card(:[0-9]+)?|verdict)$' AND json_array_length(content -> 'buttons') > 0
            ORDER BY id LIMIT %(limit)s OFFSET %(skip)s
        ) AS waiting JOIN runs AS r USING (id) JOIN outbox AS o ON (o.run_id, o.slot) = (r.id, waiting.slot)
            LEFT JOIN channels AS c ON c.key = r.audience
        ORDER BY r.id""",
        workspaces=list(workspaces),
        kinds=list(kinds),
        surface=surface,
        revision=REVISION,
        limit=limit,
        skip=skip,
    )
