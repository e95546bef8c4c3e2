"""A web site as a source of knowledge: the pages in its sitemap or, if it has none, those that it links to."""

import asyncio
import hashlib
import json
import re
import zlib
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

from protego import Protego
from yarl import URL

from core.base.errors import WatchbillError
from core.content.parsers import format_of
from core.content.web.fetch import Fetched, StatusError, fetch
from core.content.web.guard import parse
from core.engine.knowledge_sources import MAX_DOCUMENTS, SourceFile, Sync

MAX_SITEMAPS = 100
_AGENT = "Watchbill"
_SITEMAP_BYTES = 50 * 2**20
_LONGEST_DELAY_SECONDS = 30
_MOST_FAULTS = 20
_GONE = (404, 410)
_CLOSED = (401, 403)
_DOCUMENT_TYPES = ("text/html", "application/xhtml+xml", "text/markdown", "text/plain", "application/pdf")
_NO_PAGE = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|ico|css|js|json|xml|zip|t?gz|mp4|woff2?|exe|dmg)$", re.IGNORECASE
)


class _Version(NamedTuple):
    digest: str = ""
    listed_at: str = ""
    """The sitemap's `lastmod`."""
    etag: str = ""
    last_modified: str = ""


class _ElsewhereError(WatchbillError):
    """A page redirects to where the sync may not go."""


async def site_source(sync: Sync) -> AsyncIterator[SourceFile]:
    crawl = _Crawl(sync)
    await crawl.begin()
    async for file in crawl.pages():
        yield file


