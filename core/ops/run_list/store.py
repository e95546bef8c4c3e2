"""The SQL that finds runs."""

from collections.abc import Sequence
from datetime import timedelta
from typing import LiteralString

from core.automation.workflows.progress import WORKFLOW
from core.base.db import Sql, sql
from core.chat import TURN
from core.coding.review.kind import REVIEW
from core.coding.review.merge_run import MERGE_AGENT
from core.coding.shells.shell import SHELL
from core.delegation.debate import DEBATE
from core.delegation.plans.tracking import GOAL, PLAN
from core.delegation.subagent import SUBAGENT
from core.delegation.task import TASK
from core.delegation.teams.exchange import TEAM_MESSAGE
from core.engine.tools.steps import ASKED
from core.learning.lesson import LEARN
from core.ops.figures.store import Scope
from core.ops.figures.tally_store import ASKING_KINDS, IN_HAND
from core.ops.run_list.filters import RunFilter
from core.ops.store import UNFINISHED
from core.runs.types import FIRING

WORK_KINDS = [
    TURN,
    FIRING,
    WORKFLOW,
    SUBAGENT,
    TASK,
    DEBATE,
    PLAN,
    GOAL,
    REVIEW,
    MERGE_AGENT,
    SHELL,
    LEARN,
    TEAM_MESSAGE,
]
"""What people or triggers set to work. The other kinds are commands, cards and upkeep."""
_NEWEST = "ORDER BY created_at DESC, id DESC"


def _conditions(wanted: RunFilter) -> list[LiteralString]:
    """They are written as the index `run_figures_filtered` has them."""
    scope, is_open = wanted.scope, wanted.status in ("open", *UNFINISHED)
    is_narrowed = not (wanted.everything or wanted.kind or wanted.thumb)
    conditions: list[tuple[object, LiteralString]] = [
        (scope.workspaces is not None, "ARRAY[workspace] && %(workspaces)s::text[]"),
        (scope.agent is not None, "ARRAY[agent] && ARRAY[%(agent)s]"),
        (scope.model is not None, "ARRAY[model] && ARRAY[%(model)s]"),
        (scope.person is not None, "ARRAY[person] && ARRAY[%(person)s]"),
        (wanted.kind, "ARRAY[kind] && ARRAY[%(kind)s]"),
        (is_open, IN_HAND if is_narrowed else "is_open"),
        (wanted.status == "failed", "ARRAY[has_failed] && ARRAY[true]"),
        (wanted.status == "done", "NOT has_failed"),
        (wanted.status not in ("", "open", "failed"), "ARRAY[status] && ARRAY[%(status)s]"),
        (wanted.thumb == "up", "ARRAY[ups > 0] && ARRAY[true]"),
        (wanted.thumb == "down", "ARRAY[downs > 0] && ARRAY[true]"),
        (is_narrowed and not is_open, "NOT is_child"),
        (is_narrowed and wanted.status != "failed", "ARRAY[kind] && %(work)s::text[]"),
    ]
    return [condition for applies, condition in conditions if applies]


def newest(
    wanted: RunFilter, most: int, before: int | None, among: Sequence[int] | None, latest: int | None = None
) -> Sql:
    """Select a page of runs: from all that pass the filter or, which is quicker if many do, from the `latest`."""
    bounds: list[LiteralString] = ["true"]
    if wanted.period:
        bounds.append("created_at >= %(start)s AND created_at < %(end)s")
    if before is not None:
        bounds.append(
            f"""(created_at, id) < ((SELECT created_at FROM run_figures WHERE id = %(before)s
                AND {Scope(wanted.scope.workspaces).where}), %(before)s::bigint)"""
        )
    in_range, passes = " AND ".join(bounds), " AND ".join(["true", *_conditions(wanted)])
    if among is not None:
        found = f"""(SELECT * FROM run_figures WHERE id = ANY(%(among)s::bigint[]) OFFSET 0) AS f
            WHERE {in_range} AND {passes}"""
    elif latest:
        found = f"(SELECT * FROM run_figures WHERE {in_range} {_NEWEST} LIMIT %(latest)s) AS f WHERE {passes}"
    else:
        found = f"(SELECT * FROM run_figures WHERE {in_range} AND {passes} OFFSET 0) AS f"
    return sql(
        f"""SELECT *, (SELECT audience FROM runs WHERE id = page.id)
        FROM (SELECT * FROM {found} {_NEWEST} LIMIT %(most)s) AS page {_NEWEST}""",
        **wanted.scope.params,
        start=wanted.period and wanted.period.start,
        end=wanted.period and wanted.period.end,
        kind=wanted.kind,
        status=wanted.status,
        work=WORK_KINDS,
        most=most,
        before=before,
        among=list(among or ()),
        latest=latest,
    )


