"""The embedded PostgreSQL and Valkey, each on a private Unix socket."""

import shutil
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from bot.embedded.server_folder import ServerFolder
from bot.embedded.shared_server import Launch, shared

# A cluster opens only under the major version that made it.
POSTGRES_MAJOR = 18
POSTGRES_CONNECTIONS = 4
"""For each process. Each takes some 12 MB of this machine, and none waits for a network."""
POSTGRES_SETTINGS = (
    "listen_addresses=",
    "port=5432",
    "unix_socket_permissions=0700",
    "max_connections=200",
    "shared_buffers=32MB",
    "max_wal_size=256MB",
    "jit=off",
    "io_method=sync",
    # The defaults of these set aside shared memory that nothing here needs.
    "io_max_concurrency=8",
    "max_pred_locks_per_transaction=10",
    "max_logical_replication_workers=0",
    "max_parallel_workers_per_gather=0",
    "autovacuum_max_workers=1",
    # Unlike POSIX shared memory, this is not leaked by kill -9, nor removed by systemd at logout.
    "dynamic_shared_memory_type=mmap",
    "timezone=UTC",
    "log_timezone=UTC",
    "log_checkpoints=off",
    # Failed statements and their details can hold what people wrote.
    "log_min_error_statement=panic",
    "log_error_verbosity=terse",
)


@asynccontextmanager
async def postgres(data_dir: Path, programs_dir: Path | None = None) -> AsyncIterator[str]:
    """Yield a superuser's DATABASE_URL for the database `watchbill`."""
    async with shared(_Postgres(), data_dir, programs_dir) as folder:
        yield f"postgresql://watchbill@/watchbill?host={folder}&port=5432"


@asynccontextmanager
async def valkey(data_dir: Path, programs_dir: Path | None = None) -> AsyncIterator[str]:
    """Yield a REDIS_URL. Nothing is kept across a restart."""
    async with shared(_Valkey(), data_dir, programs_dir) as folder:
        yield f"unix://{folder}/valkey.sock"


class _Postgres:
    name = "postgres"
    specs: Sequence[str] = (f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8")

    def prepare(self, site: ServerFolder, address: str | None, lock: int) -> Launch:
        if not (site.files / "cluster").exists():
            self._create_cluster(site, lock)
        folder = site.socket_folder(address)
        # PostgreSQL would take a zombie, or a stranger who now has the pid, for a running server.
        (site.files / "cluster/postmaster.pid").unlink(missing_ok=True)
        Path(folder, ".s.PGSQL.5432.lock").unlink(missing_ok=True)
        command = [f"{site.prefix}/bin/postgres", "-D", f"{site.files_for_server}/cluster", "-k", folder]
        return Launch(folder, [*command, *(f"--{setting}" for setting in POSTGRES_SETTINGS)])

    def _create_cluster(self, site: ServerFolder, lock: int) -> None:
        """Build it under another name, so that a cluster is whole or absent."""
        shutil.rmtree(site.files / "unfinished", ignore_errors=True)
        target = ["-D", f"{site.files_for_server}/unfinished"]
        options = ["--username=watchbill", "--auth=trust", "--encoding=UTF8", "--no-instructions"]
        locale = ["--locale-provider=builtin", "--locale=C.UTF-8", "--set=timezone=UTC"]
        single_user = ["--single", *target, "-c", "exit_on_error=on", "postgres"]
        for command, script in (
            ([f"{site.prefix}/bin/initdb", *target, *options, *locale], b""),
            ([f"{site.prefix}/bin/postgres", *single_user], b"CREATE DATABASE watchbill\n"),
        ):
            process = site.spawn(command, lock, {"TZ": "UTC"})
            process.communicate(script)
            if process.returncode:
                raise site.failure("could not create its database")
        (site.files / "unfinished").rename(site.files / "cluster")

    def answers(self, site: ServerFolder, address: str) -> bool:
        try:
            status = (site.files / "cluster/postmaster.pid").read_bytes().split()[-1:]
        except FileNotFoundError:
            return False
        return status == [b"ready"] and _reply(f"{address}/.s.PGSQL.5432", _SSL_REQUEST) == b"N"


class _Valkey:
    name = "valkey"
    specs: Sequence[str] = ("valkey-server 9.*",)

    def prepare(self, site: ServerFolder, address: str | None, lock: int) -> Launch:
        folder = site.socket_folder(address)
        listen = ["--port", "0", "--unixsocket", f"{folder}/valkey.sock", "--unixsocketperm", "700"]
        forget = ["--save", "", "--appendonly", "no", "--dir", folder]
        return Launch(folder, [f"{site.prefix}/bin/valkey-server", *listen, *forget])

    def answers(self, site: ServerFolder, address: str) -> bool:
        return _reply(f"{address}/valkey.sock", b"PING\r\n") == b"+PONG\r\n"


# The shortest message that PostgreSQL answers.
_SSL_REQUEST = bytes.fromhex("00000008 04d2162f")


def _reply(path: str, request: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(2)
        try:
            connection.connect(path)
            connection.sendall(request)
            return connection.recv(16)
        except OSError:
            return b""
