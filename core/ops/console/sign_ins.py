"""Links that work once, and the sign-ins that they become.

A sign-in says only who someone is. What they may see is asked on each request, by `Viewer`.
"""

import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from core.base.db import Database, Row, Sql
from core.base.errors import RefusalError
from core.base.records import load
from core.chat import OPERATOR, Chat
from core.ops.console import store
from core.ops.viewer import Viewer
from core.runs import Origin
from core.safety.audit import Audit

LINK_LASTS = timedelta(minutes=10)
SIGN_IN_LASTS = timedelta(hours=12)
MOST_PER_PERSON = 10
AS_OPERATOR = Origin("", "", "", "", OPERATOR)
RUNS_NO_WORKSPACE = (
    "The console is for those who run a workspace, and you run none. "
    "An admin can add you to `admins` in its workspace.yaml."
)
_TOKEN = re.compile(r"wbc[0-9a-f]{32}")
"""The redactor knows this shape, so a link that is pasted or read back from a chat is not stored."""


def new_link(address: str, origin: Origin) -> tuple[str, list[Sql]]:
    """A link for the origin's requester, and the statements that make it work. The link itself must not be stored."""
    token = _new_token()
    return f"{address}/sign-in/{token}", store.add_link(_hash(token), origin, LINK_LASTS, MOST_PER_PERSON)


@dataclass(frozen=True)
class SignIn:
    id: int
    origin: Origin
    expires_at: datetime
    audited_in: tuple[str, ...]


@dataclass(frozen=True)
class SignIns:
    db: Database
    chat: Chat
    audit: Audit

    async def of_link(self, token: str) -> SignIn | None:
        """Look at a link without using it up."""
        return _load(await self.db.row(store.find_link(_hash(token)))) if _TOKEN.fullmatch(token) else None

    async def of_cookie(self, cookie: str) -> SignIn | None:
        return (
            _load(await self.db.row(store.find_sign_in(_hash(cookie)))) if _TOKEN.fullmatch(cookie) else None
        )

    async def viewer(self, sign_in: SignIn) -> Viewer:
        """Raises `RefusalError` if they run no workspace now."""
        if sign_in.origin.requester == OPERATOR:
            return Viewer.operator(self.db, self.chat)
        viewer = await Viewer.of_person(self.db, self.chat, sign_in.origin)
        if not viewer.workspaces:
            raise RefusalError(RUNS_NO_WORKSPACE)
        return viewer

    async def use_link(self, token: str, viewer: Viewer) -> str | None:
        """Use a link up, and return the browser's cookie. None if another was quicker.

        The cookie leaves only after the audit has its entry, so a crash between the two signs nobody in.
        """
        cookie, names = _new_token(), viewer.workspace_names
        used = await self.db.row(store.use_link(_hash(token), _hash(cookie), SIGN_IN_LASTS, names))
        if used is None:
            return None
        details = f"sign-in {used['id']}"
        await self.db.batch(
            *(self.audit.entry("console.sign_in", details, user=viewer.key, workspace=name) for name in names)
        )
        return cookie

    async def end(self, sign_in: SignIn) -> None:
        details, user = f"sign-in {sign_in.id}", sign_in.origin.requester
        entries = [
            self.audit.entry("console.sign_out", details, user=user, workspace=name)
            for name in sign_in.audited_in
        ]
        await self.db.batch(store.end_sign_in(sign_in.id), *entries)


def _load(row: Row | None) -> SignIn | None:
    return SignIn(row["id"], load(Origin, row), row["expires_at"], tuple(row["audited_in"])) if row else None


def _new_token() -> str:
    return f"wbc{secrets.token_hex(16)}"


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
