"""The `watchbill` command."""

from typing import Any

import click

from bot.commands import audit, doctor, manifest, mcp, pause, recall, runs, serve, workspaces
from core.errors import WatchbillError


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
        doctor.doctor,
        manifest.manifest,
        pause.pause,
        pause.unpause,
        mcp.mcp,
        audit.audit,
        runs.runs,
        recall.import_,
        recall.recall,
    ],
)
@click.version_option(package_name="watchbill")
def main() -> None:
    """AI agents that a whole team works with in chat."""
