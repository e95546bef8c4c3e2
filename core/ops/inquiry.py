"""Asks a worker what only workers know: a gateway has no embedder, no models and no MCP servers.

An inquiry is a run that changes nothing. Its asker removes it, and if that process dies, it removes itself. So
neither the question nor the answer is kept.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import uuid4

from core.base.db import Database
from core.base.errors import UnavailableError, WatchbillError
from core.chat import Chat, Thread
from core.ops import inquiry_store
from core.runs import Ending, NewRun, Origin, Run, Suspend
from core.runs import store as runs
from core.runs.wakeups import Waker

INQUIRY = "inquiry"
WAIT_SECONDS = 3
_POLL_SECONDS = 0.015
_KEPT = timedelta(seconds=30)
_ANSWER = "answer"

Answerer = Callable[[Thread, Any], Awaitable[object]]
"""Given the question as JSON. It stages and shows nothing."""


@dataclass(frozen=True)
class Inquirer:
    db: Database
    wakeups: Waker

    async def ask(self, origin: Origin, topic: str, question: object = None) -> Any:
        """Return the answer as JSON. Raises `UnavailableError` if no worker of the origin's surface gives it soon."""
        new = NewRun(f"{INQUIRY}:{uuid4()}", INQUIRY, origin, {"topic": topic, "question": question})
        [started] = await self.db.rows(runs.start(new))
        self.wakeups.wake(origin.surface)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while True:
                    await asyncio.sleep(_POLL_SECONDS)
                    if row := await self.db.row(runs.recorded(started["id"], _ANSWER)):
                        return row["payload"]
        except TimeoutError:
            raise UnavailableError(
                f"No worker answered within {WAIT_SECONDS} seconds. Try again, or see whether one runs with `/status`."
            ) from None
        finally:
            await self.db.batch(inquiry_store.remove(new.key))


@dataclass(frozen=True)
class InquiryKind:
    chat: Chat
    answerers: Mapping[str, Answerer]
    """By topic."""

    async def advance(self, run: Run) -> None:
        if run.now() >= run.created_at + _KEPT:
            run.stage(inquiry_store.remove(run.key))
            return
        if _ANSWER not in run.journal:
            if not (answerer := self.answerers.get(run.input["topic"])):
                raise WatchbillError("This worker is of an earlier release, and cannot answer that.")
            run.record(_ANSWER, await answerer(await self.chat.open(run), run.input["question"]))
        raise Suspend(run.created_at + _KEPT)

    async def wind_up(self, run: Run, ending: Ending) -> None:
        run.stage(inquiry_store.remove(run.key))
