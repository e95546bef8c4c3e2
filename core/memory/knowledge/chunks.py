"""Cuts Markdown into pieces that can be understood alone."""

from collections.abc import Iterator

from markdown_it import MarkdownIt

from core.base.errors import WatchbillError

CHUNK_CHARACTERS = 1000
MAX_CHARACTERS = 2_000_000
_HEADING_CHARACTERS = 100
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def chunks(markdown: str) -> list[str]:
    """Cut Markdown into chunks. Each begins with the headings above it, and none spans a heading. This blocks."""
    if len(markdown) > MAX_CHARACTERS:
        raise WatchbillError(f"It has over {MAX_CHARACTERS:,} characters. Split it into several files.")
    found = []
    for headings, body in _sections(markdown):
        path = " > ".join(heading[:_HEADING_CHARACTERS] for heading in headings)
        found += [f"{path}\n{piece}".strip() for piece in _pieces(body)]
    if not any(found):
        raise WatchbillError("It has no text. If it is a scan, run it through OCR first.")
    return [chunk for chunk in found if chunk]


def _sections(markdown: str) -> Iterator[tuple[list[str], str]]:
    """Split Markdown at its headings.

    A heading with nothing of its own is left to the sections below it, if there are any.
    """
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    tokens = MarkdownIt().disable("inline").parse(markdown)
    above: dict[int, str] = {}
    start = 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, body = int(token.tag[1]), "\n".join(lines[start : token.map[0]]).strip()
            if body or level <= max(above, default=0):
                yield list(above.values()), body
            above = {higher: title for higher, title in above.items() if higher < level}
            above[level], start = tokens[index + 1].content, token.map[1]
    yield list(above.values()), "\n".join(lines[start:]).strip()


def _pieces(body: str) -> Iterator[str]:
    start = 0
    while len(body) - start > CHUNK_CHARACTERS:
        limit = start + CHUNK_CHARACTERS
        places = ((body.rfind(mark, start + CHUNK_CHARACTERS // 2, limit), mark) for mark in _BREAKS)
        end = next((place + len(mark) for place, mark in places if place >= 0), limit)
        yield body[start:end].strip("\n")
        start = end
    yield body[start:].strip("\n")
