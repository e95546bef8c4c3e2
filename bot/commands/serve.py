"""The commands that start a process. Imports wait until one runs, which keeps --help quick."""

import select
import sys
from typing import TYPE_CHECKING

import click

from bot.garbage import share_one_heap, uncollected_imports

if TYPE_CHECKING:
    from adapters.terminal.session import ChatOptions
    from bot.settings import Settings


def _serve(
    settings: "Settings",
    *,
    gateway: bool = False,
    worker: bool = False,
    chat_options: "ChatOptions | None" = None,
) -> None:
    share_one_heap()
    # httpx would load its command line, with rich and pygments: 4 MB. It does without, if that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    with uncollected_imports():
        import uvloop

        from bot.app import App, Roles

    roles = Roles(gateway, worker, chat_options)
    uvloop.run(App(settings, roles, click.get_current_context().obj or ()).run())


def _input_is_empty() -> bool:
    """Whether standard input is at its end, as under Compose or systemd. An open pipe may yet bring something."""
    if sys.stdin.isatty() or not select.select([sys.stdin], [], [], 0)[0]:
        return False
    return not sys.stdin.buffer.peek(1)  # type: ignore[union-attr]


@click.command()
def up() -> None:
    """Run everything. With no chat tokens, open the terminal chat."""
    from adapters.platforms import TOKEN_VARIABLES
    from bot.first_start import opening_workspace
    from bot.settings import load_settings

    settings = load_settings()
    if settings.has_platform:
        _serve(settings, gateway=True, worker=True)
    elif _input_is_empty():
        raise click.ClickException(
            f"No chat platform is set up, and there is no terminal to chat in. Set {TOKEN_VARIABLES}."
        )
    else:
        click.get_current_context().invoke(chat, workspace=opening_workspace(settings))


@click.command()
def gateway() -> None:
    """Only listen to the chat platforms, and store what they send."""
    from bot.settings import load_settings

    _serve(load_settings(), gateway=True)


@click.command()
def worker() -> None:
    """Only do the work that gateways have stored."""
    from bot.settings import load_settings

    _serve(load_settings(), worker=True)


@click.command()
@click.argument("message", nargs=-1)
@click.option("-w", "--workspace", default="default", help="The workspace to talk to.")
@click.option("-t", "--thread", help="Start or resume the thread of this name.")
def chat(message: tuple[str, ...], workspace: str, thread: str | None) -> None:
    """Chat in the terminal.

    Each piped line is a message. With MESSAGE, whatever is piped is added to it, and one answer is printed.
    """
    from adapters.terminal.session import ChatOptions
    from bot.settings import load_settings

    _serve(
        load_settings(),
        worker=True,
        chat_options=ChatOptions(workspace.lower(), thread, " ".join(message) or None),
    )


@click.command()
@click.option(
    "--wait",
    type=click.IntRange(min=0),
    default=0,
    metavar="SECONDS",
    help="Keep trying for this long while PostgreSQL is out of reach.",
)
def migrate(wait: int) -> None:
    """Bring the database's schema up to date. Every command that opens it does so too."""
    import asyncio
    import time

    from bot.services import open_database
    from bot.settings import load_settings
    from core.base.db import DatabaseDownError

    async def run() -> None:
        async with open_database(load_settings()):
            click.echo("The schema is up to date.")

    deadline, said = time.monotonic() + wait, ""
    while True:
        try:
            return asyncio.run(run())
        except DatabaseDownError as error:
            if time.monotonic() >= deadline:
                raise
            if str(error) != said:
                said = str(error)
                click.echo(f"Still trying. {said}", err=True)
            time.sleep(1)
