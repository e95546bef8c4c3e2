"""Triggers and their health. As in `/triggers`, what one does shows only to those who may read its channel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from core.automation.triggers import catalog, store
from core.automation.triggers.times import describe
from core.base.db import Row
from core.base.text import clip
from core.chat import Chat
from core.chat import store as chat_store
from core.chat.reach_store import channels_of
from core.ops.listings.places import Places
from core.ops.listings.secrecy import without_secrets
from core.ops.viewer import Viewer
from core.workspaces import Workspace

_PROMPT_CHARACTERS = 200


@dataclass(frozen=True)
class TriggerHealth:
    """Without a `place`, it has no words but a name from workspace.yaml."""

    workspace: str
    name: str | None
    is_paused: bool
    failures: int
    """In a row."""
    last_firing: Row | None
    """Its `id`, `status` and `created_at`."""
    place: str | None = None
    when: str = ""
    what: str = ""
    made_by: str = ""
    """Empty for one in workspace.yaml."""
    why_paused: str = ""


async def trigger_health(viewer: Viewer, chat: Chat, workspaces: Sequence[Workspace]) -> list[TriggerHealth]:
    db, found = viewer.db, []
    if not (entries := await catalog.entries(db, workspaces)):
        return []
    pins, firings = (
        await chat_store.pins(db),
        await db.rows(store.last_firings([(e.workspace, e.id) for e in entries])),
    )
    latest = {(row["workspace"], row["trigger"]): row for row in firings}
    # A name is pinned to its channel only when a trigger first fires.
    named = {
        f"{row['key'].partition(':')[0]}:#{row['name'].lower()}": row["key"]
        for row in await db.rows(channels_of([workspace.name for workspace in workspaces]))
        if row["name"]
    }
    channels = [chat_store.pinned(named | pins, entry.trigger.channel) for entry in entries]
    places = await Places.among(viewer, channels)
    for entry, channel in zip(entries, channels, strict=True):
        trigger, state = entry.trigger, entry.state
        health = TriggerHealth(
            entry.workspace,
            None if entry.created_at else entry.name,
            bool(state.paused),
            max(state.failures, state.failed_looks),
            latest.get((entry.workspace, entry.id)),
        )
        if channel in places:
            what = f"The workflow {trigger.workflow}" if trigger.workflow else trigger.prompt or ""
            health = replace(
                health,
                name=entry.name,
                place=places.name(channel),
                when=describe(trigger, datetime.now(UTC), 1),
                what=clip(without_secrets(chat.redactor, what), _PROMPT_CHARACTERS),
                made_by=entry.owner_name,
                why_paused=without_secrets(chat.redactor, state.paused or ""),
            )
        found.append(health)
    return found
