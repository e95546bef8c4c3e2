"""The triggers that there are now, from workspace.yaml and from chat, each with its state."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.automation.triggers import store
from core.base.db import Database, Row
from core.base.records import load
from core.chat import WORKSPACE_PREFIX, top_of
from core.runs import Origin
from core.runs.types import FIRING
from core.workspaces import Workspace
from core.workspaces.files import short_hash
from core.workspaces.sections.triggers import Trigger


@dataclass(frozen=True)
class TriggerState:
    paused: str | None = None
    resumed_at: datetime | None = None
    failures: int = 0
    failed_looks: int = 0
    seen_with: str | None = None
    look_at: datetime | None = None


@dataclass(frozen=True)
class TriggerEntry:
    workspace: str
    id: str
    name: str
    trigger: Trigger
    state: TriggerState = TriggerState()
    created_at: datetime | None = None
    """None for one in workspace.yaml."""
    owner_name: str = ""

    @property
    def key(self) -> str:
        return f"{FIRING}:{self.workspace}:{self.id}"

    @property
    def digest(self) -> str:
        """A hash of the trigger's source. When it changes, the trigger starts afresh."""
        trigger = self.trigger
        return short_hash(
            repr((trigger.source, trigger.cron, trigger.at, trigger.time_zone, trigger.settings))
        )

    @property
    def terms(self) -> str:
        """A digest of who works, where, and with whose rights. Work that began on other terms does not go on."""
        trigger = self.trigger
        return short_hash(repr((trigger.channel, trigger.owner, trigger.agent, trigger.workflow)))

    def origin(self, surface: str) -> Origin:
        """The origin of this trigger's runs. Its channel may still be a name."""
        channel, owner = self.trigger.channel, self.trigger.owner or WORKSPACE_PREFIX + self.workspace
        return Origin(self.workspace, channel, surface, top_of(channel), owner)


def made_in_chat(row: Row, state: Any = None) -> TriggerEntry:
    trigger = Trigger.model_validate(row["definition"])
    return TriggerEntry(
        row["workspace"],
        f"#{row['id']}",
        row["name"],
        trigger,
        load(TriggerState, state or {}),
        row["created_at"],
        row["owner_name"],
    )


async def entries(
    db: Database, workspaces: Sequence[Workspace], only: str | None = None
) -> list[TriggerEntry]:
    names = [workspace.name for workspace in workspaces]
    made, rows = await db.batch(store.made(names, only), store.states(names, only))
    states = {(row["workspace"], row["trigger"]): row for row in rows}
    found = [
        *(
            TriggerEntry(
                workspace.name,
                name,
                name,
                trigger,
                load(TriggerState, states.get((workspace.name, name), {})),
            )
            for workspace in workspaces
            for name, trigger in workspace.config.triggers.items()
            if only in (None, name)
        ),
        *(made_in_chat(row, states.get((row["workspace"], f"#{row['id']}"))) for row in made),
    ]
    plugins = {workspace.name: workspace.config.plugins for workspace in workspaces}
    return [entry for entry in found if plugins[entry.workspace].allows(entry.trigger.source)]


async def find(db: Database, workspace: Workspace, trigger_id: str) -> TriggerEntry | None:
    return next(iter(await entries(db, [workspace], trigger_id)), None)
