"""The SQL of runs, journals and signals. Each function returns a statement for the caller's transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import LiteralString

from core.base.db import Sql, as_json, sql
from core.runs.spans import current_run
from core.runs.types import FIRING, Ending, NewRun, Origin, Status

# A running run finds out when it tries to suspend, so a signal that comes early is not missed.
WAKE = "wakes = wakes + 1, due_at = CASE status WHEN 'waiting' THEN now() ELSE due_at END"
# Due, and next in its lane. A kind that a later release left behind holds up no lane.
_READY = """due_at <= now() AND surface = ANY(%(surfaces)s) AND kind = ANY(%(kinds)s)
    AND (status = 'running' OR NOT EXISTS (
        SELECT FROM runs AS o WHERE o.lane = r.lane AND o.due_at IS NOT NULL AND (
            o.status = 'running'
            OR o.id < r.id AND o.kind = ANY(%(kinds)s) AND (o.status = 'queued' OR o.due_at <= now()))))"""
ANCESTRY = """RECURSIVE ancestry AS (
    SELECT id, parent_id FROM runs WHERE id = %(id)s
    UNION ALL SELECT runs.id, runs.parent_id FROM runs JOIN ancestry ON runs.id = ancestry.parent_id
)"""
TREE = """RECURSIVE tree AS (
    SELECT %(id)s::bigint AS id UNION ALL SELECT runs.id FROM runs JOIN tree ON parent_id = tree.id
)"""


def start(new: NewRun) -> Sql:
    """Add a run, and return its id, or no row if the key is taken. The child of a run that is ending does no work."""
    starter = current_run()
    return sql(
        """INSERT INTO runs (key, kind, workspace, audience, surface, conversation, requester,
                             parent_id, lane, input, budget, detached, cause, root_kind, root_key, ending)
        VALUES (%(key)s, %(kind)s, %(workspace)s, %(audience)s, %(surface)s, %(conversation)s, %(requester)s,
                %(parent_id)s, %(lane)s, %(input)s, %(budget)s, %(detached)s, %(cause)s, %(root_kind)s, %(root_key)s,
                (SELECT ending FROM runs WHERE id = %(parent_id)s))
        ON CONFLICT (key) DO NOTHING RETURNING id""",
        **vars(new.origin),
        key=new.key,
        kind=new.kind,
        parent_id=new.parent_id,
        lane=new.lane,
        input=as_json(new.input),
        budget=as_json(new.budget),
        detached=new.detached,
        cause=starter and starter.place,
        root_kind=new.root and new.root.kind,
        root_key=new.root and new.root.key,
    )


def claim(
    *,
    worker: str,
    surfaces: Sequence[str],
    kinds: Sequence[str],
    free: int,
    share: int,
    free_for_triggers: int,
    held: Sequence[int],
    load: Mapping[str, int],
    lease: timedelta,
) -> Sql:
    """Take up to `free` due runs. Workspaces take turns, and none fills more than `share`.

    The slots left over serve other workspaces, and the short runs with neither lane nor parent, such as a Stop.
    Work that triggers began gets only `free_for_triggers`, so that a burst keeps nobody waiting. There, channels
    take turns, what has begun goes first, and an alert is shown before an earlier one is looked into.
    """
    return sql(
        f"""WITH ready AS (
            SELECT id, workspace, audience, kind, status, due_at,
                   coalesce(root_kind, kind) = '{FIRING}' AS triggered,
                   lane IS NOT NULL OR parent_id IS NOT NULL AS long
            FROM runs AS r WHERE {_READY} AND id <> ALL(%(held)s::bigint[])
        ), admitted AS (
            SELECT id, workspace, due_at, long FROM ready WHERE NOT triggered
            UNION ALL (
                SELECT id, workspace, due_at, long FROM ready WHERE triggered
                ORDER BY row_number() OVER (
                    PARTITION BY audience ORDER BY status = 'queued', kind <> '{FIRING}', due_at, id), id
                LIMIT %(free_for_triggers)s)
        ), due AS (
            SELECT id, row_number() OVER (PARTITION BY workspace ORDER BY long, due_at, id)
                       + long::int * coalesce((%(load)s::jsonb ->> workspace)::int, 0) AS place
            FROM admitted
        ), taken AS (
            SELECT id, due_at AS due_since, status = 'running' AS crashed
            FROM runs JOIN due USING (id) WHERE place <= %(share)s AND due_at <= now()
            ORDER BY place, id LIMIT %(free)s FOR NO KEY UPDATE OF runs SKIP LOCKED
        )
        UPDATE runs SET status = 'running', fence = fence + 1, due_at = now() + %(lease)s, worker = %(worker)s,
                        crashes = crashes + (status = 'running')::int
        FROM taken WHERE runs.id = taken.id RETURNING runs.*, now(), due_since, crashed""",
        worker=worker,
        surfaces=list(surfaces),
        kinds=list(kinds),
        free=free,
        share=share,
        free_for_triggers=free_for_triggers,
        held=list(held),
        load=as_json(load),
        lease=lease,
    )


def longest_wait(surfaces: Sequence[str], kinds: Sequence[str]) -> Sql:
    """Select the longest wait among the runs that lack nothing but a worker."""
    return sql(
        f"""SELECT extract(epoch FROM now() - due_at)::float AS seconds FROM runs AS r
        WHERE {_READY} ORDER BY due_at LIMIT 1""",
        surfaces=list(surfaces),
        kinds=list(kinds),
    )


def renew(fences: Mapping[int, int], lease: timedelta) -> Sql:
    """A row for each run that is still ours. A locked one is skipped: its holder is renewing it."""
    return sql(
        """WITH ours AS (
            SELECT id, fence, ending IS NOT NULL AS ending FROM runs
            JOIN unnest(%(ids)s::bigint[], %(fences)s::int[]) AS held (id, fence) USING (id, fence)
        ), renewed AS (
            UPDATE runs SET due_at = now() + %(lease)s WHERE id IN (
                SELECT id FROM runs JOIN ours USING (id, fence) WHERE status = 'running'
                FOR NO KEY UPDATE OF runs SKIP LOCKED)
            RETURNING id
        )
        SELECT id, ending, id IN (SELECT id FROM renewed) AS renewed FROM ours""",
        ids=list(fences),
        fences=list(fences.values()),
        lease=lease,
    )


def hold(run_id: int, fence: int, commit: int | None, lease: timedelta, steps: Sequence[object] = ()) -> Sql:
    """Renew the lease, and add `steps` to the run's outline. The whole transaction fails if the fence is stale."""
    return sql(
        "SELECT hold_run(%(id)s, %(fence)s, %(commit)s, %(lease)s, %(steps)s)",
        id=run_id,
        fence=fence,
        commit=commit,
        lease=lease,
        steps=as_json(steps),
    )


