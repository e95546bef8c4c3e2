"""The SQL of the audit log, and of the configurations that it last recorded."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import LiteralString

from core.base.db import Sql, sql

_CONDITIONS: dict[str, LiteralString] = {
    "workspaces": "workspace = ANY(%(workspaces)s)",
    # Several people who decided together stand in one entry.
    "user": "(person = %(user)s OR strpos(person, ',') > 0 AND %(user)s = ANY(string_to_array(person, ',')))",
    "operation": "operation = %(operation)s",
    "success": "success = %(success)s",
    # With its children, since each approval is a run of its own.
    "run": """run_id = ANY(%(run)s::bigint || ARRAY(SELECT id FROM runs WHERE parent_id = %(run)s
        AND workspace = (SELECT workspace FROM runs WHERE id = %(run)s)))""",
    # As positions, so that a list need not pass over all that came earlier or later.
    "since": "position >= (SELECT position FROM audit WHERE at >= %(since)s ORDER BY at LIMIT 1)",
    "until": "position <= (SELECT position FROM audit WHERE at < %(until)s ORDER BY at DESC LIMIT 1)",
    "visible_in": "(audience IS NULL OR audience IN (SELECT * FROM audiences_visible_in(%(visible_in)s)))",
}
# Of the replicas that saw the same change, the one whose update finds the old files writes the entry.
_RECORD = """
    WITH changed AS (
        INSERT INTO audit_configs VALUES (%(workspace)s, %(new)s)
        ON CONFLICT (workspace) DO UPDATE SET files = excluded.files WHERE audit_configs.files = %(old)s
        RETURNING workspace
    )
    INSERT INTO audit (workspace, operation, success, person, details)
    SELECT workspace, 'config', true, 'operator', %(details)s FROM changed
    RETURNING id"""


@dataclass(frozen=True)
class Filter:
    """What is None lets every entry through."""

    workspaces: list[str] | None = None
    user: str | None = None
    operation: str | None = None
    success: bool | None = None
    run: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    visible_in: str | None = None

    @property
    def conditions(self) -> LiteralString:
        return "".join(
            f" AND {text}" for name, text in _CONDITIONS.items() if getattr(self, name) is not None
        )


def latest(wanted: Filter, limit: int, before: int | None) -> Sql:
    return sql(
        f"""SELECT * FROM audit WHERE position > 0 {"AND position < %(before)s" if before else ""}
        {wanted.conditions} ORDER BY position DESC LIMIT %(limit)s""",
        before=before,
        limit=limit,
        **asdict(wanted),
    )


def page(wanted: Filter, after: int, limit: int) -> Sql:
    return sql(
        f"SELECT * FROM audit WHERE position > %(after)s {wanted.conditions} ORDER BY position LIMIT %(limit)s",
        after=after,
        limit=limit,
        **asdict(wanted),
    )


def operations(workspaces: Sequence[str]) -> Sql:
    """Select the operations that these workspaces' entries have. It steps through an index, from each to the next."""
    return sql(
        """WITH RECURSIVE found (workspace, operation) AS (
            SELECT unnest(%(workspaces)s::text[]), ''
            UNION ALL SELECT workspace, (
                SELECT min(operation) FROM audit WHERE workspace = found.workspace AND operation > found.operation)
            FROM found WHERE operation IS NOT NULL)
        SELECT DISTINCT operation FROM found WHERE operation <> '' ORDER BY 1""",
        workspaces=list(workspaces),
    )


def head() -> Sql:
    return sql("SELECT position, hash FROM audit_head")


def first_unchained() -> Sql:
    return sql("SELECT id FROM audit WHERE position IS NULL OR position < 1 ORDER BY id LIMIT 1")


def configs() -> Sql:
    return sql("SELECT * FROM audit_configs")


def record_config(workspace: str, old: Mapping[str, str], new: Mapping[str, str], details: str) -> Sql:
    return sql(_RECORD, workspace=workspace, old=json.dumps(old), new=json.dumps(new), details=details)


def add(
    workspace: str,
    audience: str | None,
    run_id: int | None,
    operation: str,
    success: bool,
    user: str,
    details: str,
) -> Sql:
    return sql(
        """INSERT INTO audit (workspace, audience, run_id, operation, success, person, details)
        VALUES (%(workspace)s, %(audience)s, %(run)s, %(operation)s, %(success)s,
                %(user)s, %(details)s)""",
        workspace=workspace,
        audience=audience,
        run=run_id,
        operation=operation,
        success=success,
        user=user,
        details=details,
    )


def last_check(conversation: str) -> Sql:
    return sql(
        """SELECT result, finished_at FROM runs
        WHERE conversation = %(conversation)s AND finished_at IS NOT NULL AND parent_id IS NULL
        ORDER BY id DESC LIMIT 1""",
        conversation=conversation,
    )
