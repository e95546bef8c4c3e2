"""The channels that a viewer may read, with their names and the links into them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from core.base.db import Row
from core.base.errors import UnavailableError
from core.chat import Chat, store
from core.chat.reach_store import Reach, channels_of
from core.chat.surface import LinksThreads
from core.memory.recall.store import COMMAND_LINE, WHOLE_WORKSPACE
from core.ops.viewer import Viewer

EVERYWHERE = {WHOLE_WORKSPACE: "all channels", COMMAND_LINE: "the command line"}
"""The audiences that are no channel, and that every admin of a workspace may read."""


@dataclass(frozen=True)
class Places:
    """Of some audiences, those that a viewer may read."""

    channels: Mapping[str, Row]

    @classmethod
    async def among(cls, viewer: Viewer, audiences: Iterable[str]) -> "Places":
        readable = await viewer.readable(audiences)
        return cls({row["key"]: row for row in await viewer.db.rows(store.channels(sorted(readable)))})

    def __contains__(self, audience: str) -> bool:
        return audience in self.channels or audience in EVERYWHERE

    def name(self, audience: str) -> str | None:
        """None if the viewer may not read it."""
        if (channel := self.channels.get(audience)) is None:
            return EVERYWHERE.get(audience)
        return f"#{channel['name']}" if channel["name"] else audience

    def link(
        self, chat: Chat, audience: str, conversation: str, receipt: dict[str, Any] | None = None
    ) -> str | None:
        """The address of a thread, or of the message that a receipt stands for."""
        if audience not in self.channels or not (name := chat.surface_of(audience)):
            return None
        try:
            surface = chat.surfaces[name]
        except UnavailableError:
            return None
        realm = self.channels[audience]["realm"]
        return surface.link_to(realm, conversation, receipt) if isinstance(surface, LinksThreads) else None


@dataclass(frozen=True)
class Readable:
    """All that a viewer may read of some of their workspaces, for a listing that searches or filters by words."""

    reach: Reach
    places: Places
    served: Sequence[tuple[str, str]]
    """Each workspace with each of its readable channels, in the order of the channels' names."""

    @classmethod
    async def of(cls, viewer: Viewer, workspaces: Sequence[str]) -> "Readable":
        theirs = [name for name in workspaces if name in viewer.workspace_names]
        rows = await viewer.db.rows(channels_of(theirs))
        places = await Places.among(viewer, (row["key"] for row in rows))
        served = [(row["workspace"], row["key"]) for row in rows if row["key"] in places]
        return cls(Reach(theirs, audiences=list(places.channels)), places, served)
