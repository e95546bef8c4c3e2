"""Slack's events, handed to the inbox. Each is acknowledged only after it is stored."""

import logging
import re
from datetime import datetime

from cachetools import TTLCache
from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncApp

from adapters.catch_up import CatchUp
from adapters.slack import keys
from adapters.slack.api import Api, Json, RefusedError
from adapters.slack.attachments import with_stubs_filled
from adapters.slack.directory import Directory
from adapters.slack.history import THREAD_AGE
from adapters.slack.messages import is_speech, to_message
from adapters.slack.missed import read_missed
from core.base.concurrency import KeyedLocks, together
from core.base.errors import UnavailableError
from core.chat import Channel, CommandCall, Inbox, Message, Visibility

log = logging.getLogger(__name__)

_CHANNEL_CHANGES = {
    *("channel_convert_to_private", "channel_convert_to_public"),
    *(f"{kind}_{field}" for kind in ("channel", "group") for field in ("name", "topic", "purpose")),
}
_THUMBS = {"+1": True, "thumbsup": True, "-1": False, "thumbsdown": False}


class Events:
    def __init__(self, api: Api, directory: Directory, inbox: Inbox) -> None:
        self.catch_up = CatchUp(inbox, keys.SURFACE, self._replay)
        self._api = api
        self._directory = directory
        self._inbox = inbox
        self._in_order = KeyedLocks()
        self._stored: TTLCache[tuple[str, str], Visibility | None] = TTLCache(10_000, 10)

    def attach(self, app: AsyncApp) -> None:
        app.event(re.compile(".*"))(self._on_event)

    async def _on_event(self, body: Json, event: Json) -> BoltResponse:
        try:
            match event["type"]:
                case "message" | "app_mention":
                    await self._on_message(event, body.get("is_ext_shared_channel"))
                case "reaction_added" | "reaction_removed":
                    await self._on_reaction(event)
                case "app_home_opened" if event.get("tab") == "home":
                    await self._inbox.dashboard(keys.SURFACE, keys.key(event["user"]), body["event_id"])
                case "app_home_opened" if event.get("tab") == "messages":
                    await self._on_messages_opened(event, body["event_id"])
                case "agent_session_stopped":
                    await self._on_stop(event, body["event_id"])
                case "channel_shared":
                    await self._note_shared(event["channel"])
                case "channel_unshared":
                    self._directory.forget_channel(event["channel"])
                    await self._inbox.note_channel(await self._directory.channel(event["channel"]))
                case "channel_id_changed":
                    old, new = event["old_channel_id"], event["new_channel_id"]
                    await self._inbox.note_new_key(keys.key(old), keys.key(new))
                    # Slack gives a channel another id only in order to share it.
                    await together(self._note_shared(old), self._note_shared(new))
                case "subteam_members_changed":
                    await self._inbox.note_group_change(keys.key(event["subteam_id"]))
                case "subteam_updated":
                    await self._inbox.note_group_change(keys.key(event["subteam"]["id"]))
        except UnavailableError as error:
            log.warning("An event is left for Slack's retry or the catch-up: %s", error)
            self.catch_up.missed()
            return BoltResponse(status=503)
        return BoltResponse(status=200)

    async def _on_message(self, event: Json, shared: bool | None) -> None:
        channel_id, subtype = event["channel"], event.get("subtype")
        subject = event.get("message") or event.get("previous_message") or event
        # A deleted message that has replies leaves a tombstone.
        is_gone = subtype == "message_deleted" or subject.get("subtype") == "tombstone"
        if self._api.is_own(subject) and not is_gone:
            return
        if subtype in _CHANNEL_CHANGES:
            self._directory.forget_channel(channel_id)
        async with self._in_order[channel_id, subject.get("thread_ts") or subject.get("ts")]:
            channel = await self._directory.channel(channel_id, event.get("channel_type"), shared)
            if subtype in _CHANNEL_CHANGES:
                await self._inbox.note_channel(channel)
            elif is_gone:
                await self._inbox.delete(channel, [event.get("deleted_ts") or subject["ts"]])
            elif not is_speech(subject):
                return
            elif subtype == "message_changed" or "edited" in event:
                # A link's preview or a clip's transcript changes a message too, but its sender asked nothing new.
                edited_before = (event.get("previous_message") or {}).get("edited")
                await self._edit(subject, channel, may_ask=subject.get("edited") != edited_before)
            else:
                await self._hear(event, channel)

    async def _note_shared(self, channel_id: str) -> None:
        await self._inbox.note_channel(await self._directory.channel(channel_id, shared=True))

    async def _on_messages_opened(self, event: Json, event_id: str) -> None:
        if self._api.may("assistant:write"):
            channel = await self._directory.channel(event["channel"], "im")
            await self._inbox.suggest_prompts(channel, keys.key(event["user"]), event_id)

    async def _on_stop(self, event: Json, event_id: str) -> None:
        """Slack's own Stop button runs `/stop` in the thread, as the person who pressed it."""
        channel = await self._directory.channel(event["channel"])
        conversation = keys.conversation(event["channel"], event.get("thread_ts"))
        await self._inbox.command(
            CommandCall(event_id, channel, conversation, keys.key(event["user"]), "stop")
        )

    async def _on_reaction(self, event: Json) -> None:
        up, item = _THUMBS.get(event["reaction"].partition("::")[0]), event["item"]
        bot = self._api.identity["user_id"]
        if up is not None and item["type"] == "message" and event.get("item_user", bot) == bot:
            channel, removed = (
                await self._directory.channel(item["channel"]),
                event["type"] == "reaction_removed",
            )
            await self._inbox.feedback(channel, item["ts"], keys.key(event["user"]), up, removed)

    async def _hear(self, event: Json, channel: Channel) -> None:
        """Hand a message to the inbox.

        A mention comes as two events. The inbox would drop the second; this only saves it the trip.
        """
        key = channel.key, event["ts"]
        if self._stored.get(key, "") == channel.visibility:
            return
        await self._inbox.receive(await self._message(event, channel))
        self._stored[key] = channel.visibility

    async def _edit(self, event: Json, channel: Channel, *, may_ask: bool) -> None:
        await self._inbox.edit(await self._message(event, channel), may_ask=may_ask)

    async def _message(self, event: Json, channel: Channel) -> Message:
        return await to_message(
            await with_stubs_filled(self._api, event), channel, self._api, self._directory
        )

    async def _replay(self, since: datetime) -> None:
        failure, joined = None, await self._directory.joined_channels()
        await self._note_audiences(joined)
        for channel in joined:
            try:
                await self._replay_channel(channel, since)
            except RefusedError as error:
                log.warning("No catch-up in %s. %s", channel.key, error)
            except UnavailableError as error:
                failure = error
        if failure:
            raise failure

    async def _note_audiences(self, joined: list[Channel]) -> None:
        """Store who can see each channel now. One that the bot has left and can no longer find is private."""
        await self._inbox.note_channel(*joined)
        left = set(await self._inbox.public_channels(keys.SURFACE)) - {channel.key for channel in joined}
        for channel_id in map(keys.slack_id, left):
            found = await self._directory.fresh_channel(channel_id)
            await self._inbox.note_channel(found or await self._directory.channel(channel_id, "group"))

    async def _replay_channel(self, channel: Channel, since: datetime) -> None:
        # Asked first, so that a message which arrives meanwhile does not look deleted.
        remembered = await self._inbox.remembered(channel, since - THREAD_AGE)
        missed = await read_missed(self._api, keys.slack_id(channel.key), since, remembered)
        if missed.deleted:
            await self._inbox.delete(channel, missed.deleted)
        for event in missed.edited:
            # One that was also said meanwhile is answered below, in its turn.
            await self._edit(event, channel, may_ask=float(event["ts"]) < since.timestamp())
        for event in missed.said:
            await self._hear(event, channel)
