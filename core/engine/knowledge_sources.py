"""What a source of knowledge is: a place whose documents are listed now and then, and read if they have changed."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field

from core.workspaces import Workspace
from core.workspaces.sections.knowledge import KnowledgeEntry

MAX_DOCUMENTS = 20_000
"""In one source."""


@dataclass(frozen=True)
class SourceFile:
    path: str
    """Names it within its source."""
    version: str
    """Changes whenever the file does."""
    content: bytes | None = None
    """None keeps the copy that is stored."""
    media_type: str = ""
    link: str | None = None
    is_web_page: bool = False
    """Whether it has menus and footers around its main text."""


@dataclass
class Sync:
    """One pass over a source."""

    workspace: Workspace
    entry: KnowledgeEntry
    versions: Mapping[str, str]
    """Of the files that are stored, by path."""
    revision: str = ""
    """What the last whole pass left, such as a commit. The source may set it for the next."""
    faults: list[str] = field(default_factory=list)
    """The source adds a sentence for each file that it could not get."""


KnowledgeSource = Callable[[Sync], AsyncIterator[SourceFile]]
"""Yields every file that the source has. Raises `WatchbillError` if it cannot list them all."""
