"""The SQL of triggers, their states and their firings."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from core.base.db import Sql, as_json, sql
from core.base.erasure import Erasure
from core.runs import Origin, Run
from core.runs import store as runs
from core.runs.types import FIRING

LOOK = "look"
_FIRINGS = f"kind = '{FIRING}' AND workspace = %(workspace)s AND input ->> 'trigger' = %(trigger)s"


def made(workspaces: Sequence[str], only: str | None) -> Sql:
    return sql(
        """SELECT * FROM triggers WHERE workspace = ANY(%(workspaces)s)
            AND '#' || id = coalesce(%(only)s, '#' || id) ORDER BY id""",
        workspaces=list(workspaces),
        only=only,
    )


def states(workspaces: Sequence[str], only: str | None) -> Sql:
    return sql(
        """SELECT workspace, trigger, paused, resumed_at, failures, failed_looks, seen_with, look_at
        FROM trigger_states WHERE workspace = ANY(%(workspaces)s) AND trigger = coalesce(%(only)s, trigger)""",
        workspaces=list(workspaces),
        only=only,
    )


def listening_in(workspace: str, channel: str) -> Sql:
    return sql(
        """SELECT * FROM triggers WHERE workspace = %(workspace)s AND audience = %(channel)s
            AND definition ->> 'message' IS NOT NULL""",
        workspace=workspace,
        channel=channel,
    )


def create(origin: Origin, name: str, owner_name: str, definition: object, made_by: str) -> Sql:
    return sql(
        """INSERT INTO triggers (workspace, audience, name, owner, owner_name, definition, made_by)
        VALUES (%(workspace)s, %(audience)s, %(name)s, %(requester)s, %(owner_name)s, %(definition)s, %(by)s)
        ON CONFLICT DO NOTHING""",
        **asdict(origin),
        name=name,
        owner_name=owner_name,
        definition=as_json(definition),
        by=made_by,
    )


def delete(workspace: str, trigger: str) -> Sql:
    return sql(
        """WITH state AS (DELETE FROM trigger_states WHERE workspace = %(workspace)s AND trigger = %(trigger)s)
        DELETE FROM triggers WHERE workspace = %(workspace)s AND '#' || id = %(trigger)s""",
        workspace=workspace,
        trigger=trigger,
    )


def set_state(workspace: str, trigger: str, **columns: Any) -> Sql:
    return sql(
        f"""INSERT INTO trigger_states (workspace, trigger, {", ".join(columns)})
        VALUES (%(workspace)s, %(trigger)s, {", ".join(f"%({name})s" for name in columns)})
        ON CONFLICT (workspace, trigger) DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in columns)}""",
        workspace=workspace,
        trigger=trigger,
        **columns,
    )


def seen(workspace: str, trigger: str, digest: str) -> Sql:
    return sql(
        """SELECT seen FROM trigger_states
        WHERE workspace = %(workspace)s AND trigger = %(trigger)s AND seen_with = %(digest)s""",
        workspace=workspace,
        trigger=trigger,
        digest=digest,
    )


def held_workspaces() -> Sql:
    return sql("SELECT workspace FROM pauses")


def queued(workspace: str, trigger: str) -> Sql:
    return sql(
        f"SELECT count(*) FROM runs WHERE {_FIRINGS} AND finished_at IS NULL",
        workspace=workspace,
        trigger=trigger,
    )


def last_firings(triggers: Sequence[tuple[str, str]]) -> Sql:
    """Select the latest firing of each trigger, which is given after its workspace."""
    return sql(
        f"""SELECT t.*, latest.* FROM unnest(%(workspaces)s::text[], %(ids)s::text[]) AS t (workspace, trigger),
        LATERAL (SELECT id, status, created_at FROM runs WHERE kind = '{FIRING}' AND workspace = t.workspace
                 AND input ->> 'trigger' = t.trigger ORDER BY created_at DESC LIMIT 1) AS latest""",
        workspaces=[workspace for workspace, _ in triggers],
        ids=[trigger for _, trigger in triggers],
    )


def wake_firings(workspace: str, trigger: str) -> Sql:
    return sql(
        f"UPDATE runs SET {runs.WAKE} WHERE {_FIRINGS} AND finished_at IS NULL",
        workspace=workspace,
        trigger=trigger,
    )


def waiting_before(run: Run) -> Sql:
    return sql(
        f"SELECT id FROM runs WHERE {_FIRINGS} AND finished_at IS NULL AND lane = %(lane)s AND id < %(id)s",
        workspace=run.origin.workspace,
        trigger=run.input["trigger"],
        lane=run.lane,
        id=run.id,
    )


def open_firings(workspace: str, trigger: str) -> Sql:
    return sql(
        f"SELECT id FROM runs WHERE {_FIRINGS} AND finished_at IS NULL",
        workspace=workspace,
        trigger=trigger,
    )


def known_runs(keys: Sequence[str]) -> Sql:
    return sql("SELECT key FROM runs WHERE key = ANY(%(keys)s)", keys=list(keys))


def backlog(run: Run, most: int, longest: int) -> Sql:
    """The next short firings of a lane that have not begun. None can begin while this one holds the lane."""
    return sql(
        f"""SELECT id, input FROM runs WHERE {_FIRINGS} AND lane = %(lane)s AND finished_at IS NULL
            AND id <> %(id)s AND ending IS NULL AND NOT EXISTS (SELECT FROM journal WHERE run_id = runs.id)
            AND length(input::text) <= %(longest)s AND input ->> 'again' IS NULL
        ORDER BY id LIMIT %(most)s""",
        most=most,
        longest=longest,
        workspace=run.origin.workspace,
        trigger=run.input["trigger"],
        lane=run.lane,
        id=run.id,
    )


def taken_by(run: Run, earlier: int) -> Sql:
    """An earlier firing of the same trigger, with those that it took over. Without any that were erased."""
    return sql(
        f"""SELECT input FROM runs WHERE {_FIRINGS} AND %(id)s::text IN (id::text, result ->> 'joined') ORDER BY id""",
        workspace=run.origin.workspace,
        trigger=run.input["trigger"],
        id=earlier,
    )


def free_key(run: Run) -> Sql:
    """Free the key of an alert that was never posted, so that its sender's next reminder is not taken for a copy."""
    return sql("UPDATE runs SET key = key || ':' || id WHERE id = %(id)s", id=run.id)


