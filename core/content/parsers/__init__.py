"""Turns files that nobody vouches for into Markdown, and pictures into what a model can take."""

from core.content.parsers.formats import MAX_BYTES, LockedError, format_of
from core.content.parsers.process import Unread, extract, extract_each, in_child, shrink

__all__ = ["MAX_BYTES", "LockedError", "Unread", "extract", "extract_each", "format_of", "in_child", "shrink"]
