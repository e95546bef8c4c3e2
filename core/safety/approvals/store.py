"""The SQL of grants, modes, pauses and waiting cards."""

from collections.abc import Sequence
from dataclasses import asdict

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.chat import Thread
from core.chat.inputs import top_of
from core.chat.reach_store import Reach, in_reach
from core.runs import Origin, Run
from core.runs.store import WAKE
from core.safety.approvals.verdict import GateState, stricter
from core.workspaces.fields import ApprovalMode

EVERY_WORKSPACE = "*"
# It covers the time, so a page that is out of date cannot revoke what has been granted again since.
_GRANT_ID = "left(md5(concat_ws(' ', tool, conversation, requester, extract(epoch FROM at))), 10)"


async def standing(thread: Thread, *, in_thread: bool = True) -> GateState:
    origin, workspace = thread.run.origin, thread.workspace
    scope = {**asdict(origin), "conversation": origin.conversation if in_thread else ""}
    choices, pauses, grants = await thread.run.db.batch(
        sql(
            """SELECT mode, over FROM modes WHERE workspace = %(workspace)s
                AND conversation IN ('', %(conversation)s) ORDER BY conversation <> ''""",
            **scope,
        ),
        paused(origin.workspace),
        sql(
            """SELECT tool FROM grants WHERE workspace = %(workspace)s
                AND (conversation, requester) IN (('', ''), (%(conversation)s, %(requester)s))""",
            **scope,
        ),
    )
    mode = workspace.config.approval_mode
    for choice in choices:
        chosen = choice["mode"] if choice["over"] == mode else stricter(choice["mode"], mode)
        mode = workspace.allowance.effective_mode(chosen)
    granted = frozenset(row["tool"] for row in grants) if may_grant(thread) else frozenset()
    return GateState(mode, bool(pauses), granted)


def may_grant(thread: Thread) -> bool:
    """Whether grants are allowed.

    Granting tool after tool would be a way round an operator who has ruled out `guarded` and `auto`.
    """
    allowance = thread.workspace.allowance
    return allowance.allows_mode("guarded") or allowance.allows_mode("auto")


def set_mode(workspace: str, conversation: str, mode: ApprovalMode, over: ApprovalMode) -> Sql:
    return sql(
        """INSERT INTO modes VALUES (%(workspace)s, %(conversation)s, %(mode)s, %(over)s)
        ON CONFLICT (workspace, conversation) DO UPDATE SET mode = excluded.mode, over = excluded.over""",
        workspace=workspace,
        conversation=conversation,
        mode=mode,
        over=over,
    )


def grant(origin: Origin, tool: str, by: str, *, everywhere: bool) -> Sql:
    scope = {"conversation": "", "requester": ""} if everywhere else {}
    return sql(
        """INSERT INTO grants
        VALUES (%(workspace)s, %(tool)s, %(conversation)s, %(requester)s, %(audience)s, %(by)s)
        ON CONFLICT DO NOTHING""",
        **(asdict(origin) | scope),
        tool=tool,
        by=by,
    )


def revoke(workspace: str, tool: str | None) -> Sql:
    """Revoke a tool's grants, in every thread too. Without a tool, revoke them all."""
    return sql(
        """DELETE FROM grants WHERE workspace = %(workspace)s
            AND (%(tool)s::text IS NULL OR lower(split_part(tool, ' ', 1)) = lower(%(tool)s))""",
        workspace=workspace,
        tool=tool,
    )


def grants(reach: Reach, limit: int, *, only: str | None = None, skip: int = 0) -> Sql:
    """Select grants, those for a whole workspace first, and then the newest. `only` is an id."""
    return reach.sql(
        f"""SELECT *, {_GRANT_ID} AS id, {in_reach()} AS is_visible FROM grants
        WHERE workspace = ANY(%(workspaces)s) AND (%(id)s::text IS NULL OR {_GRANT_ID} = %(id)s)
        ORDER BY conversation <> '', at DESC, tool LIMIT %(limit)s OFFSET %(skip)s""",
        id=only,
        limit=limit,
        skip=skip,
    )


def revoke_one(workspace: str, grant_id: str) -> Sql:
    return sql(
        f"DELETE FROM grants WHERE workspace = %(workspace)s AND {_GRANT_ID} = %(id)s",
        workspace=workspace,
        id=grant_id,
    )


def erase(erasure: Erasure) -> list[Sql]:
    """A thread's grant goes with its thread or its holder. One that serves others stays, without who gave it."""
    unnamed = f"UPDATE grants SET granted_by = '' WHERE {erasure.where(person='granted_by', at='at')}"
    deleted = f"DELETE FROM grants WHERE {erasure.where(at='at')} AND %(subject)s <> '*'"
    return [erasure.sql(deleted), erasure.sql(unnamed)]


def granted_tools(workspace: str) -> Sql:
    return sql(
        "SELECT DISTINCT split_part(tool, ' ', 1) AS tool FROM grants WHERE workspace = %(workspace)s",
        workspace=workspace,
    )


