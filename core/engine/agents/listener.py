"""Lets a model hear what people say in the thread, before it changes anything and while its card waits."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from core.base.db import Row
from core.base.errors import RefusalError
from core.base.records import load
from core.engine.agents import history, store
from core.engine.registry import AgentContext, Registry, RequestMessage
from core.engine.tools import Call, Gate

STEER = "steer:"
"""Begins the journal's steps that hold what the supervisor has said between two steps."""
_NEWS = "news:"
_ANSWERED_ELSEWHERE = (
    "[Another turn answers this and does what it asks. Only decide whether your own call is still wanted.]"
)


@dataclass(frozen=True)
class _News:
    said: tuple[RequestMessage, ...]
    versions: tuple[tuple[int, int], ...]
    """The id and the number of edits of each message that is hereby heard."""


class Listener:
    """The requester is heard before every change. Approvers are heard while a card waits."""

    def __init__(
        self,
        registry: Registry,
        gate: Gate,
        agent_context: AgentContext,
        requests: Sequence[RequestMessage] = (),
        supervisor_news: Callable[[], Awaitable[list[RequestMessage]]] | None = None,
    ) -> None:
        self._registry = registry
        self._gate = gate
        self._agent_context = agent_context
        self._run = agent_context.thread.run
        self._requests = requests
        self._supervisor_news = supervisor_news
        self._listening = asyncio.Lock()

    def heard_in(self, step: int | str) -> list[RequestMessage]:
        """What was heard during the calls of one step, for the model to read after their results."""
        return [message for news in self._news(f"{_NEWS}{step}:") for message in news.said]

    async def has_news(self, call: Call, *, card_waits: bool) -> bool:
        step = call.step.partition(".")[0]
        async with self._listening:
            if not self.heard_in(step):
                await self._listen(step, card_waits)
        return bool(self.heard_in(step))

    async def _listen(self, step: str, card_waits: bool) -> None:
        run, known = self._run, self._known()
        rows = [
            row
            for row in await run.db.rows(store.said_since(run, in_other_threads=card_waits))
            if (row["id"], row["edits"]) not in known and await self._has_a_say(row, card_waits)
        ]
        passed = [row for row in rows if await self._passes_hooks(row)]
        # Last, because what the supervisor stages must be committed together with the record.
        joined = await self._supervisor_news() if self._supervisor_news else []
        if rows or joined:
            others = [_as_heard(row) for row in passed if row["id"] not in {message.id for message in joined}]
            versions = [
                *((row["id"], row["edits"]) for row in rows),
                *((one.id, one.edits) for one in joined),
            ]
            name = f"{_NEWS}{step}:"
            run.record(f"{name}{len(self._news(name))}", _News((*others, *joined), tuple(versions)))

    def _news(self, prefix: str) -> list[_News]:
        return [load(_News, news) for step, news in self._run.journal.items() if step.startswith(prefix)]

    def _known(self) -> set[tuple[int, int]]:
        steered = [
            message
            for step, said in self._run.journal.items()
            if step.startswith(STEER)
            for message in load(list[RequestMessage], said)
        ]
        heard = {version for news in self._news(_NEWS) for version in news.versions}
        return heard | {(message.id, message.edits) for message in [*self._requests, *steered]}

    async def _has_a_say(self, row: Row, card_waits: bool) -> bool:
        thread = self._agent_context.thread
        if row["speaker"] == self._run.origin.requester:
            return True
        return card_waits and await self._gate.may_decide(
            thread, await thread.surface.person(row["speaker"], self._run.origin)
        )

    async def _passes_hooks(self, row: Row) -> bool:
        try:
            await self._registry.screen(replace(self._agent_context, text=row["text"]))
        except RefusalError:
            return False
        return True


def _as_heard(row: Row) -> RequestMessage:
    """It gets its place in the history by itself, or from its own turn."""
    said = history.spoken(row)
    if row["edits"]:
        said = f"[{row['speaker_name']} has edited a message. It now reads:]\n{said}"
    return RequestMessage(0, f"{_ANSWERED_ELSEWHERE}\n{said}" if row["has_own_turn"] else said)
