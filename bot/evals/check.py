"""What `watchbill check` finds wrong with cases. It starts no MCP server, so it knows only how their tools begin."""

from collections.abc import Callable, Sequence

from bot.settings import Settings
from bot.wiring import offline_registry
from bot.wiring.mcp import known_tools
from core.engine.registry import Registry
from core.evals.loading import Suite
from core.evals.tool_problems import tool_problems
from core.mcp.tool_names import stems
from core.workspaces import Problem, Workspace, Workspaces


def case_problems(
    settings: Settings, workspace: Workspace, suite: Suite, extensions: Sequence[Callable[[Registry], None]]
) -> list[Problem]:
    problems = list(suite.problems)
    if suite.cases:
        registry = offline_registry(settings, Workspaces.of(workspace))
        for extend in extensions:
            extend(registry)
        known = known_tools(registry, workspace, ())
        unlisted = stems(workspace).values()
        for file in suite.cases.values():
            problems += tool_problems(file, "calls", known, unlisted)
            problems += tool_problems(file, "never_calls", known, unlisted)
    return problems
