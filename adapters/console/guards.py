"""What keeps other sites, and floods, from acting through the console."""

import hmac
import time
from collections import deque
from urllib.parse import urlsplit

from aiohttp import web
from cachetools import TTLCache

from adapters.console.errors import PageError

MAX_FORM_BYTES = 16 * 1024
REQUESTS_PER_MINUTE = 300
ACTIONS_PER_MINUTE = 30
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # No path is ever sent. Under `no-referrer`, a browser would also hide the origin of our own forms.
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}
_NOT_OURS = (
    "That form did not come from this console, so nothing was done. Open the page again, and repeat it there."
)


def form_token(cookie: str) -> str:
    """What a form must carry. Another site can neither read the cookie nor a page."""
    return hmac.new(cookie.encode(), b"form", "sha256").hexdigest()


async def read_form(request: web.Request, public_url: str | None) -> dict[str, str]:
    """The fields of a form that a browser sent from one of our pages."""
    if not _is_same_origin(request, public_url):
        raise PageError(403, "Refused", _NOT_OURS)
    if not request.body_exists:
        return {}
    try:
        if request.content_type != "application/x-www-form-urlencoded":
            raise ValueError(request.content_type)
        fields = await request.clone(client_max_size=MAX_FORM_BYTES).post()
    except web.HTTPRequestEntityTooLarge:
        raise PageError(
            413, "Too much text", f"A form holds {MAX_FORM_BYTES // 1024} KiB. Shorten it."
        ) from None
    except (ValueError, LookupError):
        raise PageError(400, "That is no form", "Open the page again, and use its buttons.") from None
    return {name: str(value) for name, value in fields.items()}


def require_token(given: str, cookie: str) -> None:
    if not hmac.compare_digest(given.encode(errors="replace"), form_token(cookie).encode()):
        raise PageError(403, "Refused", _NOT_OURS)


def _is_same_origin(request: web.Request, public_url: str | None) -> bool:
    # Browsers send this only to HTTPS and localhost.
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    origin = request.headers.get("Origin")
    return origin is None or origin.partition("://")[2] in {
        request.host,
        urlsplit(public_url or "").netloc,
    } - {""}


class RateLimit:
    """Counts each person's requests of the last minute, in this process."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._per_minute = per_minute
        self._what = what
        self._times: TTLCache[str, deque[float]] = TTLCache(10_000, 60)

    def count(self, person: str) -> None:
        now, times = time.monotonic(), self._times.get(person, deque(maxlen=self._per_minute))
        if len(times) == self._per_minute and now - times[0] < 60:
            advice = (
                f"The console takes {self._per_minute} {self._what} a minute from one person. Wait a minute."
            )
            raise PageError(429, "Too many requests", advice)
        times.append(now)
        self._times[person] = times
