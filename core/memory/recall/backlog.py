"""Gives passages their vectors, in the background. Any number of workers share the queue."""

import asyncio
import logging
import time
from dataclasses import dataclass

from core.base.db import Database
from core.base.errors import UnavailableError, WatchbillError
from core.memory.recall import store
from core.memory.recall.embedding import Embedder
from core.memory.recall.search_store import BY_INDEX

log = logging.getLogger(__name__)

_IDLE_SECONDS = 1
# How long without a search it waits for: between batches, and before it begins on what is new.
_QUIET_SECONDS, _LULL_SECONDS = 0.3, 1.5
_YIELDS = 10
_REPORT_SECONDS = 30
_OUTAGE_PAUSE_SECONDS = 10
_FAULT_PAUSE_SECONDS = 300
_SWEEP_SECONDS = 600


@dataclass(frozen=True)
class Backlog:
    db: Database
    embedder: Embedder

    async def prepare(self) -> None:
        """Load the embedder, and queue whatever another model embedded."""
        space = await self.embedder.load()
        await self.db.batch(
            BY_INDEX, store.note_space(space.id, space.unrelated), store.requeue_other_models(space.id)
        )

    async def step(self) -> int:
        """Embed one batch, newest first, and return its size."""
        if rows := await self.db.rows(BY_INDEX, store.CLAIM_UNEMBEDDED):
            probes = await self.embedder.embed_passages([(row["workspace"], row["text"]) for row in rows])
            await self.db.batch(BY_INDEX, store.add_vectors(rows, probes))
        return len(rows)

    async def serve(self) -> None:
        """Embed passages for ever. While the embedder fails, the queue only grows."""
        pause, fault = _IDLE_SECONDS / 2, ""
        while True:
            began = time.monotonic()
            try:
                await self.prepare()
                if fault:
                    log.info("The embedder is back.")
                    fault = ""
                await self._work_until(began + _SWEEP_SECONDS)
            except Exception as error:
                if str(error) != fault:
                    unforeseen = not isinstance(error, WatchbillError)
                    log.warning(
                        "New messages are recalled by their words alone. %s", error, exc_info=unforeseen
                    )
                fault = str(error)
                longest = (
                    _OUTAGE_PAUSE_SECONDS if isinstance(error, UnavailableError) else _FAULT_PAUSE_SECONDS
                )
                pause = min(2 * pause, longest)
                await asyncio.sleep(pause)

    async def _work_until(self, end: float) -> None:
        reported = time.monotonic()
        while (now := time.monotonic()) < end:
            await self._give_way(_QUIET_SECONDS)
            if await self.step() < store._BATCH:
                await asyncio.sleep(_IDLE_SECONDS)
                await self._give_way(_LULL_SECONDS)
                reported = time.monotonic()
            elif now - reported > _REPORT_SECONDS:
                log.info(
                    "Embedding: %d passages to go", (await self.db.rows(store.count_unembedded()))[0]["count"]
                )
                reported = now

    async def _give_way(self, quiet_seconds: float) -> None:
        """Wait a while for searches to pause.

        Turns come first, but a bot that is never quiet must not stop remembering.
        """
        for _ in range(_YIELDS):
            if time.monotonic() - self.embedder.asked_at > quiet_seconds:
                return
            await asyncio.sleep(quiet_seconds)
