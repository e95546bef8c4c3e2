"""The database's rows, out and in, with COPY.

pg_dump would have to be installed, and no older than the server. The schema is not copied: migrations make it.
"""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BufferedWriter
from typing import cast

import psycopg
from anyio.from_thread import start_blocking_portal
from psycopg.rows import dict_row
from psycopg.sql import SQL, Composed, Identifier

from bot.backup.archive import Manifest, add, table_member
from bot.services import connect_database, database_url
from bot.settings import Settings
from core.base.db import Row, Sql, sql
from core.base.db.connection import HIDE_ERRORS
from core.base.errors import WatchbillError
from core.ops.console.store import TRANSIENT_TABLES
from core.ops.store import PROCESS_PREFIX

Connection = psycopg.Connection[Row]

_BLOCK = 2**20
# The same text on every server, and none of an administrator's limits on long work.
_SESSION = """SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
    ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'),
    ('row_security', 'off'), ('statement_timeout', '0'), ('transaction_timeout', '0'),
    ('idle_in_transaction_session_timeout', '0')) AS settings (name, wanted) USING (name)"""
_HERE = "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
_OURS = f"""SELECT * FROM pg_class AS c WHERE relnamespace = {_HERE} AND relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"""
_TABLES = f"""SELECT relname AS name, ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = ours.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
    ) AS columns FROM ({_OURS}) AS ours WHERE NOT relispartition ORDER BY relname"""
_OBJECTS = f"""SELECT type || ' IF EXISTS ' || identity AS what, identity
    FROM pg_depend AS d, pg_identify_object(classid, objid, 0)
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid = {_HERE}
      AND classid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass) AND NOT EXISTS (
        SELECT FROM pg_depend WHERE (classid, objid) = (d.classid, d.objid) AND deptype IN ('e', 'i'))"""
# What would get in the way of loading, or slow it down: a statement that removes each, and one that puts it back.
_OBSTACLES = f"""WITH ours AS ({_OURS})
    SELECT 1 AS place, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS before,
        format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(c.oid)) AS after
    FROM pg_constraint AS c JOIN ours ON ours.oid = conrelid WHERE contype = 'f' AND conparentid = 0
    UNION ALL SELECT 2, format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
        format('ALTER TABLE %s ENABLE TRIGGER %I', tgrelid::regclass, tgname)
    FROM pg_trigger JOIN ours ON ours.oid = tgrelid WHERE NOT tgisinternal AND tgenabled = 'O'
    UNION ALL SELECT 3, format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index JOIN ours ON ours.oid = indrelid WHERE relkind = 'r' AND NOT relispartition
        AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
    ORDER BY place"""


@contextmanager
def connected(settings: Settings) -> Iterator[Connection]:
    """Connect without applying any migration: a backup is of the database as it is."""
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(database_url(settings)) as url,
        # For what it says when it cannot connect.
        portal.wrap_async_context_manager(connect_database(url)),
    ):
        try:
            with psycopg.connect(
                url,
                # Under a name that begins as theirs do, running processes would end this long transaction.
                application_name="backup or restore of watchbill",
                autocommit=True,
                row_factory=dict_row,
                client_encoding="utf8",
            ) as db:
                db.execute(HIDE_ERRORS)
                db.execute(_SESSION)
                yield db
        except psycopg.Error as error:
            raise WatchbillError(f"PostgreSQL failed: {error.diag.message_primary or error}") from error


def run(db: Connection, statement: Sql) -> list[Row]:
    cursor = db.execute(statement.text, statement.params or None)
    return cursor.fetchall() if cursor.description is not None else []


def columns(db: Connection) -> dict[str, list[str]]:
    return {row["name"]: row["columns"] for row in db.execute(_TABLES)}


def applied_migrations(db: Connection) -> list[str]:
    if "name" not in columns(db).get("migrations", ()):
        return []
    return [row["name"] for row in db.execute("SELECT name FROM migrations ORDER BY name")]


def processes(db: Connection) -> list[str]:
    """The gateways, workers and terminals that use this database."""
    query = """SELECT DISTINCT application_name AS name FROM pg_stat_activity
        WHERE datname = current_database() AND starts_with(application_name, %(prefix)s)"""
    return [row["name"] for row in run(db, sql(query, prefix=PROCESS_PREFIX))]


def now(db: Connection) -> datetime:
    [row] = db.execute("SELECT now()").fetchall()
    return cast(datetime, row["now"])


def workspaces(db: Connection) -> list[str]:
    return [row["workspace"] for row in db.execute("SELECT workspace FROM audit_configs ORDER BY 1")]


def sequences(db: Connection) -> dict[str, int]:
    query = "SELECT * FROM pg_sequences WHERE schemaname = current_schema() AND last_value IS NOT NULL"
    return {row["sequencename"]: row["last_value"] for row in db.execute(query)}


def has_rows(db: Connection, table: str) -> bool:
    return db.execute(SQL("SELECT FROM {} LIMIT 1").format(Identifier(table))).rowcount > 0


def objects(db: Connection) -> dict[str, str]:
    """The tables, functions and types that belong to no extension, each with the statement that drops it."""
    return {row["identity"]: f"DROP {row['what']} CASCADE" for row in db.execute(_OBJECTS)}


def _listed(names: list[str]) -> Composed:
    return SQL(", ").join(map(Identifier, names))


def copy_out(db: Connection, archive: zipfile.ZipFile, table: str, names: list[str]) -> None:
    statement = SQL("COPY (SELECT {} FROM {} WHERE {}) TO STDOUT").format(
        _listed(names), Identifier(table), table not in TRANSIENT_TABLES
    )
    member = add(archive, table_member(table))
    with BufferedWriter(member, _BLOCK) as sink, db.cursor().copy(statement) as rows:
        for row in rows:
            sink.write(row)


def copy_in(db: Connection, archive: zipfile.ZipFile, manifest: Manifest) -> list[str]:
    """Copy rows into the schema that the backup's migrations made. Return the backup's tables that it lacks."""
    known = columns(db)
    obstacles = db.execute(_OBSTACLES).fetchall()
    for obstacle in obstacles:
        db.execute(obstacle["before"])
    for table, names in manifest.tables.items():
        if table in known:
            db.execute(SQL("TRUNCATE {}").format(Identifier(table)))
            statement = SQL("COPY {} ({}) FROM STDIN").format(Identifier(table), _listed(names))
            with archive.open(table_member(table)) as source, db.cursor().copy(statement) as rows:
                shutil.copyfileobj(source, rows, _BLOCK)
    for obstacle in reversed(obstacles):
        db.execute(obstacle["after"])
    for name, value in manifest.sequences.items():
        db.execute("SELECT setval(to_regclass(quote_ident(%s)), %s)", [name, value])
    db.execute(SQL("ANALYZE {}").format(_listed(list(known))))
    return sorted(manifest.tables.keys() - known.keys())
