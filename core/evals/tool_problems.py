"""Finds calls in cases that no model could make. Under `never_calls`, such a slip would pass for ever."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from core.engine.tools.toolbox import is_named
from core.evals.case import Case
from core.evals.tools import RUN_FOR_REAL
from core.mcp.tool_names import could_match
from core.safety.approvals.idle_rules import KnownTool
from core.workspaces.files import ConfigFile
from core.workspaces.problems import Problem, nearest, quote, suggest

_ALSO_KNOWN = (*RUN_FOR_REAL, "web_search")
"""Tools that a workspace has only in some threads, or only with the operator's key."""


def tool_problems(
    file: ConfigFile[Case],
    key: Literal["calls", "never_calls"],
    known: Sequence[KnownTool],
    unlisted: Collection[str] = (),
) -> Iterator[Problem]:
    """`unlisted` has the beginnings of the names of tools whose servers have not been asked."""
    for index, pattern in enumerate(getattr(file.value.expect, key)):
        place = ("expect", key, index)
        tools = [tool for tool in known if is_named([pattern.tool], tool.name)]
        if any(could_match([pattern.tool], stem) for stem in unlisted):
            continue
        if not tools and not is_named([pattern.tool], *_ALSO_KNOWN):
            meant = nearest(pattern.tool, [*(tool.name for tool in known), *_ALSO_KNOWN], 0.75)
            cure = f"Did you mean {meant!r}?" if meant else "A server's tool is named SERVER_TOOL."
            yield file.problem(place, f"this workspace has no tool {quote(pattern.tool)}", cure)
        elif tools and all(tool.arguments for tool in tools):
            names = sorted({name for tool in tools for name in tool.arguments or ()})
            for name in sorted(pattern.arguments.keys() - names):
                cause = f"{pattern.tool} has no argument {quote(name)}"
                yield file.problem((*place, "arguments", name), cause, suggest(name, names))
