"""Finds the rules that can never match a call, and so guard nothing."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from core.base.findings import Finding
from core.engine.tools.toolbox import is_named
from core.workspaces import Workspace
from core.workspaces.problems import nearest, suggest


@dataclass(frozen=True)
class KnownTool:
    name: str
    group: str = ""
    arguments: Collection[str] = ()
    """Empty if they are not known."""


def idle_rules(workspace: Workspace, tools: Sequence[KnownTool]) -> Iterator[Finding]:
    """`tools` must be all that the workspace can have."""
    tools = [
        *tools,
        *(
            KnownTool(f"workflow:{name}", arguments=(*document.value.inputs, "step", "question"))
            for name, document in workspace.workflows.items()
        ),
        *(
            KnownTool(f"command:{name}", plugin, ("arguments",))
            for name, plugin in workspace.plugins.commands.items()
        ),
    ]
    for number, rule in enumerate(workspace.config.rules, 1):
        subject = f"Rule {number} of {workspace.name}"
        for glob in rule.tool:
            if not any(is_named([glob], tool.name, tool.group) for tool in tools):
                meant = nearest(glob, [tool.name for tool in tools])
                cure = f"Did you mean {meant!r}?" if meant else "`/tools` lists them."
                yield Finding(
                    subject, "fail", f"No tool or group is named {glob}, so it does nothing. {cure}"
                )
        named = [tool for tool in tools if is_named(rule.tool, tool.name, tool.group)]
        if named and all(tool.arguments for tool in named):
            known = sorted({argument for tool in named for argument in tool.arguments})
            for path in rule.arguments:
                if not {path, path.partition(".")[0]} & set(known):
                    text = f"None of its tools takes {path}, so it does nothing. {suggest(path, known)}"
                    yield Finding(subject, "fail", text)
