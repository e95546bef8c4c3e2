"""Shows with the platform's own indicator that a turn is at work, and ends the indicator afterwards."""

import asyncio
from dataclasses import replace
from typing import Literal

from core.base.concurrency import cancel, wait_for
from core.base.text import clip
from core.chat import Activity, Thread

_SHOWN = "indicator"
"""Journalled once an indicator shows that needs ending, so that it is ended after a crash too."""
_AGENT_SECONDS = 0.5
_TITLE_CHARACTERS = 80


class Presence:
    """The work never waits for the indicator to appear."""

    def __init__(self, thread: Thread) -> None:
        self.activity = Activity("working" if thread.run.resumed else "starting")
        self._thread = thread
        self._task: asyncio.Task[None] | None = None
        self._named, self._tried, self._ending = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._is_native = False

    def begin(self, request: str) -> None:
        """Start showing it. The request's first line becomes the title of a conversation that has none."""
        title = " ".join(request.strip().partition("\n")[0].split())
        self.activity = replace(self.activity, title=clip(title, _TITLE_CHARACTERS))
        self._task = asyncio.create_task(self._keep_showing())

    def name(self, agent: str) -> None:
        self.activity = replace(self.activity, agent=agent)
        self._named.set()

    def note(self, state: Literal["working", "writing"]) -> None:
        """Say what the next renewal shows."""
        if state != self.activity.state and (self._tried.is_set() or state == "writing"):
            self.activity = replace(self.activity, state=state)

    async def is_native(self) -> bool:
        """Whether the platform shows a Stop button. This waits for its first answer."""
        if self._task:
            await self._tried.wait()
        return self._is_native

    async def end(self, state: Literal["working", "waiting", "idle"]) -> None:
        """Stop renewing it, and leave it in `state`. It stays `working` while child runs go on."""
        self._ending.set()
        self._named.set()
        if self._task:
            await self._task
        run = self._thread.run
        # A run that is wound up may have been stopped before it could journal its indicator.
        if _SHOWN in run.journal or (self._task is None and run.resumed):
            await run.check_lease()
            await self._show(replace(self.activity, state=state))

    async def abandon(self) -> None:
        if self._task:
            await cancel(self._task)

    async def _keep_showing(self) -> None:
        try:
            await wait_for(self._named, _AGENT_SECONDS)
            while not self._ending.is_set():
                seconds = await self._show(self.activity)
                self._tried.set()
                if self.activity.state == "starting":
                    self.note("working")
                await wait_for(self._ending, seconds)
        finally:
            self._tried.set()

    async def _show(self, activity: Activity) -> float:
        run = self._thread.run
        indicator = await self._thread.surface.show_activity(run.origin.conversation, activity)
        self._is_native = indicator.is_native
        if indicator.needs_ending and _SHOWN not in run.journal:
            run.record(_SHOWN, True)
        return indicator.renew_seconds
