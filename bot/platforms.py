"""The platforms that workspaces may name, and the workspaces as the settings describe them."""

from bot.settings import Settings
from core.errors import WatchbillError
from core.workspaces import Workspace, Workspaces

ID_PATTERNS = {"slack": r"[BCDGSUW][A-Z0-9]+", "discord": r"[0-9]+", "terminal": r"[^\s#]+"}


def open_workspaces(settings: Settings, *, with_plugins: bool = False) -> Workspaces:
    """Loaded, with the policy applied. Blocks."""
    loader = None
    if with_plugins:
        from bot.wiring import offline_registry, plugins

        loader = plugins.loader(settings, offline_registry)
    workspaces = Workspaces(settings.workspaces, settings.policy, ID_PATTERNS, loader)
    workspaces.load()
    return workspaces


def named_workspace(settings: Settings, name: str) -> Workspace:
    workspaces = open_workspaces(settings)
    if workspace := workspaces.get(name):
        return workspace
    names = ", ".join(known.name for known in workspaces)
    raise WatchbillError(
        f"There is no workspace {name}. Choose from {names}, or run `watchbill init {name}`."
    )
