"""Opens the workspaces that the settings describe."""

from functools import cache

from adapters.platforms import PLATFORMS
from bot.settings import Settings
from core.base.errors import WatchbillError
from core.workspaces import Workspace, Workspaces

ID_PATTERNS = {platform.name: platform.id_pattern for platform in PLATFORMS} | {"terminal": r"[^\s#]+"}
_PLATFORM_VARIABLES = tuple(f"{platform.name.upper()}_*" for platform in PLATFORMS)


def open_workspaces(settings: Settings, *, with_plugins: bool = False) -> Workspaces:
    """Load the workspaces, with the policy applied. This blocks."""
    loader, commands = None, None
    if with_plugins:
        from bot.wiring import built_in_commands, offline_registry, plugins

        loader = plugins.loader(settings, offline_registry)
        commands = cache(lambda: built_in_commands(settings).names)
    workspaces = Workspaces(
        settings.workspaces, settings.policy, ID_PATTERNS, loader, _PLATFORM_VARIABLES, commands
    )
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
