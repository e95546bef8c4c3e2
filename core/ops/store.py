"""The queries behind `/status`, `/feedback`, the dashboard, the metrics and `/trace`. They only read."""

from collections.abc import Sequence
from dataclasses import asdict

from core.automation.workflows.progress import WORKFLOW
from core.base.db import Sql, sql
from core.chat import (
    COMMAND,
    DASHBOARD,
)
from core.engine.agents.store import HERE
from core.memory.history_store import Bookmark
from core.memory.recall.store import COMMAND_LINE
from core.runs import Origin, Run
from core.runs.types import FIRING
from core.safety.approvals.approval import APPROVAL

PROCESS_PREFIX = "watchbill "
# A process keeps its connections open, so PostgreSQL already knows which ones live.
PROCESSES = sql(
    """SELECT DISTINCT substr(application_name, length(%(prefix)s) + 1) AS name FROM pg_stat_activity
    WHERE datname = current_database() AND starts_with(application_name, %(prefix)s) ORDER BY 1""",
    prefix=PROCESS_PREFIX,
)
OPEN_RUNS = sql(
    """SELECT kind, status, count(*), count(*) FILTER (WHERE result IS NULL AND ending IS NULL) AS undecided
    FROM runs WHERE finished_at IS NULL GROUP BY 1, 2"""
)
_VISIBLE = """f.workspace = %(workspace)s AND f.audience IN (SELECT * FROM audiences_visible_in(%(audience)s))
    AND f.at > now() - interval '30 days'"""
# One answer may fill several messages.
_TALLY = f"""SELECT agent, count(DISTINCT (run_id, person)) FILTER (WHERE up) AS ups,
    count(DISTINCT (run_id, person)) FILTER (WHERE NOT up) AS downs
    FROM feedback AS f WHERE {_VISIBLE} GROUP BY agent ORDER BY agent"""
_LATEST_DOWN = f"""SELECT run_id, agent, max(link) AS link FROM feedback AS f JOIN runs AS r ON r.id = run_id
    LEFT JOIN messages AS m ON (m.workspace, m.conversation, m.run_key) = (r.workspace, r.conversation, r.key)
    WHERE {_VISIBLE} AND NOT up GROUP BY run_id, agent ORDER BY max(f.at) DESC LIMIT 10"""
_OPEN = """r.finished_at IS NULL AND r.ending IS NULL AND r.surface = %(surface)s
    AND r.workspace = ANY(%(workspaces)s)"""
_WORK = f"""SELECT r.*, c.name AS channel FROM runs AS r JOIN channels AS c ON c.key = r.audience
    WHERE {_OPEN} AND r.parent_id IS NULL AND r.kind <> ALL(%(brief)s)
    ORDER BY r.requester <> %(person)s, r.id DESC LIMIT 100"""
MAX_RUNS = 500
_COLUMNS = """id, key, kind, workspace, cause, parent_id, status, tokens, cost_usd, created_at, outline,
    extract(epoch FROM coalesce(finished_at, now()) - created_at)::float AS seconds,
    CASE kind WHEN %(approval)s THEN result -> 'votes' END AS votes,
    CASE kind WHEN %(firing)s THEN input ->> 'trigger'
        WHEN %(workflow)s THEN input -> 'workflow' ->> 'name' END AS name,
    CASE WHEN fence = 0 THEN result ->> 'joined' END::bigint AS joined"""
_KINDS = {"approval": APPROVAL, "firing": FIRING, "workflow": WORKFLOW}
UNFINISHED = ("queued", "running", "waiting")


def thumbs(origin: Origin) -> Sql:
    return sql(_TALLY, **asdict(origin))


def latest_thumbs_down(origin: Origin) -> Sql:
    return sql(_LATEST_DOWN, **asdict(origin))


def command_answer(key: str) -> Sql:
    return sql(
        "SELECT payload FROM journal JOIN runs ON runs.id = run_id WHERE key = %(key)s AND step = 'answer'",
        key=key,
    )


def open_work(surface: str, workspaces: list[str], person: str) -> Sql:
    """Select the work in hand, this person's first."""
    return sql(_WORK, surface=surface, workspaces=workspaces, person=person, brief=[COMMAND, DASHBOARD])


def last_run_in(origin: Origin, ignored_kinds: list[str]) -> Sql:
    """Select the conversation's latest run. The query has one half for each of two partial indexes."""
    half = """(SELECT id FROM runs WHERE finished_at IS {} AND parent_id IS NULL AND conversation = %(conversation)s
        AND workspace = %(workspace)s AND kind <> ALL(%(ignored)s) AND fence > 0 ORDER BY id DESC LIMIT 1)"""
    return sql(
        f"{half.format('NULL')} UNION ALL {half.format('NOT NULL')} ORDER BY id DESC LIMIT 1",
        conversation=origin.conversation,
        workspace=origin.workspace,
        ignored=ignored_kinds,
    )


def run_tree(run_id: int, seen_from: Origin | None, workspaces: Sequence[str] | None) -> Sql:
    visible = "true" if workspaces is None else "workspace = ANY(%(workspaces)s::text[])"
    if seen_from:
        visible = (
            "workspace = %(workspace)s AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s))"
        )
    return sql(
        f"""WITH RECURSIVE tree AS (
            SELECT id FROM runs WHERE id = %(id)s AND {visible}
            UNION ALL SELECT runs.id FROM runs JOIN tree ON parent_id = tree.id WHERE {visible})
        SELECT {_COLUMNS} FROM runs WHERE id = ANY(ARRAY(SELECT id FROM tree LIMIT %(most)s)) ORDER BY id""",
        id=run_id,
        most=MAX_RUNS,
        workspaces=list(workspaces or ()),
        workspace=seen_from and seen_from.workspace,
        audience=seen_from and seen_from.audience,
        **_KINDS,
    )


