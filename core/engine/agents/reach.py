"""Which of the team's own systems an agent reaches: its MCP servers and plugins, as opposed to general tools."""

from collections.abc import Mapping

from core.engine.registry import Registry
from core.engine.tools.toolbox import is_named
from core.workspaces import Agent

_GENERAL = frozenset(
    {
        "artifacts",
        "ask_user",
        "chat",
        "code",
        "files",
        "memory",
        "shell",
        "subagents",
        "teams",
        "triggers",
        "web",
    }
)
"""Watchbill's own tools, by group. They say what kind of work an agent does, and not what it works on."""


def lacks_systems_of(registry: Registry, agent: Agent, other: Agent) -> bool:
    """Whether `other` can do something in the team's systems that `agent` cannot.

    It goes by the agents' files, so the answer is the same while a server is down.
    """
    groups = {tool.name: tool.group for tool in registry.tools} | registry.sourced_tools
    theirs = [name for name in map(str.lower, other.tools) if _GENERAL.isdisjoint({name, groups.get(name)})]
    if theirs and agent.read_only and not other.read_only:
        return True
    return not all(_has(agent, name, groups) for name in theirs)


def _has(agent: Agent, name: str, groups: Mapping[str, str]) -> bool:
    """A server's tools begin with its name, so `grafana` covers `grafana_query`, and `grafana_*` is all of it."""
    servers = [name[:index] for index, letter in enumerate(name) if letter == "_"]
    return is_named(agent.tools, name, f"{name}_*", groups.get(name, ""), *servers)