def journal(run_id: int) -> Sql:
    return sql("SELECT step, payload FROM journal WHERE run_id = %(id)s ORDER BY id", id=run_id)


def signals(run_id: int) -> Sql:
    return sql("SELECT payload FROM signals WHERE run_id = %(id)s ORDER BY id", id=run_id)


def children(run_id: int) -> Sql:
    return sql(
        """SELECT id, key, substr(key, (SELECT length(key) FROM runs WHERE id = %(id)s) + 2) AS name, kind, status,
            result, ending, tokens, created_at, finished_at FROM runs WHERE parent_id = %(id)s""",
        id=run_id,
    )


def recorded(run_id: int, step: str) -> Sql:
    return sql("SELECT payload FROM journal WHERE run_id = %(id)s AND step = %(step)s", id=run_id, step=step)


def last_recorded(run_id: int, prefix: str) -> Sql:
    return sql(
        """SELECT step, payload FROM journal WHERE run_id = %(id)s AND starts_with(step, %(prefix)s)
        ORDER BY id DESC LIMIT 1""",
        id=run_id,
        prefix=prefix,
    )


def unless_signalled(run_id: int, seen: int) -> Sql:
    """Fail the transaction if the run has more signals than `seen`. The run then starts from the top."""
    return sql(
        "SELECT hold_run(%(id)s, -1, NULL, '0') WHERE (SELECT count(*) FROM signals WHERE run_id = %(id)s) > %(seen)s",
        id=run_id,
        seen=seen,
    )


