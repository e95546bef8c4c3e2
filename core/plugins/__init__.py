"""The public Python interface: all that a plugin may import from Watchbill.

These names stay from release to release, and the modules do not. `pages/` is the built-in plugin. Start reading
at `interface.py`, and then at `registration.py`.
"""

from core.plugins.interface import (
    Context,
    Document,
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
    "Document",
    "Erasure",
    "Event",
    "Exchange",
    "Found",
    "Look",
    "MemoryProvider",
    "Plugin",
    "PluginError",
]
