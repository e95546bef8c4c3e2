"""`watchbill manifest`."""

import json

import click


@click.command()
@click.argument("platform", type=click.Choice(["slack"], case_sensitive=False))
@click.option("--name", default="Watchbill", show_default=True, help="The app's name.")
@click.option("--command", default="/watchbill", show_default=True, help="Its slash command.")
@click.option("--url", help="Watchbill's public https address, for events over HTTP instead of Socket Mode.")
@click.option("--plain", is_flag=True, help="Leave out the agent view, which Slack's guests cannot use.")
def manifest(platform: str, name: str, command: str, url: str | None, plain: bool) -> None:
    """Print the manifest to create the chat app from."""
    from adapters.slack.manifest import manifest as slack_manifest
    from bot.settings import load_settings
    from bot.wiring import built_in_commands
    from bot.workspaces import open_workspaces

    settings = load_settings()
    table = built_in_commands(settings)
    of_workflows = table.for_menu(open_workspaces(settings).on_platform("slack"))
    names = [known.name for known in table]
    made = slack_manifest(name, command, names, url, plain=plain, of_workflows=of_workflows)
    click.echo(json.dumps(made, indent=2))
