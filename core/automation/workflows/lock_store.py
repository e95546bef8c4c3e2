"""The SQL of locks: the queue of runs for each, and the freezes that people set by hand."""

from dataclasses import asdict

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.chat.reach_store import Reach, in_reach
from core.runs import Origin
from core.runs.store import ANCESTRY, WAKE

_LOCK = "workspace = %(workspace)s AND name = %(name)s"


def join(workspace: str, name: str, run_id: int, ticket: int) -> list[Sql]:
    """Add a run to a queue. It waits for those that are just leaving, or they would not know to wake it."""
    return [
        sql(
            f"SELECT FROM lock_queue WHERE {_LOCK} ORDER BY held DESC, ticket, run_id FOR KEY SHARE",
            workspace=workspace,
            name=name,
        ),
        sql(
            """INSERT INTO lock_queue VALUES (%(id)s, %(workspace)s, %(name)s, %(ticket)s)
            ON CONFLICT (run_id) DO NOTHING""",
            id=run_id,
            workspace=workspace,
            name=name,
            ticket=ticket,
        ),
    ]


def take(workspace: str, name: str, run_id: int) -> list[Sql]:
    """Give a run the lock, if it is first in the queue and the lock is neither held nor frozen."""
    values = {"workspace": workspace, "name": name, "id": run_id}
    return [
        sql("SELECT pg_advisory_xact_lock(hashtextextended(%(key)s, 0))", key=f"lock {workspace} {name}"),
        sql(
            f"""UPDATE lock_queue SET held = true WHERE run_id = %(id)s
                AND run_id = (SELECT run_id FROM lock_queue WHERE {_LOCK} ORDER BY held DESC, ticket, run_id LIMIT 1)
                AND NOT EXISTS (SELECT FROM lock_freezes WHERE {_LOCK})""",
            **values,
        ),
    ]


def leave(run_id: int) -> Sql:
    return sql("DELETE FROM lock_queue WHERE run_id = %(id)s", id=run_id)


def queued(reach: Reach, name: str | None) -> Sql:
    """Select the runs of one lock or of all, each lock's in their order."""
    return reach.sql(
        f"""SELECT q.workspace, name, run_id, held, audience, conversation, requester, created_at,
            {in_reach()} AS is_visible,
            input -> 'workflow' ->> 'name' AS workflow, input ->> 'started_by' AS started_by
        FROM lock_queue AS q JOIN runs ON runs.id = run_id
        WHERE q.workspace = ANY(%(workspaces)s) AND (%(name)s::text IS NULL OR name = %(name)s)
        ORDER BY name, held DESC, ticket, run_id""",
        name=name,
    )


def freezes(reach: Reach, name: str | None) -> Sql:
    return reach.sql(
        f"""SELECT *, {in_reach()} AS is_visible FROM lock_freezes
        WHERE workspace = ANY(%(workspaces)s) AND (%(name)s::text IS NULL OR name = %(name)s) ORDER BY name""",
        name=name,
    )


def frozen_above(run_id: int) -> Sql:
    """A row if the run works for a workflow whose lock is frozen."""
    return sql(
        f"""WITH {ANCESTRY} SELECT 1 AS found FROM ancestry JOIN lock_queue ON run_id = ancestry.id
        JOIN lock_freezes USING (workspace, name)""",
        id=run_id,
    )


def freeze(origin: Origin, name: str, by_name: str, reason: str) -> Sql:
    return sql(
        """INSERT INTO lock_freezes
        VALUES (%(workspace)s, %(name)s, %(audience)s, %(conversation)s, %(requester)s, %(by_name)s, %(reason)s)
        ON CONFLICT DO NOTHING""",
        **asdict(origin),
        name=name,
        by_name=by_name,
        reason=reason,
    )


def unfreeze(workspace: str, name: str, requester: str) -> Sql:
    return sql(
        f"DELETE FROM lock_freezes WHERE {_LOCK} AND requester = %(requester)s",
        workspace=workspace,
        name=name,
        requester=requester,
    )


def wake(workspace: str, name: str) -> Sql:
    """Wake the runs of a lock, and all that work for them."""
    return sql(
        f"""WITH RECURSIVE tree (id) AS (
            SELECT run_id FROM lock_queue WHERE {_LOCK}
            UNION ALL SELECT runs.id FROM runs JOIN tree ON parent_id = tree.id
        )
        UPDATE runs SET {WAKE} WHERE id IN (SELECT id FROM tree) AND finished_at IS NULL""",
        workspace=workspace,
        name=name,
    )


def erase(erasure: Erasure) -> list[Sql]:
    return [erasure.sql(f"UPDATE lock_freezes SET requester_name = '', reason = '' WHERE {erasure.where()}")]
