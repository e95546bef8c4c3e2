"""Runs an eval for a worker, in a child process that shares the code of `watchbill eval`."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.base.errors import WatchbillError
from core.base.processes import run_program
from core.base.records import dump, load
from core.evals.case import Case
from core.evals.lessons import Lesson
from core.evals.report import Report


@dataclass(frozen=True)
class Trial:
    """What the child process is asked for."""

    workspace: str
    versions: tuple[tuple[Lesson, ...], ...]
    extra_cases: Mapping[str, Case]
    repeat: int
    parent: int
    """The id of the process that waits for it."""


@dataclass(frozen=True)
class Evaluator:
    command: Sequence[str]
    """Reads a `Trial` as JSON, and prints its reports or an error as JSON."""

    async def run(
        self,
        workspace: str,
        versions: Sequence[Sequence[Lesson]],
        extra_cases: Mapping[str, Case],
        repeat: int = 1,
    ) -> list[Report]:
        """Run the workspace's cases and the extra ones once for each version, and return a report on each.

        A version is all that counts as learned, such as `[learned, [*learned, draft]]`: nothing learned is read from
        the database. Nothing is stored or charged to a budget, so the caller does that, and may repeat this after a
        crash. The child ends when this is cancelled or its parent dies. Raises `WatchbillError` if no case could run.
        """
        trial = Trial(workspace, tuple(map(tuple, versions)), extra_cases, repeat, os.getpid())
        ended = await run_program(self.command, env=None, stdin=json.dumps(dump(trial)).encode())
        try:
            answer = json.loads(ended.stdout)
        except ValueError:
            last = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise WatchbillError(f"The eval ended with code {ended.code}. {last}") from None
        if "error" in answer:
            raise WatchbillError(answer["error"])
        return load(list[Report], answer["reports"])
