"""Keeps files for a thread's code to open. `core.coding.workdir.copies` puts them in the thread's folder."""

import re
import unicodedata
from itertools import count
from pathlib import PurePosixPath

from core.chat import Thread
from core.content.artifacts import originals_store
from core.content.artifacts.files import file_name
from core.content.artifacts.originals_store import Original
from core.content.artifacts.store import Artifact
from core.engine.tools.toolbox import wants
from core.workspaces import Agent, WorkspaceConfig

UPLOADS, RESULTS = "uploads", "results"
_PART_BYTES = 2 * 2**20
_STEM_BYTES, _SUFFIX_CHARACTERS = 150, 12


def can_compute(agent: Agent) -> bool:
    return wants(agent, "run_code", "code") and not agent.read_only


def can_open(agent: Agent) -> bool:
    return wants(agent, "run_code", "code", "read_file", "files", "bash", "shell")


def folder_in(config: WorkspaceConfig, name: str) -> str:
    """A folder of originals gives way to a repository of the same name."""
    return f".{name}" if name in config.repositories else name


def stage_result(thread: Thread, artifact: Artifact) -> str:
    """Store a tool's result in the transaction that journals it, and return its path."""
    folder = folder_in(thread.workspace.config, RESULTS)
    path = _free_path(folder, f"{artifact.source}-{artifact.id}.txt", set())
    thread.run.stage(
        originals_store.add(thread.run.origin, Original(artifact.id, artifact=artifact.id), path, 1),
        originals_store.add_part(artifact.id, 0, (artifact.text or "").encode(errors="replace")),
    )
    return path


async def keep_upload(thread: Thread, original: Original, name: str, content: bytes) -> str | None:
    """Store a file under a name of its own, and return its path: the same one, however often this is repeated.

    Returns None if its message has been deleted.
    """
    run, origin = thread.run, thread.run.origin
    folder = folder_in(thread.workspace.config, UPLOADS)
    starts, tried = range(0, len(content), _PART_BYTES), None
    while True:
        rows = await run.db.rows(originals_store.in_thread(origin.workspace, origin.conversation))
        if path := next((str(row["path"]) for row in rows if row["id"] == original.id), None):
            break
        free = _free_path(folder, name, {row["path"].casefold() for row in rows})
        if free == tried:
            return None
        # Another run may take the same path first.
        run.stage(originals_store.add(origin, original, tried := free, len(starts)))
        await run.checkpoint()
    for number, start in enumerate(starts):
        run.stage(originals_store.add_part(original.id, number, content[start : start + _PART_BYTES]))
        await run.checkpoint()
    return path


def _free_path(folder: str, name: str, taken: set[str]) -> str:
    """A path that is not hidden, and that means nothing special within quotes in Python or a shell."""
    letters = unicodedata.normalize("NFC", file_name(name))
    safe = PurePosixPath(
        re.sub(r"""["'`$!*?:;&|<>\[\]{}]""", "_", letters).lstrip(".-~ ").rstrip(". ") or "file"
    )
    stem, suffix = (safe.stem, safe.suffix) if len(safe.suffix) <= _SUFFIX_CHARACTERS else (safe.name, "")
    stem = stem.encode()[:_STEM_BYTES].decode(errors="ignore")
    paths = (f"{folder}/{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(path for path in paths if path.casefold() not in taken)
