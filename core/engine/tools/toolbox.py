"""The tools of one run: those that its agent names, and which of them the model is shown."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from core.engine.tools.tool import Call, Tool, ToolError
from core.models.types import ToolCall, ToolSpec
from core.workspaces import Agent

LOAD_TOOLS = "load_tools"
_NAMES_SHOWN = 12


def is_named(globs: Iterable[str], *names: str) -> bool:
    """Whether a glob matches one of a tool's names, in any case."""
    return _is_named(tuple(globs), names)


@lru_cache(8192)
def _is_named(globs: tuple[str, ...], names: tuple[str, ...]) -> bool:
    """Whether a glob matches one of the names. Every turn asks this of every tool."""
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs for name in names if name)


def wants(agent: Agent, *names: str) -> bool:
    return is_named(agent.tools, *names)


class Toolbox:
    def __init__(self, tools: Iterable[Tool], agent: Agent, loaded: Collection[str] = ()) -> None:
        self.loaded = set(loaded)
        self._named = set(agent.tools)
        self._tools: dict[str, Tool] = {}
        self._dormant: list[Tool] = []
        for tool in tools:
            if wants(agent, tool.name, tool.group) and (tool.effect == "read" or not agent.read_only):
                self._tools.setdefault(tool.name, tool)
        if groups := sorted({tool.group for tool in self if self._is_deferred(tool)}):
            self._tools.setdefault(LOAD_TOOLS, self._loader(groups))

    def __iter__(self) -> Iterator[Tool]:
        return (tool for _, tool in sorted(self._tools.items()))

    def specs(self) -> tuple[ToolSpec, ...]:
        """What the model is shown, sorted so that the front of the prompt repeats.

        A group's guide follows the description of its first tool, so it is there exactly when the tools are.
        """
        specs, guided = [], set()
        for tool in self:
            if self._is_deferred(tool) and tool.group not in self.loaded:
                continue
            if tool.group_guide and tool.group not in guided:
                guided.add(tool.group)
                specs.append(replace(tool.spec, description=f"{tool.description}\n\n{tool.group_guide}"))
            else:
                specs.append(tool.spec)
        return tuple(specs)

    def add(self, tools: Iterable[Tool]) -> None:
        """Give the agent tools that it did not name. A deferred one stays away until a message names it."""
        for tool in tools:
            if tool.deferred and tool.group not in self.loaded:
                self._dormant.append(tool)
            else:
                self._tools[tool.name] = tool

    def load_mentioned(self, texts: Sequence[str]) -> None:
        """Wake each dormant tool that one of the texts names, as the note on a shortened text does."""
        for tool in [tool for tool in self._dormant if any(tool.name in text for text in texts)]:
            self._dormant.remove(tool)
            self._tools[tool.name] = tool
            self.loaded.add(tool.group)

    def note_success(self, call: ToolCall) -> None:
        """Note a call that has succeeded.

        Loading takes effect here, so that replaying a journal loads the same groups.
        """
        if call.name == LOAD_TOOLS and not self._tools[LOAD_TOOLS].third_party:
            groups = json.loads(call.arguments)["groups"]
            # The call succeeded, so text here is a list that the model wrote as JSON.
            self.loaded.update(json.loads(groups) if isinstance(groups, str) else groups)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def find(self, name: str) -> Tool:
        if tool := self.get(name):
            return tool
        near = get_close_matches(name, self._tools, 3, 0.5)
        advice = f"Did you mean {' or '.join(near)}?" if near else "Use only the tools that you were given."
        raise ToolError(f"There is no tool named {name[:100]!r}. {advice}")

    def _is_deferred(self, tool: Tool) -> bool:
        return tool.deferred and tool.name not in self._named

    def _members(self, group: str) -> list[str]:
        return [tool.name for tool in self if tool.group == group]

    def _loader(self, groups: list[str]) -> Tool:
        async def load(call: Call) -> str:
            names = [name for group in call.arguments["groups"] for name in self._members(group)]
            return f"You can now call: {', '.join(names)}."

        def summary(group: str) -> str:
            names = [name.removeprefix(f"{group}_") for name in self._members(group)]
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            return f"{group}: {', '.join(names[:_NAMES_SHOWN])}{more}"

        choice = {"type": "array", "items": {"type": "string", "enum": groups}, "minItems": 1}
        return Tool(
            LOAD_TOOLS,
            "\n".join(
                ["Load groups of tools, so that you can call them. The groups:", *map(summary, groups)]
            ),
            {"type": "object", "properties": {"groups": choice}, "required": ["groups"]},
            load,
            effect="read",
            trust=None,
        )
