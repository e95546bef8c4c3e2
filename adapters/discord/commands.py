"""The command table as Discord's application commands."""

import json
import logging
import re
from collections.abc import Sequence

from adapters import ask_agent
from adapters.discord import keys
from adapters.discord.api import Api, Json
from adapters.discord.payloads import clip
from adapters.markdown import units
from core.chat.commands import Command, CommandTable, Option
from core.workspaces import Workspaces

log = logging.getLogger(__name__)

_COMMANDS = "/applications/{application_id}/commands"
_MOST, _MOST_OPTIONS, _MOST_CHOICES, _MOST_CHARACTERS = 100, 25, 25, 8000
_CHAT_INPUT, _ON_MESSAGE = 1, 3
_TYPES = {"string": 3, "integer": 4, "boolean": 5, "number": 10}
_NAME = re.compile(r"[-_a-z0-9]{1,32}")
_LINE = "arguments"
"""The one option of a command that has no field for each argument."""


def listing(table: CommandTable, workspaces: Workspaces) -> list[Json]:
    """Our commands, and then those of workflows. Discord has one list for all servers."""
    of_workflows = table.for_menu(workspaces.on_platform(keys.SURFACE))
    return [*map(_with_one_line, table), *map(_with_options, of_workflows.values())]


async def sync(api: Api, definitions: Sequence[Json]) -> None:
    """Register the commands if they have changed. Discord rations the making of commands."""
    wanted: list[Json] = []
    for definition in definitions:
        if len(wanted) < _MOST and _NAME.fullmatch(definition["name"]):
            wanted.append(definition)
        else:
            log.warning("Discord cannot list /%s. It still works after a mention.", definition["name"])
    wanted.append({"type": _ON_MESSAGE, "name": ask_agent.TITLE})
    application = api.application["id"]
    if _essence(await api.call("GET", _COMMANDS, application_id=application)) != _essence(wanted):
        await api.call("PUT", _COMMANDS, wanted, application_id=application)
        log.info("Discord now lists %d commands.", len(wanted))


def typed_in(data: Json) -> tuple[str, dict[str, str]]:
    """What an interaction holds: the arguments as one line, and the values of the command's own options."""
    values = {
        option["name"]: value if isinstance(value := option["value"], str) else json.dumps(value)
        for option in data.get("options", ())
    }
    return values.pop(_LINE, ""), values


def _with_one_line(command: Command) -> Json:
    option = {
        "type": _TYPES["string"],
        "name": _LINE,
        "description": clip(command.usage, 100),
        "autocomplete": True,
    }
    return _definition(command.name, command.summary, [option] if command.usage else [])


def _definition(name: str, summary: str, options: list[Json]) -> Json:
    return {"type": _CHAT_INPUT, "name": name, "description": clip(summary or name, 100), "options": options}


def _with_options(commands: Sequence[Command]) -> Json:
    """One definition that serves each workspace's own. Where they differ, it leaves the checking to us."""
    name, summary = commands[0].name, _agreed([command.summary for command in commands]) or "Run a workflow"
    by_name: dict[str, list[Option]] = {}
    for command in commands:
        for option in command.options or ():
            by_name.setdefault(option.name, []).append(option)
    if len(by_name) > _MOST_OPTIONS or _LINE in by_name or not all(map(_NAME.fullmatch, by_name)):
        usage = _agreed([command.usage for command in commands]) or "INPUT=VALUE"
        return _with_one_line(Command(name, summary, commands[0].handler, usage))
    options = [_option(each, len(commands), lists_choices=True) for each in by_name.values()]
    if units(json.dumps(options, ensure_ascii=False) + name + summary) > _MOST_CHARACTERS:
        options = [_option(each, len(commands), lists_choices=False) for each in by_name.values()]
    return _definition(name, summary, sorted(options, key=lambda option: not option["required"]))


def _option(alike: Sequence[Option], definitions: int, *, lists_choices: bool) -> Json:
    first, is_everywhere = alike[0], len(alike) == definitions
    kind = _agreed([option.type for option in alike]) or "string"
    drawn: Json = {
        "type": _TYPES[kind],
        "name": first.name,
        "description": clip(_agreed([option.description for option in alike]) or first.name, 100),
        "required": is_everywhere and all(option.required for option in alike),
    }
    if not any(option.choices for option in alike):
        return drawn
    fits = len(first.choices) <= _MOST_CHOICES and all(units(choice) <= 100 for choice in first.choices)
    if lists_choices and fits and is_everywhere and all(each.choices == first.choices for each in alike):
        choices = [{"name": c, "value": c if kind == "string" else json.loads(c)} for c in first.choices]
        return drawn | {"choices": choices}
    # Suggestions come from the workspace of the channel in which the command is typed.
    return drawn | {"type": _TYPES["string"], "autocomplete": True}


def _agreed(texts: Sequence[str]) -> str:
    return texts[0] if len(set(texts)) == 1 else ""


def _essence(definitions: list[Json]) -> dict[str, object]:
    """The definitions without the ids and defaults that Discord adds, so that they can be compared."""

    def of_option(option: Json) -> object:
        switches = [bool(option.get(key)) for key in ("autocomplete", "required")]
        choices = [choice["name"] for choice in option.get("choices") or ()]
        return option["name"], option["description"], option["type"], switches, choices

    return {
        d["name"]: (d.get("description") or "", [*map(of_option, d.get("options", ()))]) for d in definitions
    }
