"""The audit as a viewer may read it: all of their workspaces' entries, with details only from readable channels."""

from collections.abc import AsyncIterator, Sequence

from core.base.db import Row
from core.chat import Chat
from core.ops.listings import people
from core.ops.listings.places import Places
from core.ops.viewer import Viewer
from core.safety.audit import search
from core.safety.audit.store import Filter

_KEPT = ("position", "at", "workspace", "person", "operation", "success", "run_id")
_DECISIONS = 500


async def latest(viewer: Viewer, wanted: Filter, limit: int, before: int | None) -> list[Row]:
    """Newest first. See `_as_read` for what a row holds."""
    return await _as_read(viewer, (await search.latest(viewer.db, wanted, limit, before))[::-1])


async def pages(viewer: Viewer, wanted: Filter) -> AsyncIterator[list[Row]]:
    """Yield every entry, oldest first, a page at a time."""
    async for page in search.pages(viewer.db, wanted):
        yield await _as_read(viewer, page)


async def deciders(viewer: Viewer, chat: Chat, workspaces: list[str]) -> dict[str, str]:
    """The names of the viewer, the admins and the latest approvers, none of whom need have had a turn."""
    keys = [
        (one.name, key) for one in viewer.workspaces if one.name in workspaces for key in one.config.admins
    ]
    for operation in ("approval.approved", "approval.denied"):
        for row in await search.latest(viewer.db, Filter(workspaces, operation=operation), _DECISIONS):
            keys += [(row["workspace"], key) for key in (row["person"] or "").split(",") if key]
    return await people.names(viewer, chat, keys)


async def _as_read(viewer: Viewer, rows: Sequence[Row]) -> list[Row]:
    """Give each row a `place` and `is_withheld`. Its hash and salt are dropped: they would confirm a guess."""
    places = await Places.among(viewer, {row["audience"] for row in rows if row["audience"]})
    found = []
    for row in rows:
        is_withheld = row["audience"] is not None and row["audience"] not in places
        kept = {name: row[name] for name in _KEPT}
        words = {
            "place": places.name(row["audience"] or ""),
            "details": None if is_withheld else row["details"],
        }
        found.append(kept | words | {"is_withheld": is_withheld})
    return found
