"""The SQL that brings learned skills to a run. `core/learning` writes them."""

from core.base.db import Sql, sql
from core.runs import Origin

VISIBLE_LESSON = """workspace = %(workspace)s AND NOT EXISTS (
    SELECT FROM unnest(audiences) AS drawn_from
    WHERE drawn_from NOT IN (SELECT * FROM audiences_visible_in(%(audience)s)))"""
"""A condition on `lessons`: it may be seen in `audience`."""


def learned_skills(origin: Origin) -> Sql:
    """Select the latest lesson that is visible here, for each version of each skill's file."""
    return sql(
        f"""SELECT DISTINCT ON (name, file_version) id, name, file_version, skill, audiences, link FROM lessons
        WHERE {VISIBLE_LESSON} AND state = 'learned' AND kind = 'skill'
        ORDER BY name, file_version, decided_at DESC""",
        workspace=origin.workspace,
        audience=origin.audience,
    )
