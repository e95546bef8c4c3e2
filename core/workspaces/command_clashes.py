"""Finds the workflows whose `command` is already taken."""

from collections.abc import Callable, Collection, Iterator

from core.workspaces.problems import Problem
from core.workspaces.workspace import Workspace

BuiltInCommands = Callable[[], Collection[str]]
"""Returns their names. It is slow, so it is called only where a workflow has a command."""


def command_clashes(workspace: Workspace, built_in: BuiltInCommands | None) -> Iterator[Problem]:
    holders: dict[str, str] = {}
    for name, document in workspace.workflows.items():
        if not (command := document.value.command):
            continue
        if built_in and command in built_in():
            cause = f"/{command} is a built-in command"
        elif command in workspace.plugins.commands:
            cause = f"/{command} is a plugin's command"
        elif holders.setdefault(command, name) != name:
            cause = f"/{command} is also the command of the workflow {holders[command]!r}"
        else:
            continue
        yield document.problem(("command",), cause, "Choose another name.")
