"""`watchbill runs`. Imports wait until a command runs, which keeps --help quick."""

import re
from typing import TYPE_CHECKING

import click

from bot.commands.audit import with_database

if TYPE_CHECKING:
    from core.base.db import Database

_STATUSES = ("queued", "running", "waiting", "done", "failed", "stopped")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", digits := text.strip().removeprefix("#")):
        raise click.BadParameter("Give a run's number, as `watchbill runs list` shows it.")
    return int(digits)


@click.group()
def runs() -> None:
    """List runs, and show what one did and what it cost."""


@runs.command("list")
@click.option("--workspace", type=str.lower, metavar="NAME", help="Only this workspace.")
@click.option("--kind", type=str.lower, metavar="KIND", help="Such as turn, workflow or approval.")
@click.option("--status", type=click.Choice(_STATUSES, case_sensitive=False), help="Only these.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many.")
@_as_json
def list_(limit: int, as_json: bool, **equal: str | None) -> None:
    """List the latest runs, newest first."""
    from core.ops.telemetry import outline

    async def work(db: "Database") -> None:
        found = await outline.latest(db, limit, **equal)
        lines = [
            f"{run.id:>8}  {run.created_at:%Y-%m-%d %H:%M:%S}Z  {outline.headline(run)}" for run in found
        ]
        click.echo(
            _json(found, {"__all__": {"steps", "children"}}) if as_json else "\n".join(lines) or "No runs."
        )

    with_database(work)


@runs.command()
@click.argument("run_id", metavar="ID", type=_number)
@click.option("--prompt", is_flag=True, help="Show its prompt, sources and configuration instead.")
@click.option(
    "--call", type=click.IntRange(1), metavar="N", help="The prompt of this model call, not the last."
)
@_as_json
def show(run_id: int, prompt: bool, call: int | None, as_json: bool) -> None:
    """Show a run's steps, with times, tokens and cost."""
    from core.ops.telemetry import outline

    if prompt or call:
        _show_prompt(run_id, call, as_json)
        return

    async def work(db: "Database") -> None:
        if (found := await outline.read(db, run_id)) is None:
            raise click.ClickException(f"There is no run {run_id}. `watchbill runs list` shows the latest.")
        click.echo(_json(found) if as_json else "\n".join(outline.lines(found)))

    with_database(work)


def _show_prompt(run_id: int, call: int | None, as_json: bool) -> None:
    from bot.settings import load_settings
    from core.ops.telemetry import grounds, grounds_text
    from core.safety.audit import Audit
    from core.workspaces.secrets import Redactor

    redactor = Redactor(load_settings().secrets())

    async def work(db: "Database") -> None:
        if (found := await grounds.read(db, redactor, run_id, None, call)) is None:
            raise click.ClickException(
                f"There is no run {run_id} in a public channel or a terminal. "
                f"For any other, an admin writes `/trace prompt {run_id}` where it ran."
            )
        await db.batch(
            Audit(redactor).entry(
                grounds.AUDITED_AS, f"run {run_id}", user="operator", workspace=found.workspace
            )
        )
        click.echo(_json(found) if as_json else "\n".join(grounds_text.lines(found)))

    with_database(work)


def _json(value: object, without: dict[str, set[str]] | None = None) -> bytes:
    from pydantic_core import to_json

    return to_json(value, indent=2, exclude=without)
