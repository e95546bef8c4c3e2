"""What `watchbill eval` does."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.evals.session import Options, Version, open_live, open_session
from bot.evals.start import chosen_cases, sound_suite, sound_workspace
from bot.settings import Settings
from core.base.errors import WatchbillError
from core.base.text import counted, printable
from core.evals import server_tools, store
from core.evals.checkout import check_out
from core.evals.loading import FOLDER
from core.evals.report import Attempt, Report
from core.learning.trial import learned_for_everyone
from core.workspaces import Workspace
from core.workspaces.secrets import Redactor


@dataclass
class _Progress:
    """One line that changes on a terminal, and a line for each attempt in a log."""

    total: int
    statuses: Counter[str] = field(default_factory=Counter)

    def note(self, name: str, attempt: Attempt) -> None:
        self.statuses[attempt.status] += 1
        done = self.statuses.total()
        if sys.stderr.isatty():
            counts = ", ".join(f"{count} {status}" for status, count in self.statuses.items())
            sys.stderr.write("\r\x1b[K" + (f"{done}/{self.total}: {counts}" if done < self.total else ""))
            sys.stderr.flush()
        else:
            _tell(f"{done}/{self.total} {attempt.status}: {name}")


def _tell(line: str) -> None:
    sys.stderr.write(f"{printable(line)}\n")


async def evaluate(
    settings: Settings,
    name: str,
    cases: Sequence[str],
    against: str | None,
    options: Options,
    redactor: Redactor,
) -> tuple[Report, Report | None]:
    """Return the report on the workspace as it is, and that on the commit to compare with."""
    workspace = sound_workspace(settings, name)
    in_files = sound_suite(workspace)
    with TemporaryDirectory(prefix="watchbill-eval-") as folder:
        older = [_as_of(settings, workspace, against, Path(folder))] if against is not None else []
        async with open_live(settings, redactor) as live:
            learned = await learned_for_everyone(live.db, workspace, in_files)
            suite = chosen_cases(workspace, in_files.with_cases(learned.cases), cases)
            if not suite.cases:
                raise WatchbillError(
                    f"{workspace.name} has no cases. Write one as {workspace.path / FOLDER / 'NAME.yaml'}, "
                    "or type `/eval save` in a thread."
                )
            listings, notes = await live.list_tools(workspace, server_tools.read_saved(workspace))
            live.check_tools(workspace, suite, listings)
            versions = [Version(workspace, learned.lessons, listings, notes)]
            for old in older:
                # A lesson is bound to one version of its skill.
                then = await learned_for_everyone(live.db, old, in_files)
                versions.append(Version(old, then.lessons, *await live.list_tools(old, listings)))
            progress = _Progress(len(suite.cases) * options.repeat * len(versions))
            options = replace(options, tell=_tell, on_attempt=progress.note)
            async with open_session(live, [workspace, *older], suite, options) as session:
                both = f", now and at {against}" if older else ""
                _tell(f"Running {counted(len(suite.cases), 'case')} of {workspace.name}{both}.")
                report, *before = [await session.run(version) for version in versions]
            await live.db.batch(*store.save(report, is_whole=not cases))
    return report, next(iter(before), None)


def _as_of(settings: Settings, workspace: Workspace, ref: str, folder: Path) -> Workspace:
    root = check_out(workspace.path, ref, folder)
    try:
        return sound_workspace(settings.model_copy(update={"workspaces_dir": root}), workspace.name)
    except WatchbillError as error:
        raise WatchbillError(str(error).replace(f"{root}/", f"{ref}:")) from error


async def save_tools(settings: Settings, name: str, redactor: Redactor) -> str:
    workspace = sound_workspace(settings, name)
    try:
        known = server_tools.read_saved(workspace)
    except WatchbillError:
        known = {}
    async with open_live(settings, redactor) as live:
        listings, notes = await live.list_tools(workspace, known)
    path, tools = server_tools.save(workspace, listings), server_tools.tools_of(listings)
    return "\n".join([*notes, f"Saved {counted(len(tools), 'tool')} in {path}. Commit it."])
