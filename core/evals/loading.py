"""Reads a workspace's cases. They are no part of a running bot's settings, so it never loads or watches them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from yaml import MappingNode

from core.evals.case import Case
from core.workspaces import Workspace
from core.workspaces.files import ConfigFile, read_file
from core.workspaces.problems import BrokenFile, Problem, quote, suggest
from core.workspaces.scan import YAML_SUFFIXES, strays
from core.workspaces.syntax import parse
from core.workspaces.values import Place

FOLDER = "evals"
MAX_CASES = 5000
MAX_FILE_BYTES = 20 * 1024 * 1024
_FOREIGN = (
    "this is no case, as it has neither `message` nor `expect`",
    "Write one case a file. To keep another file here, put _ before its name or its folder's.",
)


@dataclass
class Suite:
    """A workspace's valid cases by name, and what is wrong with the others."""

    cases: dict[str, ConfigFile[Case]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def with_cases(self, cases: Mapping[str, Case]) -> "Suite":
        """Add cases that are no files, and so attach none."""
        added = {name: ConfigFile(Path(name), case, {}) for name, case in cases.items()}
        return Suite(self.cases | added, self.problems)

    def attached(self) -> dict[str, dict[str, Path]]:
        """For each case, where its files are."""
        return {
            name: {given: file.path.parent / given for given in file.value.attached}
            for name, file in self.cases.items()
        }


def load_suite(workspace: Workspace) -> Suite:
    """Read evals/ and the folders in it. A case's name is its path there, without the ending. This blocks."""
    suite = Suite()
    folder = next((path for path in workspace.path.glob("*") if path.name.lower() == FOLDER), None)
    if folder is None:
        return suite
    visible = (
        path
        for path in folder.rglob("*")
        if not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    )
    entries = sorted(islice(visible, 10 * MAX_CASES))
    paths = [path for path in entries if path.suffix.lower() in YAML_SUFFIXES]
    if len(paths) > MAX_CASES:
        return Suite(problems=[Problem(folder, 1, f"more than {MAX_CASES:,} cases", "Keep fewer.")])
    # A JSON file may be one to attach.
    suite.problems += strays([path for path in entries if path.suffix.lower() != ".json"], YAML_SUFFIXES)
    for path in paths:
        name = path.relative_to(folder).with_suffix("").as_posix()
        try:
            file = read_file(path, Case)
        except BrokenFile as broken:
            suite.problems += [Problem(path, 1, *_FOREIGN)] if _is_foreign(path) else broken.problems
            continue
        problems = [*_unknown_agents(workspace, file), *_missing_files(workspace, file)]
        if name in suite.cases:
            problems.append(Problem(path, 1, f"{suite.cases[name].path.name} is there too", "Rename one."))
        suite.problems += problems
        if not problems:
            suite.cases[name] = file
    return suite


def _is_foreign(path: Path) -> bool:
    """Whether it is sound YAML of another kind, such as an attachment or another program's tests."""
    try:
        node = parse(path)
    except BrokenFile:
        return False
    keys = {str(key.value).lower() for key, _ in node.value} if isinstance(node, MappingNode) else set()
    return not keys & {"message", "expect"}


def _unknown_agents(workspace: Workspace, file: ConfigFile[Case]) -> list[Problem]:
    named: dict[Place, str | None] = {("expect", "agent"): file.value.expect.agent}
    named |= {("earlier", index, "agent"): said.agent for index, said in enumerate(file.value.earlier)}
    known = [agent.name for agent in workspace.agents]
    return [
        file.problem(place, f"there is no agent {quote(name)}", suggest(name, known))
        for place, name in named.items()
        if name and name not in known
    ]


def _missing_files(workspace: Workspace, file: ConfigFile[Case]) -> list[Problem]:
    """A case may come from anyone's pull request, so it attaches nothing from outside its workspace."""
    case = file.value
    named: dict[Place, str] = {("files", index): name for index, name in enumerate(case.files)}
    for number, said in enumerate(case.earlier):
        named |= {("earlier", number, "files", index): name for index, name in enumerate(said.files)}
    return [
        file.problem(place, f"{quote(name)} {fault}", "Name a file that lies beside the case.")
        for place, name in named.items()
        if (fault := _fault_of(file.path.parent / name, workspace.path))
    ]


def _fault_of(path: Path, within: Path) -> str | None:
    try:
        if not path.resolve().is_relative_to(within.resolve()):
            return "is outside the workspace"
        if not path.is_file():
            return "does not exist"
        return f"is larger than {MAX_FILE_BYTES >> 20} MiB" if path.stat().st_size > MAX_FILE_BYTES else None
    except (OSError, ValueError, RuntimeError):
        return "cannot be read"
