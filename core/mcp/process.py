"""A stdio server's process: its environment, its log, and its end."""

import asyncio
import logging
import os
import shutil
import sysconfig
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client

from core.base.errors import WatchbillError
from core.mcp.launch import ServerLaunch

log = logging.getLogger(__name__)

MAX_LOG_BYTES = 1_000_000

# After `kill -9` nothing of ours is left to stop a server that ignores the end of its input. So a watcher
# stays in the server's own process group, and ends that group once we or the server have gone.
_TETHERED = """
(
    while kill -0 $PPID && kill -0 $$; do command -p sleep 1; done
    trap '' TERM; kill -TERM 0; command -p sleep 2; kill -KILL 0
) </dev/null >/dev/null 2>&1 &
exec "$@"
"""


@asynccontextmanager
async def stdio_transport(launch: ServerLaunch) -> AsyncIterator[Any]:
    program, folder = await asyncio.to_thread(_prepare, launch)
    parameters = StdioServerParameters(
        command="/bin/sh",
        args=["-c", _TETHERED, "watchbill-mcp", program, *launch.args],
        env=dict(launch.env),
        cwd=folder,
    )
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", 0) as source, os.fdopen(writing, "w") as errors:
        reader = asyncio.StreamReader()
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), source
        )
        copying = asyncio.create_task(_copy(reader, launch.log))
        try:
            async with stdio_client(parameters, errors) as streams:
                errors.close()
                yield streams
        finally:
            pipe.close()
            await asyncio.wait([copying])


def _prepare(launch: ServerLaunch) -> tuple[str, Path]:
    if launch.entry.cwd and not launch.cwd.is_dir():
        raise WatchbillError(f"The folder {launch.cwd} does not exist. Check `cwd`.")
    # Our PATH and not the entry's, or an entry could choose what an allowed name stands for.
    # Next comes what is installed beside Watchbill, such as the `uvx` of `./run`, which activates no environment.
    if program := shutil.which(launch.command) or shutil.which(
        launch.command, path=sysconfig.get_path("scripts")
    ):
        # The default workspace need not have a folder.
        return program, launch.cwd if launch.cwd.is_dir() else launch.cwd.parent
    cure = "Install it with `pip install uv`" if launch.command == "uvx" else "Install it"
    raise WatchbillError(f"There is no program {launch.command}. {cure}, or give its whole path.")


async def _copy(reader: asyncio.StreamReader, path: Path) -> None:
    while chunk := await reader.read(65536):
        try:
            await asyncio.to_thread(_append, path, chunk)
        except OSError as error:
            # Reading must go on, or the server would block on a full pipe.
            log.debug("Cannot write %s: %s", path, error)


def _append(path: Path, chunk: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        file.write(chunk)
        if file.tell() > MAX_LOG_BYTES:
            path.replace(f"{path}.1")
