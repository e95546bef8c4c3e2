"""What a page declares about itself, and what the process lends to it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import web

from core.base.db import Database
from core.chat import Chat
from core.engine.registry import Registry
from core.engine.usage import Meter
from core.mcp import McpService
from core.memory.recall import Recall
from core.ops.inquiry import Inquirer
from core.runs import Scheduler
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
    """A gateway that is no worker has all of these, but no model and no open MCP server."""

    db: Database
    chat: Chat
    audit: Audit
    registry: Registry
    meter: Meter
    recall: Recall
    mcp: McpService
    scheduler: Scheduler
    inquirer: Inquirer
