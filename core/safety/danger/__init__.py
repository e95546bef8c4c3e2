"""Reads the commands, code and queries in a tool call: what is dangerous, and how far a grant for it may reach.

It only ever parses.
"""

from core.safety.danger.arguments import dangers
from core.safety.danger.scopes import EXACT, Extent, extent

__all__ = ["EXACT", "Extent", "dangers", "extent"]
