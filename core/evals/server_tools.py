"""The tools of a workspace's MCP servers. An eval only lists them, and can use a saved list where it cannot."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from core.base.errors import WatchbillError
from core.base.records import dump, load
from core.engine.sources import Trust
from core.engine.tools import Call, Effect, Tool, ToolError
from core.evals.loading import FOLDER
from core.mcp import McpService
from core.mcp.tool_names import may_use, stems
from core.workspaces import Workspace
from core.workspaces.files import short_hash

SAVED = "_tools.json"


@dataclass(frozen=True)
class _Listed:
    """What a model and the gate know of a server's tool."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    effect: Effect
    deferred: bool
    trust: Trust | None
    max_output: int | None


@dataclass(frozen=True)
class Listing:
    entry: str
    """A digest of the server's settings, which decide what its tools are named and may do."""
    guide: str
    tools: tuple[_Listed, ...]


Listings = dict[str, Listing]


async def _never_called(_: Call) -> str:
    raise ToolError("An eval calls no server.")


def tools_of(listings: Listings) -> list[Tool]:
    return [
        Tool(**vars(tool), function=_never_called, group=server, third_party=True, group_guide=listing.guide)
        for server, listing in listings.items()
        for tool in listing.tools
    ]


async def list_tools(mcp: McpService, workspace: Workspace, known: Listings) -> tuple[Listings, list[str]]:
    """Ask each server, or else take what is `known` of it. Also return notes for the report."""
    listings, notes, stem_of = {}, [], stems(workspace)
    async with mcp:
        statuses = [status for status in await mcp.statuses(workspace) if status.state != "disabled"]
    for status in statuses:
        name = status.name
        entry = short_hash(workspace.mcp_servers[name].model_dump_json(exclude_unset=True))
        if status.state == "connected":
            keys = [field.name for field in fields(_Listed)]
            tools = tuple(_Listed(*(getattr(tool, key) for key in keys)) for tool in status.tools)
            listings[name] = Listing(entry, status.tools[0].group_guide if tools else "", tools)
        elif name in known and known[name].entry == entry:
            listings[name] = known[name]
            notes.append(f"The MCP server {name} is out of reach, so the saved list of its tools was used.")
        elif (oauth := workspace.mcp_servers[name].oauth) and oauth.per == "person":
            notes.append(f"The agents had no tools of the MCP server {name}, to which each person signs in.")
        elif any(may_use(agent, name, stem_of[name]) for agent in workspace.agents):
            stale = " Its settings have changed since its tools were saved." if name in known else ""
            raise WatchbillError(
                f"The cases need the list of tools of the MCP server {name}. "
                f"{status.problem or 'It needs a sign-in.'}{stale}\n"
                f"Where it is in reach, run `watchbill eval -w {workspace.name} --save-tools`, "
                f"and commit {FOLDER}/{SAVED}."
            )
    return listings, notes


def _path(workspace: Workspace) -> Path:
    return workspace.path / FOLDER / SAVED


def read_saved(workspace: Workspace) -> Listings:
    try:
        return load(Listings, json.loads(_path(workspace).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, ValidationError, RecursionError) as error:
        raise WatchbillError(
            f"{_path(workspace)} cannot be read. Write it again with `watchbill eval --save-tools`."
        ) from error


def save(workspace: Workspace, listings: Listings) -> Path:
    path = _path(workspace)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(dump(listings), indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise WatchbillError(f"Cannot write {path}: {error.strerror}.") from error
    return path
