"""Turns files that nobody vouches for into Markdown or profiles, and pictures into what a model can take."""

from core.content.parsers.formats import MAX_BYTES, MAX_ORIGINAL_BYTES, LockedError, format_of
from core.content.parsers.process import Unread, extract, extract_each, in_child, profile, shrink
from core.content.parsers.profiles import Profile

__all__ = [
    "MAX_BYTES",
    "MAX_ORIGINAL_BYTES",
    "LockedError",
    "Profile",
    "Unread",
    "extract",
    "extract_each",
    "format_of",
    "in_child",
    "profile",
    "shrink",
]