def paused(workspace: str) -> Sql:
    return sql(
        "SELECT workspace, by_operator FROM pauses WHERE workspace IN (%(workspace)s, %(every)s)",
        workspace=workspace,
        every=EVERY_WORKSPACE,
    )


def pause(workspace: str, *, by_operator: bool) -> Sql:
    return sql(
        "INSERT INTO pauses VALUES (%(workspace)s, %(operator)s) ON CONFLICT DO NOTHING",
        workspace=workspace,
        operator=by_operator,
    )


def unpause(workspace: str, *, by_operator: bool) -> Sql:
    """The operator lifts any pause, and with `*` all of them."""
    return sql(
        "DELETE FROM pauses WHERE %(workspace)s IN (workspace, %(every)s) AND (%(operator)s OR NOT by_operator)",
        workspace=workspace,
        every=EVERY_WORKSPACE,
        operator=by_operator,
    )


def cards_of(run: Run) -> Sql:
    """Select the approvals that a run has asked for, by its name for them."""
    return sql(
        """SELECT substr(key, length(%(key)s) + 2) AS name, id, input, holds FROM runs
        WHERE parent_id = %(id)s AND kind = 'approval'""",
        id=run.id,
        key=run.key,
    )


def covering(run: Run) -> Sql:
    """Select the decided approvals that have the same parent as this run, and cover any calls."""
    return sql(
        """SELECT id, input, result, coalesce(finished_at, now()) AS decided_at FROM runs
        WHERE parent_id = %(parent)s AND kind = 'approval' AND result ->> 'outcome' = 'approved'
            AND json_array_length(input -> 'covers') > 0 ORDER BY id""",
        parent=run.parent_id,
    )


def workflow_of_step(approval_id: int) -> Sql:
    """Select the workflow, if the call that this approval is for is one of its `tool` steps."""
    return sql(
        """SELECT workflow.id FROM runs card
        JOIN runs step ON step.id = card.parent_id AND step.kind = 'task'
        JOIN runs workflow ON workflow.id = step.parent_id AND workflow.kind = 'workflow'
        WHERE card.id = %(id)s""",
        id=approval_id,
    )


def release(approval_id: int, holds: int) -> Sql:
    """Let an approval count its votes again, unless more has been said since it had this many holds."""
    return sql(
        f"UPDATE runs SET holds = 0, {WAKE} WHERE id = %(id)s AND holds = %(holds)s AND finished_at IS NULL",
        id=approval_id,
        holds=holds,
    )


def wake_waiting() -> Sql:
    """Have every waiting call judged again, since the workspaces' files have changed."""
    return sql(
        f"""UPDATE runs SET {WAKE} WHERE finished_at IS NULL AND id IN (
            SELECT unnest(ARRAY[id, parent_id]) FROM runs WHERE kind = 'approval' AND finished_at IS NULL)"""
    )


def waiting_beside(run: Run) -> Sql:
    """Select the undecided approvals of other runs that show in this run's thread."""
    return sql(
        """SELECT parent_id, input FROM runs WHERE kind = 'approval' AND finished_at IS NULL AND result IS NULL
            AND ending IS NULL AND audience = %(audience)s AND workspace = %(workspace)s AND parent_id <> %(id)s
            AND thread_of(workspace, conversation) = %(conversation)s ORDER BY id""",
        **asdict(run.origin),
        id=run.id,
    )


def findings(run: Run, askers: Sequence[int]) -> Sql:
    """Select the latest events and tool results that those of these runs which are no turns have read."""
    return sql(
        """SELECT name, text, trust, author, link, s.audience FROM runs AS r
        JOIN sources AS s ON (s.root_key, s.run_key) = (coalesce(r.root_key, r.key), r.key)
        WHERE r.id = ANY(%(askers)s) AND kind <> 'turn' AND NOT starts_with(place, 'opening:')
            AND NOT is_withheld(s, %(audience)s) ORDER BY s.id DESC LIMIT 8""",
        askers=list(askers),
        audience=run.origin.audience,
    )


def read_in_conversation(run: Run, most: int) -> tuple[Sql, Sql]:
    """Select the latest sources, and the latest messages. Work outside any thread shares them with no other."""
    in_thread = run.origin.conversation != top_of(run.origin.audience)
    scope = {**asdict(run.origin), "root": run.root.key, "in_thread": in_thread, "most": most}
    return (
        sql(
            """SELECT name, text, trust, author FROM sources WHERE workspace = %(workspace)s
                AND (root_key = %(root)s OR conversation = %(conversation)s AND %(in_thread)s)
            ORDER BY id DESC LIMIT %(most)s""",
            **scope,
        ),
        sql(
            """SELECT speaker, speaker_name, from_bot, text, seen ->> 'text' AS seen FROM messages
            WHERE workspace = %(workspace)s AND conversation = %(conversation)s AND role = 'user'
            ORDER BY id DESC LIMIT %(most)s""",
            **scope,
        ),
    )
