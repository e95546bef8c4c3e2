"""One plugin, from its home to its checked parts. This runs the plugin's code, and blocks."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from core.plugins import names
from core.plugins.declarations import (
    Declared,
    DeclaredCommand,
    DeclaredKnowledge,
    DeclaredSource,
    DeclaredTool,
    Function,
)
from core.plugins.importing import PluginLocation, import_plugin
from core.plugins.interface import PluginError
from core.plugins.load_errors import blamed
from core.plugins.signatures import Signature, signature_of
from core.workspaces import BrokenFile, ConfigFile, McpServer, WorkspaceConfig
from core.workspaces.problems import quote, suggest
from core.workspaces.scan import skill_files
from core.workspaces.skills import Skill, read_skill

T = TypeVar("T")

MIN_LOOK_SECONDS = 1


@dataclass(frozen=True)
class CheckedTool:
    declared: DeclaredTool
    group: str
    description: str
    signature: Signature
    parameters: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class PluginCode:
    """A plugin as its module defines it."""

    home: PluginLocation
    digest: str
    declared: Declared
    tools: dict[str, CheckedTool]
    commands: dict[str, DeclaredCommand]
    sources: dict[str, DeclaredSource]
    knowledge: dict[str, DeclaredKnowledge]
    skills: dict[str, Skill]
    servers: dict[str, McpServer]


@dataclass(frozen=True, eq=False)
class LoadedPlugin:
    """A plugin as one workspace has it."""

    name: str
    code: PluginCode
    given: Any
    """What workspace.yaml has under its name."""
    config: BaseModel | None
    note: str


def read_code(name: str, home: PluginLocation, digest: str, named_at: tuple[Path, int]) -> PluginCode:
    """Import a plugin, and check what it declares. Raises `BrokenFile`."""
    start = (home.path, 1) if home.path else named_at
    with blamed(name, home.path, start):
        plugin, folder = import_plugin(home)
        code = PluginCode(home, digest, declared := plugin._declared, {}, {}, {}, {}, {}, {})
        if not isinstance(declared.description, str):
            raise PluginError("its description is not text. Give a model as `config=`")
        if not all(isinstance(glob, str) for glob in declared.marks):
            raise PluginError("a read-only mark is not text. Give the globs one by one")
        if declared.config is not None:
            _require_model(declared.config, "its config")
        for definition_folder in declared.skills:
            for file in skill_files(folder / definition_folder):
                skill = read_skill(file).value
                code.skills[skill.name] = skill
        code.servers.update({key: _server(key, entry) for key, entry in declared.servers.items()})
        if declared.memory is not None:
            _check_memory(declared.memory)

    @contextmanager
    def about(noun: str, function: Function) -> Iterator[None]:
        source = getattr(inspect.unwrap(function), "__code__", None)
        place = (Path(source.co_filename), source.co_firstlineno) if source else start
        with blamed(name, None, place, f"in the {noun} {getattr(function, '__name__', function)}, "):
            if not inspect.isroutine(function):
                raise PluginError("that is not a function. Write one with `def`")
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise PluginError("there is a `yield`. Return the whole result")
            yield

    def add(parts: dict[str, T], key: str, part: T, kind: names.NameRule) -> None:
        if not home.built_in:
            kind.check(key)
        if parts.setdefault(key, part) is not part:
            raise PluginError("the name is used twice. Rename one of the two")

    for tool in declared.tools:
        with about("tool", tool.function):
            checked = _tool(tool, (tool.group or name).lower(), third_party=not home.built_in)
            add(code.tools, f"{checked.group}_{tool.function.__name__}", checked, names.TOOL)
    for command in declared.commands:
        with about("command", command.function):
            _require_arguments(command.function, "context", "arguments")
            docstring(command.function)
            add(code.commands, command.function.__name__.replace("_", "-"), command, names.COMMAND)
    for source in declared.sources:
        with about("trigger source", source.function):
            _require_arguments(source.function, "context", "look")
            _require_model(source.settings, "its settings")
            source.settings.model_json_schema()
            if not source.every_seconds >= MIN_LOOK_SECONDS:
                raise PluginError(f"every_seconds is too small. Make it at least {MIN_LOOK_SECONDS}")
            add(code.sources, source.function.__name__, source, names.SOURCE)
    for library in declared.knowledge:
        with about("knowledge source", library.function):
            _require_arguments(library.function, "context", "settings")
            _require_model(library.settings, "its settings")
            add(code.knowledge, library.function.__name__, library, names.KNOWLEDGE)
    return code


def configure(name: str, code: PluginCode, settings: ConfigFile[WorkspaceConfig]) -> LoadedPlugin:
    """Apply a workspace's settings to a plugin. Raises `BrokenFile`."""
    given, model = settings.value.plugins.config.get(name), code.declared.config
    place = config_place(settings, name)
    if model is None and given:
        raise BrokenFile(settings.problem(place, f"the plugin {name} has no settings", "Remove them."))
    if variable := re.search(r"'\$\{([A-Z][A-Z0-9_]*)\}'", repr(given)):
        cause = f"${{{variable[1]}}} is not filled in among a plugin's settings"
        cure = f'Write the value, or have the plugin call context.secret("{variable[1]}").'
        raise BrokenFile(settings.problem(place, cause, cure))
    with blamed(name, code.home.path, (settings.path, settings.line(place))):
        config = model and settings.part(place, {} if given is None else given, model)
        notes = [note(config) if callable(note) else note for note in code.declared.notes]
        if not all(isinstance(note, str | None) for note in notes):
            raise PluginError("a prompt note is not text. Give text, or a plain function that returns it")
    return LoadedPlugin(name, code, given, config, "\n\n".join(filter(None, notes)))


