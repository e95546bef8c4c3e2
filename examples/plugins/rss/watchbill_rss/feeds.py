"""Fetches and parses a feed. Nothing here knows of Watchbill but its error."""

import hashlib
import io
import time
from dataclasses import dataclass

import feedparser
import httpx

from core.plugins import PluginError

MAX_BYTES = 5_000_000
MAX_ENTRIES = 500


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    link: str
    published: str
    summary: str


def fetch(url: str, token: str | None) -> list[Entry]:
    """Newest first. It blocks, which is fine: Watchbill gives a plain function a thread."""
    headers, body = {"Authorization": f"Bearer {token}"} if token else {}, bytearray()
    try:
        with httpx.stream("GET", url, headers=headers, timeout=20) as response:
            if response.status_code != 200:
                raise PluginError(f"The feed answered {response.status_code}. Check its `url` and `token`.")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise PluginError(f"The feed has over {MAX_BYTES:,} bytes.")
    except httpx.HTTPError as error:
        raise PluginError(f"The feed cannot be reached ({type(error).__name__}). Check its `url`.") from None
    # As a stream, since feedparser would take a short body for a file's name.
    parsed = feedparser.parse(io.BytesIO(body), response_headers=dict(response.headers))
    if not parsed.get("version"):
        raise PluginError("That is not an RSS or Atom feed. Check its `url`.")
    return sorted(map(_entry, parsed.entries), key=lambda entry: entry.published, reverse=True)[:MAX_ENTRIES]


def _entry(item: feedparser.FeedParserDict) -> Entry:
    title, link = " ".join(item.get("title", "(no title)").split())[:200], item.get("link", "")
    when = item.get("published_parsed") or dict(item).get("updated_parsed")
    return Entry(
        id=hashlib.sha256((item.get("id") or link + title).encode()).hexdigest()[:16],
        title=title,
        link=link,
        published=time.strftime("%Y-%m-%d %H:%M UTC", when) if when else "",
        summary=item.get("summary", "")[:1000],
    )
