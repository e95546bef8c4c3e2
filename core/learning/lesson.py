"""A lesson: a skill or a help answer that was drawn from a thread, with its case."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, Literal

from core.content.skills.learned import file_version
from core.evals.matching import holds
from core.evals.name_forms import folded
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
    """The lesson that it changes, and whose words it may hold."""

    def case_name_as(self, lesson_id: int) -> str:
        return PurePosixPath(self.path).stem if self.kind == "answer" else file_stem(lesson_id, self.name)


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
    is_replaced: bool = False
    """Whether a later answer has taken this one's place."""

    @property
    def title(self) -> str:
        new, change = (
            ("Help answer", "Corrected help answer")
            if self.kind == "answer"
            else ("Skill", "Change to the skill")
        )
        return f"{change if self.file_version or self.builds_on else new}: {self.name}"

    @property
    def is_exported_answer(self) -> bool:
        return self.kind == "answer" and not (self.is_indexed or self.is_replaced)

    @property
    def page(self) -> str:
        """An answer's text, without its front matter."""
        return re.sub(r"\A---\n.*?\n---\n+", "", self.text, flags=re.DOTALL).strip()

    @property
    def case_name(self) -> str:
        return self.case_name_as(self.id)

    @property
    def case_path(self) -> str:
        return case_path(self.case_name)

    @property
    def audited(self) -> str:
        """Names it in the audit, which outlasts it, and so gets none of its words."""
        return f"{self.kind} {self.id}, version {short_hash(self.text)}"

    @property
    def document_name(self) -> str:
        return f"learned/{PurePosixPath(self.path).name}"


def slug(name: str) -> str:
    """A name in the letters that any file system takes. It may be empty."""
    return "-".join(re.findall(r"[a-z0-9]+", folded(name)))[:_SLUG_CHARACTERS].strip("-")


def file_stem(lesson_id: int, name: str) -> str:
    return f"learned-{lesson_id}-{slug(name) or 'lesson'}"


def case_path(case_name: str) -> str:
    return f"evals/{case_name}.yaml"


def status_of(lesson: Lesson, visible: Sequence[Lesson], workspace: Workspace) -> Status:
    """How a lesson stands in a channel that can see `visible`, which are in the order in which they were learned."""
    if lesson.state != "learned":
        return "waiting"
    if lesson.skill is None:
        return "replaced" if lesson.is_replaced else "in use" if lesson.is_indexed else "exported"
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
    """Leave out replaced answers, and skills whose case expects words that have since been taken out of them."""
    skills = {name: skill.instructions for name, skill in workspace.skills.items()}
    for lesson in visible:
        if lesson.skill and status_of(lesson, visible, workspace) == "in use":
            skills[lesson.name] = lesson.skill["instructions"]

    def stands(lesson: Lesson) -> bool:
        if lesson.kind == "answer":
            return not lesson.is_replaced
        [[expected]] = lesson.test_case["expect"]["answer_has"]
        return holds(skills.get(lesson.name, ""), expected)

    return list(filter(stands, visible))
