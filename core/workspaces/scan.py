"""Which files a workspaces folder holds, stamped so that two scans are equal only if nothing changed."""

import os
import time
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from core.workspaces.commits import commit_around, commit_at
from core.workspaces.problems import Problem, nearest
from core.workspaces.skills import SKILL_FILE
from core.workspaces.syntax import read_bytes

GLOBAL = "_global"
MCP_JSON = ".mcp.json"
YAML_SUFFIXES = (".yaml", ".yml")
DEFINITION_FOLDERS = ("agents", "workflows", "skills")

_CONFIG_NAMES = ("workspace.yaml", "workspace.yml")
_COARSEST_CLOCK_SECONDS = 2
_PLUGIN_FOLDERS = 100

Stamp = tuple[int, ...]


@dataclass
class DefinitionFolder:
    """A folder in which each file defines one named thing."""

    paths: list[Path] = field(default_factory=list)
    problem: Problem | None = None
    """Why it is not known which files it has."""
    strays: list[Problem] = field(default_factory=list)
    """Files that seem meant for it, but that are not read."""


@dataclass
class WorkspaceFolder:
    """One workspace's files, or the user scope's."""

    path: Path
    config: Path | None = None
    definition_folders: dict[str, DefinitionFolder] = field(
        default_factory=lambda: {name: DefinitionFolder() for name in DEFINITION_FOLDERS}
    )
    servers: list[Path] = field(default_factory=list)
    """Files of MCP servers. Later ones win."""
    hooks: Path | None = None
    plugins: dict[Path, list[Path]] = field(default_factory=dict)
    """Each module or package, with its code and skills."""
    config_problem: Problem | None = None
    """Why it is not known which settings the folder has."""
    servers_problem: Problem | None = None
    """Why more servers may be meant than were found."""
    hooks_problem: Problem | None = None
    """Why it is not known which hooks the folder has."""
    commit: str = ""
    """The git commit that it is checked out at."""

    @property
    def problems(self) -> list[Problem]:
        definition_folders = (
            problem
            for definition_folder in self.definition_folders.values()
            for problem in (definition_folder.problem, *definition_folder.strays)
        )
        problems = (self.config_problem, *definition_folders, self.servers_problem, self.hooks_problem)
        return list(dict.fromkeys(filter(None, problems)))


@dataclass
class Scan:
    folders: dict[str, WorkspaceFolder] = field(default_factory=dict)
    stamps: dict[Path, Stamp] = field(default_factory=dict)
    missing: bool = False
    problem: Problem | None = None
    """Why it is not known which workspaces there are."""


def scan(root: Path, policy_file: Path | None = None) -> Scan:
    found = _workspaces(root)
    if policy_file and not _absent(policy_file):
        found.stamps[policy_file] = _stamp(policy_file)
    return found


