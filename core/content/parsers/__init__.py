"""Turns files that nobody vouches for into Markdown or outlines, and pictures into what a model can take."""

from core.content.parsers.formats import MAX_BYTES, MAX_ORIGINAL_BYTES, LockedError, format_of
from core.content.parsers.outlines import Outline
from core.content.parsers.process import Unread, extract, extract_each, in_child, outline, shrink

__all__ = [
    "MAX_BYTES",
    "MAX_ORIGINAL_BYTES",
    "LockedError",
    "Outline",
    "Unread",
    "extract",
    "extract_each",
    "format_of",
    "in_child",
    "outline",
    "shrink",
]
