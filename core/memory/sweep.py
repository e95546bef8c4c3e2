"""Removes what was drawn from erased messages. The database starts a sweep whenever a message is deleted.

The sources say which conversations were shown a message. Memory shows many messages that an answer then makes no
use of, so there, only what repeats the message's words goes. What the message's own turn wrote goes whole.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from core.base.erasure import Erasure
from core.base.records import load
from core.engine.registry import Eraser
from core.memory import sweep_store
from core.memory.sweep_store import Trail
from core.runs import Ending, Run, Suspend

log = logging.getLogger(__name__)

SWEEP = "sweep"
_SOONEST, _LATEST = timedelta(seconds=0.5), timedelta(minutes=1)


@dataclass(frozen=True)
class SweepKind:
    exchange_erasers: Sequence[Eraser]

    async def advance(self, run: Run) -> None:
        """Sweep after each conversation that lost messages, and again later while runs that saw them go on."""
        is_done = True
        for row in await run.db.rows(sweep_store.conversations(run.key)):
            is_done &= await self._sweep(run, row["conversation"])
            await run.checkpoint()
        if not is_done:
            raise Suspend(run.now() + min(max((run.now() - run.created_at) / 4, _SOONEST), _LATEST))
        run.stage(*sweep_store.drop_answers_of_commands(run))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        log.error("Copies of erased messages may be left in %s: %s", run.origin.workspace, ending.reason)

    async def _sweep(self, run: Run, conversation: str) -> bool:
        """Stage the erasure of all that is stored so far. Return whether nothing more can be written."""
        [row] = await run.db.rows(sweep_store.trail(run, conversation))
        trail = load(Trail, row)
        # A reply that repeats the words may itself have been shown elsewhere.
        while further := await run.db.rows(sweep_store.shown_elsewhere(trail)):
            trail = trail.on_to(further)
        # In this order, since a run that ends in between may write before it does.
        unfinished, turns = await run.db.batch(sweep_store.unfinished(trail), sweep_store.turns(trail))
        for turn in turns:
            erasure = Erasure(trail.workspace, run.now(), turn["conversation"], exchanges=tuple(turn["keys"]))
            run.stage(*(statement for eraser in self.exchange_erasers for statement in eraser(erasure)))
        run.stage(sweep_store.withdraw_cards(trail), *sweep_store.erase(trail))
        if not unfinished:
            run.stage(sweep_store.close(run.key, conversation))
        return not unfinished
