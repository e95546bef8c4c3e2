"""Programs from conda-forge, each installed once into a folder of its own."""

import asyncio
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from bot.embedded.download import download, download_lock
from bot.embedded.paths import PROGRAMS_VARIABLE, explained

MARKER = ".installed"


async def install(name: str, specs: Sequence[str], programs_dir: Path) -> Path:
    """Return the folder whose `bin/` holds the packages in `specs`, fetching them if they are not there.

    Any number of processes may ask at once. An interrupted installation starts again from nothing.
    """
    digest = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:8]
    with explained(programs_dir, PROGRAMS_VARIABLE):
        prefix = await asyncio.to_thread(programs_dir.resolve) / f"{name}-{digest}"
        if _installed(prefix):
            return prefix
    async with download_lock(prefix.parent) as lock:
        if not _installed(prefix):
            await download(f"{name} from conda-forge", "fetch_packages.py", [str(prefix), *specs], lock)
            (prefix / MARKER).write_bytes(os.fsencode(prefix))
    return prefix


def _installed(prefix: Path) -> bool:
    # Packages have their location written into them, so a folder that was moved does not count.
    marker = prefix / MARKER
    return marker.exists() and marker.read_bytes() == os.fsencode(prefix)
