import re
from itertools import pairwise

from tests.docs.generate import documents
from tests.docs.pages import PAGES, README, tokens
from tests.harness import ROOT

MANUAL = ROOT / "docs"


def links(page):
    """Each as a file and an anchor."""
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [token.attrs["href"].partition("#") for token in inline if token.type == "link_open"]
    return [
        ((page.parent / (path or page.name)).resolve(), at) for path, _, at in targets if "://" not in path
    ]


def anchors(page):
    """As GitHub makes them."""
    headings = [text.content for mark, text in pairwise(tokens(page)) if mark.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_linked(page):
    return {path for path, _ in links(page) if path in PAGES}


def test_the_generated_documents_are_current():
    stale = [path.name for path, text in documents().items() if path.read_text() != text]
    assert not stale, "Run: python -m tests.docs.generate"


def test_every_link_leads_to_a_file_and_its_heading():
    broken = [
        f"{page.relative_to(ROOT)}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_every_chapter_and_the_chapters_every_other_page():
    chapters = set(MANUAL.glob("*.md"))
    assert chapters - pages_linked(README) == set()
    assert set(MANUAL.rglob("*.md")) - chapters.union(*map(pages_linked, chapters)) == set()
