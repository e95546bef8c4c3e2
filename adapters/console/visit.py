"""One request of someone who is signed in."""

import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from aiohttp import web

from adapters.console import guards, rendering
from adapters.console.errors import NotFoundError
from adapters.console.page import Page, Services
from core.base.db import Database
from core.base.errors import RefusalError
from core.ops.console.address import PATH
from core.ops.console.sign_ins import SignIn
from core.ops.viewer import Viewer
from core.workspaces import Workspace

MAX_TEXT = 500
"""Characters of one value in an address."""


@dataclass(frozen=True)
class Visit:
    request: web.Request
    services: Services
    viewer: Viewer
    sign_in: SignIn
    form_token: str
    root: str
    """The console's path, as the browser sees it."""
    navigation: Sequence[Page]
    page: Page | None

    @property
    def db(self) -> Database:
        return self.services.db

    @property
    def time_zone(self) -> tzinfo:
        """The viewer's own, where their platform says."""
        try:
            return ZoneInfo(name) if (name := self.viewer.person and self.viewer.person.time_zone) else UTC
        except (KeyError, ValueError, OSError):
            return UTC

    def text(self, name: str) -> str:
        """A value in the address, trimmed. Empty if there is none."""
        value = self.request.query.get(name, "").strip()
        if len(value) > MAX_TEXT:
            raise RefusalError(f"`{name}` holds up to {MAX_TEXT} characters. Shorten it.")
        return value

    def choice(self, name: str, options: Collection[str], default: str = "") -> str:
        if (value := self.text(name).lower()) and value not in options:
            raise RefusalError(f"`{name}` must be one of: {', '.join(options)}.")
        return value or default

    def number(self, name: str) -> int | None:
        if not (value := self.text(name).removeprefix("#")):
            return None
        if not re.fullmatch(r"[0-9]{1,18}", value):
            raise RefusalError(f"`{name}` must be a whole number, of 18 digits at most.")
        return int(value)

    def workspaces(self) -> list[Workspace]:
        """The one that `?workspace=` names, or else all that the viewer runs."""
        if (name := self.text("workspace").lower()) and name not in self.viewer.workspace_names:
            raise NotFoundError(
                f"You run no workspace of that name, only {', '.join(self.viewer.workspace_names)}."
            )
        return [workspace for workspace in self.viewer.workspaces if name in ("", workspace.name)]

    def workspace_names(self) -> list[str]:
        return [workspace.name for workspace in self.workspaces()]

    def url(self, path: str = "", /, **query: object) -> str:
        """The address of a page, such as `url("runs", status="failed")`. Empty values are left out."""
        given = {name: value for name, value in query.items() if value is not None and value != ""}
        return f"{self.root}/{quote(path)}{'?' * bool(given)}{urlencode(given, errors='replace')}"

    def here(self, **changes: object) -> str:
        """This page's address with some values changed. None removes one."""
        return self.url(self.request.path.removeprefix(f"{PATH}/"), **{**self.request.query, **changes})

    @staticmethod
    def new_form_id() -> str:
        return secrets.token_hex(8)

    async def render(self, template: str, **values: object) -> web.Response:
        """Templates also get `visit`, `viewer`, `url` and `here`."""
        return await rendering.page(
            template, self.root, visit=self, viewer=self.viewer, url=self.url, here=self.here, **values
        )

    def download(self, file_name: str, content: bytes, media_type: str) -> web.Response:
        return web.Response(body=content, headers=_download_headers(file_name, media_type))

    async def start_download(self, file_name: str, media_type: str) -> web.StreamResponse:
        """For a file that is too large to hold: write to the response, and return it."""
        response = web.StreamResponse(headers=guards.HEADERS | _download_headers(file_name, media_type))
        await response.prepare(self.request)
        return response


def _download_headers(file_name: str, media_type: str) -> dict[str, str]:
    disposition = f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"
    return {"Content-Type": f"{media_type}; charset=utf-8", "Content-Disposition": disposition}
