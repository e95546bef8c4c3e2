"""One workspace's plugins: which are loaded, which are broken, and what is turned off."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from core.plugins import importing
from core.plugins.calls import HungError, within
from core.plugins.importing import PluginLocation
from core.plugins.interface import Plugin
from core.plugins.load_errors import fault
from core.plugins.loading import LoadedPlugin, PluginCode, config_place, configure, read_code
from core.workspaces import BrokenFile, Problem, Workspace
from core.workspaces.extension import Definition, PluginAdditions
from core.workspaces.problems import nearest, suggest
from core.workspaces.scan import GLOBAL

T = TypeVar("T")

LOAD_SECONDS = 15


@dataclass(frozen=True)
class _Attempt:
    """One try at loading a plugin, kept until an input changes, so that a hang is waited for once."""

    inputs: object
    result: LoadedPlugin | tuple[Problem, ...]


@dataclass(frozen=True)
class WorkspacePlugins(PluginAdditions):
    loaded: Mapping[str, LoadedPlugin] = field(default_factory=dict)
    faults: Mapping[str, tuple[Problem, ...]] = field(default_factory=dict)
    """A plugin that is also in `loaded` runs as its last good version."""
    attempts: Mapping[str, _Attempt] = field(default_factory=dict, compare=False)
    unused: tuple[str, ...] = ()
    """Plugins in its folders that it does not enable."""

    @cached_property
    def tool_names(self) -> frozenset[str]:
        """What an agent's `tools` may call the tools of these plugins."""
        claims = (claim for plugin in self.loaded.values() for claim in _claims(plugin.code))
        return frozenset(name.lower() for kind, name in claims if kind in ("tool", "tool group"))

    @property
    def commands(self) -> Mapping[str, str]:
        return {name: plugin.name for plugin in self.loaded.values() for name in plugin.code.commands}

    @property
    def memory_plugin(self) -> LoadedPlugin | None:
        return next((p for p in self.loaded.values() if p.code.declared.memory is not None), None)


def plugins_of(workspace: Workspace) -> WorkspacePlugins:
    return workspace.plugins if isinstance(workspace.plugins, WorkspacePlugins) else WorkspacePlugins()


@dataclass(frozen=True)
class PluginLoader:
    built_in: Mapping[str, Plugin]
    switches: Callable[[], frozenset[str]]
    """The built-in tool groups and trigger sources. Called only for a workspace that disables something."""
    seconds: float = LOAD_SECONDS

    def __call__(self, definition: Definition, before: PluginAdditions) -> WorkspacePlugins:
        return _Muster(
            self, definition, before if isinstance(before, WorkspacePlugins) else WorkspacePlugins()
        ).workspace_plugins()


