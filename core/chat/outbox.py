"""What a run shows in its thread.

Each thing has a slot, whose row says what should be there and what was sent. Its run delivers it under its
own lease, so order, fencing and recovery are the run's.
"""

import asyncio
import hashlib
import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from core.base.concurrency import cancel, wait_for
from core.base.errors import UnavailableError, WatchbillError
from core.base.records import dump, load
from core.chat import change_store, store
from core.chat.inputs import is_apart_at_top
from core.chat.outputs import Card, File, Output, Reply
from core.chat.surface import Delivery, Sender, Surface
from core.runs import Ending, Run
from core.runs import store as runs

log = logging.getLogger(__name__)

_LIVE_SECONDS, _PUT_OFF_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 0.45, 2


@dataclass
class _Entry:
    content: Any = None
    receipt: dict[str, Any] = field(default_factory=dict)
    delivered: bool = False


class Outbox:
    def __init__(self, run: Run, surface: Surface) -> None:
        self._run = run
        self._surface = surface
        self._entries: dict[str, _Entry] = {}
        self._stored: dict[str, _Entry] = {}
        self._senders: dict[str, Sender] = {}
        self.gathered_in: str | None = None
        """The thread that `gather` has opened for the run's conversation."""

    async def restore(self) -> None:
        origin = self._run.origin
        if is_apart_at_top(origin.conversation, origin.audience):
            row = await self._run.db.row(store.conversation(origin))
            self.gathered_in = row["settings"].get("gathered_in") if row else None
        if self._run.resumed:
            rows = await self._run.db.rows(store.outbox(self._run.id))
            self._entries = {row["slot"]: load(_Entry, row) for row in rows}
            self._stored = deepcopy(self._entries)

    def has(self, slot: str) -> bool:
        """Whether anything may be visible."""
        return slot in self._entries and bool(self._entries[slot].receipt)

    async def send(self, slot: str, output: Output | None) -> None:
        """Show `output` in place of what the slot held, or remove that. A repeat sends nothing.

        If the platform refuses to edit a card, the old one stays. That is no reason to fail the work behind it.
        """
        if isinstance(output, Card) and self.has(slot):
            await self._edit_card(slot, output)
        else:
            await self._deliver(slot, output)

    async def _edit_card(self, slot: str, card: Card) -> bool:
        try:
            await self._deliver(slot, card)
        except UnavailableError:
            raise
        except WatchbillError as error:
            log.warning("Run %d: a card could not be edited. %s", self._run.id, error)
            return False
        return True

    async def _deliver(self, slot: str, output: Output | None) -> None:
        if output is None and not self.has(slot):
            return
        entry = self._entries.setdefault(slot, _Entry())
        content = output.name if isinstance(output, File) else dump(output)
        if entry.delivered and entry.content == content:
            return
        entry.content, entry.delivered = content, False
        with self._run.span("deliver", what=type(output).__name__.lower() if output else "removal"):
            await self._show(slot, output, final=True)
        entry.delivered = True
        self._stage(slot)

    async def open_thread(self, slot: str, output: Reply | Card) -> str:
        """Post the first message of a new thread, for a run outside any, and return its conversation."""
        await self.send(slot, output)
        await self._run.checkpoint()
        return await self._surface.open_thread(self._run.origin, self._entries[slot].receipt)

    async def gather(self, slot: str, card: Card) -> str:
        """Post a card under which all runs of this conversation show from now on. It must be apart from any thread.

        They keep their conversation, and with it their files and grants.
        """
        if self.gathered_in is None:
            self.gathered_in = thread = await self.open_thread(slot, card)
            self._run.stage(store.update_conversation(self._run.origin, settings={"gathered_in": thread}))
        return self.gathered_in

    async def close(self, slot: str, card: Card) -> None:
        """Show a card's last state. If the platform refuses the edit, that is posted below instead."""
        if self.has(f"{slot}:closed") or not await self._edit_card(slot, card):
            await self.send(f"{slot}:closed", card)

    async def draft(self, slot: str, output: Output) -> bool:
        """Show work in progress if that can be done now. Its text is not stored."""
        self._entries.setdefault(slot, _Entry()).delivered = False
        try:
            return await self._show(slot, output, final=False)
        except WatchbillError as error:
            log.warning("Run %d: a live update failed: %s", self._run.id, error)
            await asyncio.sleep(1)
            return False
        finally:
            self._stage(slot)

    async def _show(self, slot: str, output: Output | None, *, final: bool) -> bool:
        shown, run = await self._sender(slot, output).show(output, final=final), self._run
        # After a wait, the time since the event is someone else's.
        if shown and isinstance(output, Reply) and run.outlined.isdisjoint(("first_text", "wait")):
            run.mark("first_text", run.created_at)
        return shown

    def _sender(self, slot: str, output: Output | None) -> Sender:
        run = self._run

        async def checkpoint() -> None:
            self._stage(slot)
            await run.checkpoint()

        def posted(message_id: str) -> None:
            if isinstance(output, Reply) and output.author:
                run.stage(change_store.note_reply(run.origin.audience, message_id, run.id, output.author))
            elif isinstance(output, Card):
                run.stage(change_store.note_card(run.origin.audience, message_id, run.id))

        def withdrawing(message_id: str) -> None:
            run.stage(change_store.forget_reply(run.origin.audience, message_id))

        def stopped() -> None:
            run.stage(runs.end(run.id, Ending("stopped", "Stopped.")))

        def fell_back(reason: str) -> None:
            log.warning("Run %d: %s", run.id, reason)

        if slot not in self._senders:
            mark = hashlib.sha256(f"{self._run.key} {slot}".encode()).hexdigest()[:20]
            delivery = Delivery(
                replace(run.origin, conversation=self.gathered_in) if self.gathered_in else run.origin,
                run.id,
                mark,
                self._entries[slot].receipt,
                checkpoint,
                posted,
                withdrawing,
                stopped,
                fell_back,
            )
            self._senders[slot] = self._surface.sender(delivery)
        return self._senders[slot]

    def _stage(self, slot: str) -> None:
        entry = self._entries[slot]
        if entry != self._stored.get(slot, _Entry()):
            self._stored[slot] = deepcopy(entry)
            self._run.stage(
                store.put_in_outbox(
                    self._run.id, slot, entry.content, entry.receipt, delivered=entry.delivered
                )
            )