def config_place(settings: ConfigFile[WorkspaceConfig], name: str) -> tuple[str | int, ...]:
    """Where a plugin's settings stand, as the file spells it."""
    wanted = ("plugins", "config", name)
    return next((at for at in settings.lines if tuple(str(key).lower() for key in at) == wanted), wanted)


def docstring(function: Function) -> str:
    if not (text := inspect.getdoc(function)):
        raise PluginError("there is no docstring. Write one, to say what it does")
    return text


def _tool(tool: DeclaredTool, group: str, *, third_party: bool) -> CheckedTool:
    if not (isinstance(tool.timeout, int | float) and tool.timeout > 0):
        raise PluginError("the timeout is not a number above 0. Give it in seconds")
    if tool.read_only and tool.publishes:
        raise PluginError("what publishes is not read-only. Remove one of the two")
    signature = signature_of(tool.function)
    parameters = signature.schema
    if third_party:
        names.GROUP.check(group)
        # Heavy, and a start with built-in plugins alone does without it.
        from core.mcp import schemas

        parameters, renamed = schemas.mend(parameters)
        if renamed:
            raise PluginError(f"models refuse the argument {min(renamed.values())}. Name it in ASCII")
    return CheckedTool(tool, group, docstring(tool.function), signature, parameters)


def _server(name: str, entry: Mapping[str, Any]) -> McpServer:
    names.GROUP.check(name.lower())
    for key in entry.keys() - McpServer.model_fields.keys():
        cure = suggest(key, McpServer.model_fields)
        raise PluginError(f"its MCP server {name} has the unknown key {quote(key)}. {cure}")
    try:
        return McpServer.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, (name, *first["loc"])))
        raise PluginError(
            f"in its MCP server {where}, {first['msg'].removeprefix('Value error, ')}"
        ) from None


def _check_memory(provider: object) -> None:
    methods = {"recall": ("request", "channels"), "remember": ("exchange",), "forget": ("erasure",)}
    for method, arguments in methods.items():
        try:
            _require_arguments(getattr(provider, method), "context", *arguments)
        except (AttributeError, PluginError):
            wanted = f"{method}(self, context, {', '.join(arguments)})"
            cure = "Give an instance, not the class" if inspect.isclass(provider) else "Write it"
            raise PluginError(f"its memory provider has no method {wanted}. {cure}") from None


def _require_arguments(function: Function, *wanted: str) -> None:
    try:
        inspect.signature(function).bind(*wanted)
    except TypeError:
        raise PluginError(f"the arguments are wrong. Make them ({', '.join(wanted)})") from None


def _require_model(model: object, what: str) -> None:
    if not (inspect.isclass(model) and issubclass(model, BaseModel)):
        raise PluginError(f"{what} cannot be checked. Give a subclass of pydantic's BaseModel")
