"""The one way to make an HTTP client: through the proxy that `core.base.network` chooses, and with no cookies."""

import asyncio
import os
import ssl
from functools import cache
from typing import TYPE_CHECKING, Any

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from core.base.network import TRUST_CURE, proxy_for

if TYPE_CHECKING:
    import httpx


class BlockedError(aiohttp.ClientConnectionError):
    """A proxy or a certificate is in the way. It names the cure, and never the proxy's password."""

    def __init__(self, problem: str, *, lasting: bool) -> None:
        super().__init__(problem)
        self.lasting = lasting
        """Whether a setting is wrong, so that waiting will not help."""


class Connector(aiohttp.TCPConnector):
    """Chooses the proxy for each request, redirect and WebSocket, whichever library made the session.

    aiohttp's `trust_env` is no substitute: it also sends the passwords in ~/.netrc.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(limit=0, **options)

    async def connect(
        self,
        req: aiohttp.ClientRequest,
        traces: Any,
        timeout: aiohttp.ClientTimeout,  # noqa: ASYNC109
    ) -> Connection:
        proxy = proxy_for(str(req.url))
        req.update_proxy(URL(proxy) if proxy else None, None, None)
        try:
            return await super().connect(req, traces, timeout)
        except aiohttp.ClientConnectorCertificateError as error:
            why = getattr(error.certificate_error, "verify_message", "")
            problem = f"The certificate of {error.host} is not trusted ({why}). {TRUST_CURE}"
            lasting = True
        except aiohttp.ClientHttpProxyError as error:
            cure = "Check the password in HTTPS_PROXY" if error.status == 407 else "Have it allow that host"
            problem = f"The proxy refused {req.host} with status {error.status}. {cure}."
            lasting = error.status in (401, 403, 407)
        except aiohttp.ClientConnectorError:
            if not proxy:
                raise
            problem = "The proxy is out of reach. Check HTTPS_PROXY and HTTP_PROXY."
            lasting = False
        raise BlockedError(problem, lasting=lasting)


def http_session(connector: Connector | None = None, **options: Any) -> aiohttp.ClientSession:
    """Make an aiohttp session with `options`. It keeps no cookies, unless it is given a `cookie_jar`."""
    options.setdefault("cookie_jar", aiohttp.DummyCookieJar())
    return aiohttp.ClientSession(connector=connector or Connector(), **options)


def tls_context() -> ssl.SSLContext:
    """Trusts what the environment names. Clients share it, since reading the certificates is slow."""
    return _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _tls_context(*_variables: str | None) -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


async def httpx_client(**options: Any) -> "httpx.AsyncClient":
    """Make an httpx client on such a session. Its own pool slows down with hundreds of open streams."""
    import httpx
    from httpx_aiohttp import AiohttpTransport

    tls = await asyncio.to_thread(tls_context)
    transport = AiohttpTransport(
        verify=tls, client=lambda: http_session(Connector(ssl=tls, keepalive_timeout=50))
    )
    return httpx.AsyncClient(transport=transport, **options)


async def read_at_most(response: aiohttp.ClientResponse, limit: int, too_big: Exception) -> bytes:
    """Read a response's body up to a limit, which counts bytes after decompression."""
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > limit:
            raise too_big
    return bytes(content)
