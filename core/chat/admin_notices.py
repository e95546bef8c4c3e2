"""Tells a workspace's admins, in private, of trouble that belongs to no conversation."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.base.errors import UnavailableError, WatchbillError
from core.base.records import load
from core.chat import store
from core.chat.inputs import top_of
from core.chat.outputs import Card
from core.chat.thread import Chat, Thread
from core.runs import Ending, NewRun, Origin, Run
from core.workspaces import Workspace

log = logging.getLogger(__name__)

ADMIN_NOTICE = "admin-notice"
_MOST_PEOPLE = 10


def notices(chat: Chat, workspace: Workspace, key: str, card: Card) -> list[NewRun]:
    """A run for each platform."""
    return [
        NewRun(f"{key}/notice:{surface}", ADMIN_NOTICE, Origin(workspace.name, "", surface, "", ""), card)
        for surface in chat.surfaces
    ]


async def admins_of(thread: Thread) -> list[str]:
    """Some of the workspace's admins on the thread's platform or, if it names none there, of the platform's own."""
    origin = thread.run.origin
    admins = on_platform(origin.audience, thread.workspace.config.admins)
    return (admins or list(await thread.surface.admins(origin)))[:_MOST_PEOPLE]


def on_platform(channel: str, keys: Sequence[str]) -> list[str]:
    """Those of the keys that are of a channel's platform."""
    return [key for key in keys if key.partition(":")[0] == channel.partition(":")[0]]


def go_to(run: Run, channel: str) -> None:
    """Have what a run sends from now on appear at the top of a channel."""
    run.origin = replace(run.origin, audience=channel, conversation=top_of(channel))


async def tell_each(thread: Thread, people: list[str], card: Card) -> bool:
    """Send a card to each person's direct messages, once, and return whether any could be reached."""
    is_told = False
    for person in people:
        try:
            go_to(thread.run, await thread.surface.direct_channel(person))
            await thread.outbox.send(person, card)
        except UnavailableError:
            raise
        except WatchbillError as error:
            log.warning("%s cannot be told: %s. %s", person, card.title, error)
        else:
            is_told = True
    return is_told


@dataclass(frozen=True)
class AdminNoticeKind:
    chat: Chat

    async def advance(self, run: Run) -> None:
        thread = await self.chat.open(run)
        card, admins = load(Card, run.input), thread.workspace.config.admins
        named = on_platform(run.origin.surface, admins)[:_MOST_PEOPLE]
        if await tell_each(thread, named, card) or (admins and not named):
            return
        # It names no admins, or only groups, which have no direct messages.
        if "people" not in run.journal:
            channel = await run.db.row(store.any_channel(run.origin))
            there = channel and replace(run.origin, audience=channel["audience"])
            run.record("people", list(await thread.surface.admins(there)) if there else [])
        await tell_each(thread, run.journal["people"], card)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        """Do nothing: the log says the same."""
