"""What an eval adds to a workspace's files: what has been learned in chat, or a draft of that."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from core.base.db import Database
from core.workspaces import Workspace
from core.workspaces.skills import Skill


@dataclass(frozen=True)
class Lesson:
    """A skill, or a document of the knowledge. It takes the place of an earlier one of its kind and name."""

    kind: Literal["skill", "document"]
    name: str
    """The skill's name, or the document's title."""
    text: str
    """The skill's instructions, or the document in Markdown."""
    description: str = ""
    """Of a skill."""
    triggers: tuple[str, ...] = ()
    """Of a skill."""
    link: str = ""
    """Of a document."""


LessonSource = Callable[[Database, Workspace], Awaitable[Sequence[Lesson]]]
"""Given the live database, reads what a workspace has learned for everyone. `watchbill eval` applies that."""


def taught(workspace: Workspace, lessons: Sequence[Lesson]) -> Workspace:
    """The workspace with the skills among the lessons."""
    skills = {
        one.name: Skill(
            name=one.name,
            description=one.description,
            triggers=one.triggers,
            instructions=one.text,
            folder=None,
        )
        for one in lessons
        if one.kind == "skill"
    }
    return replace(workspace, skills={**workspace.skills, **skills})
