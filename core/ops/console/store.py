"""The SQL of the console's sign-ins, of its address, and of what its actions are about."""

from dataclasses import asdict
from datetime import timedelta

from core.base.db import Sql, sql
from core.base.erasure import Erasure
from core.runs import Origin

TRANSIENT_TABLES = ("console_sign_ins", "console_ports")
"""Left empty in a backup, so that a restore cannot bring back a sign-in that was ended."""
_IS_LIVE = """EXISTS (SELECT FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = left(process, 63))"""


def add_link(link_hash: str, origin: Origin, lasts: timedelta, most: int) -> list[Sql]:
    """Store a link. Of the requester's unused links, and of their sign-ins, only the newest `most` stay."""
    return [
        sql(
            """INSERT INTO console_sign_ins
                (link_hash, workspace, audience, surface, conversation, requester, expires_at)
            VALUES (%(hash)s, %(workspace)s, %(audience)s, %(surface)s, %(conversation)s, %(requester)s,
                now() + %(lasts)s)""",
            **asdict(origin),
            hash=link_hash,
            lasts=lasts,
        ),
        sql(
            """DELETE FROM console_sign_ins WHERE expires_at <= now() OR id IN (
                SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY link_hash IS NULL ORDER BY id DESC) AS place
                    FROM console_sign_ins WHERE requester = %(requester)s) AS own WHERE place > %(most)s)""",
            requester=origin.requester,
            most=most,
        ),
    ]


def find_link(link_hash: str) -> Sql:
    return sql(
        "SELECT * FROM console_sign_ins WHERE link_hash = %(hash)s AND expires_at > now()", hash=link_hash
    )


def use_link(link_hash: str, cookie_hash: str, lasts: timedelta, audited_in: list[str]) -> Sql:
    return sql(
        """UPDATE console_sign_ins
        SET link_hash = NULL, cookie_hash = %(cookie)s, expires_at = now() + %(lasts)s, audited_in = %(audited_in)s
        WHERE link_hash = %(link)s AND expires_at > now() RETURNING id""",
        link=link_hash,
        cookie=cookie_hash,
        lasts=lasts,
        audited_in=audited_in,
    )


def find_sign_in(cookie_hash: str) -> Sql:
    return sql(
        "SELECT * FROM console_sign_ins WHERE cookie_hash = %(hash)s AND expires_at > now()", hash=cookie_hash
    )


def end_sign_in(sign_in: int) -> Sql:
    return sql("DELETE FROM console_sign_ins WHERE id = %(id)s", id=sign_in)


def end_all(requester: str | None) -> Sql:
    """End one person's sign-ins and links, or everyone's."""
    return sql(
        "DELETE FROM console_sign_ins WHERE %(requester)s::text IS NULL OR requester = %(requester)s",
        requester=requester,
    )


def erase(erasure: Erasure) -> list[Sql]:
    """A sign-in belongs to no one workspace, so a person's all go when any workspace forgets them."""
    return [erasure.sql("DELETE FROM console_sign_ins WHERE requester = %(person)s OR expires_at <= now()")]


def note_port(process: str, port: int, is_gateway: bool) -> list[Sql]:
    return [
        sql(f"DELETE FROM console_ports WHERE process = %(process)s OR NOT {_IS_LIVE}", process=process),
        sql(
            "INSERT INTO console_ports VALUES (%(process)s, %(port)s, %(is_gateway)s) ON CONFLICT DO NOTHING",
            process=process,
            port=port,
            is_gateway=is_gateway,
        ),
    ]


def live_port(*, needs_gateway: bool) -> Sql:
    return sql(
        f"""SELECT port FROM console_ports WHERE {_IS_LIVE} AND (is_gateway OR NOT %(needs_gateway)s)
        ORDER BY is_gateway DESC, at DESC LIMIT 1""",
        needs_gateway=needs_gateway,
    )


def run_origin(run_id: int, workspaces: list[str]) -> Sql:
    return sql(
        """SELECT workspace, audience, surface, conversation, requester FROM runs
        WHERE id = %(id)s AND workspace = ANY(%(workspaces)s)""",
        id=run_id,
        workspaces=workspaces,
    )


def fact_origin(fact: int, workspaces: list[str]) -> Sql:
    return sql(
        "SELECT workspace, audience FROM facts WHERE id = %(id)s AND workspace = ANY(%(workspaces)s)",
        id=fact,
        workspaces=workspaces,
    )


def action(key: str, requester: str, workspaces: list[str]) -> Sql:
    """Select the run of someone's action, with its journal."""
    return sql(
        """SELECT id, audience, input, finished_at,
            EXISTS (SELECT FROM runs AS child WHERE parent_id = runs.id AND finished_at IS NULL) AS has_children,
            (SELECT json_object_agg(step, payload) FROM journal WHERE run_id = runs.id) AS journal
        FROM runs WHERE key = %(key)s AND requester = %(requester)s AND workspace = ANY(%(workspaces)s)""",
        key=key,
        requester=requester,
        workspaces=workspaces,
    )