class LiveMessage:
    """Keeps a slot up to date beside the work, which never waits for it."""

    def __init__(self, outbox: Outbox, slot: str) -> None:
        self._outbox = outbox
        self._slot = slot
        self._pending: Callable[[], Output] | None = None
        self._closing = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def show(self, output: Callable[[], Output]) -> None:
        """Ask for the message to be brought up to date.

        `output` is called only when it can be shown, not for every token.
        """
        self._pending = output
        if self._task is None:
            self._task = asyncio.create_task(self._keep_up())

    async def _keep_up(self) -> None:
        pause = 0.0
        while self._pending and not self._closing.is_set():
            output = self._pending
            shown = await self._outbox.draft(self._slot, output())
            if shown and self._pending is output:
                self._pending = None
            if shown or self._outbox.has(self._slot):
                pause = _LIVE_SECONDS if shown else _PUT_OFF_SECONDS
            else:
                # The platform has no room for another draft. That lasts, and each try renders the whole text.
                pause = min(max(2 * pause, _PUT_OFF_SECONDS), _LONGEST_PAUSE_SECONDS)
            await wait_for(self._closing, pause)
        self._task = None

    async def settle(self) -> None:
        """End the updates, letting one that is on its way arrive."""
        self._closing.set()
        if self._task:
            await self._task
        self._pending = None
        self._closing.clear()

    async def finish(self, output: Output | None) -> None:
        await self.settle()
        await self._outbox.send(self._slot, output)

    async def abandon(self) -> None:
        if self._task:
            await cancel(self._task)
