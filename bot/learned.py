"""Lessons on the command line, with no bot running or beside one."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from bot.embedded.progress import notice
from bot.services import open_database
from bot.settings import load_settings
from bot.workspaces import named_workspace
from core.base.db import Database, Sql
from core.base.errors import WatchbillError
from core.base.text import counted
from core.learning import answers, export, listing, store
from core.learning.lesson import Lesson, status_of
from core.safety.approvals.render import visible
from core.safety.audit import Audit
from core.workspaces import Workspace
from core.workspaces.secrets import Redactor


def with_lessons(name: str, channel: str | None, work: Callable[["LessonView"], Awaitable[None]]) -> None:
    async def main() -> None:
        settings = load_settings()
        workspace = named_workspace(settings, name)
        async with open_database(settings) as db:
            audience = channel.strip() if channel else await store.public_audience(db, name)
            await work(LessonView(db, workspace, audience, await store.visible(db, name, audience)))

    asyncio.run(main())


@dataclass(frozen=True)
class LessonView:
    """What one channel can see."""

    db: Database
    workspace: Workspace
    audience: str
    lessons: Sequence[Lesson]

    @property
    def _none(self) -> str:
        return f"No lessons in the workspace {self.workspace.name}. For another, add --workspace NAME."

    async def print_list(self, *, as_json: bool) -> None:
        rows = [
            {
                "id": lesson.id,
                "kind": lesson.kind,
                "name": lesson.name,
                "status": status_of(lesson, self.lessons, self.workspace),
                "channel": lesson.audience,
                "link": lesson.link,
                "approved_by": lesson.decider_name,
                "learned_at": lesson.decided_at and lesson.decided_at.isoformat(),
            }
            for lesson in self.lessons
        ]
        lines = [
            visible("{id:>8}  {kind:<6}  {status:<8}  {name}  {link}".format(**row)).rstrip() for row in rows
        ]
        click.echo(json.dumps(rows, indent=2) if as_json else "\n".join(lines) or self._none)
        await self._name_other_channels()

    async def show(self, lesson_id: int) -> None:
        lesson = self._find(lesson_id)
        status = listing.EXPLAINED[status_of(lesson, self.lessons, self.workspace)]
        about = f"Status: {status}\nSource: {lesson.link or lesson.conversation}\nApproved by: {lesson.decider_name}"
        case = f"{lesson.case_path}\n{export.case_text(lesson)}"
        click.echo(visible(f"{lesson.title}\n{about}\n\n{lesson.diff}\n\n{case}").rstrip())

    async def undo(self, lesson_id: int) -> None:
        lesson = self._find(lesson_id)
        undoing = await answers.undo(lesson, self.lessons, self.workspace, Redactor())
        await self._audited("lesson.undo", lesson.audited, *undoing)
        click.echo(listing.undone(lesson))

    async def export(self, folder: Path) -> None:
        files = export.files_of(self.lessons, self.lessons, self.workspace)
        await self._name_other_channels()
        if not files:
            raise WatchbillError("There are no lessons to export." if self.lessons else self._none)
        await asyncio.to_thread(_write, folder, files)
        await self._audited("lesson.export", ", ".join(str(lesson.id) for lesson in self.lessons))
        click.echo("\n".join(visible(str(folder / path)) for path in files))
        notice(
            f"Copy the {counted(len(files), 'file')} into {self.workspace.path}, and commit them. "
            + listing.caution(self.lessons)
        )

    def _find(self, lesson_id: int) -> Lesson:
        if lesson := next((lesson for lesson in self.lessons if lesson.id == lesson_id), None):
            return lesson
        raise WatchbillError(
            f"There is no lesson {lesson_id} here. See `watchbill learned list`. A private one needs --channel."
        )

    async def _audited(self, operation: str, details: str, *statements: Sql) -> None:
        entry = Audit(Redactor()).entry(operation, details, user="operator", workspace=self.workspace.name)
        await self.db.batch(*statements, entry)

    async def _name_other_channels(self) -> None:
        if rows := await self.db.rows(store.channels_out_of_sight(self.workspace.name, self.audience)):
            notice(
                f"Other channels have lessons of their own. Give --channel: {', '.join(r['audience'] for r in rows)}"
            )


def _write(folder: Path, files: Mapping[str, str]) -> None:
    try:
        for path, text in files.items():
            if (folder / path).exists() and (folder / path).read_bytes() != text.encode():
                raise WatchbillError(f"{folder / path} exists, and is different. Export to an empty folder.")
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(text.encode())
    except OSError as error:
        raise WatchbillError(
            f"Cannot write {error.filename}: {error.strerror}. Choose another folder."
        ) from error
