"""A report's Markdown as a page that runs nothing and loads nothing."""

import re
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it.token import Token

# Inline styles are safe here: a report cannot write any, and a style could fetch nothing.
HEADERS = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow, noarchive",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PAGE = """<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main dir="auto">
<h1>{title}</h1>
{body}</main>
<footer>{footer}</footer>
</body>
</html>
"""
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def render(title: str, markdown: str, footer: str) -> str:
    """Blocks."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.add_render_rule("image", _image_as_link)
    parser.validateLink = lambda url: bool(re.match(r"https?://|mailto:", url, re.IGNORECASE))  # type: ignore[method-assign]
    tokens = parser.parse(markdown)
    if tokens and tokens[0].tag == "h1" and tokens[1].content.casefold() == title.casefold():
        del tokens[:3]
    _tick_boxes(tokens)
    body = parser.renderer.render(tokens, parser.options, {})
    body = body.replace("<table>", '<div class="wide"><table>').replace("</table>", "</table></div>")
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return _PAGE.format(title=escape(title), style=style, body=body, footer=escape(footer))


def _image_as_link(_: Any, tokens: list["Token"], index: int, *__: Any) -> str:
    image = tokens[index]
    return f'<a href="{escape(str(image.attrs["src"]))}">Image: {escape(image.content or "open")}</a>'


def _tick_boxes(tokens: list["Token"]) -> None:
    for item, inline in zip(tokens, tokens[2:], strict=False):
        if item.type == "list_item_open" and inline.children and inline.children[0].type == "text":
            text = inline.children[0].content
            inline.children[0].content = _BOXES.get(text[:4], text[:4]) + text[4:]
