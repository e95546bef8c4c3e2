"""Fires the triggers whose pattern a channel's new message matches."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from core.automation.triggers import store
from core.automation.triggers.catalog import TriggerEntry, made_in_chat
from core.automation.triggers.events import Firing, new_firing
from core.automation.triggers.failures import MAX_FAILURES
from core.base.db import Database, Row, Sql
from core.chat import Channel, Message
from core.chat import store as chat
from core.chat.permissions import may_use
from core.runs import NewRun
from core.workspaces import Workspace
from core.workspaces.sections.triggers import matcher

_SEARCHED_CHARACTERS = 8000


@dataclass(frozen=True)
class MessageMatcher:
    """Replies are never heard and answers go in threads, so a trigger cannot converse with another bot."""

    db: Database

    def question(self, workspace: Workspace, message: Message) -> Sql:
        return store.listening_in(workspace.name, message.channel.key)

    async def runs_for(self, workspace: Workspace, message: Message, answer: Sequence[Row]) -> list[NewRun]:
        if not workspace.config.plugins.allows("message"):
            return []
        listening = [
            *(
                TriggerEntry(workspace.name, name, name, t)
                for name, t in workspace.config.triggers.items()
                if t.message
            ),
            # A catch-up may bring messages from before there was a trigger.
            *(made_in_chat(row) for row in answer if row["created_at"] <= message.sent_at),
        ]
        if not listening or not (message.sender.standing == "bot" or may_use(workspace, message.sender)):
            return []
        text, channel, found = message.text[:_SEARCHED_CHARACTERS], message.channel, []
        for entry in await asyncio.to_thread(_matching, listening, text):
            if not await self._is_at(entry.trigger.channel, channel):
                continue
            states = await self.db.rows(store.states([workspace.name], entry.id))
            # Whoever pauses a trigger wants these passed over. One that paused itself gets them later.
            if any(state["paused"] and state["failures"] < MAX_FAILURES for state in states):
                continue
            firing = Firing(entry.id, message_id=message.id)
            found.append(new_firing(workspace, entry, channel.surface, firing, f"{channel.key}:{message.id}"))
        return found

    async def _is_at(self, address: str, channel: Channel) -> bool:
        if address == channel.key:
            return True
        pins = await chat.pins(self.db)
        if address in pins:
            return chat.pinned(pins, address) == channel.key
        return address == f"{channel.surface}:#{(channel.name or '').lower()}"


def _matching(entries: Sequence[TriggerEntry], text: str) -> list[TriggerEntry]:
    return [entry for entry in entries if matcher(entry.trigger.message)(text)]