def outlines(ids: Sequence[int]) -> Sql:
    return sql(f"SELECT {_COLUMNS} FROM runs WHERE id = ANY(%(ids)s::bigint[])", ids=list(ids), **_KINDS)


def run_to_replay(run_id: int, seen_from: Origin | None) -> Sql:
    """Select a run whose words may be read in a channel or, without one, at the command line."""
    visible = "SELECT key FROM channels WHERE visibility = 'public' OR starts_with(key, 'terminal:')"
    if seen_from:
        visible = "SELECT * FROM audiences_visible_in(%(audience)s) WHERE workspace = %(workspace)s"
    return sql(
        f"SELECT *, now() FROM runs WHERE id = %(id)s AND audience IN ({visible})",
        id=run_id,
        workspace=seen_from and seen_from.workspace,
        audience=seen_from and seen_from.audience,
    )


def sources_shown(run: Run) -> Sql:
    """Select a run's sources without their texts, and those of its conversation that are withheld."""
    return sql(
        f"""SELECT place, name, trust, link, is_withheld(s, %(audience)s) AS is_withheld, run_key = %(key)s AS is_own,
            cited.* FROM sources AS s LEFT JOIN LATERAL (
                SELECT number, text AS title FROM sources
                WHERE {HERE} AND number IS NOT NULL AND locator = s.locator AND NOT erased LIMIT 1) AS cited ON true
        WHERE (root_key = %(root)s AND run_key = %(key)s OR {HERE} AND is_withheld(s, %(audience)s))
            AND s.number IS NULL ORDER BY id""",
        **asdict(run.origin),
        key=run.key,
        root=run.root.key,
    )


def run_in(workspaces: Sequence[str], run_id: int) -> Sql:
    """Select a run with its channel, the link to its request or thread, and whether it has been erased."""
    return sql(
        """SELECT r.*, now(), finished_at IS NOT NULL AND result IS NULL AS is_erased, c.name AS channel, c.visibility,
            (SELECT id FROM runs WHERE id = r.parent_id AND workspace = ANY(%(workspaces)s::text[])) AS visible_parent,
            (SELECT link FROM messages WHERE workspace = r.workspace AND link IS NOT NULL
                AND conversation = thread_of(r.workspace, r.conversation)
                ORDER BY run_key IS NOT DISTINCT FROM coalesce(r.root_key, r.key) DESC, id LIMIT 1) AS link
        FROM runs AS r LEFT JOIN channels AS c ON c.key = r.audience
        WHERE id = %(id)s AND workspace = ANY(%(workspaces)s::text[])""",
        id=run_id,
        workspaces=list(workspaces),
    )


def borrowed_audiences(run: Run) -> Sql:
    """Select the other channels whose words may still be in the prompts of a run's conversation."""
    return sql(
        f"""SELECT DISTINCT audience FROM sources AS s WHERE (root_key = %(root)s OR {HERE})
            AND audience NOT IN ('', %(command_line)s, %(audience)s) AND NOT is_withheld(s, %(audience)s)""",
        **asdict(run.origin),
        root=run.root.key,
        command_line=COMMAND_LINE,
    )


def said_in(run: Run) -> Sql:
    """Select what outlasts a run's journal: its messages, and a line for each call or alert."""
    return sql(
        f"""SELECT speaker_name AS speaker, text, CASE role WHEN 'user' THEN 0 ELSE 2 END AS place, id FROM messages
        WHERE {HERE} AND run_key = %(key)s AND role <> 'tool' AND text <> ''
        UNION ALL SELECT kind, text, 1, id FROM run_events WHERE run_id = %(id)s AND text <> ''
        ORDER BY place, id LIMIT %(most)s""",
        **asdict(run.origin),
        key=run.key,
        id=run.id,
        most=MAX_RUNS,
    )


def decisions(run: Run) -> Sql:
    """Select the audit's entries on a run and its approvals, apart from the calls that have ended."""
    return sql(
        """SELECT at, operation, success, person, details FROM audit
        WHERE run_id = ANY(ARRAY(SELECT id FROM runs WHERE id = %(id)s OR parent_id = %(id)s AND kind = %(approval)s))
            AND (workspace, audience) = (%(workspace)s, %(audience)s) AND operation <> 'tool.call'
        ORDER BY position LIMIT %(most)s""",
        **asdict(run.origin),
        id=run.id,
        approval=APPROVAL,
        most=MAX_RUNS,
    )


def messages_left(ids: list[int]) -> Sql:
    return sql("SELECT id FROM messages WHERE id = ANY(%(ids)s::bigint[])", ids=ids)


def history_since(run: Run, mark: Bookmark) -> Sql:
    """Select what has become of the history that a run was shown."""
    edited = "edits > 0 AND heard_at > %(began)s"
    return sql(
        f"""SELECT count(*) FILTER (WHERE position >= %(start)s AND {edited}) AS edited,
            count(*) FILTER (WHERE position = 0 AND NOT ({edited})) = 0 AS opener_has_changed,
            EXISTS (SELECT FROM summaries WHERE {HERE} AND until = %(summarised)s) AS has_summary
        FROM messages WHERE {HERE} AND position < %(end)s""",
        **asdict(run.origin),
        **asdict(mark),
        began=run.created_at,
    )
