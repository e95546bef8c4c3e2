"""Who may sign in to a server, and how they are asked to. The SDK is loaded only once there is need."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from aiohttp import web

from core.base.db import Database, DatabaseDownError
from core.base.text import inline_code
from core.chat import Person, Reply
from core.engine.tools import Call, Tool
from core.mcp.connection import SignInNeededError, import_sdk
from core.mcp.launch import ServerLaunch
from core.mcp.markdown import link
from core.mcp.pool import Pool
from core.workspaces import Workspaces

if TYPE_CHECKING:
    from mcp.client.oauth import Challenge, UserAuth

    from core.mcp.oauth import SignIns


class Accounts:
    def __init__(
        self,
        db: Database,
        workspaces: Workspaces,
        pool: Pool,
        secret_keys: Callable[[], list[bytes]],
        public_url: str,
        on_secret: Callable[[str], None],
    ) -> None:
        def build() -> "SignIns":
            from core.mcp.oauth import SignIns
            from core.mcp.vault import Vault

            return SignIns(Vault(db, secret_keys, on_secret), public_url, pool.find)

        self._workspaces = workspaces
        self._pool = pool
        self._build = build
        self._built: SignIns | None = None

    async def auth(self, launch: ServerLaunch, owner: str) -> "UserAuth | None":
        if not launch.entry.oauth:
            return None
        if auth := await (await self._sign_ins()).auth(launch, owner):
            return auth
        raise SignInNeededError

    async def invitation(
        self, launch: ServerLaunch, person: Person, challenge: "Challenge | None" = None
    ) -> Reply:
        """The message with a sign-in link, for this person's eyes only."""
        url = await (await self._sign_ins()).link(launch, launch.owner(person), person, challenge)
        whose = "your own requests" if launch.per_person else "everyone in this workspace"
        return Reply(
            f"{link('Sign in', url)}\n\nI will use that {inline_code(launch.name)} account for {whose}. "
            "The link works for ten minutes. Do not pass it on."
        )

    async def invite(self, launch: ServerLaunch, call: Call, challenge: "Challenge | None" = None) -> str:
        """Send the requester a sign-in link. Return what the model is told, which never holds the link."""
        if not launch.per_person and not await call.thread.is_admin(call.person):
            return f"An admin of this workspace must first sign in, with `/mcp login {launch.name}`."
        await call.thread.tell(await self.invitation(launch, call.person, challenge))
        return (
            f"The person was sent a private link to sign in to {launch.name}. They can ask again afterwards."
        )

    def sign_in_tool(self, launch: ServerLaunch) -> Tool:
        """A tool that stands in for the server's own, which cannot be listed yet."""
        return Tool(
            f"{launch.stem}sign_in",
            f"The tools of {launch.name} need a sign-in. If the request needs them, call this to arrange it.",
            {"type": "object", "properties": {}},
            lambda call: self.invite(launch, call),
            effect="read",
            group=launch.name,
        )

    async def sign_out(self, launch: ServerLaunch, person: Person) -> None:
        """Delete a sign-in. Tokens are read for each request, so this takes effect in every worker."""
        await (await self._sign_ins()).sign_out(launch, launch.owner(person))
        self._pool.disconnect(launch, launch.owner(person))

    async def client_document(self, _: web.Request) -> web.Response:
        return (await self._serving()).client_document()

    async def page(self, request: web.Request) -> web.Response:
        sign_ins = await self._serving()
        try:
            return await (sign_ins.begin if "ticket" in request.match_info else sign_ins.finish)(request)
        except DatabaseDownError:
            raise web.HTTPServiceUnavailable(
                text="The database is not answering. Reload this page."
            ) from None

    async def _serving(self) -> "SignIns":
        """The sign-in pages. The pages exist only while some server needs a sign-in."""
        if not any(entry.oauth for workspace in self._workspaces for entry in workspace.mcp_servers.values()):
            raise web.HTTPNotFound
        return await self._sign_ins()

    async def _sign_ins(self) -> "SignIns":
        if self._built is None:
            await import_sdk()
        self._built = self._built or self._build()
        return self._built
