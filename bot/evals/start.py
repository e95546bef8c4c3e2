"""What comes before an eval: its workspace, its cases, and a process that tidies up when it is stopped."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import redirect_stdout
from fnmatch import fnmatchcase
from typing import TypeVar

import uvloop

from bot.logs import start_logging
from bot.settings import Settings
from bot.workspaces import open_workspaces
from core.base.errors import WatchbillError
from core.evals.loading import FOLDER, Suite, load_suite
from core.workspaces import BrokenFile, Workspace
from core.workspaces.problems import nearest, quote
from core.workspaces.secrets import Redactor

T = TypeVar("T")


def sound_workspace(settings: Settings, name: str) -> Workspace:
    """A bot leaves a broken file out and carries on. A score of what is left would mislead."""
    workspaces = open_workspaces(settings, with_plugins=True)
    others = [other.path for other in workspaces if other.name != name.lower()]
    others += [workspaces.root / other for other in workspaces.unreadable if other != name.lower()]
    if problems := [p for p in workspaces.problems if not any(map(p.file.is_relative_to, others))]:
        raise BrokenFile(*problems)
    if workspace := workspaces.get(name):
        return workspace
    names = ", ".join(known.name for known in workspaces)
    raise WatchbillError(f"There is no workspace {name}. Choose from: {names}.")


def sound_suite(workspace: Workspace) -> Suite:
    suite = load_suite(workspace)
    if suite.problems:
        raise BrokenFile(*suite.problems)
    return suite


def chosen_cases(workspace: Workspace, suite: Suite, names: Sequence[str]) -> Suite:
    """A name may be a glob, a folder, or the path that a shell completes."""
    chosen = set[str]()
    for name in names:
        within = f"/{name}".rpartition(f"/{FOLDER}/")[2].strip("/")
        glob = within.removesuffix(".yaml").removesuffix(".yml") or "*"
        globs = (glob.lower(), f"{glob.lower()}/*")
        if not (found := {case for case in suite.cases if any(fnmatchcase(case.lower(), g) for g in globs)}):
            meant = nearest(glob, suite.cases)
            cure = f"Did you mean {meant!r}?" if meant else f"See {workspace.path / FOLDER}."
            raise WatchbillError(f"{workspace.name} has no case {quote(name)}. {cure}")
        chosen |= found
    return Suite({name: file for name, file in suite.cases.items() if name in chosen or not names})


def run_until_stopped(settings: Settings, work: Callable[[Redactor], Awaitable[T]]) -> T:
    """Do the work. Whatever a plugin prints stays out of the report, and a signal unwinds it all."""
    redactor = Redactor(settings.secrets())
    # The report says what went wrong in a case.
    start_logging("ERROR" if settings.log_level == "INFO" else settings.log_level, redactor)

    async def main() -> T:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await work(redactor)

    try:
        with redirect_stdout(sys.stderr):
            return uvloop.run(main())
    except asyncio.CancelledError:
        raise WatchbillError("The eval was stopped.") from None
