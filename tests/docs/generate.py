"""Writes the documents that come from the code: `python -m tests.docs.generate`."""

import asyncio
import json
import re
from dataclasses import replace
from types import SimpleNamespace

import click

from bot.cli import main
from bot.network import NETWORK_VARIABLES
from bot.schemas import SCHEMAS, schema_text
from bot.settings import Settings, variable_name
from bot.wiring import offline_registry, plugins
from core.automation.triggers.checks import sources_of
from core.coding.review.config import CONFIG, GateConfig
from core.content.skills.selection import LOAD_SKILL
from core.delegation import background
from core.delegation.plans.todos import UPDATE_TODOS
from core.delegation.plans.tracking import UPDATE_PLAN
from core.engine.tools.toolbox import FIND_TOOLS, LOAD_TOOLS
from core.memory.timeline.offer import READ_THREAD
from core.ops.console.address import PATH as CONSOLE
from core.ops.telemetry.metrics import Metrics
from core.workspaces import Agent, Workspaces, bundled_root
from core.workspaces.sections.teams import Teams
from tests.docs.limits import limits
from tests.harness import ROOT

OPENING = """# Reference

Generated from the code by `python -m tests.docs.generate`. The chart's values are in
[values.yaml](../helm/values.yaml). [Hooks](tools/hooks.md) and [skills](automation/skills.md) have their own pages.

## What stays

These keep working from release to release:

- the command line, chat commands, variables, HTTP routes, metrics, tools' names and groups,
  and the keys of files, those of hooks and skills too;
- the Python [names in `core.plugins`](plugins.md#public-names);
- stored data and backups, which every later release [migrates and restores](deployment/operations.md).

Everything else is internal and may change, such as every other module, the database's tables, prompts, fixed
limits, and the wording of messages and logs."""

# The code has no words for these. A route or variable that is missing here fails the generation.
ROUTES = {
    "/healthz": "Answers while the process lives.",
    "/readyz": "503 while PostgreSQL or a gateway's socket is down, or a platform is not connected yet.",
    "/readyz/database": "503 while PostgreSQL is down. Load balancers should ask this one.",
    "/metrics": "The [metrics](#metrics), with no password.",
    "/console/": "The [console](console.md), on a gateway. The paths below it may change.",
    "/slack/events": "[Slack's events](slack.md#socket-mode-or-http), if `SLACK_SIGNING_SECRET` is set.",
    "/webhooks/{workspace}/{trigger}": "Fires a [trigger](automation/triggers.md#webhooks).",
    "/pages/{token}": "A [published page](plugins.md#pages).",
    "/mcp/client.json": "The Client ID Metadata Document, for [signing in](tools/mcp.md#signing-in).",
    "/mcp/sign-in/{ticket}": "Begins [signing in](tools/mcp.md#signing-in) to an MCP server.",
    "/mcp/callback/{issuer}": "Where the provider sends the browser back to.",
}
NETWORK = {
    "HTTPS_PROXY": "The [proxy](deployment/operations.md#a-proxy-and-a-private-authority) for `https://` addresses.",
    "HTTP_PROXY": "The proxy for `http://` addresses.",
    "NO_PROXY": "Domains, addresses and networks to reach directly.",
    "SSL_CERT_DIR": "A folder of authorities to trust, in OpenSSL's layout.",
    "SSL_CERT_FILE": "A PEM file of every authority to trust. Unset: the system's.",
}
IMPLICIT_TOOLS = {
    LOAD_SKILL: "Where the workspace has [skills](automation/skills.md).",
    LOAD_TOOLS: "When it has a deferred group, such as an MCP server's.",
    FIND_TOOLS: "In place of that, when its [catalogue is large](tools/mcp.md#hundreds-of-tools).",
    READ_THREAD: "In a [long thread or an incident](memory.md#reading-a-whole-thread).",
    background.TOOL: "When one of its tools may be a [background task](automation/delegation.md#background-tasks).",
    UPDATE_PLAN: "With `planning: true`, or in a thread that has a [plan](automation/plans.md#plans).",
    UPDATE_TODOS: "As a sub-agent with tools.",
}