def drop_old_looks(run: Run) -> Sql:
    return sql(
        f"""DELETE FROM runs WHERE kind = '{LOOK}' AND lane = %(lane)s
            AND finished_at < now() - interval '10 minutes'""",
        lane=run.lane,
    )


def move(run: Run) -> Sql:
    """Store a run's new origin.

    What is below it, and what it wrote while it worked apart, follow it there, to be forgotten with that thread.
    """
    written = "".join(
        f""", moved_{table} AS (
            UPDATE {table} SET conversation = %(conversation)s WHERE workspace = %(workspace)s AND conversation = (
                SELECT conversation FROM runs WHERE id = %(id)s AND conversation LIKE '%%:trigger-' || id))"""
        for table in ("artifacts", "note_lines", "checklist_items", "pages")
    )
    return sql(
        f"""WITH RECURSIVE tree AS (
            SELECT %(id)s::bigint AS id UNION ALL SELECT runs.id FROM runs JOIN tree ON parent_id = tree.id
            WHERE workspace = %(workspace)s
        ), read AS (
            UPDATE sources SET conversation = %(conversation)s WHERE root_key = %(key)s AND workspace = %(workspace)s)
        {written}
        UPDATE runs SET audience = %(audience)s, conversation = %(conversation)s, requester = %(requester)s
        WHERE id IN (SELECT id FROM tree)""",
        **asdict(run.origin),
        id=run.id,
        key=run.key,
    )


def heard(origin: Origin, message_ids: Sequence[str]) -> Sql:
    """Select these messages, without those that were deleted or answered, or that someone who is blocked wrote."""
    return sql(
        """SELECT id, platform_id, conversation, speaker_name, text, attachments FROM messages AS m
        WHERE workspace = %(workspace)s AND audience = %(audience)s AND platform_id = ANY(%(ids)s)
          AND run_key IS NULL AND NOT EXISTS (SELECT FROM blocks WHERE workspace = m.workspace AND person = speaker)""",
        **asdict(origin),
        ids=list(message_ids),
    )


def join(origin: Origin) -> Sql:
    """Make the bot part of a thread, so that replies reach it without a mention."""
    return sql(
        """INSERT INTO conversations AS c (workspace, key, audience, partner)
        VALUES (%(workspace)s, %(conversation)s, %(audience)s, %(requester)s)
        ON CONFLICT (workspace, key) DO UPDATE SET partner = coalesce(c.partner, excluded.partner)""",
        **asdict(origin),
    )


def erase(erasure: Erasure) -> list[Sql]:
    """A trigger outlives its thread and the retention, but not its owner's wish to be forgotten."""
    if erasure.person:
        theirs = f"""WITH gone AS (DELETE FROM triggers WHERE {erasure.where(person="owner")} RETURNING id)
            DELETE FROM trigger_states WHERE workspace = %(workspace)s AND trigger IN (SELECT '#' || id FROM gone)"""
        return [erasure.sql(theirs)]
    return [erasure.sql(f"DELETE FROM trigger_threads WHERE {erasure.where()}")]
