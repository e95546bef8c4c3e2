"""Where the embedded servers' files live, and who can get at them."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from core.base.errors import WatchbillError

DATA_VARIABLE, PROGRAMS_VARIABLE = "WATCHBILL_DATA_DIR", "WATCHBILL_PROGRAMS_DIR"


def default_data_dir() -> Path:
    # Root's servers run as `nobody`, who cannot enter root's home.
    return Path("/var/lib/watchbill") if os.geteuid() == 0 else platformdirs.user_data_path("watchbill")


def open_to_all(path: Path) -> bool:
    """Whether any user may pass through every folder of `path` that exists so far."""
    path = path.resolve()
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents) if folder.exists())


def make_folder(path: Path) -> None:
    """Create what is missing of `path`, unlistable by others. Folders that exist keep their mode."""
    if path.is_dir():
        return
    make_folder(path.parent)
    mode = 0o711 if os.geteuid() == 0 else 0o700
    path.mkdir(mode, exist_ok=True)
    path.chmod(mode)  # whatever the umask


@contextmanager
def explained(folder: Path, variable: str = DATA_VARIABLE) -> Iterator[None]:
    """Turn a refusal by the system into advice. `variable` is the one that moves the folder."""
    try:
        yield
    except OSError as error:
        raise WatchbillError(
            f"Cannot use {folder}: {error}. Set {variable} to a folder of your own, "
            "on a local disk that has room and lets programs run."
        ) from error


@contextmanager
def lock_file(path: Path) -> Iterator[int]:
    """Open a file for `flock`. A lock on it lasts until every process that inherited it has closed it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