def requests(ids: Sequence[int], characters: int) -> Sql:
    """Select the channel of each run, and the start of the message that it answers."""
    return sql(
        """SELECT r.id, c.name AS channel, left(m.text, %(characters)s) AS text
        FROM runs AS r JOIN channels AS c ON c.key = r.audience LEFT JOIN LATERAL (
            SELECT text FROM messages WHERE (workspace, audience) = (r.workspace, r.audience)
                AND platform_id = r.input ->> 'message_id' AND run_key = r.key LIMIT 1) AS m ON true
        WHERE r.id = ANY(%(ids)s::bigint[])""",
        ids=list(ids),
        characters=characters,
    )


def searchable_channels(workspaces: Sequence[str]) -> Sql:
    return sql(
        """SELECT key FROM channels WHERE (visibility <> 'direct' OR starts_with(key, 'terminal:')) AND EXISTS (
            SELECT FROM passages WHERE kind = 'message' AND audience = key AND workspace = ANY(%(workspaces)s::text[])
            OFFSET 0)""",
        workspaces=list(workspaces),
    )


def terms(words: str) -> Sql:
    return sql("SELECT DISTINCT term FROM unnest(recall_words(%(words)s)) AS term", words=words)


def passages_with(workspace: str, wanted: Sequence[str], audiences: Sequence[str], most: int) -> Sql:
    """Select the newest messages that have all the terms, of which there may be six."""
    numbers: list[LiteralString] = ["1", "2", "3", "4", "5", "6"]
    first, *others = (
        f"key = posting_key(%(workspace)s, 'message', (%(terms)s::text[])[{number}])"
        for number in numbers[: len(wanted)]
    )
    also = "".join(
        f" AND EXISTS (SELECT FROM postings WHERE {other} AND passage = p.passage)" for other in others
    )
    return sql(
        f"""SELECT passage FROM (
            SELECT passage, audience FROM postings AS p WHERE {first}{also} ORDER BY passage DESC OFFSET 0) AS found
        WHERE audience = ANY(%(audiences)s::text[]) ORDER BY passage DESC LIMIT %(most)s""",
        workspace=workspace,
        terms=list(wanted),
        audiences=list(audiences),
        most=most,
    )


def runs_of(passages: Sequence[int]) -> Sql:
    return sql(
        """SELECT r.id FROM passages AS p JOIN messages AS m ON m.id = p.message JOIN runs AS r ON r.key = m.run_key
        WHERE p.id = ANY(%(passages)s::bigint[]) AND r.audience = p.audience""",
        passages=list(passages),
    )


def open_runs(workspaces: Sequence[str]) -> Sql:
    return sql(
        f"""SELECT status, count(*) FROM run_figures WHERE {IN_HAND} AND workspace = ANY(%(workspaces)s::text[])
            AND kind = ANY(%(work)s::text[]) GROUP BY 1""",
        workspaces=list(workspaces),
        work=WORK_KINDS,
    )


def stuck(workspaces: Sequence[str], late: timedelta, unanswered: timedelta, most: int) -> Sql:
    """Select the open runs that do not go on by themselves, the gravest reasons first and then the oldest."""
    return sql(
        f"""SELECT id, reason, count(*) OVER () AS total FROM (
            SELECT id, CASE WHEN r.status = 'queued' AND delays >= 3 THEN 'put_off'
                WHEN r.status = 'running' AND due_at < now() THEN 'lease_lapsed'
                WHEN due_at < now() - %(late)s THEN 'late'
                WHEN r.status <> 'waiting' OR due_at <= now() THEN NULL
                WHEN r.kind = ANY(%(asking)s::text[]) AND key LIKE %(asks_outcome)s THEN 'unknown_outcome'
                WHEN has_failed THEN 'model_failed'
                WHEN r.kind = ANY(%(asking)s::text[]) AND r.created_at < now() - %(unanswered)s THEN 'unanswered'
                END AS reason
            FROM (SELECT id, has_failed FROM run_figures
                  WHERE {IN_HAND} AND workspace = ANY(%(workspaces)s::text[])) AS f
            JOIN runs AS r USING (id) WHERE finished_at IS NULL) AS judged
        WHERE reason IS NOT NULL
        ORDER BY array_position(ARRAY['unknown_outcome', 'lease_lapsed', 'late', 'put_off'], reason), id
        LIMIT %(most)s""",
        workspaces=list(workspaces),
        late=late,
        unanswered=unanswered,
        asking=ASKING_KINDS,
        asks_outcome=f"%/{ASKED}%",
        most=most,
    )
