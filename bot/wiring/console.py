"""Joins the console: `/console` wherever commands run, and the pages wherever they are served."""

from aiohttp import web

from adapters.console.page import Services
from adapters.console.site import Console
from bot.settings import Settings
from bot.wiring.parts import Parts
from core.base.findings import Finding
from core.chat import Inbox
from core.ops.console import command
from core.ops.console.address import PATH, Address
from core.ops.inquiry import Inquirer
from core.runs.wakeups import Waker


def address_of(settings: Settings) -> Address:
    url = settings.console_url or (settings.base_url if settings.public_url else None)
    return Address(settings.console, url, settings.host, settings.allow_insecure_http)


def wire(parts: Parts) -> None:
    address = address_of(parts.settings)
    command.register(parts.registry, parts.chat, parts.audit, address)

    async def examine() -> list[Finding]:
        if address.is_on and address.fault:
            return [Finding("Console", "warn", address.fault)]
        where = f"at {address.url}{PATH}/" if address.url else "on this machine only"
        return [Finding("Console", "ok", where if address.is_on else "off")]

    parts.examiners.append(examine)


def routes(parts: Parts, inbox: Inbox, wakeups: Waker) -> list[web.RouteDef]:
    services = Services(parts.db, parts.chat, parts.audit, parts.registry, Inquirer(parts.db, wakeups))
    return Console(services, inbox, address_of(parts.settings)).routes
