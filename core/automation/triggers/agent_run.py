"""An agent at work for a trigger. Nothing shows until it has an answer, or must ask someone."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from core.base.errors import WatchbillError
from core.base.records import load
from core.chat import Thread
from core.chat.steps import StepState
from core.engine.agents import Engine
from core.engine.agents.display import Display
from core.engine.agents.history import as_data
from core.engine.agents.loop import AgentLoop
from core.engine.agents.model_failure import ModelFailure, outlast_if_triggered
from core.engine.agents.opening import Opening, compose_opening, from_hooks
from core.engine.agents.silence import says_nothing
from core.engine.registry import AgentContext, History, RequestMessage
from core.engine.sources import Source
from core.engine.tools import Toolbox
from core.models import AssistantMessage, ToolCall, ToolResult
from core.runs import NewRun, Run
from core.safety.approvals.approval import APPROVAL
from core.safety.questions.question import QUESTION

_RULES = (
    "A trigger has started you, and your answer is posted in a team chat, in Markdown. "
    "If there is nothing worth posting, answer with the one word NOTHING."
)


@dataclass(frozen=True)
class AgentAnswer:
    text: str
    """Empty if it has nothing to say."""
    steps: Sequence[RequestMessage | AssistantMessage | ToolResult]


@dataclass(frozen=True)
class _Nobody:
    run: Run

    async def steer(self, *, answered: bool) -> list[RequestMessage]:
        return []

    async def has_spoken(self) -> bool:
        return False

    async def recover(self, name: str, failure: ModelFailure, *, ending: bool) -> bool:
        outlast_if_triggered(self.run, failure)
        return False


class _Reserve(Display):
    """Says only what it has written ahead of a change that waits, since approvers need its reasons."""

    def __init__(
        self, thread: Thread, toolbox: Toolbox, before_asking: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__(thread)
        self._before_asking = before_asking
        self._toolbox = toolbox
        self._asking = False

    def stream(self, text: str) -> None:
        pass

    def report(self, step: str, call: ToolCall, state: StepState) -> None:
        tool = self._toolbox.get(call.name)
        self._asking |= state == "waiting" and tool is not None and tool.effect != "read"

    async def prepare_for(self, children: Sequence[NewRun]) -> None:
        if self._asking or any(child.kind in (APPROVAL, QUESTION) for child in children):
            await self._before_asking()

    async def close_reply(self) -> None:
        if not (self._asking or self._thread.outbox.has(f"reply:{self._replies}")):
            self._said = []
        await super().close_reply()


async def answer(
    engine: Engine,
    agent_context: AgentContext,
    data: str,
    zone: str | None,
    before_asking: Callable[[], Awaitable[None]],
) -> AgentAnswer:
    """Have the agent work until it has an answer.

    Raises `WatchbillError` if the model fails or a limit is reached, and may raise `Suspend`.
    """
    thread, registry = agent_context.thread, engine.registry
    run = thread.run
    if "opening" not in run.journal:
        request = RequestMessage(0, f"{agent_context.text}\n{as_data(data)}" if data else agent_context.text)
        made_of = [Source("the trigger's instructions", agent_context.text, "trusted")]
        made_of += [Source("the event", data)] if data else []
        notes = await registry.screen(agent_context)
        opening = await compose_opening(
            registry,
            agent_context,
            _RULES,
            request,
            time_zone=zone,
            notes=from_hooks(notes),
            request_sources=made_of,
        )
        run.record("opening", opening)
    toolbox = await engine.toolbox(agent_context)
    display = _Reserve(thread, toolbox, before_asking)
    display.speak_as(agent_context, registry.reply_filters)
    opening = load(Opening, run.journal["opening"])
    loop = AgentLoop(engine, agent_context, _Nobody(run), display, toolbox, opening, History())
    conclusion = await loop.run()
    if not conclusion.answered:
        await run.checkpoint()
        raise WatchbillError(conclusion.text)
    steps = loop.transcript.entries
    if says_nothing(steps[-1].text):
        return AgentAnswer("", steps)
    return AgentAnswer(display.filtered(conclusion.text, final=True), steps)
