"""What a page declares about itself, and what the process lends to it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import web

from core.base.db import Database
from core.chat import Chat
from core.engine.registry import Registry
from core.ops.inquiry import Inquirer
from core.safety.audit import Audit

if TYPE_CHECKING:
    from adapters.console.visit import Visit

Handler = Callable[["Visit"], Awaitable[web.StreamResponse]]


@dataclass(frozen=True)
class Page:
    title: str
    """Its name in the navigation, which links to its first route."""
    routes: Mapping[str, Handler]
    """By path below /console/, such as `runs` and `runs/{id:[0-9]{1,18}}`. They answer GET only."""

    @property
    def path(self) -> str:
        return next(iter(self.routes))


@dataclass(frozen=True)
class Services:
    """A gateway has no models, embedder or MCP servers, so pages ask a worker about those through `inquirer`."""

    db: Database
    chat: Chat
    audit: Audit
    registry: Registry
    inquirer: Inquirer
