"""What an eval adds to a workspace's files: what has been learned in chat, or a draft of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from core.evals.case import Case
from core.workspaces import Workspace
from core.workspaces.skills import Skill


@dataclass(frozen=True)
class Lesson:
    """A skill, or a document of the knowledge. It takes the place of an earlier one of its kind and name."""

    kind: Literal["skill", "document"]
    name: str
    """The skill's name, or the document's."""
    text: str
    """The skill's instructions, or the document in Markdown."""
    description: str = ""
    """Of a skill."""
    triggers: tuple[str, ...] = ()
    """Of a skill."""
    link: str = ""
    """Of a document."""


@dataclass(frozen=True)
class Learned:
    """What a workspace has learned for everyone, and has not got as files. `watchbill eval` applies it."""

    lessons: Sequence[Lesson]
    cases: Mapping[str, Case]


def taught(workspace: Workspace, lessons: Sequence[Lesson]) -> Workspace:
    """The workspace with the skills among the lessons."""
    skills = {
        one.name: Skill(
            name=one.name,
            description=one.description,
            triggers=one.triggers,
            instructions=one.text,
            folder=workspace.skills[one.name].folder if one.name in workspace.skills else None,
        )
        for one in lessons
        if one.kind == "skill"
    }
    return replace(workspace, skills=dict(sorted({**workspace.skills, **skills}.items())))