def record(run_id: int, steps: Sequence[tuple[str, object]]) -> Sql:
    """Add steps to a run's journal in this order, each with its payload."""
    return sql(
        """INSERT INTO journal (run_id, step, payload)
        SELECT %(id)s, step, payload::json
        FROM unnest(%(steps)s::text[], %(payloads)b::text[]) AS given (step, payload)""",
        id=run_id,
        steps=[step for step, _ in steps],
        payloads=[as_json(payload) for _, payload in steps],
    )


def spend(run_id: int, tokens: int, cost_usd: float) -> Sql:
    """Add tokens and cost to a run, and to each of its ancestors."""
    return sql(
        f"""WITH {ANCESTRY} UPDATE runs SET tokens = tokens + %(tokens)s, cost_usd = cost_usd + %(cost)s
        WHERE id IN (SELECT id FROM ancestry)""",
        id=run_id,
        tokens=tokens,
        cost=cost_usd,
    )


def ancestry(run_id: int) -> Sql:
    return sql(
        f"""WITH {ANCESTRY} SELECT kind, NOT detached AND ending IS NULL AND finished_at IS NULL AS is_awaited
        FROM runs JOIN ancestry USING (id)""",
        id=run_id,
    )


def spent_budget(run_id: int) -> Sql:
    """The token budget of the run or an ancestor that has used it up, if any has."""
    return sql(
        f"""WITH {ANCESTRY} SELECT (budget ->> 'tokens')::bigint AS allowed FROM runs JOIN ancestry USING (id)
        WHERE tokens >= (budget ->> 'tokens')::bigint LIMIT 1""",
        id=run_id,
    )


def signal(run_id: int, payload: object) -> Sql:
    return sql(
        f"""WITH woken AS (UPDATE runs SET {WAKE} WHERE id = %(id)s AND finished_at IS NULL RETURNING id)
        INSERT INTO signals (run_id, payload) SELECT id, %(payload)s FROM woken""",
        id=run_id,
        payload=as_json(payload),
    )


def end(run_id: int, ending: Ending, *, only_descendants: bool = False) -> Sql:
    """Ask a run and all below it to end, even if put off. `only_descendants` spares it and what is detached."""
    return end_each("SELECT %(id)s::bigint", ending, only_descendants=only_descendants, id=run_id)


def end_each(
    selection: LiteralString, ending: Ending, *, only_descendants: bool = False, **params: object
) -> Sql:
    """Like `end`, for each run whose id a query selects."""
    return sql(
        f"""WITH RECURSIVE tree (id, is_top) AS (
            SELECT *, true FROM ({selection}) AS top
            UNION ALL SELECT runs.id, false FROM runs JOIN tree ON parent_id = tree.id
            WHERE NOT (%(only_descendants)s AND detached)
        )
        UPDATE runs SET ending = %(ending)s, wakes = wakes + 1,
            due_at = CASE status WHEN 'running' THEN due_at ELSE least(due_at, now()) END
        WHERE id IN (SELECT id FROM tree WHERE NOT (%(only_descendants)s AND is_top))
          AND finished_at IS NULL AND ending IS NULL AND result IS NULL""",
        **params,
        ending=as_json(ending),
        only_descendants=only_descendants,
    )


def suspend(run_id: int, wakes_seen: int, until: datetime | None) -> Sql:
    return sql(
        """UPDATE runs SET status = 'waiting', worker = NULL, crashes = 0, delays = 0,
            due_at = CASE WHEN wakes > %(seen)s THEN now() ELSE %(until)s END WHERE id = %(id)s""",
        id=run_id,
        seen=wakes_seen,
        until=until,
    )


