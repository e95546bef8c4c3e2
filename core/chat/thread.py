"""A run's view of the conversation that it serves."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import timedelta

from core.base.db import Row
from core.base.errors import RefusalError, UnavailableError, WatchbillError
from core.chat import access_store, permissions, store
from core.chat.inputs import ON_PAGE, OPERATOR, WORKSPACE_PREFIX, Person, Visibility
from core.chat.outbox import Outbox
from core.chat.outputs import Card, Reply
from core.chat.surface import Surface
from core.runs import Origin, Run
from core.workspaces import Workspace, Workspaces
from core.workspaces.secrets import Redactor

# A worker may see a new workspace's files a little after the gateway does.
_FILES_ARRIVE = timedelta(minutes=2)


@dataclass(frozen=True)
class RunScope:
    """A run and its workspace: all that a run has if it shows nothing."""

    run: Run
    workspaces: Workspaces

    @property
    def workspace(self) -> Workspace:
        """The workspace as it is now: edits reach a run that has already begun."""
        name = self.run.origin.workspace
        if name in self.workspaces.unreadable:
            raise UnavailableError(f"The workspace {name} cannot be read. Run `watchbill check`.")
        if workspace := self.workspaces.get(name):
            return workspace
        if self.run.now() - self.run.created_at < _FILES_ARRIVE:
            raise UnavailableError(f"This worker has no workspace {name}. Check WATCHBILL_WORKSPACES.")
        raise WatchbillError(f"The workspace {name} no longer exists.")


@dataclass(frozen=True)
class Thread(RunScope):
    surface: Surface
    outbox: Outbox
    redactor: Redactor
    for_bot: bool = False
    """Settled when the thread is opened, so that no edit of the workspace widens a bot's rights midway."""
    looked_up: dict[object, list[Row]] = field(default_factory=dict, compare=False)
    """The rows of each of `Registry.lookups`, read once before an agent starts."""

    @property
    def workspace(self) -> Workspace:
        return permissions.for_bots(super().workspace) if self.for_bot else super().workspace

    def as_if(self, origin: Origin) -> "Thread":
        """A view from another place, for asking what holds there. Nothing may be stored or shown through it."""
        run = copy(self.run)
        run.origin = origin
        return replace(self, run=run, looked_up={})

    async def requester(self, *, fresh: bool = False, situation: Row | None = None) -> Person:
        """The person for whom the run works. Raises `RefusalError` if they may not use the workspace.

        `situation` is their row of `access_store.situation`, if the caller has just read it.
        """
        origin = self.run.origin
        if origin.requester.startswith(WORKSPACE_PREFIX):
            return Person(origin.requester, f"the workspace {origin.requester.partition(':')[2]}", "bot")
        if origin.requester == OPERATOR:
            return Person(OPERATOR, "the operator", platform_admin=True, at_terminal=True)
        person = await self.surface.person(origin.requester, origin, fresh=fresh)
        if person.at_terminal:
            return person
        facts = situation or (await self.run.db.rows(access_store.situation(origin, person.key)))[0]
        if self.for_bot:
            person = replace(person, standing="bot")
        elif person.standing == "unknown" and facts["visibility"] == "shared":
            person = replace(person, standing="outsider")
        if reason := await self._refusal(person, facts):
            raise RefusalError(reason)
        if facts["chosen"] == origin.workspace and not await self.includes(person):
            raise RefusalError(
                f"You no longer belong to {origin.workspace}. Choose another with `/workspace`."
            )
        return person

    async def refusal(self, person: Person) -> str | None:
        """Why someone may not use the workspace in this channel."""
        [facts] = await self.run.db.rows(access_store.situation(self.run.origin, person.key))
        return await self._refusal(person, facts)

    async def _refusal(self, person: Person, facts: Row) -> str | None:
        workspace = self.workspace
        if facts["blocked"]:
            return "A moderator has blocked you from using me here."
        if reason := permissions.refusal(workspace, person):
            return reason
        if facts["visibility"] == "direct" and not workspace.config.direct_messages:
            return "I take no direct messages here. Ask in a channel, or see `/workspace`."
        if workspace.config.members and not self.for_bot and not await self._has_a_part(person):
            return "Only certain people can use me here. An admin can add you to `members` in workspace.yaml."
        return None

    async def _has_a_part(self, person: Person) -> bool:
        return await self.is_admin(person) or await self.is_among(
            person, permissions.named_people(self.workspace)
        )

    async def includes(self, person: Person) -> bool:
        """Whether someone belongs to the workspace: they have a part in it, or may read one of its channels."""
        name = self.workspace.name
        if name == self.workspaces.default.name or await self.is_among(
            person, permissions.named_people(self.workspace)
        ):
            return True
        pins = await store.pins(self.run.db)
        platform = person.key.partition(":")[0]
        for claim, claimant in self.workspaces.claims.items():
            channel = pins.get(claim, claim)
            is_known = claimant == name and channel.startswith(f"{platform}:") and "#" not in channel
            # A claim on a whole server names a group too: everyone on it.
            if is_known and (
                await self.is_among(person, [channel]) or await self.surface.may_read(person.key, channel)
            ):
                return True
        return False

    async def visibility(self) -> Visibility:
        row = await self.run.db.row(store.visibility(self.run.origin.audience))
        return row["visibility"] if row else "private"

    async def is_among(self, person: Person, named: Sequence[str]) -> bool:
        return await permissions.is_among(self.surface, self.run.origin, person, named)

    async def is_admin(self, person: Person) -> bool:
        return await permissions.is_admin(self.surface, self.run.origin, person, self.workspace)

    async def tell(self, output: Reply | Card | None, route: str | None = None) -> None:
        """Show something to the requester alone. Platforms cannot list these, so a crash may repeat one."""
        if not self.for_bot and route != ON_PAGE:
            await self.run.checkpoint()
            await self.surface.tell(self.run.origin, output, route)


@dataclass(frozen=True)
class Chat:
    surfaces: Mapping[str, Surface]
    workspaces: Workspaces
    redactor: Redactor = field(default_factory=Redactor)

    def surface_of(self, channel: str) -> str | None:
        """The name of this process's surface that reaches a channel, if it has one."""
        for name in self.surfaces:
            if name == channel.partition(":")[0] or name.startswith((f"{channel}@", f"{channel}/")):
                return name
        return None

    async def open(self, run: Run) -> Thread:
        surface = self.surfaces[run.origin.surface]
        outbox = Outbox(run, surface)
        await outbox.restore()
        workspace = self.workspaces.get(run.origin.workspace)
        named = workspace is not None and run.origin.requester in workspace.config.bots
        for_bot = named or run.origin.requester.startswith(WORKSPACE_PREFIX)
        return Thread(run, self.workspaces, surface, outbox, self.redactor, for_bot)
