"""Lessons as the files of a workspace."""

import io
import zipfile
from collections.abc import Mapping, Sequence

from core.evals.case import Case
from core.evals.case_text import as_yaml
from core.learning.lesson import Lesson, status_of, with_standing_cases
from core.workspaces import Workspace


def case_text(lesson: Lesson) -> str:
    return as_yaml(Case.model_validate(lesson.test_case))


def files_of(chosen: Sequence[Lesson], visible: Sequence[Lesson], workspace: Workspace) -> dict[str, str]:
    """Each file's text, by its path in the workspace's folder.

    Of a lesson that is not in use only the case is given, since its file would overwrite a newer one.
    """
    in_use = [lesson for lesson in chosen if status_of(lesson, visible, workspace) == "in use"]
    tested = [lesson for lesson in with_standing_cases(visible, workspace) if lesson in chosen]
    return {one.path: one.text for one in in_use} | {one.case_path: case_text(one) for one in tested}


def zipped(files: Mapping[str, str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return content.getvalue()
