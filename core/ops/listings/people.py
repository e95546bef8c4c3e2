"""The names of the people in a listing."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from core.base.concurrency import together
from core.base.errors import WatchbillError
from core.base.text import printable
from core.chat import OPERATOR, Chat
from core.chat.reach_store import channels_of
from core.ops.figures import people
from core.ops.viewer import Viewer
from core.runs import Origin

_ASKED, _ASKING_SECONDS = 20, 1


async def names(viewer: Viewer, chat: Chat, wanted: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map people's keys to names, given pairs of workspace and key. Someone with no name goes by their key.

    An approver may never have written to the bot, so the platform is asked for those whom nothing stored names.
    """
    workspaces = {key: workspace for workspace, key in wanted}
    found = await people.names(viewer.db, ((workspace, key) for key, workspace in workspaces.items()))
    found |= {OPERATOR: "Operator", viewer.key: viewer.name}
    unnamed = [(key, name) for key in workspaces if found[key] == key and (name := chat.surface_of(key))]
    if not unnamed:
        return found
    # Discord knows a person by their server, so each is asked about from a channel of their workspace.
    rows = await viewer.db.rows(channels_of(viewer.workspace_names))
    channels = {(row["workspace"], chat.surface_of(row["key"])): row["key"] for row in rows}

    async def ask(key: str, surface: str) -> None:
        if channel := channels.get((workspaces[key], surface)):
            with suppress(WatchbillError):
                person = await chat.surfaces[surface].person(
                    key, Origin(workspaces[key], channel, surface, "", key)
                )
                found[key] = key if person.standing == "unknown" else printable(person.name)

    with suppress(TimeoutError):
        async with asyncio.timeout(_ASKING_SECONDS):
            await together(*(ask(*each) for each in unnamed[:_ASKED]))
    return found
