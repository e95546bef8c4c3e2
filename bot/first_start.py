"""Gives a newcomer something to try: the `demo` workspace, with its imaginary shop."""

from contextlib import suppress

from bot.schemas import write_schemas
from bot.settings import Settings
from bot.workspaces import open_workspaces
from core.base.errors import WatchbillError
from core.workspaces import Workspace, WorkspaceConfig
from core.workspaces.templates import create_workspace

DEMO = "demo"


def opening_workspace(settings: Settings) -> str:
    """Name the workspace in which `watchbill up` opens the terminal chat.

    That is the demo for as long as nothing else is set up. Only the very first start creates it, so it stays
    away once it is deleted.
    """
    workspaces = open_workspaces(settings)
    if any(workspace.name != DEMO and _is_set_up(workspace) for workspace in workspaces):
        return "default"
    if workspaces.get(DEMO):
        return DEMO
    if not (settings.data_dir / "terminal").exists():
        # A folder that cannot be written is no reason to refuse the chat.
        with suppress(WatchbillError):
            create_workspace(settings.workspaces, DEMO, template=DEMO)
            write_schemas(settings.workspaces)
            return DEMO
    return "default"


def _is_set_up(workspace: Workspace) -> bool:
    """Whether someone has set the workspace up. As it ships, `default` has a description and nothing else."""
    as_shipped = WorkspaceConfig(description=workspace.config.description)
    has_settings = workspace.config.model_dump() != as_shipped.model_dump()
    other_files = workspace.file_digests.keys() - {"workspace.yaml", "policy"}
    return workspace.name != "default" or has_settings or bool(other_files)
