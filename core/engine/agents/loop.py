"""The model and its tools take steps until there is an answer, for a turn and for a sub-agent alike.

The loop runs from the top after every wait and crash. A step that the journal holds is read, not redone.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol

from core.base.errors import RefusalError
from core.base.records import load
from core.base.text import inline_code
from core.chat.steps import StepState
from core.engine import source_store
from core.engine.agents.display import Display
from core.engine.agents.limits import LoopLimits
from core.engine.agents.listener import STEER, Listener
from core.engine.agents.making_room import RoomMaker
from core.engine.agents.model_failure import ModelFailure
from core.engine.agents.opening import Opening
from core.engine.agents.review import review_draft
from core.engine.agents.tool_offer import ToolOffer
from core.engine.agents.transcript import Transcript
from core.engine.registry import (
    AgentContext,
    Draft,
    DraftReview,
    FinishedCall,
    History,
    Registry,
    RequestMessage,
)
from core.engine.tools import Gate, Toolbox, ToolRunner
from core.engine.tools.calls import note_interrupted
from core.engine.usage import Meter
from core.models import (
    AssistantMessage,
    Completion,
    ContextOverflowError,
    ModelError,
    PolicyError,
    ToolCall,
    UnexplainedError,
)
from core.runs import Suspend

log = logging.getLogger(__name__)

MODEL_CALL = "model:"
"""Begins the journal's steps that hold what became of a call of the model."""
_REMARKS = {
    "length": "_The answer was cut off at the model's length limit._",
    "refused": "The model declined.",
}
_WRITTEN_CALLS_SENT_BACK = 2
_MAKE_THE_CALL = (
    "Watchbill: you wrote a tool call as text, so nothing ran and nobody saw it. "
    "Make the call with one of the tools that you were given, or answer without it."
)
_ONLY_WRITES_CALLS = (
    "The model kept writing its tool call as text, so I did not run it. "
    "An admin should turn on the tool-call parser of the model's server, or choose another model."
)


@dataclass(frozen=True)
class Engine:
    registry: Registry
    meter: Meter
    gate: Gate

    async def toolbox(
        self,
        agent_context: AgentContext,
        loaded: Collection[str] = (),
        allowed: Collection[str] | None = None,
    ) -> Toolbox:
        """Gather the agent's tools. `allowed` is the most that a child may have: the names of its parent's tools."""
        await self.registry.look_up(agent_context.thread)
        offered = await self.registry.tools_for(
            agent_context.thread, agent_context.person, agent_context.agent
        )
        toolbox = Toolbox(
            [t for t in offered if allowed is None or t.name in allowed], agent_context.agent, loaded
        )
        for source in self.registry.implicit_tools:
            toolbox.add(self.registry.kept_in(agent_context.thread.workspace, source(agent_context, toolbox)))
        return toolbox

    def tool_runner(
        self,
        agent_context: AgentContext,
        toolbox: Toolbox,
        report: Callable[[str, ToolCall, StepState], None] = lambda *_: None,
    ) -> ToolRunner:
        """The one way to call tools: through the gate, and then through the outcome filters."""
        filters = self.registry.outcome_filters
        return ToolRunner(
            agent_context.thread,
            self.gate,
            toolbox,
            agent_context.person,
            agent_context.agent,
            report,
            filters,
        )


class Supervisor(Protocol):
    """The turn, sub-agent or trigger that the loop works for."""

    async def steer(self, *, answered: bool) -> list[RequestMessage]:
        """What they have said since. After an answer, anything returned makes the loop go on."""

    async def has_spoken(self) -> bool:
        """Whether `steer` would bring words of theirs."""

    async def recover(self, name: str, failure: ModelFailure, *, ending: bool) -> bool:
        """Whether to try again after the model has failed. May raise `Suspend`."""


@dataclass(frozen=True)
class LoopResult:
    text: str
    answered: bool
    """False if the text only says why there is no answer."""


@dataclass(frozen=True)
class _Thought:
    completion: Completion
    prefix: str
    seconds: float
    withheld: tuple[str, ...] = ()
    """The places that its prompt left out."""


class _CutShortError(Exception):
    """There will be no answer. The message is the last word, which the thread has yet to be shown."""


class _GivenUpError(Exception):
    """The model failed, and the attendant has dealt with that."""


