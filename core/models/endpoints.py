"""Where the operator's model servers are, and whether a key may be sent there."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from core.base.errors import WatchbillError
from core.base.network import is_loopback

DEFAULT_BASE_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "local": "http://127.0.0.1:11434/v1",
}


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api_key: str = field(default="", repr=False)
    key_file: Path | None = None
    """Read for each request, in place of `api_key`."""
    temperatures: Mapping[str, float | None] = field(default_factory=dict)
    """By the model's name, for a prompt that sets none."""

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    def url(self, path: str) -> str:
        parts = urlsplit(self.base_url)
        return parts._replace(path=parts.path.rstrip("/") + path).geturl()


def url_setting(provider: str) -> str:
    return "the local model server" if provider == "local" else f"{provider.upper()}_BASE_URL"


def key_setting(provider: str) -> str:
    return "the local model server" if provider == "local" else f"{provider.upper()}_API_KEY"


def checked(provider: str, endpoint: Endpoint, *, allow_insecure_http: bool) -> Endpoint:
    """The endpoint without stray whitespace, if it is fit for use."""
    endpoint = replace(endpoint, base_url=endpoint.base_url.strip(), api_key=endpoint.api_key.strip())
    try:
        url = urlsplit(endpoint.base_url)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise WatchbillError(
            f"The address in {url_setting(provider)} is not a URL like {DEFAULT_BASE_URLS[provider]}"
        )
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        raise WatchbillError(f"{key_setting(provider)} holds a character that no key has: paste it again.")
    exposed = url.scheme == "http" and not is_loopback(endpoint.host)
    has_key = endpoint.api_key or endpoint.key_file or url.username or url.password
    if exposed and has_key and not allow_insecure_http:
        raise WatchbillError(
            f"A key would travel unencrypted to {endpoint.host}: use https:// in {url_setting(provider)}, "
            "or set WATCHBILL_ALLOW_INSECURE_HTTP=true if you trust that network."
        )
    return endpoint
