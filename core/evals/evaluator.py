"""Runs an eval for a worker, in a child process that shares the code of `watchbill eval`."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from core.base.errors import WatchbillError
from core.base.processes import run_program
from core.base.records import dump, load
from core.evals.case import Case
from core.evals.lessons import Lesson
from core.evals.report import Report, Spent


@dataclass(frozen=True)
class Trial:
    """What the child process is asked for."""

    workspace: str
    versions: tuple[tuple[Lesson, ...], ...]
    extra_cases: Mapping[str, Case]
    parent: int
    """The id of the process that waits for it."""


@dataclass(frozen=True)
class Evaluator:
    command: Sequence[str]
    """Reads a `Trial` as JSON. Prints a line of JSON for each call to a model, and last its reports or an error."""

    async def run(
        self,
        workspace: str,
        versions: Sequence[Sequence[Lesson]],
        extra_cases: Mapping[str, Case],
        on_spent: Callable[[Spent], None] = lambda _: None,
    ) -> list[Report]:
        """Run the workspace's cases and the extra ones once for each version, and return a report on each.

        A version is all that counts as learned, such as `[learned, [*learned, draft]]`: nothing learned is read from
        the database. Nothing is stored or charged to a budget: the caller does that in `on_spent`, and may repeat this
        after a crash. The child ends when this is cancelled or its parent dies. Raises `WatchbillError` if no case
        could run.
        """
        trial = Trial(workspace, tuple(map(tuple, versions)), extra_cases, os.getpid())
        unread = bytearray()

        def read(chunk: bytes) -> None:
            unread.extend(chunk)
            while unread.startswith(b'{"spent"') and (end := unread.find(b"\n") + 1):
                on_spent(load(Spent, json.loads(unread[:end])["spent"]))
                del unread[:end]

        stdin = json.dumps(dump(trial)).encode()
        ended = await run_program(self.command, env=None, stdin=stdin, on_stdout=read)
        try:
            answer = json.loads(unread)
        except ValueError:
            last = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise WatchbillError(f"The eval ended with code {ended.code}. {last}") from None
        if "error" in answer:
            raise WatchbillError(answer["error"])
        return load(list[Report], answer["reports"])
