"""All that a plugin may import from Watchbill. These names stay from release to release; the modules do not."""

from core.plugins.interface import (
    Context,
    Erasure,
    Event,
    Exchange,
    Found,
    Look,
    MemoryProvider,
    Plugin,
    PluginError,
)

__all__ = [
    "Context",
    "Erasure",
    "Event",
    "Exchange",
    "Found",
    "Look",
    "MemoryProvider",
    "Plugin",
    "PluginError",
]