def table(title, columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    cells = [" | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) for line in lines]
    return "\n".join([f"## {title}\n", *(f"| {line} |" for line in cells)])


def by_name(rows):
    return sorted(rows, key=lambda row: row[0].strip("`"))


def shown(default):
    if default in (None, "", [], {}) or isinstance(default, dict):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def keys(schema, node=None, prefix="", seen=None):
    """A row for each key. A shape that recurs is spelled out the first time."""
    seen, node = set() if seen is None else seen, schema if node is None else node
    if reference := node.get("$ref"):
        if reference not in seen:
            seen.add(reference)
            yield from keys(schema, schema["$defs"][reference.rpartition("/")[2]], prefix, seen)
        return
    for option in node.get("anyOf", ()):
        yield from keys(schema, option, prefix, seen)
    for name, child in node.get("properties", {}).items():
        target = schema["$defs"][child["$ref"].rpartition("/")[2]] if "$ref" in child else {}
        default = "required" if name in node.get("required", ()) else shown(child.get("default"))
        yield [f"`{prefix}{name}`", default, child.get("description") or target.get("description", "")]
        yield from keys(schema, child, f"{prefix}{name}.", seen)
    named = [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
    for child, step in ((node.get("items"), "[]."), *((child, ".NAME.") for child in named)):
        if isinstance(child, dict):
            yield from keys(schema, child, prefix.removesuffix(".") + step, seen)


def command_line(context):
    """A row for each command, and under it one for each option."""
    command = context.command
    usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield [f"`{' '.join([context.command_path, *usage])}`", "", command.help.partition("\n\n")[0]]
    for option in command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            yield ["", f"`{record[0]}`", record[1]]
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from command_line(click.Context(child, context, name))


def routes(registry):
    """The server's own and Slack's exist only in a running process, so they are read from the source."""
    found = {route.path: route.method for route in registry.routes} | {f"{CONSOLE}/": "GET"}
    for path in (path for package in ("bot", "adapters") for path in (ROOT / package).rglob("*.py")):
        found |= {url: verb.upper() for verb, url in re.findall(r'web\.(\w+)\("(/[^"]*)"', path.read_text())}
    assert found.keys() == ROUTES.keys()
    return [[f"`{found[path]} {path}`", meaning] for path, meaning in ROUTES.items()]


def metrics():
    served = Metrics(None, (), ())
    served.watch(SimpleNamespace(slots_in_use=0), 0)
    served._read = [[], []]
    for collector in served._registry._collector_to_names:
        for family in collector.collect():
            labels = getattr(collector, "_labelnames", None) or getattr(family, "_labelnames", ())
            name = family.name + "_total" * (family.type == "counter")
            if name.startswith("watchbill_"):
                yield [f"`{name}`", family.type, ", ".join(labels), family.documentation]


async def tools(registry, workspace):
    thread = SimpleNamespace(workspace=workspace, run=SimpleNamespace(kind="turn"))
    agent = Agent(name="any", system_prompt="Any.", tools=["*"])
    offered = await registry.tools_for(thread, None, agent)
    assert registry.sourced_tools.keys() <= {tool.name for tool in offered}
    return [
        [f"`{tool.name}`", shown(tool.group), tool.effect, re.split(r"(?<=\.)\s", tool.description)[0]]
        for tool in sorted(offered, key=lambda tool: (tool.group, tool.name))
    ]


async def reference():
    settings = Settings(_env_file=None, searxng_url="http://localhost")
    workspaces = Workspaces(bundled_root(), None, None, plugins.loader(settings, offline_registry))
    workspaces.load()
    registry, workspace = offline_registry(settings, workspaces), workspaces.default
    workspace = replace(
        workspace, config=workspace.config.model_copy(update={"teams": Teams(channel="slack:C0")})
    )
    variables = [
        [f"`{variable_name(name)}`", "" if field.default_factory else shown(field.default), field.description]
        for name, field in Settings.model_fields.items()
    ]
    variables += [[f"`{name}`", "", NETWORK[name]] for name in NETWORK_VARIABLES if name.isupper()]
    commands = [*registry.commands, *(c for source in registry.commands.sources for c in source(workspace))]
    chat = by_name([f"`{f'/{c.name} {c.usage}'.strip()}`", c.summary] for c in commands)
    sources = await sources_of(registry, workspace)
    schemas = {kind: json.loads(schema_text(kind)) for kind in SCHEMAS}
    schemas |= {
        f"a trigger's {name}": source.settings.model_json_schema() for name, source in sources.items()
    }
    schemas[f"a repository's {CONFIG}"] = GateConfig.model_json_schema()
    sections = [
        OPENING,
        table(
            "Command line",
            ["Command", "Option", "Does"],
            command_line(click.Context(main, None, "watchbill")),
        ),
        table("Chat commands", ["Command", "Does"], chat),
        table("Variables", ["In the environment or `.env`", "Default", "Meaning"], by_name(variables)),
        table("HTTP routes", ["On `WATCHBILL_PORT`", "Does"], routes(registry)),
        table("Metrics", ["Name", "Type", "Labels", "Meaning"], by_name(metrics())),
        table("Tools", ["Tool", "Group", "To the gate", "Does"], await tools(registry, workspace)),
        table(
            "Tools that need no naming",
            ["Tool", "An agent has it"],
            [[f"`{name}`", IMPLICIT_TOOLS[name]] for name in sorted(IMPLICIT_TOOLS)],
        ),
        table("Limits", ["Area", "Of", "Limit"], limits()),
        *(table(f"Keys: {kind}", ["Key", "Default", "Meaning"], keys(it)) for kind, it in schemas.items()),
    ]
    return "\n\n".join(sections) + "\n"


def documents():
    schemas = {ROOT / "docs/schemas" / f"{kind}.json": schema_text(kind) for kind in SCHEMAS}
    return {ROOT / "docs/reference.md": asyncio.run(reference()), **schemas}


if __name__ == "__main__":
    for path, text in documents().items():
        path.write_text(text)