def _absent(path: Path) -> bool:
    """A link to nothing, or a file in a folder that may not be opened, is not known to be absent."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _workspaces(root: Path) -> Scan:
    found = Scan()
    try:
        for path in _entries(root):
            name = path.name.lower()
            if name in _CONFIG_NAMES:
                cure = "Move it into a folder of its own, named after the workspace."
                return Scan(problem=Problem(path, 1, "this file is outside any workspace", cure))
            if name in found.folders:
                cause = f"differs from {found.folders[name].path.name!r} only in case"
                found.folders[name].config_problem = Problem(path, 1, cause, "Rename one of the two.")
            elif not path.is_file():
                found.folders[name] = _folder(path)
    except FileNotFoundError:
        return Scan(missing=True)
    except OSError as error:
        return Scan(problem=_unlistable(root, error))
    around = commit_around(root)
    for folder in found.folders.values():
        is_link = os.path.islink(folder.path)  # noqa: PTH114 (this one never raises)
        own = commit_around(folder.path) if is_link else commit_at(folder.path)
        folder.commit = (around or "") if own is None else own
        shelved = (
            path
            for definition_folder in folder.definition_folders.values()
            for path in definition_folder.paths
        )
        code = (path for files in folder.plugins.values() for path in files)
        paths = (folder.config, folder.hooks, *shelved, *folder.servers, *code)
        found.stamps |= {path: _stamp(path) for path in paths if path}
    return found


def _entries(folder: Path) -> list[Path]:
    # A volume of its own has a lost+found that only root may open.
    names = sorted(path.name for path in folder.iterdir() if path.name != "lost+found")
    return [folder / name for name in names if name == GLOBAL or not name.startswith(("_", "."))]


def _unlistable(path: Path, error: OSError) -> Problem:
    return Problem(path, 1, f"cannot be listed: {error.strerror}", "Check the folder and its permissions.")


def _folder(path: Path) -> WorkspaceFolder:
    folder = WorkspaceFolder(path)
    try:
        entries = _entries(path)
    except OSError as error:
        folder.config_problem = _unlistable(path, error)
        folder.definition_folders = {
            name: DefinitionFolder(problem=folder.config_problem) for name in DEFINITION_FOLDERS
        }
        folder.servers_problem = folder.hooks_problem = folder.config_problem
        return folder

    folder.hooks = _named(entries, "hooks.json")
    if not folder.hooks:
        folder.hooks_problem = _misnamed(entries, "hooks.json", "hooks.yaml", "hooks.json.txt")
    _find_servers(folder, entries)
    folder.plugins = _plugins(_named(entries, "plugins"))

    configs = [entry for entry in entries if entry.name.lower() in _CONFIG_NAMES]
    if configs and path.name == GLOBAL:
        folder.config_problem = Problem(configs[0], 1, f"{GLOBAL} has no settings", "Move it to a workspace.")
    elif len(configs) > 1:
        folder.config_problem = Problem(
            configs[1], 1, f"{configs[0].name} is there too", "Keep one of the two."
        )
    elif configs:
        folder.config = configs[0]
    else:
        folder.config_problem = _misnamed(entries, _CONFIG_NAMES[0], "workspace.yml.txt", "workspace.json")

    folder.definition_folders = {name: _definition_folder(entries, name) for name in DEFINITION_FOLDERS}
    return folder


def _definition_folder(entries: list[Path], name: str) -> DefinitionFolder:
    if (path := _named(entries, name)) is None:
        return DefinitionFolder(problem=_misnamed(entries, name))
    try:
        held = _entries(path)
        if name == "skills":
            return DefinitionFolder(skill_files(path), strays=strays(held, (".md",)))
        files = [entry for entry in held if entry.suffix.lower() in YAML_SUFFIXES]
        return DefinitionFolder(files, strays=strays(held, YAML_SUFFIXES))
    except OSError as error:
        return DefinitionFolder(problem=_unlistable(path, error))


def strays(entries: list[Path], suffixes: tuple[str, ...]) -> list[Problem]:
    """Report files with a nearly right name.

    Editors add an ending of their own, as in `a.yaml.txt`. One such as `.bak` is meant to turn a file off.
    """
    found = []
    for entry in entries:
        inner = Path(entry.stem)
        if entry.suffix.lower() in (".txt", ".rtf") and inner.suffix.lower() in suffixes:
            meant = inner.name
        elif entry.suffix.lower() in (".yam", ".ymal", ".yalm", ".json") and suffixes == YAML_SUFFIXES:
            meant = f"{entry.stem}.yaml"
        else:
            continue
        found.append(Problem(entry, 1, "nothing is read under this name", f"Did you mean {meant!r}?"))
    return found


def skill_files(folder: Path) -> list[Path]:
    return [file for entry in _entries(folder) if (file := _skill_file(entry))]


def _skill_file(entry: Path) -> Path | None:
    """A folder that lacks its SKILL.md still yields the path, so that reading it says so."""
    if entry.is_dir():
        return _named(list(entry.glob("*.[mM][dD]")), SKILL_FILE) or entry / "SKILL.md"
    return entry if entry.suffix.lower() == ".md" and entry.stem.lower() != "readme" else None


def _plugins(folder: Path | None) -> dict[Path, list[Path]]:
    """List the plugins' files. If they cannot be listed, each that is enabled is reported as missing."""
    try:
        entries = _entries(folder) if folder else []
    except OSError:
        return {}
    return {entry: files for entry in entries if (files := _plugin_files(entry))}


def _plugin_files(entry: Path) -> list[Path]:
    if not entry.is_dir():
        return [entry] if entry.suffix == ".py" else []
    found = []
    for place, folders, files in islice(os.walk(entry, followlinks=True), _PLUGIN_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        found += [Path(place, name) for name in sorted(files) if name.endswith((".py", ".md"))]
    return found


def _find_servers(folder: WorkspaceFolder, entries: list[Path]) -> None:
    if _absent(folder.path / MCP_JSON):
        folder.servers_problem = _misnamed(entries, MCP_JSON)
    else:
        folder.servers.append(folder.path / MCP_JSON)
    if not (mcp := _named(entries, "mcp")):
        return
    try:
        for entry in _entries(mcp):
            path = entry / "server.json" if entry.is_dir() else entry
            if path.suffix == ".json" and not _absent(path):
                folder.servers.append(path)
    except OSError as error:
        folder.servers_problem = _unlistable(mcp, error)


def _named(entries: list[Path], name: str) -> Path | None:
    return next((entry for entry in entries if entry.name.lower() == name), None)


def _misnamed(entries: list[Path], wanted: str, *slips: str) -> Problem | None:
    for entry in entries:
        if entry.name.lower() in slips or nearest(entry.name, [wanted], cutoff=0.85):
            return Problem(entry, 1, "nothing is read under this name", f"Did you mean {wanted!r}?")
    return None


def _stamp(path: Path) -> Stamp:
    """Stamp a file. It follows links, so that swapping one anywhere on the way changes the stamp."""
    try:
        stat = path.stat()
        stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        # Two saves within one tick of the file system's clock differ only in their content.
        if abs(time.time() - stat.st_mtime) < _COARSEST_CLOCK_SECONDS:
            return (*stamp, hash(read_bytes(path)))
    except OSError:
        return ()
    return stamp
