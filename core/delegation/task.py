"""The run of a single tool call. It passes the gate like any other, so it may wait for an approval."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from core.base.records import load
from core.chat import TURN, Chat
from core.delegation.reports import Report, deliver, deliver_ending
from core.engine.agents import Engine
from core.engine.agents.listener import Listener
from core.engine.registry import AgentContext
from core.models import ToolCall
from core.runs import Ending, Run, Suspend
from core.workspaces import Agent

TASK = "task"


@dataclass(frozen=True)
class TaskInput:
    tool: str
    arguments: Mapping[str, Any]
    on_behalf_of: str
    """What approvers see as the agent's name."""
    retries: int = 0
    """Used only for a tool that is safe to repeat."""
    written: Any = None
    """Has the shape of `arguments`, and holds the text that a person wrote for each number, such as `1.10`."""
    is_literal: bool = False
    """See `Call.is_literal`."""


@dataclass(frozen=True)
class TaskKind:
    chat: Chat
    engine: Engine

    async def advance(self, run: Run) -> Report:
        thread, task_input = await self.chat.open(run), load(TaskInput, run.input)
        agent = Agent(name=task_input.on_behalf_of, system_prompt="-", tools=(task_input.tool,))
        agent_context = AgentContext(thread, await thread.requester(), agent, "")
        toolbox = await self.engine.toolbox(agent_context)
        tool, arguments = toolbox.get(task_input.tool), task_input.arguments
        if tool and task_input.written:
            from core.engine.tools.conversion import Converter

            arguments = Converter(tool.parameters).convert(arguments, task_input.written)
        call = [ToolCall("call", task_input.tool, json.dumps(arguments))]
        repeatable = tool is not None and tool.repeatable
        for attempt in range(1 + task_input.retries * repeatable):
            if attempt:
                _pause_before(run, attempt)
            tool_runner = self.engine.tool_runner(agent_context, toolbox)
            tool_runner.expected, tool_runner.is_literal = [task_input.tool], task_input.is_literal
            if run.root.kind == TURN:
                tool_runner.hearing = Listener(self.engine.registry, self.engine.gate, agent_context)
            await tool_runner.answer(attempt, call)
            [result] = tool_runner.results(attempt, call)
            if not result.is_error or tool_runner.was_refused(attempt, 0):
                break
        self.engine.gate.drop_cards(thread)
        return await deliver(thread, "task", Report(not result.is_error, result.text))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await deliver_ending(self.chat, self.engine.gate, run, "task", ending)


def _pause_before(run: Run, attempt: int) -> None:
    if f"pause:{attempt}" not in run.journal:
        run.record(f"pause:{attempt}", True)
        raise Suspend(run.now() + timedelta(seconds=2 ** (attempt - 1)))
