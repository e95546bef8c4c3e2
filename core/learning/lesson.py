"""A lesson: a skill or a help answer that was drawn from a thread, with its case."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, Literal

from core.content.skills.learned import file_version
from core.workspaces import Workspace
from core.workspaces.files import short_hash
from core.workspaces.skills import Skill

LEARN = "learn"
"""The kind of run that drafts a lesson, tests it and shows its card. The lesson has the run's id."""

Kind = Literal["skill", "answer"]
State = Literal["drafted", "offered", "declined", "learned"]
Status = Literal["waiting", "in use", "exported", "replaced", "outdated"]
_SLUG_CHARACTERS = 40


@dataclass(frozen=True)
class Draft:
    kind: Kind
    name: str
    """A skill's name, or an answer's title."""
    path: str
    """Where its file would stand in the workspace's folder."""
    text: str
    """All of that file."""
    diff: str
    skill: Mapping[str, Any] | None = None
    """`text`, parsed."""
    file_version: str = ""
    builds_on: int | None = None


@dataclass(frozen=True, kw_only=True)
class Lesson(Draft):
    id: int
    workspace: str
    audience: str
    conversation: str
    link: str
    state: State
    test_case: Mapping[str, Any]
    decider_name: str
    created_at: datetime
    decided_at: datetime | None
    is_public: bool = False
    is_indexed: bool = False
    """Whether an answer is a document. It stops being one when its file is in the workspace's knowledge."""

    @property
    def title(self) -> str:
        what = "Help answer" if self.kind == "answer" else "Skill"
        return f"{'Change to the skill' if self.file_version or self.builds_on else what}: {self.name}"

    @property
    def case_name(self) -> str:
        return file_stem(self.id, self.name)

    @property
    def case_path(self) -> str:
        return case_path(self.id, self.name)

    @property
    def audited(self) -> str:
        """Names it in the audit, which outlasts it, and so gets none of its words."""
        return f"{self.kind} {self.id}, version {short_hash(self.text)}"

    @property
    def document_name(self) -> str:
        return f"learned/{PurePosixPath(self.path).name}"


def slug(name: str) -> str:
    """A name in the letters that any file system takes. It may be empty."""
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:_SLUG_CHARACTERS].strip("-")


def file_stem(lesson_id: int, name: str) -> str:
    return f"learned-{lesson_id}-{slug(name) or 'lesson'}"


def case_path(lesson_id: int, name: str) -> str:
    return f"evals/{file_stem(lesson_id, name)}.yaml"


def status_of(lesson: Lesson, visible: Sequence[Lesson], workspace: Workspace) -> Status:
    """How a lesson stands in a channel that can see `visible`, which are in the order in which they were learned."""
    if lesson.state != "learned":
        return "waiting"
    if lesson.skill is None:
        return "in use" if lesson.is_indexed else "exported"
    in_file = file_version(workspace.skills, lesson.name)
    if in_file == Skill(**lesson.skill, folder=None).version:
        return "exported"
    later = visible[visible.index(lesson) + 1 :]
    if any(
        (other.state, other.kind, other.name, other.file_version)
        == ("learned", "skill", lesson.name, lesson.file_version)
        for other in later
    ):
        return "replaced"
    return "in use" if in_file == lesson.file_version else "outdated"


def with_standing_cases(visible: Sequence[Lesson], workspace: Workspace) -> list[Lesson]:
    """Leave out the lessons whose case expects words that a later change, or the file, has taken out of the skill."""
    skills = {name: skill.instructions for name, skill in workspace.skills.items()}
    for lesson in visible:
        if lesson.skill and status_of(lesson, visible, workspace) == "in use":
            skills[lesson.name] = lesson.skill["instructions"]

    def stands(lesson: Lesson) -> bool:
        [[expected]] = lesson.test_case["expect"]["answer_has"]
        return lesson.kind == "answer" or expected in " ".join(skills.get(lesson.name, "").lower().split())

    return list(filter(stands, visible))