class _Muster:
    def __init__(self, loader: PluginLoader, definition: Definition, before: WorkspacePlugins) -> None:
        self._loader, self._definition, self._settings = loader, definition, definition.settings
        self._section = definition.settings.value.plugins
        self._before = before
        self._loaded: dict[str, LoadedPlugin] = {}
        self._faults: dict[str, tuple[Problem, ...]] = {}
        self._attempts: dict[str, _Attempt] = {}

    def workspace_plugins(self) -> WorkspacePlugins:
        section, allows = self._section, self._definition.allowance.allows_plugin
        ours = [name for name in self._built_in if allows(name) and name not in section.enabled]
        for name in dict.fromkeys([*section.enabled, *ours]):
            if section.allows(name):
                self._admit(name)
        plugins = self._loaded.values()
        return WorkspacePlugins(
            {key: skill for plugin in plugins for key, skill in plugin.code.skills.items()},
            {key: server for plugin in plugins for key, server in plugin.code.servers.items()},
            tuple(glob for plugin in plugins for glob in plugin.code.declared.marks),
            {f"plugin {p.code.home.address}": p.code.digest for p in plugins if not p.code.home.built_in},
            (*(problem for found in self._faults.values() for problem in found), *self._slips()),
            self._loaded,
            self._faults,
            self._attempts,
            tuple(name for name in self._in_folders if name not in section.enabled),
        )

    @cached_property
    def _built_in(self) -> dict[str, PluginLocation]:
        return {
            name: PluginLocation(name, "built in", built_in=plugin)
            for name, plugin in self._loader.built_in.items()
        }

    @cached_property
    def _in_folders(self) -> dict[str, PluginLocation]:
        return importing.in_folder(self._definition.shared) | importing.in_folder(self._definition.own)

    @cached_property
    def _homes(self) -> dict[str, PluginLocation]:
        return self._built_in | importing.installed() | self._in_folders

    def _named_at(self, name: str) -> tuple[Path, int]:
        enabled = self._section.enabled
        place = ("plugins", "enabled", enabled.index(name)) if name in enabled else ("plugins",)
        return self._settings.path, self._settings.line(place)

    def _admit(self, name: str) -> None:
        try:
            home = self._home(name)
            try:
                self._join(self._attempt(name, home))
            except BrokenFile:
                if (last := self._before.loaded.get(name)) and last.code.home.address == home.address:
                    self._join(last)
                raise
        except BrokenFile as error:
            self._faults[name] = error.problems

    def _home(self, name: str) -> PluginLocation:
        at = self._named_at(name)
        if not (home := (self._homes if name in self._section.enabled else self._built_in).get(name)):
            near = nearest(name, self._homes)
            places = f"Install it, or put {name}.py in plugins/ beside this file or in {GLOBAL}/plugins/."
            cure = f"Did you mean {near!r}?" if near else places
            raise BrokenFile(Problem(*at, f"no plugin is named {name!r}", cure))
        if not self._definition.allowance.allows_plugin(home.address):
            cure = f"Ask whoever runs Watchbill to add {home.address} to `plugins` there."
            raise BrokenFile(Problem(*at, f"the policy does not allow the plugin {name}", cure))
        return home

    def _attempt(self, name: str, home: PluginLocation) -> LoadedPlugin:
        digest, known = home.digest(), self._before.attempts.get(name)
        lines = self._named_at(name), self._settings.line(config_place(self._settings, name))
        inputs = home.address, digest, self._section, lines
        if known is None or known.inputs != inputs:
            try:
                known = _Attempt(inputs, self._load(name, home, digest))
            except BrokenFile as error:
                known = _Attempt(inputs, error.problems)
        self._attempts[name] = known
        if isinstance(known.result, LoadedPlugin):
            return known.result
        raise BrokenFile(*known.result)

    def _load(self, name: str, home: PluginLocation, digest: str) -> LoadedPlugin:
        last = self._before.loaded.get(name)
        if last and (last.code.home.address, last.code.digest) == (home.address, digest):
            if last.given == self._section.config.get(name):
                return last
            code: PluginCode = last.code
        else:
            code = self._in_time(name, partial(read_code, name, home, digest, self._named_at(name)))
        return self._in_time(name, partial(configure, name, code, self._settings))

    def _in_time(self, name: str, work: Callable[[], T]) -> T:
        try:
            return within(self._loader.seconds, work)
        except HungError:
            cause = f"it took over {self._loader.seconds:g} s"
            raise fault(name, *self._named_at(name), cause, "Move slow work into its functions.") from None

    def _join(self, plugin: LoadedPlugin) -> None:
        """Add a plugin.

        Of two that clash, the one that is enabled first stays. A built-in one gives way in silence.
        """
        servers = {name.lower() for name in self._definition.servers} - set(
            map(str.lower, plugin.code.servers)
        )
        taken = {"the workspace": {("tool group", name) for name in servers}}
        taken |= {f"the plugin {other.name}": _claims(other.code) for other in self._loaded.values()}
        for holder, theirs in taken.items():
            for kind, name in sorted(theirs & _claims(plugin.code)):
                if plugin.code.home.built_in:
                    return
                what = "an MCP server" if holder == "the workspace" else f"a {kind}"
                cause = f"{holder} already has {what}" + f" named {name}" * bool(name)
                cure = "Rename it." if name else "Enable one of the two."
                raise fault(plugin.name, *self._named_at(plugin.name), cause, cure)
        self._loaded[plugin.name] = plugin

    def _slips(self) -> list[Problem]:
        """A mistyped name would leave on what was meant to be off, or a plugin on its defaults."""
        problems = []
        for index, name in enumerate(self._section.disabled):
            known = sorted({*self._homes, *self._loader.switches()})
            if name not in known and name not in self._section.enabled:
                cause = f"no plugin, tool group or trigger source is named {name!r}"
                place = ("plugins", "disabled", index)
                problems.append(self._settings.problem(place, cause, suggest(name, known)))
        for name in self._section.config:
            if name not in self._section.enabled and name not in self._homes:
                cause, cure = f"no plugin is named {name!r}", suggest(name, sorted(self._homes))
                problems.append(self._settings.problem(config_place(self._settings, name), cause, cure))
        kinds = ["git", "site", *(kind for plugin in self._loaded.values() for kind in plugin.code.knowledge)]
        for name, entry in self._settings.value.knowledge.items():
            if entry.kind not in kinds:
                cause, key = f"no knowledge source is named {entry.kind!r}", ("knowledge", name, entry.kind)
                problems.append(self._settings.problem(key, cause, suggest(entry.kind, kinds)))
        return problems


def _claims(code: PluginCode) -> set[tuple[str, str]]:
    return {
        *(("tool group", tool.group) for tool in code.tools.values()),
        *(("tool group", name.lower()) for name in code.servers),
        *(("tool", name) for name in code.tools),
        *(("command", name) for name in code.commands),
        *(("trigger source", name) for name in code.sources),
        *(("knowledge source", name) for name in code.knowledge),
        *(("skill", name) for name in code.skills),
        *([("memory provider", "")] if code.declared.memory is not None else []),
    }
