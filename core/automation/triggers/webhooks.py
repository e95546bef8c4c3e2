"""The route of webhooks. A request is acknowledged only after it is stored."""

import asyncio
import hmac
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from aiohttp import web

from core.automation.triggers import catalog, group_store, payloads, store
from core.automation.triggers.events import Firing, fit, new_firing
from core.automation.triggers.polling import Secrets
from core.base.db import Database
from core.base.errors import UnavailableError, WatchbillError
from core.chat import Chat
from core.memory.timeline import store as timeline
from core.runs import store as runs
from core.workspaces import Workspace
from core.workspaces.sections.triggers import Webhook

log = logging.getLogger(__name__)

PATH = "/webhooks/{workspace}/{trigger}"
MAX_BYTES = 4 << 20
MAX_QUEUED = 10_000
_STORED_AT_ONCE = 2
"""A burst waits here, and leaves the database connections to people's turns."""


def _answer(status: int, text: str, **headers: str) -> web.Response:
    return web.Response(
        status=status, text=f"{text}\n", headers={k.replace("_", "-"): v for k, v in headers.items()}
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def is_authentic(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    if signature := headers.get("X-Hub-Signature-256"):
        expected = f"sha256={hmac.new(_bytes(secret), body, 'sha256').hexdigest()}"
        return hmac.compare_digest(_bytes(signature), _bytes(expected))
    scheme, _, token = headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(_bytes(token.strip()), _bytes(secret))


@dataclass(frozen=True)
class Webhooks:
    db: Database
    chat: Chat
    secrets: Secrets
    _room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_STORED_AT_ONCE))

    async def receive(self, request: web.Request) -> web.Response:
        workspace = self.chat.workspaces.get(request.match_info["workspace"])
        name = request.match_info["trigger"].lower()
        trigger = (
            workspace and workspace.config.plugins.allows("webhook") and workspace.config.triggers.get(name)
        )
        if not (workspace and trigger and trigger.webhook):
            return _answer(404, "There is no such webhook. The path is /webhooks/WORKSPACE/TRIGGER.")
        try:
            return await self._take(request, workspace, name, trigger.webhook)
        except web.HTTPRequestEntityTooLarge:
            return _answer(413, f"A request holds at most {MAX_BYTES >> 20} MiB.")
        except WatchbillError as error:
            log.warning("The webhook %s of %s cannot take a request: %s", name, workspace.name, error)
            return _answer(
                503, "That was not stored. Send it again. Watchbill's log says why.", Retry_After="10"
            )

    async def _take(
        self, request: web.Request, workspace: Workspace, name: str, webhook: Webhook
    ) -> web.Response:
        secret = await self.secrets(workspace, webhook.secret)
        body = await request.clone(client_max_size=MAX_BYTES).read()
        if not is_authentic(secret, request.headers, body):
            text = "Send the trigger's secret as a bearer token, or sign with it as GitHub does."
            return _answer(401, text, WWW_Authenticate="Bearer")

        def read() -> tuple[Firing, str] | None:
            firing = payloads.read(name, webhook, request.headers, body)
            return (fit(firing, self.chat.redactor), firing.event.id) if firing and firing.event else None

        async with self._room:
            try:
                found = await asyncio.to_thread(read)
            except RecursionError:
                return _answer(400, "That is nested too deeply.")
            except WatchbillError as error:
                return _answer(400, str(error))
            if not found:
                return _answer(200, "Ignored: no event of this trigger's.")
            return await self._store(workspace, *found)

    async def _store(self, workspace: Workspace, firing: Firing, event_id: str) -> web.Response:
        [entry] = await catalog.entries(self.db, [workspace], firing.trigger)
        if not (surface := self.chat.surface_of(entry.trigger.channel)):
            raise UnavailableError(f"This process is not set up for {entry.trigger.channel}.")
        is_end = firing.event and firing.event.resolved
        if entry.state.paused and not is_end:
            return _answer(503, "Not stored: the trigger is paused. Send it again later.", Retry_After="60")
        lane = new_firing(workspace, entry, surface, firing, event_id).lane
        [load], [over] = await self.db.batch(
            store.queued(workspace.name, entry.id), group_store.incidents_over(lane)
        )
        if load["count"] >= MAX_QUEUED * (2 if is_end else 1):
            return _answer(503, f"Not stored: {MAX_QUEUED:,} events wait. Send it again.", Retry_After="60")
        run = new_firing(workspace, entry, surface, firing, f"{over['count']} {event_id}")
        if await self.db.rows(runs.start(run)):
            return _answer(202, "Stored.")
        if firing.event and firing.members:
            await self.db.batch(timeline.add_repeat(run.key, f"Repeated, unchanged: {firing.event.title}"))
        return _answer(200, "Already stored.")