def release(run_id: int, fence: int, delay_seconds: float = 0, steps: Sequence[object] = ()) -> Sql:
    """Put a run back at the head of its lane. The new fence shuts out a commit that is still on its way."""
    return sql(
        """UPDATE runs SET status = 'queued', worker = NULL, fence = fence + 1, due_at = now() + %(delay)s,
            delays = delays + %(delayed)s, outline = outlined(outline, %(steps)s)
        WHERE id = %(id)s AND fence = %(fence)s AND status = 'running'""",
        id=run_id,
        fence=fence,
        delay=timedelta(seconds=delay_seconds),
        delayed=int(delay_seconds > 0),
        steps=as_json(steps),
    )


def finish(run_id: int, status: Status, result: object) -> Sql:
    """Finish a run, and wake its parent."""
    return sql(
        f"""WITH finished AS (
            UPDATE runs SET status = %(status)s, result = %(result)s, due_at = NULL, finished_at = now()
            WHERE id = %(id)s RETURNING parent_id
        )
        UPDATE runs SET {WAKE} WHERE id = (SELECT parent_id FROM finished) AND finished_at IS NULL""",
        id=run_id,
        status=status,
        result=as_json(result),
    )


def publish(run_id: int, result: object) -> Sql:
    return sql(
        f"""WITH known AS (UPDATE runs SET result = %(result)s WHERE id = %(id)s RETURNING parent_id)
        UPDATE runs SET {WAKE} WHERE id = (SELECT parent_id FROM known) AND finished_at IS NULL""",
        id=run_id,
        result=as_json(result),
    )


def unstarted_behind(run_id: int, lane: str | None, requester: str) -> Sql:
    """The requester's other runs in a lane that no worker has touched. The lane's holder may finish them."""
    return sql(
        """SELECT id, key, input FROM runs WHERE lane = %(lane)s AND due_at IS NOT NULL AND id <> %(id)s
            AND requester = %(requester)s AND fence = 0 AND ending IS NULL ORDER BY id""",
        id=run_id,
        lane=lane,
        requester=requester,
    )


def open_in(origin: Origin) -> Sql:
    """The unfinished runs of a conversation."""
    return sql(
        """SELECT id, key, kind, status, requester, parent_id, root_key, input, result, due_at <= now() AS due
        FROM runs WHERE workspace = %(workspace)s AND conversation = %(conversation)s AND finished_at IS NULL
        ORDER BY id""",
        workspace=origin.workspace,
        conversation=origin.conversation,
    )


def open_of_kinds(origin: Origin, kinds: Sequence[str]) -> Sql:
    """The workspace's latest unfinished runs that this channel may know of."""
    return sql(
        """SELECT id, kind, status, input, created_at FROM runs WHERE workspace = %(workspace)s
            AND finished_at IS NULL AND kind = ANY(%(kinds)s)
            AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s)) ORDER BY id DESC LIMIT 50""",
        **asdict(origin),
        kinds=list(kinds),
    )


def count_open(origin: Origin) -> Sql:
    """The workspace's unfinished runs that this channel may know of, by kind and status."""
    return sql(
        """SELECT kind, status, count(*) FROM runs WHERE workspace = %(workspace)s AND finished_at IS NULL
            AND audience IN (SELECT * FROM audiences_visible_in(%(audience)s)) GROUP BY 1, 2 ORDER BY 1, 2""",
        **asdict(origin),
    )


def find(run_id: int, origin: Origin) -> Sql:
    """Select a run, if it belongs to the same workspace and channel."""
    return sql(
        "SELECT * FROM runs WHERE id = %(id)s AND workspace = %(workspace)s AND audience = %(audience)s",
        id=run_id,
        workspace=origin.workspace,
        audience=origin.audience,
    )


def open_for(workspace: str, person: str) -> Sql:
    """Select the unfinished work that a person began."""
    return sql(
        """SELECT id FROM runs WHERE finished_at IS NULL AND parent_id IS NULL
            AND workspace = %(workspace)s AND requester = %(person)s""",
        workspace=workspace,
        person=person,
    )
