"""One GET, within limits, with the guard asked before every connection."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from core.base.errors import WatchbillError
from core.base.http import BlockedError, Connector, http_session, read_at_most
from core.base.network import proxy_for
from core.content.parsers import MAX_BYTES
from core.content.web.guard import Guard, Resolver, host_of, parse, system_resolver
from core.workspaces import Workspace

MAX_REDIRECTS = 10
MAX_SECONDS = 60

_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Watchbill)"}
_CURES = {
    401: "It needs a sign-in. Upload a copy instead.",
    403: "It needs a sign-in, or turns programs away. Upload a copy instead.",
    407: "The proxy needs a user name and password in HTTP_PROXY and HTTPS_PROXY.",
    429: "Try again later.",
}


@dataclass(frozen=True)
class Fetched:
    url: str
    """After any redirects."""
    media_type: str
    content: bytes
    charset: str | None = None
    etag: str = ""
    last_modified: str = ""

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset={self.charset}" if self.charset else self.media_type


class StatusError(WatchbillError):
    """The server answered, but not with the page."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class _Pinned(AbstractResolver):
    """Gives the addresses that the guard passed, so that no second look-up can answer differently."""

    def __init__(self, addresses: Sequence[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass


async def fetch(
    url: str,
    workspace: Workspace,
    *,
    before_redirect: Callable[[URL], None] | None = None,
    headers: Mapping[str, str] = {},
    resolve: Resolver = system_resolver,
    seconds: float = MAX_SECONDS,
) -> Fetched:
    """Get a page.

    Raises `WatchbillError`, as `before_redirect` may. The caller decides whether to ask a person first.
    """
    guard, target = Guard(workspace.config.web.private_hosts, resolve), parse(url)
    # Some sites set a cookie and redirect to themselves. It lasts for this fetch only.
    cookies = aiohttp.CookieJar()
    try:
        async with asyncio.timeout(seconds):
            for _ in range(MAX_REDIRECTS + 1):
                answer = await _get(target, guard, cookies, headers)
                if isinstance(answer, Fetched):
                    return answer
                target = parse(answer, target)
                if before_redirect:
                    before_redirect(target)
    except (TimeoutError, aiohttp.ClientError) as error:
        raise failure(target, error) from error
    raise WatchbillError(f"The URL redirects more than {MAX_REDIRECTS} times. Give the page's final address.")


async def _get(
    url: URL, guard: Guard, cookies: aiohttp.CookieJar, headers: Mapping[str, str]
) -> Fetched | str:
    """The page, or where it has moved to."""
    proxy = proxy_for(str(url))
    addresses = await guard.addresses(url, proxied=bool(proxy))
    connector = Connector(resolver=None if proxy else _Pinned(addresses))
    async with (
        http_session(connector, cookie_jar=cookies, headers=_HEADERS) as http,
        http.get(url, headers=headers, allow_redirects=False) as response,
    ):
        if response.status in _REDIRECTS and "Location" in response.headers:
            return response.headers["Location"]
        if response.status >= 300:
            status = response.status
            cure = _CURES.get(status, "Check the URL." if status < 500 else "Try again later.")
            raise StatusError(f"{host_of(url)} answered with status {status}. {cure}", status)
        validators = (response.headers.get(name, "") for name in ("ETag", "Last-Modified"))
        return Fetched(
            str(url), response.content_type, await read_body(response), response.charset, *validators
        )


async def read_body(response: aiohttp.ClientResponse) -> bytes:
    too_big = WatchbillError(f"It is larger than {MAX_BYTES // 2**20} MB. Look for a smaller part of it.")
    if (response.content_length or 0) > MAX_BYTES:
        raise too_big
    return await read_at_most(response, MAX_BYTES, too_big)


def failure(url: URL, error: Exception) -> WatchbillError:
    """Explain a failed request in our own words: aiohttp's may quote the proxy's password."""
    host = host_of(url)
    match error:
        case TimeoutError():
            return WatchbillError(f"{host} took too long to answer. Try again later.")
        case BlockedError():
            return WatchbillError(f"{host} cannot be reached. Tell the operator: {error}")
        case aiohttp.ClientConnectorError() | aiohttp.InvalidURL():
            return WatchbillError(f"I could not connect to {host}. Check the URL, or try again later.")
    return WatchbillError(f"The answer from {host} was broken or cut short. Try again.")
