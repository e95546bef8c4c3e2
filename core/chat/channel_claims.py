"""Which workspace a channel belongs to."""

from collections.abc import Collection

from core.base.db import Database
from core.base.errors import UnavailableError
from core.chat import store
from core.chat.inputs import Channel
from core.workspaces import Workspace, Workspaces


class ChannelClaims:
    def __init__(self, db: Database, workspaces: Workspaces) -> None:
        self._db = db
        self._workspaces = workspaces
        self._pins: dict[str, str] = {}

    async def workspace_of(self, channel: Channel) -> Workspace:
        """The workspace that serves a channel.

        Raises `UnavailableError` rather than guess: the wrong workspace would leak what is said.
        """
        name = channel.workspace or await self._chosen(channel) or await self._claimant(channel)
        if name and (workspace := self._workspaces.get(name)):
            return workspace
        if broken := self._workspaces.unreadable:
            raise UnavailableError(
                f"{channel.key} may belong to {', '.join(broken)}, which cannot be read. Run `watchbill check`."
            )
        return self._workspaces.default

    async def _chosen(self, channel: Channel) -> str | None:
        """Whether the person still belongs there is for the run to find out."""
        if channel.visibility != "direct" or len(list(self._workspaces)) == 1:
            return None
        row = await self._db.row(store.chosen_workspace(channel.key))
        return row["workspace"] if row else None

    async def _claimant(self, channel: Channel) -> str | None:
        claims = self._workspaces.claims
        claim = await self._nearest(channel, claims)
        return claim and claims[claim]

    async def is_among(self, channel: Channel, claims: Collection[str]) -> bool:
        """Whether one of these claims covers a channel."""
        return (
            bool(claims)
            and channel.visibility != "direct"
            and await self._nearest(channel, claims) is not None
        )

    async def _nearest(self, channel: Channel, claims: Collection[str]) -> str | None:
        """The nearest claim wins: on the channel, on its parent, then on what encloses them."""
        named = channel.parent or channel.key
        return (
            next((key for key in (channel.key, named) if key in claims), None)
            or await self._by_former_key(channel, claims)
            or await self._by_name(channel, named, claims)
            or next((key for key in channel.within if key in claims), None)
        )

    async def _by_former_key(self, channel: Channel, claims: Collection[str]) -> str | None:
        if not claims or channel.visibility in ("public", "direct"):
            return None
        if not (former := await self._db.row(store.former_key(channel.key))):
            return None
        pins = await store.pins(self._db)
        return next((each for each in claims if former["claim"] in (each, pins.get(each))), None)

    async def _by_name(self, channel: Channel, key: str, claims: Collection[str]) -> str | None:
        if channel.visibility == "direct":
            return None
        prefix = channel.key.partition(":")[0] + ":#"
        names = [claim for claim in claims if claim.startswith(prefix)]
        if names - self._pins.keys():
            own = prefix + (channel.name or "").lower()
            new_pin = [store.pin(own, key)] if own in names else []
            self._pins = await store.pins(self._db, *new_pin)
        for claim in names:
            if self._pins.get(claim) == key:
                return claim
        if channel.name is None and names - self._pins.keys():
            raise UnavailableError(
                f"A workspace claims a channel by name, and {channel.key}'s name is not known."
            )
        return None
