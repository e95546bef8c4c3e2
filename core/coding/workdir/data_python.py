"""Chooses the Python that runs an agent's code: the machine's own, or a fetched one with libraries for data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from core.base.errors import WatchbillError
from core.base.findings import Finding
from core.coding.sandbox import Job, JobFolder, Sandbox
from core.content.artifacts.originals import can_compute
from core.workspaces import Workspace

PACKAGES = (
    "python-data",
    (
        "python=3.13",
        "pandas=3",
        "matplotlib-base",
        "python-calamine",
        "openpyxl",
        "xlsxwriter",
        "tabulate",
        "nomkl",
    ),
)
STARTUP = Path(__file__).with_name("python_startup")
ENVIRONMENT = {
    "PYTHONPATH": str(STARTUP),
    "MPLBACKEND": "Agg",
    # Each thread reserves memory, which on a machine with many cores would use up the sandbox's limit.
    "OPENBLAS_NUM_THREADS": "1",
}
# Each library, with the words by which code shows that it needs it.
_SIGNS = {
    "pandas": "pandas",
    "numpy": "numpy",
    "matplotlib": "matplotlib|pylab",
    "python_calamine": "calamine",
    "openpyxl": "openpyxl",
    "xlsxwriter": "xlsxwriter",
    "tabulate": "tabulate|to_markdown",
    "PIL": r"\bPIL\b",
}
_FIND = "import importlib.util, sys; print(*filter(importlib.util.find_spec, sys.argv[1:]))"
_CHECK = "import matplotlib.pyplot, openpyxl, pandas, python_calamine; print(pandas.__version__)"
_SECONDS = 60


@dataclass(frozen=True)
class Python:
    program: str
    shown: Sequence[Path] = ()
    """Folders that its job must see."""


@dataclass
class Pythons:
    sandbox: Sandbox
    _installed: set[str] | None = field(default=None, init=False)

    async def for_code(self, code: str) -> Python:
        """The machine's own Python keeps what the operator installed, so it runs all that it can."""
        needed = {library for library, sign in _SIGNS.items() if re.search(sign, code)}
        if not needed or needed <= await self._own_libraries():
            return Python("python3", [STARTUP] if needed else [])
        prefix = await self.sandbox.host.fetch(*PACKAGES)
        return Python(str(prefix / "bin" / "python3"), [STARTUP, prefix])

    async def _own_libraries(self) -> set[str]:
        if self._installed is None:
            async with self.sandbox.job_folders.scratch() as job_folder:
                done = await self.sandbox.run(Job(["python3", "-c", _FIND, *_SIGNS], job_folder), _SECONDS)
            self._installed = set(done.output.split()) if done.ok else set()
        return self._installed

    async def examine(self, workspaces: Iterable[Workspace]) -> list[Finding]:
        """Fetch and try the libraries, if any agent could use them."""
        if not any(can_compute(agent) for workspace in workspaces for agent in workspace.agents):
            return []
        try:
            await self.sandbox.require()
        except WatchbillError:
            return []  # The sandbox's own finding says why.
        try:
            async with self.sandbox.job_folders.scratch() as job_folder:
                done = await self.sandbox.run(await self._check(job_folder), _SECONDS)
        except WatchbillError as error:
            return [Finding("Tables", "warn", f"Code cannot use pandas. {error}")]
        if not done.ok:
            return [
                Finding("Tables", "warn", f"Code cannot use pandas: {done.stopped or done.output[-300:]}")
            ]
        version = done.output.split()[-1]
        return [Finding("Tables", "ok", f"Code has pandas {version}, matplotlib and a spreadsheet reader.")]

    async def _check(self, job_folder: JobFolder) -> Job:
        python = await self.for_code(_CHECK)
        return Job([python.program, "-c", _CHECK], job_folder, env=ENVIRONMENT, shown=python.shown)


def advice(output: str) -> str:
    """What to tell a model whose code reached a library only by way of another file."""
    missing = re.search(rf"No module named '({'|'.join(_SIGNS)})'", output)
    return (
        f"To have {missing[1]}, import it in the code itself, and run scripts by sys.executable."
        if missing
        else ""
    )
