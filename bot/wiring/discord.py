"""Builds the Discord adapter."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from adapters.discord import keys
from adapters.link import Link
from bot.settings import reveal
from bot.wiring.parts import Parts
from core.chat import Inbox
from core.chat.rights import named_people
from core.errors import WatchbillError
from core.findings import Finding

if TYPE_CHECKING:
    from adapters.discord.surface import DiscordSurface


async def connect(parts: Parts, inbox: Inbox | None, stack: AsyncExitStack) -> Link | None:
    """None if Discord is not set up. Nothing is sent yet. With an inbox, the link has a gateway."""
    if not parts.settings.discord_token:
        return None
    surface = await _surface(parts, stack)
    if not inbox:
        return Link(surface, surface.api.log_in, None)
    from adapters.discord.gateway import DiscordGateway

    return Link(surface, surface.api.log_in, DiscordGateway(surface, inbox, parts.registry.commands))


async def examine(parts: Parts) -> list[Finding]:
    """Empty if Discord is not set up."""
    if not parts.settings.discord_token:
        return []
    from adapters.discord.checkup import findings

    claimed = dict.fromkeys(parts.settings.discord_server_ids, "WATCHBILL_DISCORD_SERVERS") | {
        claim.partition(":")[2]: f"the workspace {name}"
        for claim, name in parts.chat.workspaces.claims.items()
        if claim.startswith(keys.key(""))
    }
    found = []
    try:
        async with AsyncExitStack() as stack:
            surface = await _surface(parts, stack)
            await surface.api.log_in()
            async for finding in findings(surface.api, surface.directory, claimed):
                found.append(finding)
    except WatchbillError as error:
        found.append(Finding("Discord", "fail", str(error)))
    except Exception as error:
        found.append(
            Finding("Discord", "fail", f"The API's answer made no sense ({error!r}). Check DISCORD_API_URL.")
        )
    return found


async def _surface(parts: Parts, stack: AsyncExitStack) -> "DiscordSurface":
    from adapters.discord.api import Api
    from adapters.discord.directory import Directory
    from adapters.discord.surface import DiscordSurface

    settings, workspaces = parts.settings, parts.chat.workspaces

    def named() -> set[str]:
        roles = [key for w in workspaces for key in named_people(w)]
        return {*settings.discord_server_ids, *map(keys.discord_id, [*workspaces.claims, *roles])}

    api = await stack.enter_async_context(Api(reveal(settings.discord_token), settings.discord_api_url))
    return DiscordSurface(api, Directory(api, named), parts.chat.redactor)
