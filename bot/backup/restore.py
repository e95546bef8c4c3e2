"""Restores a backup: all of it, or nothing."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

import psycopg

from bot.backup import archive, folders, store
from bot.backup.archive import Manifest
from bot.backup.interval_store import skip_interval
from bot.embedded.paths import make_folder
from bot.embedded.shared_server import in_use
from bot.secret_key import key_file, secret_keys
from bot.settings import Settings
from core.base.db.migrate import LEDGER, LOCK, applying, explained_refusal, migrations
from core.base.errors import WatchbillError
from core.coding.sandbox.folders import GUEST, is_root
from core.mcp.keyring import Keyring
from core.mcp.store import SEALED
from core.ops.console.store import TRANSIENT_TABLES
from core.safety.audit import Audit
from core.workspaces.secrets import Redactor

# A database that was only migrated has rows in these.
_SEEDED = ("migrations", "audit_head", "tallied", *TRANSIENT_TABLES)
_STOP_FIRST = "Stop every Watchbill process first."


def restore_backup(settings: Settings, path: Path, *, replace: bool, resume: bool) -> list[str]:
    """Restore a backup, and return what the operator should know."""
    with archive.reading(path) as (backup, manifest):
        if set(manifest.migrations) - migrations().keys():
            raise archive.from_newer_release(manifest.release)
        if resume and manifest.was_running:
            raise WatchbillError(
                "Watchbill was running when this backup was taken, so resuming could do things twice. "
                "Stop it and take another, or leave out --resume."
            )
        if in_use(settings.data_dir / "postgres"):
            raise WatchbillError(f"Watchbill is running in {settings.data_dir}. {_STOP_FIRST}")
        restore = _Restore(settings, backup, manifest)
        # The transaction ends first, so that the files go back if it does not commit.
        with store.connected(settings) as db, ExitStack() as files, db.transaction():
            restore.require_room(db, replace)
            restore.load(db)
            swaps = restore.unpack(files)
            restore.reseal(db)
            restore.close(db, resume)
            for swap in swaps:
                swap()
    return restore.notes


@dataclass
class _Restore:
    settings: Settings
    backup: ZipFile
    manifest: Manifest
    notes: list[str] = field(default_factory=list)

    def require_room(self, db: store.Connection, replace: bool) -> None:
        # A process that starts from now on waits for this lock.
        store.run(db, LOCK)
        if running := store.processes(db):
            raise WatchbillError(f"The database is in use by {', '.join(running)}. {_STOP_FIRST}")
        if replace:
            return
        cure = "To put the backup in its place, add --replace."
        if any(store.has_rows(db, table) for table in store.columns(db) if table not in _SEEDED):
            raise WatchbillError(f"The database already holds data. {cure}")
        if folders.contents(self.settings.threads):
            raise WatchbillError(f"{self.settings.threads} already holds agents' files. {cure}")

    def unpack(self, files: ExitStack) -> list[Callable[[], None]]:
        """The configuration that is here may be newer or stricter than the backup's, so it is never replaced."""
        settings, aside = self.settings, self.settings.data_dir / "restored"
        make_folder(settings.data_dir)
        settings.threads.mkdir(0o700, exist_ok=True)
        workspaces = settings.workspaces
        if folders.contents(workspaces) or (workspaces.exists() and not os.access(workspaces, os.W_OK)):
            workspaces = aside / "workspaces"
            self.notes.append(f"{settings.workspaces} was kept as it is. The backup's is in {workspaces}.")
        make_folder(workspaces)
        swaps = []
        for member, folder in ((archive.THREADS, settings.threads), (archive.WORKSPACES, workspaces)):
            new, swap = files.enter_context(folders.replacing(folder))
            with self.backup.open(member) as source:
                folders.unpack(source, new, _to_agents(new) if member == archive.THREADS else lambda _: None)
            swaps.append(swap)
        if (policy := archive.read_small(self.backup, archive.POLICY)) is not None:
            if not settings.policy.exists():
                _put(files, settings.policy, policy)
            elif settings.policy.read_bytes() != policy:
                make_folder(aside)
                (aside / archive.POLICY).write_bytes(policy)
                self.notes.append(f"{settings.policy} was kept as it is. The backup's is in {aside}.")
        key = archive.read_small(self.backup, archive.KEY)
        if key and not (settings.secret_key or key_file(settings).exists()):
            _put(files, key_file(settings), key)
        return swaps

    def load(self, db: store.Connection) -> None:
        """Load the rows.

        The rows go into the schema that they came from, which later migrations then carry forward.
        """
        scripts = migrations()
        # What a newer release has added cannot be told from somebody else's tables.
        is_newer = scripts.keys() < set(store.applied_migrations(db))
        before = store.objects(db)
        for drop in before.values():
            db.execute(drop)
        store.run(db, LEDGER)
        _migrate(db, {name: script for name, script in scripts.items() if name in self.manifest.migrations})
        if strangers := store.copy_in(db, self.backup, self.manifest):
            self.notes.append(f"These tables are not Watchbill's, and were left out: {', '.join(strangers)}.")
        _migrate(
            db, {name: script for name, script in scripts.items() if name not in self.manifest.migrations}
        )
        if not is_newer and (lost := sorted(before.keys() - store.objects(db).keys())):
            raise WatchbillError(
                f"The database holds things that are not Watchbill's: {', '.join(lost[:10])}. "
                "Restore into a database of its own."
            )

    def reseal(self, db: store.Connection) -> None:
        if rows := store.run(db, SEALED):
            old = (archive.read_small(self.backup, archive.KEY) or b"").split()
            statements, unreadable = Keyring([*secret_keys(self.settings), *old]).reseal(rows)
            for statement in statements:
                store.run(db, statement)
            if unreadable:
                self.notes.append(
                    f"No key here opens {unreadable} of the stored sign-ins. Add the old installation's "
                    "WATCHBILL_SECRET_KEY to this one's, after a comma, or people must sign in again."
                )

    def close(self, db: store.Connection, resume: bool) -> None:
        taken = f"{self.manifest.taken_at:%Y-%m-%d %H:%M:%S %Z}"
        for workspace in store.workspaces(db):
            details = f"the backup of {taken}"
            store.run(db, Audit(Redactor()).entry("restore", details, user="operator", workspace=workspace))
        self.notes.insert(0, f"Restored the backup of {taken}.")
        if not resume:
            stopped = skip_interval(db, self.manifest.taken_at)
            self.notes.append(
                f"Runs that may have finished since, and were stopped: {stopped}. "
                "Messages sent since will not be answered.\n"
                "What was forgotten, revoked, deleted, paused or blocked since must be done again: "
                "look through /pages, /triggers and /gate."
            )


def _migrate(db: store.Connection, scripts: dict[str, str]) -> None:
    try:
        for name, script in scripts.items():
            store.run(db, applying(name, script))
    except psycopg.Error as error:
        raise explained_refusal(error) from error


def _to_agents(top: Path) -> Callable[[Path], None]:
    """As root, give what is in a job folder to the user that commands run as."""
    depth = len(top.resolve().parts) + 2

    def hand_over(path: Path) -> None:
        if is_root() and len(path.parts) > depth:
            os.lchown(path, GUEST, GUEST)

    return hand_over


def _put(files: ExitStack, path: Path, content: bytes) -> None:
    """Write a new private file, which is removed again if the restore fails."""
    path.touch(0o600, exist_ok=False)
    files.push(lambda failure, *_: path.unlink() if failure else None)
    path.write_bytes(content)
