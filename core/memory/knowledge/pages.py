"""Makes a file's Markdown ready for the index: its title, its link and its pieces."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import yaml
from frontmatter.default_handlers import YAMLHandler

from core.memory.knowledge.chunks import chunks
from core.workspaces.secrets import Redactor

_TITLE_CHARACTERS = 200
_FRONT_MATTER_CHARACTERS = 20_000
_READERS_NOTE = re.compile(r"\[.*\]\n\n")
"""What a reader put above the file's own text, such as the encoding that it assumed."""
_FIRST_HEADING = re.compile(r"\A(?:(?!```).*\n){0,10}?(?:# +(.+)|(\S.*)\n={3,}$)", re.MULTILINE)


@dataclass(frozen=True)
class Page:
    title: str
    link: str | None
    text: str
    pieces: list[str]
    """Each begins with the headings above it."""


def page_of(markdown: str, link: str | None, redactor: Redactor) -> Page:
    """Read a document. Its front matter's `title` and `url` count before its first heading and `link`. This blocks."""
    # Before cutting, or half a secret would pass.
    markdown = redactor.redact(markdown)
    note = found[0] if (found := _READERS_NOTE.match(markdown)) else ""
    keys, text = _front_matter(markdown.removeprefix(note))
    heading = _FIRST_HEADING.match(text)
    title = keys.get("title") or (heading and (heading[1] or heading[2])) or ""
    if url := keys.get("url"):
        with suppress(ValueError):
            address = urljoin(link or "", url)
            link = address if re.match("https?://", address) else link
    if summary := keys.get("description"):
        text = f"{summary}\n\n{text}"
    text = note + (text or title)
    return Page(title.strip()[:_TITLE_CHARACTERS], link and redactor.redact(link), text, chunks(text))


def _front_matter(markdown: str) -> tuple[dict[str, str], str]:
    """Split off the keys. What only looks like front matter, such as text between two rules, stays in the text."""
    handler, markdown = YAMLHandler(), markdown.strip()
    with suppress(ValueError, yaml.YAMLError, RecursionError):
        head, text = handler.split(markdown) if handler.detect(markdown) else ("", "")
        keys: Any = len(head) <= _FRONT_MATTER_CHARACTERS and handler.load(head, Loader=yaml.BaseLoader)
        if isinstance(keys, dict):
            return {key.lower(): value for key, value in keys.items() if isinstance(value, str)}, text.strip()
    return {}, markdown
