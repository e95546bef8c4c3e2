"""`watchbill audit`. Imports wait until a command runs, which keeps --help quick."""

import json
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from core.base.db import Database

_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> datetime:
    if ago := re.fullmatch(r"([0-9]{1,5}) ?([mhd])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise click.BadParameter("Write it like 2026-03-01, 2026-03-01T14:30, 30m, 12h or 7d.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _hash(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", head := text.strip().lower()):
        raise click.BadParameter("Give all 64 characters that `watchbill audit verify` printed.")
    return head


def _workspace(name: str) -> list[str]:
    return [name.lower()]


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--since", type=_moment, metavar="TIME", help="A date or time (UTC), or 30m, 12h, 7d."),
        click.option("--until", type=_moment, metavar="TIME", help="Only entries before this."),
        click.option("--operation", metavar="NAME", help="Such as approval.denied."),
        click.option("--user", metavar="KEY", help="Such as slack:U0123456789."),
        click.option(
            "--workspace", "-w", "workspaces", type=_workspace, metavar="NAME", help="Only this workspace."
        ),
    ):
        command = option(command)
    return command


def with_database(work: Callable[["Database"], Awaitable[None]]) -> None:
    import asyncio

    from bot.services import open_database
    from bot.settings import load_settings

    async def main() -> None:
        async with open_database(load_settings()) as db:
            await work(db)

    asyncio.run(main())


@click.group(invoke_without_command=True)
@_filters
@click.option("--limit", type=click.IntRange(1, 10_000), default=50, show_default=True, help="How many.")
@click.pass_context
def audit(context: click.Context, /, limit: int, **filters: Any) -> None:
    """List, export or verify the audit."""
    if name := context.invoked_subcommand:
        if any(
            context.get_parameter_source(p) is click.core.ParameterSource.COMMANDLINE for p in context.params
        ):
            raise click.UsageError(f"Options of `{name}` go after it. See `watchbill audit {name} --help`.")
        return
    from core.safety.audit.search import latest, line
    from core.safety.audit.store import Filter

    async def work(db: "Database") -> None:
        rows = await latest(db, Filter(**filters), limit)
        click.echo("\n".join(map(line, rows)) or "No entries.")

    with_database(work)


@audit.command()
@_filters
def export(**filters: Any) -> None:
    """Print the entries as JSON Lines, oldest first."""
    from core.safety.audit.search import every, exported
    from core.safety.audit.store import Filter

    async def work(db: "Database") -> None:
        async for row in every(db, Filter(**filters)):
            click.echo(json.dumps(exported(row)))

    with_database(work)


@audit.command()
@click.option(
    "--head", type=_hash, metavar="HASH", help="A head printed earlier. It must still be in the chain."
)
def verify(head: str | None) -> None:
    """Check the hash chain. Exits with 1 if it is broken."""
    from core.safety.audit import chain

    async def work(db: "Database") -> None:
        try:
            found = await chain.verify(db, head)
        except chain.BrokenChainError as error:
            raise click.ClickException(str(error)) from error
        click.echo(f"The audit is intact. Entries: {found.entries}. Erased: {found.erased}.")
        if found.head:
            click.echo(f"Head: {found.head}\nKeep it elsewhere, and pass it as --head next time.")

    with_database(work)
