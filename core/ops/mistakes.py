"""The mistakes in the workspaces' files, for `watchbill check` and the console."""

from dataclasses import dataclass
from pathlib import Path

from core.automation import triggers
from core.automation.workflows import agent_problems
from core.chat import Chat
from core.engine.registry import Registry
from core.ops.listings.secrecy import without_secrets
from core.ops.viewer import Viewer
from core.workspaces import Problem, Workspaces


async def find_problems(registry: Registry, workspaces: Workspaces) -> list[Problem]:
    """Find all that is wrong, except in cases, which a running bot does not read."""
    agents = [p for w in workspaces for file in w.workflows.values() for p in agent_problems(w, file)]
    return list(
        dict.fromkeys([*workspaces.problems, *agents, *await triggers.problems(registry, workspaces)])
    )


@dataclass(frozen=True)
class Mistake:
    file: Path
    """Within the workspaces' folder, if it is there."""
    line: int
    cause: str
    cure: str


async def mistakes_for(viewer: Viewer, chat: Chat, registry: Registry, only: str | None) -> list[Mistake]:
    """The mistakes in the viewer's own folders, or in that of `only`. Shared files are the operator's."""
    root, found = chat.workspaces.root.absolute(), []
    folders = [w.path.absolute() for w in viewer.workspaces if only in (None, w.name)]
    others = [repr(w.name) for w in chat.workspaces if w.name not in viewer.workspace_names]

    def told(text: str) -> str:
        for name in others:
            text = text.replace(name, "another workspace")
        return without_secrets(chat.redactor, text)

    for problem in await find_problems(registry, chat.workspaces):
        file = problem.file.absolute()
        if (viewer.is_operator and not only) or any(file.is_relative_to(folder) for folder in folders):
            short = file.relative_to(root) if root in file.parents else file
            found.append(Mistake(short, problem.line, told(problem.cause), told(problem.cure)))
    return found
