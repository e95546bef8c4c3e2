"""Carries out the calls of one model answer, so that none with side effects ever runs twice."""

import asyncio
import json
import logging
import re
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from core.base.concurrency import together
from core.base.errors import RefusalError, UnavailableError, WatchbillError
from core.base.records import load
from core.chat import Person, Thread
from core.chat.steps import StepState
from core.engine import source_store
from core.engine.sources import Source
from core.engine.tools.arguments import parse_arguments, values_in
from core.engine.tools.steps import CONVERTED, INTENT, REFUSED, RESULT
from core.engine.tools.tool import Call, Gate, Hearing, Outcome, Tool, ToolError, UnknownOutcomeError
from core.engine.tools.toolbox import Toolbox
from core.models.types import ToolCall, ToolResult
from core.runs import Suspend
from core.workspaces import Agent

log = logging.getLogger(__name__)

MAX_PARALLEL = 16
EDITED = "An approver changed the arguments"
"""Begins the result of a call that did not run as the model wrote it."""
_RETURN_TRIES = 7


@dataclass(frozen=True)
class _Result:
    outcome: Outcome
    seconds: float = 0


@dataclass
class ToolRunner:
    thread: Thread
    gate: Gate
    toolbox: Toolbox
    person: Person
    agent: Agent
    report: Callable[[str, ToolCall, StepState], None]
    filters: Sequence[Callable[[Call, Outcome], Awaitable[Outcome]]]
    expected: Collection[str] = ()
    """Tools that were there when the model made its calls. One that is missing now is given time to return."""
    hearing: Hearing | None = None
    is_literal: bool = False
    """See `Call.is_literal`."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The time that each step of the run has taken, before a crash or a wait too."""

    @property
    def seconds_left(self) -> float:
        return self.thread.run.budget.seconds - sum(self.seconds.values())

    async def answer(self, step: int, calls: Sequence[ToolCall]) -> None:
        """Journal a result for each call, in order. Neighbours that only read run side by side."""
        named = {f"{step}.{index}": call for index, call in enumerate(calls)}
        reading = {name: len(calls) > 1 and await self._only_reads(call) for name, call in named.items()}
        for reads, group in groupby(named, key=reading.__getitem__):
            names = list(group)
            size = MAX_PARALLEL if reads else 1
            for start in range(0, len(names), size):
                await self._side_by_side({name: named[name] for name in names[start : start + size]})

    def results(self, step: int, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """What the journal holds. A call that it has no result for still gets one, or the thread would break."""
        results = []
        for index, call in enumerate(calls):
            name = f"{step}.{index}"
            outcome = self._account(name, call).outcome
            if not outcome.is_error:
                self.toolbox.note_success(call)
            results.append(ToolResult(call.id, outcome.text, outcome.is_error, outcome.images, outcome.loads))
        return results

    def was_refused(self, step: int, index: int) -> bool:
        return f"{REFUSED}{step}.{index}" in self.thread.run.journal

    def _account(self, name: str, call: ToolCall) -> _Result:
        """Count a call's time and report how it ended."""
        result = self._recorded(name)
        self.seconds[name] = result.seconds
        self.report(name, call, "failed" if result.outcome.is_error else "done")
        return result

    def _recorded(self, name: str) -> _Result:
        journal = self.thread.run.journal
        if f"{RESULT}{name}" in journal:
            return load(_Result, journal[f"{RESULT}{name}"])
        if f"{INTENT}{name}" in journal:
            return _Result(Outcome("Interrupted. Whether it took effect is unknown.", is_error=True))
        return _Result(Outcome("Not run: the turn ended first.", is_error=True))

    async def _only_reads(self, call: ToolCall) -> bool:
        tool = self.toolbox.get(call.name)
        if tool and tool.third_party:
            with suppress(ToolError):
                tool, _ = await self._read(tool, call)
        return tool is not None and tool.effect == "read"

    async def _read(self, tool: Tool, request: ToolCall) -> tuple[Tool, Mapping[str, Any]]:
        arguments = await asyncio.to_thread(parse_arguments, tool, request.arguments)
        return await self.gate.as_called(tool, arguments), arguments

    async def _side_by_side(self, calls: dict[str, ToolCall]) -> None:
        waits = [wait for wait in await together(*(self._settle(*item) for item in calls.items())) if wait]
        if waits:
            until = min((wait.until for wait in waits if wait.until), default=None)
            raise Suspend(until, [child for wait in waits for child in wait.children])

    async def _settle(self, name: str, request: ToolCall) -> Suspend | None:
        """Carry one call to its end. A wait is returned and not raised, so that the other calls can finish."""
        run = self.thread.run
        if f"{RESULT}{name}" not in run.journal:
            began = time.monotonic()
            try:
                outcome = await self._outcome(name, request)
            except Suspend as wait:
                self.report(name, request, "waiting")
                return wait
            run.record(f"{RESULT}{name}", _Result(outcome, time.monotonic() - began))
            await run.checkpoint()
        self._account(name, request)
        return None

    async def _outcome(self, name: str, request: ToolCall) -> Outcome:
        run = self.thread.run
        if f"{INTENT}{name}" not in run.journal:
            try:
                tool, asked = await self._read(self._find(request.name), request)
                call = Call(
                    self.thread, self.person, self.agent, tool, asked, name, self.toolbox, self.is_literal
                )
                with run.span("gate", tool=tool.name):
                    call = await self.gate.admit(call, self.hearing)
                tool, arguments = call.tool, call.arguments
            except (ToolError, RefusalError) as error:
                run.record(f"{REFUSED}{name}", True)
                return Outcome(str(error), is_error=True)
            if not tool.repeatable:
                run.record(f"{INTENT}{name}", tool.name)
                if arguments != json.loads(request.arguments.strip() or "{}"):
                    run.record(f"{CONVERTED}{name}", json.dumps(arguments))
            if not tool.asks:
                self.report(name, request, "running")
            await run.checkpoint()
            with run.span("tool", tool=tool.name) as span:
                outcome = await self._invoke(call)
                span.outcome = "unknown" if outcome is None else "failed" if outcome.is_error else "ok"
            if outcome:
                outcome, named = self.gate.conclude(call, outcome), outcome.sources
                for rewrite in self.filters:
                    outcome = await rewrite(call, outcome)
                source_store.record(run, {request.id: named or _sources_of(call, outcome)})
                if arguments != asked:
                    edited = json.dumps(arguments, ensure_ascii=False)
                    outcome = replace(outcome, text=f"{EDITED} to {edited}\n{outcome.text}")
                return replace(outcome, sources=())
        sent = run.journal.get(f"{CONVERTED}{name}", request.arguments)
        return await self.gate.ask_what_happened(self.thread, request.name, sent, name)

    def _find(self, name: str) -> Tool:
        if self.seconds_left <= 0:
            raise ToolError("Not run: the time is up.")
        if name in self.expected and not self.toolbox.get(name):
            # After a deployment, an approved call must not be lost to a server that is still starting.
            if self.thread.run.resumed and self.thread.run.delays < _RETURN_TRIES:
                raise UnavailableError(f"The tool {name} is missing.")
            raise ToolError(
                f"Not run: {name} is no longer available. Its server may be down, or its plugin gone."
            )
        return self.toolbox.find(name)

    async def _invoke(self, call: Call) -> Outcome | None:
        """Run the tool. Return None if a call that must not be repeated may have taken effect."""
        try:
            async with asyncio.timeout(self.seconds_left):
                outcome = await call.tool.function(call)
        except (UnknownOutcomeError, UnavailableError, TimeoutError) as error:
            return Outcome(str(error) or "It took too long.", is_error=True) if call.tool.repeatable else None
        except Exception as error:
            if not isinstance(error, WatchbillError):
                log.exception("Run %d: the tool %s raised", call.thread.run.id, call.tool.name)
            return Outcome(str(error) or type(error).__name__, is_error=True)
        return Outcome(outcome) if isinstance(outcome, str) else outcome


def note_interrupted(gate: Gate, thread: Thread) -> str:
    """Audit the calls with side effects that an ending run began and has no result of. Return what to tell people."""
    journal = thread.run.journal
    begun = {step.removeprefix(INTENT): tool for step, tool in journal.items() if step.startswith(INTENT)}
    tools = [tool for name, tool in begun.items() if f"{RESULT}{name}" not in journal]
    for tool in tools:
        gate.note_interrupted(thread, tool)
    return "".join(f" `{tool}` had begun, and may have taken effect." for tool in tools)


def _sources_of(call: Call, outcome: Outcome) -> list[Source]:
    """A trusted tool that repeats what it was sent does not make that trusted."""
    if call.tool.trust is None:
        return []
    text = outcome.text
    if call.tool.trust == "trusted" and not call.tool.asks:
        for value in sorted(filter(None, values_in(call.arguments)), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", " ", text, flags=re.IGNORECASE)
    return [Source(f"the result of {call.tool.name}", text, call.tool.trust)]
