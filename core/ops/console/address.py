"""Where a browser reaches the console."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from core.base.db import Database
from core.base.errors import RefusalError
from core.base.network import is_loopback
from core.ops.console import store

PATH = "/console"
_EVERY_ADDRESS = ("0.0.0.0", "::", "")


@dataclass(frozen=True)
class Address:
    is_on: bool
    url: str | None
    """The operator's setting, without `PATH`. None means this machine."""
    host: str
    """What the HTTP server listens on."""
    allows_insecure_http: bool = False

    @property
    def path(self) -> str:
        """The console's path as a browser sees it. A proxy takes off what comes before `PATH`."""
        return urlsplit(self.url or "").path + PATH

    @property
    def is_https(self) -> bool:
        return urlsplit(self.url or "").scheme == "https"

    @property
    def is_local(self) -> bool:
        return self.url is None or is_loopback(urlsplit(self.url).hostname or "")

    @property
    def fault(self) -> str | None:
        """Why no link can be given, as far as the settings tell."""
        if not self.is_on:
            return "The console is off. The operator turns it on with `WATCHBILL_CONSOLE=on`."
        if self.url is None and not (is_loopback(self.host) or self.host in _EVERY_ADDRESS):
            return "The console has no address. The operator sets `WATCHBILL_CONSOLE_URL` to where browsers reach it."
        if not (self.is_local or self.is_https or self.allows_insecure_http):
            return (
                "The console's address is plain HTTP, where a sign-in could be overheard. The operator sets "
                "`WATCHBILL_CONSOLE_URL` to an https:// address or, on a trusted network, "
                "`WATCHBILL_ALLOW_INSECURE_HTTP=true`."
            )
        return None

    async def find(self, db: Database, *, needs_gateway: bool) -> str:
        """The console's whole address. A terminal chat serves it too, but cannot ask a platform for people's rights."""
        if self.fault:
            raise RefusalError(self.fault)
        if self.url:
            return self.url + PATH
        if row := await db.row(store.live_port(needs_gateway=needs_gateway)):
            return f"http://localhost:{row['port']}{PATH}"
        raise RefusalError(
            "No running process serves the console on this machine. The operator starts `watchbill up`, or sets "
            "`WATCHBILL_CONSOLE_URL` to where browsers reach a gateway."
        )
