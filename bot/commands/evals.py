"""`watchbill eval`. Imports wait until the command runs, which keeps --help quick."""

from pathlib import Path

import click

from bot.garbage import uncollected_imports
from core.base.errors import WatchbillError

MAX_REPEAT, MAX_CONCURRENCY = 100, 200


class _NoVerdictError(click.ClickException):
    """A script can tell this from cases that have failed."""

    exit_code = 2


def _model(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    from core.models.options import ModelOptions

    try:
        return None if name is None else ModelOptions(model=name).model
    except ValueError:
        raise click.BadParameter("write openai:NAME, anthropic:NAME or local:NAME") from None


@click.command("eval")
@click.argument("cases", nargs=-1)
@click.option("-w", "--workspace", default="default", help="The workspace whose cases to run.")
@click.option("--repeat", type=click.IntRange(1, MAX_REPEAT), default=1, help="How often to run each case.")
@click.option("--model", callback=_model, help="Use this model in place of all the workspace's.")
@click.option(
    "--judge", callback=_model, help="The model for `judge`. Unset: --model, or else the reasoning model."
)
@click.option(
    "--against", metavar="GIT_REF", help="Also run the cases on the workspace as it is in this commit."
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, MAX_CONCURRENCY),
    help="How many cases run at once. Unset: 32, or 1 with a local: model.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each answer and call, and no table.")
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file."
)
@click.option("--save-tools", is_flag=True, help="Only save the MCP servers' lists of tools, for CI.")
def eval_(
    *,
    cases: tuple[str, ...],
    workspace: str,
    repeat: int,
    model: str | None,
    judge: str | None,
    against: str | None,
    concurrency: int | None,
    as_json: bool,
    junit: Path | None,
    save_tools: bool,
) -> None:
    """Run a workspace's cases with the real model and recorded tool results.

    CASES are names or globs. Without any, all are run. It exits with 1 if a case fails, and else with 2 if one could
    not be run.
    """
    with uncollected_imports():
        from functools import partial

        from bot.evals import command
        from bot.evals.session import Options
        from bot.evals.start import run_until_stopped
        from bot.settings import load_settings
        from core.evals import render

    options = Options(repeat, model, judge, concurrency)
    try:
        settings = load_settings()
        if save_tools:
            click.echo(run_until_stopped(settings, partial(command.save_tools, settings, workspace)))
            return
        # Before any model is paid for, and so that an older file cannot pass for this eval's.
        _write(junit, b"")
        work = partial(command.evaluate, settings, workspace, cases, against, options)
        report, before = run_until_stopped(settings, work)
    except WatchbillError as error:
        raise _NoVerdictError(str(error)) from error
    shown = (report, before, against or "")
    click.echo(render.as_json(*shown) if as_json else "\n".join(render.table(*shown)))
    _write(junit, render.as_junit(report))
    raise SystemExit(1 if report.count("failed") else 2 if report.count("error") else 0)


def _write(path: Path | None, content: bytes) -> None:
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise _NoVerdictError(f"Cannot write {path}: {error.strerror}.") from error
