"""The names of the people in a listing."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from core.base.concurrency import together
from core.base.errors import WatchbillError
from core.base.text import printable
from core.chat import OPERATOR, Chat
from core.ops.figures import people
from core.ops.viewer import Viewer
from core.runs import Origin

_ASKED, _ASKING_SECONDS = 20, 1


async def names(viewer: Viewer, chat: Chat, wanted: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The name for each key, which is given after a workspace. A key that has none stands for itself.

    An approver may never have written to the bot, so the platform is asked for those whom nothing stored names.
    """
    found = await people.names(viewer.db, wanted) | {OPERATOR: "Operator", viewer.key: viewer.name}

    async def ask(key: str, surface: str) -> None:
        origin = viewer.origin or Origin("", "", surface, "", key)
        with suppress(WatchbillError):
            person = await chat.surfaces[surface].person(key, origin)
            if person.standing != "unknown":
                found[key] = printable(person.name)

    unnamed = [(key, surface) for key in found if found[key] == key and (surface := chat.surface_of(key))]
    with suppress(TimeoutError):
        async with asyncio.timeout(_ASKING_SECONDS):
            await together(*(ask(*each) for each in unnamed[:_ASKED]))
    return found
