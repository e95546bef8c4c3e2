"""All workspaces at one moment, built on the moment before so that what broke stays as it was."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from core.workspaces.addresses import read_config
from core.workspaces.command_clashes import BuiltInCommands, command_clashes
from core.workspaces.config import Agent, WorkspaceConfig
from core.workspaces.enforcement import Enforcer
from core.workspaces.extension import Definition, Extender, PluginAdditions
from core.workspaces.files import ConfigFile, read_file, short_hash
from core.workspaces.hooks import Hook, hooks_in, read_hooks
from core.workspaces.policy import NOTHING_ALLOWED, Allowance, Policy, read_policy, sections
from core.workspaces.problems import BrokenFile, Problem, suggest
from core.workspaces.scan import GLOBAL, Scan, WorkspaceFolder
from core.workspaces.servers import ServerEntry, entries, entries_in, read_servers
from core.workspaces.skills import Skill, read_skill
from core.workspaces.workflows import Workflow, read_workflow
from core.workspaces.workspace import AgentRegistry, Workspace

DEFAULT = "default"

_DEFINITION_FOLDERS: dict[str, tuple[str, Callable[[Path], ConfigFile[Any]]]] = {
    "agents": ("an agent", partial(read_file, model=Agent)),
    "workflows": ("a workflow", read_workflow),
    "skills": ("a skill", read_skill),
}


@dataclass(frozen=True)
class SnapshotSources:
    root: Path
    policy_file: Path | None
    platforms: Mapping[str, str] | None
    extend: Extender | None
    secret_variables: tuple[str, ...] = ()
    built_in_commands: BuiltInCommands | None = None


@dataclass
class Snapshot:
    scan: Scan | None = None
    workspaces: dict[str, Workspace] = field(default_factory=dict)
    claims: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)
    files: dict[Path, ConfigFile[Any] | tuple[Problem, ...]] = field(default_factory=dict)
    """What each file gave when it was last read."""
    configs: dict[str, ConfigFile[WorkspaceConfig]] = field(default_factory=dict)
    """The last good settings of each folder."""
    definition_folders: dict[tuple[str, str], dict[Path, ConfigFile[Any]]] = field(default_factory=dict)
    """The last good agents, workflows and skills, by workspace and folder."""
    servers: dict[str, dict[Path, ConfigFile[Any]]] = field(default_factory=dict)
    """The last good MCP files of each folder."""
    hooks: dict[str, ConfigFile[Any]] = field(default_factory=dict)
    """The last good hooks.json of each folder."""
    policy: ConfigFile[Policy] | None = None
    """The last good policy."""


@dataclass(frozen=True)
class _Scope:
    """What a workspace's folder and the user scope's may both hold."""

    folder: WorkspaceFolder
    agents: list[Agent]
    workflows: dict[str, ConfigFile[Workflow]]
    skills: dict[str, Skill]
    servers: list[ServerEntry]
    hooks: list[Hook]
    hooks_problem: Problem | None
    digests: dict[str, str]


def _digests(folder: WorkspaceFolder, documents: Iterable[ConfigFile[Any] | None]) -> dict[str, str]:
    # A last good version may come from a folder that has since changed case.
    depth = len(folder.path.parts) - (folder.path.name == GLOBAL)
    return {"/".join(document.path.parts[depth:]): document.digest for document in documents if document}


def build(sources: SnapshotSources, scan: Scan, before: Snapshot) -> Snapshot:
    """Build the next snapshot from the files whose stamps changed. `before` is left untouched."""
    root, problem = sources.root, scan.problem
    if scan.missing and any(w.file_digests.keys() - {"policy"} for w in before.workspaces.values()):
        problem = Problem(root, 1, "the workspaces folder is gone", "Put it back, or restart without it.")
    if problem:
        unreadable = before.unreadable if before.scan else {DEFAULT}
        return replace(before, scan=scan, problems=[problem], unreadable=unreadable, files={})
    builder = _Builder(scan, before, sources)
    policy = builder.policy(sources.policy_file)
    shared = builder.scope(GLOBAL, scan.folders.get(GLOBAL) or WorkspaceFolder(root / GLOBAL))
    for name, folder in sorted(({DEFAULT: WorkspaceFolder(root / DEFAULT)} | scan.folders).items()):
        if name != GLOBAL:
            allowance = policy.value.allowance(name) if policy else Allowance()
            builder.workspace(name, folder, shared, allowance.with_secrets(sources.secret_variables))
    builder.claims()
    builder.now.problems = list(dict.fromkeys(builder.now.problems))
    return builder.now


class _Builder:
    def __init__(self, scan: Scan, before: Snapshot, sources: SnapshotSources) -> None:
        self.sources = sources
        self.scan = scan
        self.before = before
        problems = [problem for folder in scan.folders.values() for problem in folder.problems]
        self.now = Snapshot(scan, problems=problems, policy=before.policy)

    def read(self, path: Path, reader: Callable[[Path], ConfigFile[Any]]) -> ConfigFile[Any] | None:
        result = self.before.files.get(path)
        if (
            result is None
            or not self.before.scan
            or self.before.scan.stamps.get(path) != self.scan.stamps[path]
        ):
            try:
                result = reader(path)
            except BrokenFile as error:
                result = error.problems
        self.now.files[path] = result
        if isinstance(result, ConfigFile):
            return result
        self.now.problems.extend(result)
        return None

    def policy(self, path: Path | None) -> ConfigFile[Policy] | None:
        last_good = self.before.policy
        if path is None or path not in self.scan.stamps:
            if last_good:
                cure = "Put it back, or restart without it."
                self.now.problems.append(Problem(last_good.path, 1, "the policy is gone", cure))
            return last_good
        document = self.read(path, read_policy) or last_good
        if document is None:
            self.now.unreadable.update({DEFAULT, *self.scan.folders} - {GLOBAL})
            return ConfigFile(path, NOTHING_ALLOWED, {})
        self.now.policy = document
        known = [DEFAULT, *sorted(self.scan.folders.keys() - {DEFAULT, GLOBAL})]
        for place in sections(document):
            if place and (name := str(place[1]).lower()) not in known:
                problem = document.problem(place, f"no workspace is named {name!r}", suggest(name, known))
                self.now.problems.append(problem)
        return document

    def scope(self, name: str, folder: WorkspaceFolder) -> _Scope:
        agents, workflows, skills = (
            self.definition_folder(name, folder, kind) for kind in _DEFINITION_FOLDERS
        )
        earlier = self.before.servers.get(name, {})
        read = {path: self.read(path, read_servers) or earlier.get(path) for path in folder.servers}
        servers = {path: document for path, document in read.items() if document}
        self.now.servers[name] = earlier | servers if folder.servers_problem else servers
        documents = [*agents, *workflows, *skills, *self.now.servers[name].values()]
        hooks, problem = self.hooks(name, folder)
        return _Scope(
            folder,
            [document.value for document in agents],
            {document.value.name: document for document in workflows},
            {document.value.name: document.value for document in skills},
            [entry for document in self.now.servers[name].values() for entry in entries_in(document)],
            hooks_in(hooks) if hooks else [],
            problem,
            _digests(folder, [*documents, hooks]),
        )

    def hooks(self, name: str, folder: WorkspaceFolder) -> tuple[ConfigFile[Any] | None, Problem | None]:
        if not folder.hooks and not folder.hooks_problem:
            return None, None
        read = self.read(folder.hooks, read_hooks) if folder.hooks else None
        if document := read or self.before.hooks.get(name):
            self.now.hooks[name] = document
            return document, None
        return None, folder.hooks_problem or next(p for p in self.now.problems if p.file == folder.hooks)

    def definition_folder(self, name: str, folder: WorkspaceFolder, kind: str) -> list[ConfigFile[Any]]:
        definition_folder, (noun, reader) = folder.definition_folders[kind], _DEFINITION_FOLDERS[kind]
        last_good = self.before.definition_folders.get((name, kind), {})
        read = {path: self.read(path, reader) or last_good.get(path) for path in definition_folder.paths}
        documents = (
            list(last_good.values()) if definition_folder.problem else list(filter(None, read.values()))
        )
        held = {(path, document.value.name) for path, document in last_good.items()}
        named: dict[str, ConfigFile[Any]] = {}
        # The file that already held a name goes first, and so keeps it.
        for document in sorted(documents, key=lambda d: (d.path, d.value.name) not in held):
            holder = named.setdefault(document.value.name, document)
            if holder is not document:
                file = "/".join(holder.path.parts[len(folder.path.parts) + 1 :])
                cause = f"{file} already has {noun} named {holder.value.name!r}"
                self.now.problems.append(document.problem(("name",), cause, "Rename one of the two."))
                if earlier := last_good.get(document.path):
                    named.setdefault(earlier.value.name, earlier)
        self.now.definition_folders[name, kind] = {document.path: document for document in named.values()}
        return list(named.values())

    def config(self, name: str, folder: WorkspaceFolder) -> ConfigFile[WorkspaceConfig] | None:
        if not folder.config and not folder.config_problem:
            return None
        reader = partial(read_config, platforms=self.sources.platforms)
        read = self.read(folder.config, reader) if folder.config and not folder.config_problem else None
        document = read or self.before.configs.get(name)
        if document:
            self.now.configs[name] = document
        else:
            self.now.unreadable.add(name)
        return document

    def workspace(self, name: str, folder: WorkspaceFolder, shared: _Scope, allowance: Allowance) -> None:
        own = self.scope(name, folder)
        agents = AgentRegistry([*shared.agents, *own.agents])
        document = self.config(name, folder)
        enforcer = Enforcer(allowance, self.now.problems)
        settings = document or ConfigFile(folder.path, WorkspaceConfig(), {})
        config = enforcer.config(settings)
        if document and (wanted := config.default_agent) and not agents.get(wanted):
            cure = suggest(wanted, [agent.name for agent in agents])
            self.now.problems.append(
                document.problem(("default_agent",), f"no agent is named {wanted!r}", cure)
            )
            # The other keys still apply: holding back the channels would send them to `default`.
            earlier = self.before.workspaces.get(name)
            kept = earlier.config.default_agent if earlier else None
            config = config.model_copy(update={"default_agent": kept if kept and agents.get(kept) else None})
        inline = entries(document, ("mcp", "servers"), config.mcp.servers) if document else []
        servers = {entry.name: entry for entry in (*shared.servers, *own.servers, *inline)}
        added = self.plugins(name, Definition(settings, allowance, folder, shared.folder, frozenset(servers)))
        for key, server in added.servers.items():
            servers.setdefault(key, ServerEntry(key, server, settings, ("plugins", "enabled")))
        digests = shared.digests | own.digests | _digests(folder, [document]) | dict(added.digests)
        if allowance != Allowance():
            digests["policy"] = short_hash(allowance.model_dump_json(exclude_none=True))
        self.now.workspaces[name] = Workspace(
            name,
            folder.path,
            config,
            agents,
            own_agents=tuple(sorted(a.name for a in own.agents)),
            allowance=allowance,
            mcp_servers={entry.name: enforcer.server(entry) for entry in servers.values()},
            mcp_sources={entry.name: entry.document.path for entry in servers.values()},
            hooks=enforcer.hooks([*shared.hooks, *own.hooks], folder.path),
            hooks_problem=shared.hooks_problem or own.hooks_problem,
            workflows=dict(sorted((shared.workflows | own.workflows).items())),
            skills=dict(sorted({**added.skills, **shared.skills, **own.skills}.items())),
            plugins=added,
            config_file=document,
            file_digests=digests,
            commit=folder.commit,
        )
        self.now.problems.extend(command_clashes(self.now.workspaces[name], self.sources.built_in_commands))

    def plugins(self, name: str, definition: Definition) -> PluginAdditions:
        earlier, extend = self.before.workspaces.get(name), self.sources.extend
        added = (
            extend(definition, earlier.plugins if earlier else PluginAdditions())
            if extend
            else PluginAdditions()
        )
        self.now.problems.extend(added.problems)
        return added

    def claims(self) -> None:
        claimants: defaultdict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
        for name, document in self.now.configs.items():
            for place, channel in document.value.claims():
                if self.now.workspaces[name].allowance.allows_channel(channel):
                    claimants[channel].setdefault(name, place)
        for channel, names in claimants.items():
            holder = next(iter(names)) if len(names) == 1 else self.before.claims.get(channel)
            if holder is not None and holder in names:
                self.now.claims[channel] = holder
            else:
                self.now.unreadable.update(names)
            for name, place in names.items():
                if name != holder:
                    rivals = ", ".join(repr(other) for other in names if other != name)
                    cause, cure = f"{channel} is also claimed by {rivals}", "Leave it in one workspace."
                    self.now.problems.append(self.now.configs[name].problem(place, cause, cure))
