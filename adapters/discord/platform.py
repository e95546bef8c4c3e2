"""Discord as a platform: how its adapter is built and examined."""

from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from adapters.discord import keys
from adapters.discord.settings import DiscordSettings
from adapters.platform import AdapterHost, Platform
from core.base.errors import WatchbillError
from core.base.findings import Finding
from core.workspaces.secrets.settings import reveal

if TYPE_CHECKING:
    from adapters.connection import PlatformConnection
    from adapters.discord.surface import DiscordSurface


async def connect(
    settings: DiscordSettings, host: AdapterHost, stack: AsyncExitStack
) -> "PlatformConnection":
    from adapters.connection import PlatformConnection

    surface = await _surface(settings, host, stack)
    if not host.inbox:
        return PlatformConnection(surface, surface.api.log_in, None)
    from adapters.discord.commands import listing
    from adapters.discord.gateway import DiscordGateway

    gateway = DiscordGateway(surface, host.inbox, partial(listing, host.commands, host.chat.workspaces))
    return PlatformConnection(surface, surface.api.log_in, gateway)


async def examine(settings: DiscordSettings, host: AdapterHost) -> list[Finding]:
    if not settings.discord_token:
        return []
    from adapters.discord.doctor import findings

    claimed = dict.fromkeys(settings.discord_server_ids, "WATCHBILL_DISCORD_SERVERS") | {
        claim.partition(":")[2]: f"the workspace {name}"
        for claim, name in host.chat.workspaces.claims.items()
        if claim.startswith(keys.key(""))
    }
    found = []
    try:
        async with AsyncExitStack() as stack:
            surface = await _surface(settings, host, stack)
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


async def _surface(settings: DiscordSettings, host: AdapterHost, stack: AsyncExitStack) -> "DiscordSurface":
    from adapters.discord.api import Api
    from adapters.discord.directory import Directory
    from adapters.discord.surface import DiscordSurface
    from core.chat.permissions import named_people

    workspaces = host.chat.workspaces

    def named() -> set[str]:
        roles = [key for w in workspaces for key in named_people(w)]
        return {*settings.discord_server_ids, *map(keys.discord_id, [*workspaces.claims, *roles])}

    api = await stack.enter_async_context(Api(reveal(settings.discord_token), settings.discord_api_url))
    return DiscordSurface(api, Directory(api, named), host.chat.redactor)


DISCORD = Platform(keys.SURFACE, r"[0-9]+", DiscordSettings, "discord_token", connect, examine)
