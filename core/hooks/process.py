"""Runs one hook's program, within limits of time and output."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

MAX_OUTPUT_BYTES = 64 * 1024

_INHERITED = ("PATH", "HOME", "LANG")


@dataclass(frozen=True)
class Exit:
    code: int
    """Negative for a signal."""
    stdout: str
    stderr: str
    stdout_is_cut: bool = False


class _Output:
    """A real pipe. The event loop's own may be sockets, on which `> /dev/stderr` fails."""

    def __enter__(self) -> Self:
        self.data = bytearray()
        self._reading, self.writing = os.pipe()
        os.set_blocking(self._reading, False)
        asyncio.get_running_loop().add_reader(self._reading, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        # A child may still hold the pipe open, but all that the hook itself wrote is in it by now.
        self._read()
        asyncio.get_running_loop().remove_reader(self._reading)
        os.close(self._reading)
        os.close(self.writing)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            chunk = os.read(self._reading, MAX_OUTPUT_BYTES + 1)
            self.data += chunk[: MAX_OUTPUT_BYTES + 1 - len(self.data)]

    @property
    def text(self) -> str:
        return self.data[:MAX_OUTPUT_BYTES].decode("utf-8-sig", "replace").replace("\0", "").strip()


def _unnamed_file(content: bytes) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


async def run_program(words: Sequence[str], folder: Path, stdin: bytes, seconds: float) -> Exit:
    """Raises OSError if it cannot start, and TimeoutError once it and its process group have been ended."""
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= dict.fromkeys(("WATCHBILL_WORKSPACE_DIR", "CLAUDE_PROJECT_DIR"), str(folder))
    with await asyncio.to_thread(_unnamed_file, stdin) as given, _Output() as out, _Output() as err:
        spawn = asyncio.create_subprocess_exec(
            *words,
            stdin=given,
            stdout=out.writing,
            stderr=err.writing,
            cwd=folder,
            env=env,
            start_new_session=True,
        )
        # A stop while it starts would end the program alone, and leave its children.
        starting = asyncio.create_task(spawn)
        try:
            async with asyncio.timeout(seconds):
                code = await (await asyncio.shield(starting)).wait()
        except BaseException:
            process = await starting
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
            raise
    return Exit(code, out.text, err.text, len(out.data) > MAX_OUTPUT_BYTES)
