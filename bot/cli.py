"""The `watchbill` command."""

import os
from typing import Any

import click

from bot.commands import (
    audit,
    backup,
    console,
    doctor,
    evals,
    learned,
    manifest,
    mcp,
    merge_gate,
    pause,
    recall,
    rekey,
    runs,
    serve,
    workspaces,
)
from core.base.errors import WatchbillError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WatchbillError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[
        serve.up,
        serve.chat,
        serve.gateway,
        serve.worker,
        serve.migrate,
        workspaces.init,
        workspaces.check,
        workspaces.schema,
        evals.eval_,
        doctor.doctor,
        manifest.manifest,
        pause.pause,
        pause.unpause,
        backup.backup,
        backup.restore,
        rekey.rekey,
        mcp.mcp,
        merge_gate.merge_gate,
        audit.audit,
        runs.runs,
        console.console,
        recall.import_,
        recall.recall,
        learned.learned,
    ],
)
@click.version_option(package_name="watchbill")
def main() -> None:
    """AI agents that a whole team works with in chat."""
    from bot.env_file import env_file
    from bot.network import network_environment

    os.environ.update(network_environment(os.environ, env_file()))
