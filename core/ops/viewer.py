"""Who looks at the console: which workspaces they run, and whose words they may read.

A viewer lives for one request, so rights are asked afresh each time.
"""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from core.base.concurrency import together
from core.base.db import Database, Row
from core.base.errors import WatchbillError
from core.chat import OPERATOR, Chat, Person, Surface, access_store, permissions, store
from core.chat.surface import ListsReadable
from core.runs import Origin
from core.workspaces import Workspace, Workspaces

log = logging.getLogger(__name__)

PLATFORM_SECONDS = 5
_AT_ONCE = 10


@dataclass(frozen=True)
class Viewer:
    db: Database
    workspaces: tuple[Workspace, ...]
    """Those that they run, by name. Nothing at all of any other may show."""
    person: Person | None = None
    """None for the operator."""
    surface: Surface | None = None
    origin: Origin | None = None
    """Where the person asked to sign in."""
    chat: Chat | None = None
    """For the operator: the platforms that can say whether a channel is still public."""
    _decided: dict[str, bool] = field(default_factory=dict, compare=False)

    @classmethod
    def operator(cls, db: Database, chat: Chat) -> "Viewer":
        return cls(db, _by_name(chat.workspaces), chat=chat)

    @classmethod
    async def of_person(cls, db: Database, chat: Chat, origin: Origin) -> "Viewer":
        """The origin's requester, as the platform sees them now. Raises `WatchbillError` if it will not say."""
        if origin.surface not in chat.surfaces:
            raise WatchbillError(f"This process is not connected to {origin.surface.title()}.")
        surface = chat.surfaces[origin.surface]
        if isinstance(surface, ListsReadable):
            person = await surface.reader(origin.requester)
        else:
            person = await surface.person(origin.requester, origin, fresh=True)
        rights = _Rights(db, chat.workspaces, surface, origin, person)
        workspaces = _by_name(chat.workspaces)
        verdicts = await together(*map(rights.runs, workspaces))
        theirs = tuple(workspace for workspace, runs in zip(workspaces, verdicts, strict=True) if runs)
        return cls(db, theirs, person, surface, origin)

    @property
    def is_operator(self) -> bool:
        return self.person is None

    @property
    def key(self) -> str:
        """Who they are in the audit."""
        return self.person.key if self.person else OPERATOR

    @property
    def name(self) -> str:
        return self.person.name if self.person else "Operator"

    @property
    def workspace_names(self) -> list[str]:
        return [workspace.name for workspace in self.workspaces]

    async def readable(self, audiences: Iterable[str]) -> set[str]:
        """Those of the audiences whose words may be shown. The caller keeps to `workspaces`.

        A person reads the channels that they can open in chat, but no direct messages. The operator reads public
        channels and terminals. A channel that is unknown, or about which the platform does not answer, is not read.
        """
        wanted = set(audiences)
        if new := wanted - self._decided.keys():
            rows = await self.db.rows(store.channels(sorted(new)))
            found = await (self._open_to_person(rows) if self.person else self._open_to_operator(rows))
            self._decided.update({audience: audience in found for audience in new})
        return {audience for audience in wanted if self._decided[audience]}

    async def _open_to_person(self, channels: list[Row]) -> set[str]:
        surface, origin, turns = self.surface, self.origin, asyncio.Semaphore(_AT_ONCE)
        assert surface and origin
        here = [row for row in channels if row["key"].startswith(f"{origin.surface}:")]
        public = [row["key"] for row in here if row["visibility"] == "public"]
        others = [row["key"] for row in here if row["visibility"] in ("private", "shared")]
        found: set[str] = set()
        if not (public or others):
            return found

        async def ask(channel: str) -> None:
            async with turns:
                if await surface.may_read(origin.requester, channel):
                    found.add(channel)

        try:
            async with asyncio.timeout(PLATFORM_SECONDS):
                if isinstance(surface, ListsReadable):
                    return await surface.readable_among(origin.requester, public, others)
                await together(*map(ask, [*public, *others]))
        except (WatchbillError, TimeoutError) as error:
            log.warning(
                "The console hides words, as %s did not say who may read them. %s", origin.surface, error
            )
        return found

    async def _open_to_operator(self, channels: list[Row]) -> set[str]:
        """Where this process cannot ask the platform, what is stored decides, as it does for the command line."""
        assert self.chat
        found = {
            row["key"]
            for row in channels
            if row["visibility"] == "public" or row["key"].startswith("terminal:")
        }
        for name in self.chat.surfaces:
            if not (here := [key for key in found if key.startswith(f"{name}:")]):
                continue
            try:
                if isinstance(surface := self.chat.surfaces[name], ListsReadable):
                    async with asyncio.timeout(PLATFORM_SECONDS):
                        found -= {*here} - await surface.still_public(here)
            except (WatchbillError, TimeoutError) as error:
                found -= {*here}
                log.warning("The console hides words, as %s did not say which are public. %s", name, error)
        return found


def _by_name(workspaces: Iterable[Workspace]) -> tuple[Workspace, ...]:
    return tuple(sorted(workspaces, key=lambda workspace: workspace.name))


@dataclass(frozen=True)
class _Rights:
    db: Database
    workspaces: Workspaces
    surface: Surface
    origin: Origin
    person: Person

    async def runs(self, workspace: Workspace) -> bool:
        person = self.person
        # Whoever was deactivated, or has left the server, is an outsider too.
        if person.standing not in ("member", "guest") or not permissions.may_use(workspace, person):
            return False
        if workspace.name in self.workspaces.unreadable:
            return False
        if not await permissions.is_admin(self.surface, self.origin, person, workspace):
            return False
        if await self.db.rows(access_store.find_block(workspace.name, person.key)):
            return False
        return bool(workspace.config.admins) or await self._is_in_their_realm(workspace)

    async def _is_in_their_realm(self, workspace: Workspace) -> bool:
        """Whether a workspace works in the team or server that they administer. Another server's is not theirs."""
        claims, platform = self.workspaces.claims, f"{self.origin.surface}:"
        pins = await store.pins(self.db)
        own = [
            store.pinned(pins, claim)
            for claim, name in claims.items()
            if name == workspace.name and claim.startswith(platform)
        ]
        stored = {row["key"]: row for row in await self.db.rows(store.channels([self.origin.audience, *own]))}
        if (here := stored.get(self.origin.audience)) is None:
            return False
        is_default = workspace.name == self.workspaces.default.name
        # Whoever is an admin in a direct message is one in every server.
        if here["visibility"] == "direct":
            return is_default or bool(own)
        if is_default and here["realm"] not in claims:
            return True
        if here["realm"] in own or any(stored[key]["realm"] == here["realm"] for key in own if key in stored):
            return True
        for key in own:
            channel = (
                None if key in stored else await self.surface.find_channel(replace(self.origin, audience=key))
            )
            if channel and channel.realm == here["realm"]:
                return True
        return False
