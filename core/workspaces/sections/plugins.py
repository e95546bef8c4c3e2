"""The keys of workspace.yaml that concern plugins."""

from typing import Any

from pydantic import Field

from core.workspaces.fields import Name, Section


class Plugins(Section):
    """Which plugins a workspace has, and their settings."""

    enabled: tuple[Name, ...] = ()
    """The plugins to load: from its `plugins/`, from that of `_global`, or installed."""
    disabled: tuple[Name, ...] = ()
    """Built-in plugins, tool groups and trigger sources to turn off."""
    config: dict[Name, Any] = Field(default_factory=dict)
    """Each plugin's settings, by its name."""

    def allows(self, name: str) -> bool:
        return name not in self.disabled


class PluginKeys(Section):
    plugins: Plugins = Plugins()
    """Which plugins the workspace has, and their settings."""
