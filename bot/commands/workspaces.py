"""`watchbill init`, `check` and `schema`. Imports wait until a command runs, which keeps --help quick."""

import click

_CHANNELS = "List the workspace's channels in workspace.yaml."
_DESK_STEPS = (
    "In workspace.yaml, name the help channels under `listen`, and who takes over under `escalate_to`.",
    "Put your documents in its knowledge folder, or name a repository or a site under `knowledge`.",
)
_FIRST_STEPS = {
    "team": (
        _CHANNELS,
        "Edit the agents and workflows. Delete those that you do not need, with their cases.",
    ),
    "oncall": (
        "In workspace.yaml, name the incident channel, and follow the comments to connect your alerts and systems.",
        "Put your runbooks in its knowledge folder.",
    ),
    "data": (_CHANNELS, "Run `watchbill doctor`, which says whether the sandbox works on this machine."),
    "helpdesk": _DESK_STEPS,
    "community": _DESK_STEPS,
}


@click.command()
@click.argument("name")
@click.option(
    "--template",
    type=click.Choice([*_FIRST_STEPS, "demo"], case_sensitive=False),
    default="team",
    show_default=True,
    help="team has four agents and three workflows. oncall takes an alert to its post-mortem. "
    "data makes charts of spreadsheets. helpdesk answers from your documents. "
    "community is a support forum for a big public server. demo has an imaginary shop to practise on.",
)
def init(name: str, template: str) -> None:
    """Start a workspace with agents to edit."""
    from bot.schemas import write_schemas
    from bot.settings import load_settings
    from core.workspaces.templates import create_workspace, template_folder

    folder, created = create_workspace(load_settings().workspaces, name, template)
    write_schemas(folder.parent)
    if template != "team" and not any(path.parent == folder for path in created):
        click.echo(
            f"{folder} keeps its own workspace.yaml, so it may lack this template's settings and limits. "
            f"Copy them from {template_folder(template) / 'workspace.yaml'}, or choose another name."
        )
    if not created:
        click.echo(f"{folder} already has every template. Your files are unchanged.")
        return
    click.echo(f"Created in {folder}:")
    for path in created:
        click.echo(f"  {path.relative_to(folder)}")
    testing = f"`watchbill eval -w {folder.name}` tries the cases in its evals folder on your model."
    if template == "demo":
        click.echo(f"\nNext: run `watchbill chat -w {folder.name}`.\n{testing}")
        return
    first, second = _FIRST_STEPS[template]
    click.echo(f"\nNext:\n  1. {first}\n  2. {second}")
    click.echo("  3. Run `watchbill check`. A running Watchbill picks up edits by itself.")
    click.echo(f"  4. {testing} Add your own.")
    if template == "community" and folder.name.lower() != "default":
        click.echo(
            "\nDirect messages go to the workspace `default`. "
            "To turn them away, set `direct_messages: false` there too."
        )


@click.command()
def check() -> None:
    """Find mistakes in the workspaces' files and the policy."""
    import asyncio

    from bot.evals.check import case_problems
    from bot.settings import load_settings
    from bot.wiring import offline_registry
    from bot.workspaces import open_workspaces
    from core.evals.loading import load_suite
    from core.ops.mistakes import find_problems
    from core.plugins.workspace_plugins import plugins_of

    settings = load_settings()
    workspaces = open_workspaces(settings, with_plugins=True)
    root = workspaces.root
    found = asyncio.run(find_problems(offline_registry(settings, workspaces), workspaces))
    extensions = click.get_current_context().obj or ()
    suites = {workspace.name: load_suite(workspace) for workspace in workspaces}
    found += [p for w in workspaces for p in case_problems(settings, w, suites[w.name], extensions)]
    if problems := dict.fromkeys(found):
        for problem in problems:
            click.echo(str(problem))
        raise SystemExit(1)
    for workspace in workspaces:
        default = workspace.default_agent
        agents = [a.name + (" (default)" if a == default else "") for a in workspace.agents]
        channels = list(dict.fromkeys([*workspace.config.channels, *workspace.config.listen]))
        if workspace is workspaces.default:
            channels.append("any that no workspace claims")
        click.echo(f"{workspace.name}\n  agents: {', '.join(agents)}")
        click.echo(f"  channels: {', '.join(channels) or 'none yet'}")
        extras: dict[str, list[str]] = {
            "listens in": list(workspace.config.listen),
            "knowledge from": list(workspace.config.knowledge),
            "workflows": list(workspace.workflows),
            "triggers": list(workspace.config.triggers),
            "skills": list(workspace.skills),
            "plugins": [
                name for name in workspace.config.plugins.enabled if name in plugins_of(workspace).loaded
            ],
            "MCP servers": [name for name, server in workspace.mcp_servers.items() if server.enabled],
            "hooks": list(dict.fromkeys(hook.event for hook in workspace.hooks)),
            "limited by the policy": list(workspace.allowance.model_dump(exclude_none=True)),
        }
        for title, names in extras.items():
            if names:
                click.echo(f"  {title}: {', '.join(names)}")
        if cases := suites[workspace.name].cases:
            click.echo(f"  cases: {len(cases):,}")
    if root.exists():
        click.echo(f"No problems in {root}.")
    else:
        click.echo(f"{root} does not exist yet. `watchbill init NAME` starts a workspace there.")


@click.command()
@click.argument(
    "kind", type=click.Choice(["agent", "workspace", "workflow", "policy", "case"], case_sensitive=False)
)
def schema(kind: str) -> None:
    """Print the JSON Schema of an agent, a workflow, a case, workspace.yaml or the policy."""
    from bot.schemas import schema_text

    click.echo(schema_text(kind), nl=False)
