"""A script that installs conda-forge packages: `fetch_packages.py PREFIX SPEC...`."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import rattler


class Reporter:
    def __init__(self, total: int) -> None:
        self.total = total
        self.done: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.done[download_idx] = progress
        os.write(sys.stdout.fileno(), f"{sum(self.done.values())} {self.total}\n".encode())


async def fetch(prefix: Path, specs: list[str]) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    cache = prefix / ".download"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # rattler calls only the methods that a reporter has, though its type asks for all of them.
    reporter: Any = Reporter(sum(record.size or 0 for record in records))
    await rattler.install(
        records, prefix, cache_dir=cache / "packages", show_progress=False, reporter=reporter
    )
    shutil.rmtree(cache)
    _compile(prefix)


def _compile(prefix: Path) -> None:
    """A Python comes without its library's bytecode, and in the sandbox it cannot save any."""
    if (python := prefix / "bin" / "python3").exists():
        rarely_used = "/(tests?|idlelib|tkinter|turtledemo|pydoc_data|ensurepip)/"
        folders = prefix.glob("lib/python3.??")
        subprocess.run([python, "-I", "-m", "compileall", "-qq", "-x", rarely_used, *folders], check=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(fetch(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class
        os.write(sys.stderr.fileno(), str(error).encode())
        status = 1
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(status)
