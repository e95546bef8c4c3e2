"""The process behind `Evaluator`: it reads a trial as JSON, and prints lines of JSON as that describes."""

import asyncio
import json
import os
import signal
import sys
from functools import partial

from bot.evals.session import Options, Version, open_live, open_session
from bot.evals.start import run_until_stopped, sound_suite, sound_workspace
from bot.settings import Settings, load_settings
from core.base.concurrency import Background
from core.base.errors import WatchbillError
from core.base.records import dump, load
from core.evals.evaluator import Trial
from core.evals.report import Report, Spent
from core.evals.server_tools import read_saved
from core.workspaces.secrets import Redactor


async def _end_with(parent: int) -> None:
    while os.getppid() == parent:  # noqa: ASYNC110
        await asyncio.sleep(0.5)
    signal.raise_signal(signal.SIGTERM)


def _tell(spent: Spent) -> None:
    """While the cases run, `sys.stdout` leads elsewhere."""
    print(json.dumps({"spent": dump(spent)}), file=sys.__stdout__, flush=True)


async def _run(settings: Settings, trial: Trial, redactor: Redactor) -> list[Report]:
    workspace = sound_workspace(settings, trial.workspace)
    suite = sound_suite(workspace).with_cases(trial.extra_cases)
    if any(case.attached for case in trial.extra_cases.values()):
        raise WatchbillError("A case that is not a file cannot attach files.")
    async with Background() as background, open_live(settings, redactor) as live:
        background.start(_end_with(trial.parent))
        listings, notes = await live.list_tools(workspace, read_saved(workspace))
        async with open_session(live, [workspace], suite, Options(on_spent=_tell)) as session:
            return [
                await session.run(Version(workspace, lessons, listings, notes)) for lessons in trial.versions
            ]


def main() -> None:
    trial = load(Trial, json.load(sys.stdin))
    try:
        settings = load_settings()
        answer = {"reports": dump(run_until_stopped(settings, partial(_run, settings, trial)))}
    except WatchbillError as error:
        answer = {"error": str(error)}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
