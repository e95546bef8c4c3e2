"""Commands, presses and forms. Each is stored, and then acknowledged within Discord's three seconds."""

import logging

from adapters.deadline import TRY_AGAIN, in_time
from adapters.discord import ask_agent, commands, forms, keys, payloads, private_replies
from adapters.discord.api import ALREADY_ANSWERED, Json, RefusedError
from adapters.discord.messages import root_of
from adapters.discord.surface import DiscordSurface
from core.base.errors import RefusalError, UnavailableError, WatchbillError
from core.chat import Channel, CommandCall, Form, Inbox

log = logging.getLogger(__name__)

_COMMAND, _PRESS, _AUTOCOMPLETE = 2, 3, 4
_MESSAGE, _THINKING, _NOTED, _CHOICES, _MODAL = 4, 5, 6, 8, 9
_CALLBACK = "/interactions/{webhook_id}/{webhook_token}/callback"
_STORE_SECONDS = 2.2
_NOT_SERVED = "I am not set up to work here. Whoever runs me can find in my log how to change that."


class Interactions:
    def __init__(self, surface: DiscordSurface, inbox: Inbox) -> None:
        self._surface = surface
        self._directory = surface.directory
        self._inbox = inbox
        self._asking = ask_agent.AskAgentCommand(surface, inbox)

    async def take(self, event: Json) -> None:
        """Store an interaction, and acknowledge it.

        Discord does not retry these, so the person must be told if one was not stored.
        """
        async with self._surface.private_replies.acknowledging[event["token"]]:
            try:
                response = await in_time(_STORE_SECONDS, self._respond(event)) or _notice(event, TRY_AGAIN)
            except WatchbillError as refusal:
                response = _notice(event, str(refusal))
            try:
                await self._surface.api.call(
                    "POST", _CALLBACK, response, webhook_id=event["id"], webhook_token=event["token"]
                )
            except RefusedError as error:
                # Every gateway hears every interaction, and the first one answers.
                if error.code != ALREADY_ANSWERED:
                    log.warning("An interaction was not acknowledged. %s", error)
            except UnavailableError as error:
                log.warning("An interaction was not acknowledged. %s", error)

    async def _respond(self, event: Json) -> Json:
        user = (event.get("member") or event)["user"]["id"]
        place = await self._directory.place(event["channel_id"])
        if place is None:
            raise RefusalError("I lack View Channels here. Grant it to me in Edit Channel > Permissions.")
        channel = await self._directory.channel(place)
        if channel is None or not await self._directory.admits(user, place):
            raise RefusalError(_NOT_SERVED)
        data = event["data"]
        typed, values = commands.typed_in(data)
        if event["type"] == _AUTOCOMPLETE:
            focused = (o["name"] for o in data.get("options", ()) if o.get("focused") and o["name"] in values)
            option = next(focused, None)
            return await self._choices(channel, data["name"], values[option] if option else typed, option)
        if "target_id" in data:
            return {"type": _MODAL, "data": await self._asking.modal(event, place, channel)}
        if data.get("custom_id", "").startswith(ask_agent.PREFIX):
            return _notice(event, await self._asking.ask(event, place))
        if event["type"] == _COMMAND:
            line = f"{data['name']} {typed}".strip()
        elif event["type"] == _PRESS:
            run_id, line = payloads.pressed(data["custom_id"])
            if (
                page := forms.FormPage(run_id, line)
                if run_id is not None
                else forms.page_of(data["custom_id"])
            ):
                return {"type": _MODAL, "data": forms.modal(await self._form(page), page)}
        elif page := forms.page_of(data["custom_id"]):
            form, line = await self._form(page), page.command
            values = forms.earlier_values(form, page, event["message"]) | forms.values(data)
            if interlude := forms.interlude(form, page, values):
                return {"type": _MESSAGE, "data": interlude}
        else:
            line, values = data["custom_id"], forms.values(data)
        message = event.get("message")
        root = root_of(message) if message and not message.get("flags", 0) & payloads.EPHEMERAL else None
        deferred = event["type"] == _COMMAND
        await self._inbox.command(
            CommandCall(
                id=event["id"],
                channel=channel,
                conversation=place.conversation(root),
                sender=keys.key(user),
                line=line,
                values=values,
                pressed=not deferred,
                reply_route=private_replies.route(event["token"], deferred=deferred),
                in_thread=bool(root or place.parent or place.is_one_conversation),
            )
        )
        return {"type": _THINKING, "data": {"flags": payloads.EPHEMERAL}} if deferred else {"type": _NOTED}

    async def _choices(self, channel: Channel, command: str, typed: str, option: str | None) -> Json:
        suggested = await self._inbox.suggest(channel, command, typed, option)
        words = [word for word in suggested if 0 < len(word) <= 100]
        return {"type": _CHOICES, "data": {"choices": [{"name": word, "value": word} for word in words[:25]]}}

    async def _form(self, page: forms.FormPage) -> Form:
        if not (form := await self._inbox.form(page.run_id, page.command)):
            raise RefusalError("That is already settled.")
        return form


def _notice(event: Json, text: str) -> Json:
    if event["type"] == _AUTOCOMPLETE:
        return {"type": _CHOICES, "data": {"choices": []}}
    return {"type": _MESSAGE, "data": payloads.text(text) | {"flags": payloads.EPHEMERAL}}