class AgentLoop:
    def __init__(
        self,
        engine: Engine,
        agent_context: AgentContext,
        supervisor: Supervisor,
        display: Display,
        toolbox: Toolbox,
        opening: Opening,
        past: History,
        last_word: str | None = None,
    ) -> None:
        """With a `last_word`, it replays the journal and ends there."""
        self.transcript = Transcript(opening, past)
        self.before_model_call: Callable[[str], None] = lambda _: None
        """Told the name of each call, made or replayed, once the transcript is ready for it."""
        self._engine = engine
        self._agent_context = agent_context
        self._run = agent_context.thread.run
        self._supervisor = supervisor
        self._display = display
        self._toolbox = toolbox
        self._opening = opening
        self._last_word = last_word
        self._tool_runner = engine.tool_runner(agent_context, toolbox, display.report)
        self._listener = Listener(
            engine.registry, engine.gate, agent_context, opening.requests, self._supervisor_news
        )
        self._tool_runner.hearing = self._listener
        self._limits = LoopLimits(self._run)
        self._steps: list[FinishedCall] = []
        self._sent_back = self._written_calls = 0
        self._has_guessed = False
        """Whether something was left out only on the guess that it had overflowed."""
        self._tool_offer = ToolOffer(self._run, toolbox, opening, self.transcript)
        self._room = RoomMaker(engine.registry, self._run, self.transcript)

    async def run(self) -> LoopResult:
        try:
            for step in count():
                if (answer := await self._step(step)) is not None:
                    self._engine.gate.drop_cards(self._agent_context.thread)
                    return LoopResult(answer, answered=True)
        except (_CutShortError, _GivenUpError) as cut:
            if isinstance(cut, _CutShortError):
                self._display.add(str(cut))
            self.transcript.add_answer(AssistantMessage(str(cut)))
            return LoopResult(str(cut), answered=False)
        raise AssertionError

    async def _step(self, step: int) -> str | None:
        thought = await self._think(step)
        message = thought.completion.message
        self._tool_runner.seconds[f"model:{step}"] = thought.seconds
        self.transcript.add_answer(message, thought.prefix)
        if message.calls:
            self._display.add(message.text)
            await self._act(step, message)
            return None
        if thought.completion.wrote_call:
            self._written_calls += 1
            if self._written_calls > _WRITTEN_CALLS_SENT_BACK:
                raise _CutShortError(_ONLY_WRITES_CALLS)
            self.transcript.add(RequestMessage(0, _MAKE_THE_CALL))
            return None
        review = await self._review(step, message.text)
        if review.send_back:
            # The draft was never added to the reply, so the next one takes its place.
            self._sent_back += 1
            if review.without_tools:
                self.transcript.tools = ()
            self.transcript.add(RequestMessage(0, review.send_back))
            return None
        text = message.text if review.text is None else review.text
        parts = [text.strip(), _remark(thought.completion), review.footnote]
        answer = "" if review.text == "" else "\n\n".join(filter(None, parts))
        self._display.add(answer)
        return None if await self._steer(f"after:{step}", answered=True) else answer

    async def _think(self, step: int) -> _Thought:
        journal = self._run.journal
        for attempt in count():
            name = f"{step}.{attempt}"
            is_new = f"{MODEL_CALL}{name}" not in journal
            reason = is_new and (
                self._last_word or self._limits.reached(sum(self._tool_runner.seconds.values()))
            )
            await self._steer(name, ask=is_new and not reason and name != "0.0")
            if reason:
                raise _CutShortError(reason)
            self._room.before_call(name, is_new=is_new)
            self._tool_offer.update(name, is_new=is_new)
            self._tool_runner.expected = [spec.name for spec in self.transcript.tools]
            self.before_model_call(name)
            if is_new:
                self._run.record(f"{MODEL_CALL}{name}", await self._call_with_what_may_be_shown(name))
            match journal[f"{MODEL_CALL}{name}"]:
                case "overflow":
                    self._room.after_overflow(name, is_new=is_new)
                case {"reason": reason} as failure:
                    if failure.get("was_no_overflow"):
                        self.transcript.restore()
                    ending = self._last_word is not None
                    if not await self._supervisor.recover(name, load(ModelFailure, failure), ending=ending):
                        raise _GivenUpError(reason)
                case thought:
                    return load(_Thought, thought)
        raise AssertionError

    async def _steer(self, name: str, *, ask: bool = True, answered: bool = False) -> bool:
        key = f"{STEER}{name}"
        if ask and key not in self._run.journal and self._last_word is None:
            tellers = () if answered else self._engine.registry.steering_sources
            said = [RequestMessage(0, text) for tell in tellers for text in await tell(self._agent_context)]
            # Last, because what the attendant stages must be committed together with this record.
            if said := [*said, *await self._supervisor.steer(answered=answered)]:
                self._run.record(key, said)
        self.transcript.add(*load(list[RequestMessage], self._run.journal.get(key, [])))
        return key in self._run.journal

    async def _call_with_what_may_be_shown(self, name: str) -> _Thought | ModelFailure | str:
        """Call the model, and again if a source was erased or went out of sight while it thought."""
        if name != "0.0" or self._run.resumed:
            await self._run.checkpoint()
            await self._withhold()
        while True:
            thought = await self._call_model()
            if not (self._opening.data or name != "0.0") or not await self._withhold():
                return thought

    async def _withhold(self) -> bool:
        """Take out of the prompt what may no longer be shown, and return whether that changed it.

        The prompt's sources must be committed. A call of the model does that while it waits.
        """
        before = self.transcript.withheld
        self.transcript.withheld |= {
            row["place"] for row in await self._run.db.rows(source_store.withheld_places(self._run))
        }
        return self.transcript.withheld != before

    async def _call_model(self) -> _Thought | ModelFailure | str:
        thread, agent, meter = self._agent_context.thread, self._agent_context.agent, self._engine.meter
        model = meter.model(thread.workspace, agent.model_role, self._opening.model)
        prompt = self.transcript.prompt(agent.temperature)
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._tool_runner.seconds_left):
                completion = await meter.complete(thread, model, prompt, self._display.stream)
        except TimeoutError:
            raise _CutShortError(self._limits.reached(self._run.budget.seconds)) from None
        except RefusalError as refusal:
            raise _CutShortError(refusal) from None
        except ModelError as error:
            if isinstance(error, ContextOverflowError | UnexplainedError) and self.transcript.can_shrink:
                self._has_guessed |= isinstance(error, UnexplainedError)
                return "overflow"
            log.warning("Run %d: %s %s", self._run.id, error, error.detail)
            if isinstance(error, PolicyError):
                raise _CutShortError(error) from None
            return ModelFailure(
                str(error),
                self._run.now(),
                error.outage,
                was_no_overflow=not isinstance(error, ContextOverflowError) and self._has_guessed,
            )
        message = completion.message
        if (text := thread.redactor.redact(message.text)) != message.text:
            completion = replace(completion, message=replace(message, text=text))
        prefix = self.transcript.prefix() if completion.message.native else ""
        return _Thought(completion, prefix, time.monotonic() - began, tuple(sorted(self.transcript.withheld)))

    async def _act(self, step: int, message: AssistantMessage) -> None:
        async with self._may_wait(step):
            if self._last_word is None:
                await self._tool_runner.answer(step, message.calls)
            else:
                self._last_word += note_interrupted(self._engine.gate, self._agent_context.thread)
        results = self._tool_runner.results(step, message.calls)
        heard = self._listener.heard_in(step)
        self.transcript.add(*results, *heard)
        # However much people say, a model that keeps to its call is not going round in circles.
        if not heard:
            self._limits.note(message.calls, results)
        self._room.note(step, message.calls)
        for call, result in zip(message.calls, results, strict=True):
            tool = self._toolbox.get(call.name)
            self._steps.append(FinishedCall(call, tool.effect if tool else None, result))

    async def _supervisor_news(self) -> list[RequestMessage]:
        return await self._supervisor.steer(answered=False) if await self._supervisor.has_spoken() else []

    async def _review(self, step: int, text: str) -> DraftReview:
        key = f"review:{step}"
        async with self._may_wait(step):
            if key not in self._run.journal and self._last_word is None:
                draft = Draft(
                    self._agent_context, text, tuple(self._steps), self._sent_back, self._toolbox, key
                )
                self._run.record(key, await review_draft(self._engine.registry, draft))
        return load(DraftReview, self._run.journal.get(key, {}))

    @asynccontextmanager
    async def _may_wait(self, step: int) -> AsyncIterator[None]:
        """A wait closes the reply, so that what follows it appears below the card."""
        first = waited = f"waited:{step}"
        while waited in self._run.journal:
            await self._display.close_reply()
            waited += "+"
        try:
            yield
        except Suspend as wait:
            await self._display.prepare_for(wait.children)
            if waited != first and not await self._display.has_open_reply():
                await self._run.start(*wait.children)
            elif self._display.is_ahead:
                # A question must not wait for a rate limit on tidying up what stands above it.
                self._run.record(waited, True)
                await self._run.start(*wait.children)
                await self._display.close_reply()
            else:
                self._run.record(waited, True)
                await self._display.close_reply()
                await self._run.start(*wait.children)
            await self._display.pause()
            raise


def _remark(completion: Completion) -> str:
    """What people should know about how an answer ended."""
    if completion.unknown_stop:
        return f"The model stopped early, with the reason {inline_code(completion.unknown_stop, 60)}."
    return _REMARKS.get(
        completion.stop, "" if completion.message.text.strip() else "The model had nothing to add."
    )
