"""`watchbill learned`. Imports wait until a command runs, which keeps --help quick."""

from collections.abc import Callable
from pathlib import Path

import click

_lesson = click.argument("lesson_id", metavar="ID", type=click.IntRange(0, 2**62))


def _seen_from(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--channel",
            metavar="KEY",
            help="As that channel sees it, such as slack:C0123. Else as a public one.",
        ),
        click.option(
            "--workspace", "-w", type=str.lower, default="default", metavar="NAME", show_default=True
        ),
    ):
        command = option(command)
    return command


@click.group()
def learned() -> None:
    """List, show, undo and export what `/learn` has learned."""


@learned.command("list")
@_seen_from
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_(workspace: str, channel: str | None, as_json: bool) -> None:
    """List the lessons, oldest first."""
    from bot.learned import with_lessons

    with_lessons(workspace, channel, lambda view: view.print_list(as_json=as_json))


@learned.command()
@_lesson
@_seen_from
def show(lesson_id: int, workspace: str, channel: str | None) -> None:
    """Show a lesson's source, diff and case."""
    from bot.learned import with_lessons

    with_lessons(workspace, channel, lambda view: view.show(lesson_id))


@learned.command()
@_lesson
@_seen_from
def undo(lesson_id: int, workspace: str, channel: str | None) -> None:
    """Remove a lesson, its case, and the changes that were built on it."""
    from bot.learned import with_lessons

    with_lessons(workspace, channel, lambda view: view.undo(lesson_id))


@learned.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@_seen_from
def export(folder: Path, workspace: str, channel: str | None) -> None:
    """Write the lessons and their cases to FOLDER, laid out as in a workspace. It overwrites nothing."""
    from bot.learned import with_lessons

    with_lessons(workspace, channel, lambda view: view.export(folder))
