"""`watchbill import` and `watchbill recall`. Imports wait until a command runs, which keeps --help quick."""

from pathlib import Path

import click

_workspace = click.option(
    "--workspace", "-w", type=str.lower, default="default", metavar="NAME", show_default=True
)


@click.command("import")
@click.argument("export", type=click.Path(exists=True, path_type=Path))
@_workspace
def import_(export: Path, workspace: str) -> None:
    """Take in a Slack export: the zip file, or its folder.

    Returns when all of it can be searched. What is there already is not added again.
    """
    import asyncio

    from bot.recall import import_export

    asyncio.run(import_export(export, workspace))


@click.command()
@_workspace
@click.option(
    "--limit", type=click.IntRange(1, 1000), help="At most so many, in place of the workspace's top_k."
)
@click.option("--json", "as_json", is_flag=True, help="One line for each question, with a JSON list.")
def recall(workspace: str, limit: int | None, as_json: bool) -> None:
    """Show what a turn in a public channel would be given, for each line of stdin."""
    import asyncio

    from bot.recall import answer_questions

    asyncio.run(answer_questions(workspace, limit, as_json=as_json))
