"""A workspace's skills as one channel has them: its files, with what has been learned laid over them."""

from collections.abc import Iterable, Mapping

from core.base.db import Row
from core.workspaces.skills import Skill


def file_version(files: Mapping[str, Skill], name: str) -> str:
    """The version of a skill's file, to which a lesson is bound. Empty if there is no such file."""
    return files[name].version if name in files else ""


def in_force(files: Mapping[str, Skill], lessons: Iterable[Row]) -> dict[str, Row]:
    """Of the rows of `store.learned_skills`, those whose file has not changed since, by name."""
    return {row["name"]: row for row in lessons if row["file_version"] == file_version(files, row["name"])}


def with_lessons(files: Mapping[str, Skill], lessons: Iterable[Row]) -> dict[str, Skill]:
    """All skills, in the order of their names. One that was changed keeps the other files of its folder."""
    learned = {
        name: Skill(**row["skill"], folder=files[name].folder if name in files else None)
        for name, row in in_force(files, lessons).items()
    }
    return dict(sorted({**files, **learned}.items()))
