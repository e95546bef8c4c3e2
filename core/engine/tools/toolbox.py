"""The tools of one run: those that its agent names, and which of them the model is shown."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from core.engine.tools.tool import Call, Outcome, Tool, ToolError
from core.models.types import ToolCall, ToolSpec
from core.workspaces import Agent

LOAD_TOOLS, FIND_TOOLS = "load_tools", "find_tools"
NO_SUCH_TOOL = "There is no tool named"
"""Begins the result of a call whose tool the agent does not have."""
MAX_SHOWN = 128
"""The most tools in one request. OpenAI refuses more, and no provider that we know takes fewer."""
MAX_LOADED_BY_GROUP = 50
"""An agent with more deferred tools than this searches for them, one by one."""
_ALL_FIT = 116
"""So many tools can all be shown, beside the few that an agent has without naming them."""
_SHOWN_AT_FIRST = 100
"""Of more tools than fit. The other places are for those that the agent finds."""
_NAMES_SHOWN = 12


def is_named(globs: Iterable[str], *names: str) -> bool:
    """Whether a glob matches one of a tool's names, in any case."""
    return _is_named(tuple(globs), names)


@lru_cache(8192)
def _is_named(globs: tuple[str, ...], names: tuple[str, ...]) -> bool:
    """Whether a glob matches one of the names. Every turn asks this of every tool."""
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs for name in names if name)


def loading(tools: Iterable[Tool]) -> Outcome:
    """The result of a call that gives the model these tools."""
    names = tuple(tool.name for tool in tools)
    return Outcome(f"You can now call: {', '.join(names)}.", loads=names)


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
        self.deferred = self._choose_deferred()
        """The tools that the model is shown only once it has asked for them, by name."""
        self.is_large = FIND_TOOLS not in self._tools and (
            len(self.deferred) > MAX_LOADED_BY_GROUP or len(self._tools) > _ALL_FIT
        )
        """Whether deferred tools are searched for, and not loaded by group."""
        if self.deferred and not self.is_large:
            self._tools.setdefault(LOAD_TOOLS, self._loader())

    def __iter__(self) -> Iterator[Tool]:
        return (tool for _, tool in sorted(self._tools.items()))

    def specs(self, asked_for: Sequence[str] = ()) -> tuple[ToolSpec, ...]:
        """What the model is shown, in an order that keeps the front of the prompt the same.

        `asked_for` are the names that results in the prompt have loaded, oldest first. If there are too many, the
        oldest go. A group's guide follows the description of its first tool, so it is there exactly when the tools are.
        """
        always = [tool for tool in self if tool.name not in self.deferred]
        of_groups = [name for name, tool in self.deferred.items() if tool.group in self.loaded]
        names = [name for name in (*of_groups, *asked_for) if name in self.deferred]
        newest = list(dict.fromkeys(reversed(names)))[: MAX_SHOWN - len(always)]
        specs, guided = [], set()
        for tool in [*always, *(self.deferred[name] for name in sorted(newest, key=names.index))]:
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
        loader = self.get(LOAD_TOOLS)
        if call.name == LOAD_TOOLS and loader and not loader.third_party:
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
        if self.is_large:
            advice += f" {FIND_TOOLS} looks for others."
        raise ToolError(f"{NO_SUCH_TOOL} {name[:100]!r}. {advice}")

    def _choose_deferred(self) -> dict[str, Tool]:
        """Defer the tools that ask for it and, of more than fit, those of the largest groups."""
        tools = list(self)
        shown = [tool for tool in tools if not tool.deferred or tool.name in self._named]
        if len(tools) > _ALL_FIT:
            sizes = Counter(tool.group for tool in tools)
            shown.sort(key=lambda tool: (tool.name not in self._named, tool.third_party, sizes[tool.group]))
            del shown[_SHOWN_AT_FIRST:]
        names = {tool.name for tool in shown}
        return {tool.name: tool for tool in tools if tool.name not in names}

    def _members(self, group: str) -> list[Tool]:
        return [tool for tool in self.deferred.values() if tool.group == group]

    def _loader(self) -> Tool:
        groups = sorted({tool.group for tool in self.deferred.values()})

        async def load(call: Call) -> Outcome:
            return loading(
                tool for group in dict.fromkeys(call.arguments["groups"]) for tool in self._members(group)
            )

        def summary(group: str) -> str:
            names = [tool.name.removeprefix(f"{group}_") for tool in self._members(group)]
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
