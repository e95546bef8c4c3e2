"""Discord's limits on what is sent, and a check of recorded requests against its OpenAPI description."""

import gzip
import json
import re
from functools import cache

from tests.shared import DATA
from tests.standins.discord_world import Refusal

SPEC_PATH = DATA / "discord-openapi.json.gz"


def require(condition, what):
    if not condition:
        raise Refusal(400, 50035, f"Invalid Form Body: {what}")


def sized(text, limit, what, least=1):
    length = len(text.encode("utf-16-le")) // 2
    require(least <= len(text.strip()) and length <= limit, f"{what} has {length} characters")
    return length


def check_message(body, files=()):
    if not (body.get("content", "").strip() or body.get("embeds") or body.get("components") or files):
        raise Refusal(400, 50006, "Cannot send an empty message")
    if any(len(content) > 10 * 2**20 for _, content in files):
        raise Refusal(413, 40005, "Request entity too large")
    sized(body.get("content", ""), 2000, "content", 0)
    sized(body.get("nonce", ""), 25, "nonce", 0)
    total = 0
    for embed in body.get("embeds", ()):
        total += sized(embed.get("title", ""), 256, "title", 0)
        total += sized(embed.get("description", ""), 4096, "description", 0)
        require(len(embed.get("fields", ())) <= 25, "fields")
        for fact in embed.get("fields", ()):
            total += sized(fact["name"], 256, "a field's name") + sized(
                fact["value"], 1024, "a field's value"
            )
    require(total <= 6000 and len(body.get("embeds", ())) <= 10, f"embeds of {total} characters")
    rows = [row["components"] for row in body.get("components", ())]
    require(len(rows) <= 5 and all(1 <= len(row) <= 5 for row in rows), "rows")
    buttons = [button for row in rows for button in row]
    require(len({button["custom_id"] for button in buttons}) == len(buttons), "a repeated custom_id")
    for button in buttons:
        sized(button["label"], 80, "label")
        sized(button["custom_id"], 100, "custom_id")


def pings(body):
    """Whom a message notifies. With no `allowed_mentions`, that is everyone whom it names."""
    allowed = body.get("allowed_mentions", {"parse": ["users", "roles", "everyone"]})
    patterns = {"users": r"<@!?(\d+)>", "roles": r"<@&(\d+)>", "everyone": r"@(everyone|here)"}
    return {
        named
        for kind, pattern in patterns.items()
        for named in re.findall(pattern, body.get("content", ""))
        if kind in allowed.get("parse", ()) or named in allowed.get(kind, ())
    }


def check_modal(modal):
    sized(modal["custom_id"], 100, "custom_id")
    sized(modal["title"], 45, "title")
    require(1 <= len(modal["components"]) <= 5, "a modal's fields")
    for label in modal["components"]:
        sized(label["label"], 45, "label")
        require(len(label["component"].get("options", ())) <= 25, "options")


_COUNTED = ("name", "description", "value")
_OPTION_TYPES = {3: (str,), 4: (int,), 5: (bool,), 10: (int, float)}


def check_commands(commands):
    on_messages = [command for command in commands if command.get("type") == 3]
    commands = [command for command in commands if command not in on_messages]
    require(len(commands) <= 100 and len(on_messages) <= 15, "commands")
    for command in on_messages:
        sized(command["name"], 32, "name")
        require(not command.get("description") and not command.get("options"), "a message command's details")
    for item in [*commands, *(option for command in commands for option in command.get("options", ()))]:
        require(re.fullmatch(r"[-_a-z0-9]{1,32}", item["name"]), "name")
        sized(item["description"], 100, "description")
    for command in commands:
        options = command.get("options", ())
        required = [bool(option.get("required")) for option in options]
        require(len(options) <= 25 and required == sorted(required, reverse=True), "options, or their order")
        choices = [choice for option in options for choice in option.get("choices", ())]
        texts = [str(x.get(key, "")) for x in (command, *options, *choices) for key in _COUNTED]
        sized("".join(texts), 8000, "a command")
        for option in options:
            require(len(option.get("choices", ())) <= 25, "choices")
            require(not (option.get("choices") and option.get("autocomplete")), "choices with autocomplete")
            for choice in option.get("choices", ()):
                sized(choice["name"], 100, "a choice")
                require(type(choice["value"]) in _OPTION_TYPES[option["type"]], "a choice's type")


def filled_in(command, values, typing):
    """The options of an interaction. While someone is typing, the last has the focus."""
    listed = {option["name"]: option for option in command["options"]}
    assert typing or all(name in values for name, option in listed.items() if option.get("required"))
    for name, value in values.items():
        assert type(value) in _OPTION_TYPES[listed[name]["type"]], name
        assert value in [choice["value"] for choice in listed[name].get("choices", [{"value": value}])], name
    options = [{"name": name, "type": listed[name]["type"], "value": value} for name, value in values.items()]
    if typing:
        assert listed[options[-1]["name"]]["autocomplete"]
        options[-1]["focused"] = True
    return options


@cache
def _spec():
    return json.loads(gzip.decompress(SPEC_PATH.read_bytes()))


def check_calls(calls):
    """Each distinct fault: an unknown operation, parameter or top-level key, or a body that does not fit."""
    from jsonschema import Draft202012Validator

    spec, faults = _spec(), []
    for call in calls:
        name = f"{call.method} {call.route}"
        if not (operation := spec["paths"].get(call.route, {}).get(call.method.lower())):
            faults.append(f"{name}: unknown operation")
            continue
        known = {parameter["name"] for parameter in operation.get("parameters", ())}
        faults += [f"{name}: unknown parameter {given}" for given in call.query.keys() - known]
        if call.body is None:
            continue
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator = Draft202012Validator(schema | {"components": spec["components"]})
        faults += [f"{name}: {error.message[-300:]}" for error in validator.iter_errors(call.body)]
        if isinstance(call.body, dict):
            faults += [f"{name}: unknown key {key}" for key in call.body.keys() - _keys(schema)]
    return list(dict.fromkeys(faults))


def _keys(schema):
    if "$ref" in schema:
        return _keys(_spec()["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    branches = [branch for kind in ("anyOf", "oneOf", "allOf") for branch in schema.get(kind, ())]
    return set(schema.get("properties", ())).union(*map(_keys, branches))
