"""`watchbill runs`. Imports wait until a command runs, which keeps --help quick."""

from typing import TYPE_CHECKING

import click

from bot.commands.audit import with_database

if TYPE_CHECKING:
    from core.base.db import Database

_STATUSES = ("queued", "running", "waiting", "done", "failed", "stopped")
_COUNTING_SECONDS = 2
"""Spent on runs from before an upgrade, in case no worker has counted them yet."""
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _number(text: str) -> int:
    from core.ops.telemetry import outline

    if (number := outline.number(text)) is None:
        raise click.BadParameter("Give a run's number, as `watchbill runs list` shows it.")
    return number


@click.group()
def runs() -> None:
    """List runs, and show what one did and what it cost."""


@runs.command("list")
@click.option("--workspace", "-w", type=str.lower, metavar="NAME", help="Only this workspace.")
@click.option("--kind", type=str.lower, metavar="KIND", help="Such as turn, workflow or approval.")
@click.option("--status", type=click.Choice(_STATUSES, case_sensitive=False), help="Only these.")
@click.option("--agent", type=str.lower, metavar="NAME", help="Only this agent's.")
@click.option("--model", metavar="NAME", help="Only those that mostly used this model, as PROVIDER:NAME.")
@click.option("--person", metavar="NAME", help="Only this person's, by name or id.")
@click.option("--period", metavar="PERIOD", help="Such as today, 24h or 7d.")
@click.option(
    "--before", type=_number, metavar="ID", help="Go on after this run, the last of an earlier list."
)
@click.option("--all", "everything", is_flag=True, help="Also commands, upkeep and children.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many.")
@_as_json
def list_(limit: int, as_json: bool, before: int | None, everything: bool, **typed: str | None) -> None:
    """List the latest work, newest first."""
    from core.ops.figures import report, tally
    from core.ops.run_list import filters, listing, text

    async def work(db: "Database") -> None:
        await tally.catch_up(db, _COUNTING_SECONDS)
        given = {name: value for name, value in typed.items() if value} | ({"all": "1"} if everything else {})
        found = await listing.read(db, await filters.read(db, None, given), limit, before)
        click.echo(_json(list(map(text.record, found.runs))) if as_json else text.table(found.runs))
        if found.missing_before:
            click.echo(report.still_counting(found.missing_before), err=True)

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


def _json(value: object) -> bytes:
    from pydantic_core import to_json

    return to_json(value, indent=2)
