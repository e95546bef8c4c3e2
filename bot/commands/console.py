"""`watchbill console`. Imports wait until the command runs, which keeps --help quick."""

from typing import TYPE_CHECKING

import click

from bot.commands.audit import with_database

if TYPE_CHECKING:
    from core.base.db import Database


@click.command()
@click.option("--sign-out-all", is_flag=True, help="End everyone's sign-ins and unused links instead.")
def console(sign_out_all: bool) -> None:
    """Print a link that signs the operator in to the web console."""
    with_database(_sign_out_all if sign_out_all else _print_link)


async def _print_link(db: "Database") -> None:
    from bot.settings import load_settings
    from bot.wiring.console import address_of
    from core.ops.console import sign_ins

    address = await address_of(load_settings()).find(db, needs_gateway=False)
    link, statements = sign_ins.new_link(address, sign_ins.AS_OPERATOR)
    await db.batch(*statements)
    click.echo(link)
    click.echo("It works once, for ten minutes.", err=True)


async def _sign_out_all(db: "Database") -> None:
    from bot.settings import load_settings
    from bot.workspaces import open_workspaces
    from core.chat import OPERATOR
    from core.ops.console import store
    from core.safety.audit import Audit
    from core.workspaces.secrets import Redactor

    entries = [
        Audit(Redactor()).entry("console.sign_out", "everyone", user=OPERATOR, workspace=workspace.name)
        for workspace in open_workspaces(load_settings())
    ]
    await db.batch(store.end_all(None), *entries)
    click.echo("Everyone is signed out.")
