"""Joins the one part of evals that a running bot has: removing what a killed eval has left."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.wiring.parts import Parts
from core.base.concurrency import Background
from core.evals.scratch_store import keep_dropping_abandoned


def wire(parts: Parts) -> None:
    @asynccontextmanager
    async def sweeping() -> AsyncIterator[None]:
        async with Background() as background:
            background.start(keep_dropping_abandoned(parts.db))
            yield

    parts.worker_services.append(sweeping)
