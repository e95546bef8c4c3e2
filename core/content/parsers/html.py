"""HTML as Markdown."""

_UNREAD = ["head", "script", "style", "template", "svg", "nav", "iframe"]


def from_html(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import ATX, MarkdownConverter

    page = BeautifulSoup(html, "lxml")
    title = page.head.title.get_text(" ", strip=True) if page.head and page.head.title else ""
    for element in page.find_all(_UNREAD):
        element.extract()
    for picture in page.find_all("img"):
        picture.replace_with(f"[Picture: {picture['alt']}]" if picture.get("alt") else "")
    converter = MarkdownConverter(
        heading_style=ATX,
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
    )
    text = converter.convert_soup(page).strip()
    return text if title in text else f"# {title}\n\n{text}"


def main_text(html: str) -> str:
    """A web page as Markdown, without its menus, banners and footers, and without the addresses of its own links."""
    import lxml.html  # type: ignore[import-untyped]
    import trafilatura
    from trafilatura.settings import Extractor

    page = lxml.html.document_fromstring(html.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    title = " ".join((page.findtext(".//title") or "").split())
    for anchor in page.xpath("//a[starts-with(@href, '#') and string-length(normalize-space()) < 2]"):
        anchor.drop_tree()
    for anchor in page.xpath("//a[not(starts-with(@href, 'http'))]"):
        anchor.drop_tag()
    options = Extractor(output_format="markdown", formatting=True, links=True, comments=False, recall=True)
    # Below its usual minimum, it would take all the text of a short page, and run its lines together.
    options.min_extracted_size = 1
    text = trafilatura.extract(page, options=options) or ""
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text
