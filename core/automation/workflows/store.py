"""What workflows ask of the tables of runs. They have no table of their own."""

from dataclasses import asdict

from core.automation.workflows.progress import WORKFLOW
from core.base.db import Sql, as_json, sql
from core.engine.tools import steps
from core.runs import Origin
from core.runs.store import TREE

_VISIBLE = """kind = %(kind)s AND workspace = %(workspace)s AND json_typeof(input) = 'object'
    AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s))"""


def history(origin: Origin, name: str | None, last: int) -> Sql:
    return sql(
        f"""SELECT id, input -> 'workflow' ->> 'name' AS name, input ->> 'started_by' AS started_by,
            status, result, tokens, created_at, finished_at FROM runs
        WHERE {_VISIBLE} AND (%(name)s::text IS NULL OR input -> 'workflow' ->> 'name' = %(name)s)
        ORDER BY id DESC LIMIT %(last)s""",
        **asdict(origin),
        kind=WORKFLOW,
        name=name,
        last=last,
    )


def visible(origin: Origin, run_id: int) -> Sql:
    return sql(
        f"SELECT input FROM runs WHERE id = %(id)s AND {_VISIBLE}", **asdict(origin), kind=WORKFLOW, id=run_id
    )


def with_key(key: str) -> Sql:
    return sql("SELECT id FROM runs WHERE key = %(key)s", key=key)


def needs_a_person(run_id: int) -> Sql:
    """A row if the run is one call that was refused, or if a call in or below it has an unknown outcome."""
    return sql(
        f"""WITH {TREE}
        SELECT 1 AS found FROM journal AS j JOIN tree ON run_id = tree.id JOIN runs ON run_id = runs.id,
            substr(j.step, length(%(intent)s) + 1) AS call
        WHERE kind = 'task' AND run_id = %(id)s AND starts_with(step, %(refused)s)
           OR starts_with(step, %(intent)s) AND (
               NOT EXISTS (SELECT FROM journal WHERE run_id = j.run_id AND step = %(result)s || call)
               OR EXISTS (SELECT FROM runs AS asked WHERE asked.key = runs.key || '/' || %(asked)s || call))
        LIMIT 1""",
        id=run_id,
        intent=steps.INTENT,
        result=steps.RESULT,
        refused=steps.REFUSED,
        asked=steps.ASKED,
    )


def was_interrupted(run_id: int) -> Sql:
    """A row if the run, or one below it, was ended during a change. An outline outlives an erased journal."""
    return sql(
        f"""WITH {TREE}
        SELECT 1 AS found FROM runs JOIN tree USING (id) WHERE outline @> %(mark)s::jsonb LIMIT 1""",
        id=run_id,
        mark=as_json([{"name": steps.INTERRUPTED}]),
    )