class _Crawl:
    def __init__(self, sync: Sync) -> None:
        self._sync = sync
        self._start = self._top = parse(sync.entry.site or "")
        self._robots = Protego.parse("")

    async def begin(self) -> None:
        """Find where the site is, after any redirect, and what it allows."""
        await self._read_robots()
        if not self._robots.can_fetch(str(self._start), _AGENT):
            raise WatchbillError(
                "The site's robots.txt does not let Watchbill read it. Allow that, or use `git`."
            )
        given, self._start = self._start, URL((await fetch(str(self._start), self._sync.workspace)).url)
        if self._start.origin() != given.origin():
            await self._read_robots()
        # An address such as /docs/ often redirects to a first page below it.
        if not self._is_below(self._start):
            self._top = self._start.with_query(None)
        if self._top.suffix in (".html", ".htm"):
            self._top = self._top.parent
        if self._sync.revision not in ("", str(self._top)):
            raise WatchbillError(f"The site now leads to {self._top}. If it has moved there, change `site`.")
        self._sync.revision = str(self._top)

    async def _read_robots(self) -> None:
        if found := await self._optional(self._start.with_path("/robots.txt")):
            self._robots = await asyncio.to_thread(
                Protego.parse, found.content.decode("utf-8-sig", "replace")
            )

    async def _optional(self, url: URL) -> Fetched | None:
        try:
            return await fetch(str(url), self._sync.workspace)
        except StatusError as error:
            if error.status in (*_GONE, *_CLOSED):
                return None
            raise

    def _is_below(self, url: URL) -> bool:
        return url.authority == self._top.authority and f"{url.path}/".startswith(
            f"{self._top.path.rstrip('/')}/"
        )

    def _may_take(self, url: URL) -> bool:
        is_page = not _NO_PAGE.search(url.path)
        return is_page and self._is_below(url) and bool(self._robots.can_fetch(str(url), _AGENT))

    def _path(self, url: URL) -> str:
        path = (
            url.path.removeprefix(self._top.path.rstrip("/")).removesuffix("/index.html").strip("/")
            or "index"
        )
        return f"{path}?{url.query_string}" if url.query_string else path

    async def _listed(self) -> dict[URL, str]:
        """The pages in the site's sitemaps, each with the time of its last change, if that is given."""
        named = [url for text in self._robots.sitemaps if (url := _address(text, self._top))]
        usual = [self._top / "sitemap.xml", self._top.with_path("/sitemap.xml")]
        sitemaps, pages = list(dict.fromkeys([*named, *usual])), {}
        for sitemap in sitemaps:
            if len(sitemaps) > MAX_SITEMAPS:
                raise WatchbillError(
                    f"The site has over {MAX_SITEMAPS} sitemaps. Take it from `git` instead."
                )
            found = await (
                self._optional(sitemap)
                if sitemap in (*named, *usual)
                else fetch(str(sitemap), self._sync.workspace)
            )
            for tag, text, changed in await asyncio.to_thread(_entries, found.content) if found else ():
                url = _address(text, sitemap)
                if url and tag == "sitemap" and url not in sitemaps:
                    sitemaps.append(url)
                elif url and tag == "url" and self._may_take(url):
                    pages[url] = changed
        return pages

    async def pages(self) -> AsyncIterator[SourceFile]:
        listed = await self._listed()
        waiting, done = deque(listed or [self._start]), set[str]()
        met = {self._path(url) for url in waiting}
        while waiting:
            if len(met) > MAX_DOCUMENTS:
                raise WatchbillError(
                    f"It has over {MAX_DOCUMENTS:,} pages. Give the address of a part of it."
                )
            url = waiting.popleft()
            file = await self._page(url, listed.get(url))
            if file is None or file.path in done:
                continue
            done.add(file.path)
            yield file
            if not listed and file.content and format_of("", file.media_type, file.content) == "html":
                for link in await asyncio.to_thread(_links, file.content, URL(file.link or url)):
                    if self._may_take(link) and self._path(link) not in met:
                        met.add(self._path(link))
                        waiting.append(link)
        if self._sync.faults and not listed:
            # The pages that failed may link to others.
            for path in self._sync.versions.keys() - done:
                yield SourceFile(path, "")

    async def _page(self, url: URL, listed_at: str | None) -> SourceFile | None:
        """Get a page unless it is unchanged, or return None if it is gone. Without a sitemap, its links are needed."""
        kept = SourceFile(self._path(url), "")
        before = _Version(*json.loads(self._sync.versions.get(kept.path) or "[]"))
        # A day alone does not tell of a second change on that day.
        if listed_at and "T" in listed_at and listed_at == before.listed_at:
            return kept
        conditions = {"If-None-Match": before.etag, "If-Modified-Since": before.last_modified}
        headers = {name: value for name, value in conditions.items() if value and listed_at is not None}
        await asyncio.sleep(min(self._robots.crawl_delay(_AGENT) or 0, _LONGEST_DELAY_SECONDS))
        try:
            page = await fetch(str(url), self._sync.workspace, headers=headers, before_redirect=self._stay)
        except WatchbillError as error:
            return self._after_failure(url, error, kept, was_stored=kept.path in self._sync.versions)
        if page.media_type not in _DOCUMENT_TYPES:
            return None
        version = _Version(
            hashlib.sha256(page.content).hexdigest(), listed_at or "", page.etag, page.last_modified
        )
        path = self._path(URL(page.url))
        return SourceFile(
            path, json.dumps(version), page.content, page.content_type, page.url, is_web_page=True
        )

    def _after_failure(
        self, url: URL, error: WatchbillError, kept: SourceFile, *, was_stored: bool
    ) -> SourceFile | None:
        status = error.status if isinstance(error, StatusError) else 0
        if status in _GONE or isinstance(error, _ElsewhereError) or (status in _CLOSED and not was_stored):
            return None
        if status != 304:
            self._sync.faults.append(f"{url}: {error}")
        if len(self._sync.faults) >= _MOST_FAULTS:
            raise WatchbillError(f"I gave up after {_MOST_FAULTS} pages had failed.")
        return kept

    def _stay(self, url: URL) -> None:
        if not self._may_take(url):
            raise _ElsewhereError


def _address(text: str, base: URL) -> URL | None:
    with suppress(WatchbillError):
        return parse(text.strip(), base).with_fragment(None)
    return None


def _entries(content: bytes) -> list[tuple[str, str, str]]:
    """The tag, address and `lastmod` of each entry in a sitemap. Many sites answer with a page, which has none."""
    from lxml import etree  # type: ignore[import-untyped]

    try:
        if content.startswith(b"\x1f\x8b"):
            content = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, _SITEMAP_BYTES)
        root = etree.fromstring(content.strip(), etree.XMLParser(resolve_entities=False))
    except (zlib.error, etree.XMLSyntaxError):
        if b"<urlset" in content or b"<sitemapindex" in content:
            raise WatchbillError("The site's sitemap is damaged or cut short.") from None
        return []
    return [
        (etree.QName(entry).localname, entry.findtext("{*}loc", ""), entry.findtext("{*}lastmod", "").strip())
        for entry in root.iter("{*}url", "{*}sitemap")
    ]


def _links(content: bytes, base: URL) -> list[URL]:
    """Where a page links to. Addresses with a query are left out: searches and calendars have no end of them."""
    from lxml import etree, html

    with suppress(etree.ParserError):
        page = html.document_fromstring(content)
        base = _address(page.xpath("string(//base/@href)") or str(base), base) or base
        found = (_address(text, base) for text in page.xpath("//a/@href"))
        return [url for url in found if url and not url.query_string]
    return []
