"""The built-in memory provider."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.base.concurrency import together
from core.base.records import load
from core.chat import Thread
from core.engine.agents.store import take_in
from core.engine.registry import AgentContext, History, RequestMessage
from core.engine.sources import Sourced
from core.engine.usage import Meter
from core.memory import working
from core.memory.history import due_for_summary, load_history
from core.memory.history_store import Bookmark, append
from core.memory.recall import Recall
from core.memory.summaries import summary_after
from core.memory.timeline import step_of_remark, without_timelines
from core.memory.writer import context_tokens
from core.models import AssistantMessage, ToolResult, UserMessage
from core.runs import store as runs


@dataclass(frozen=True)
class BuiltInMemory:
    meter: Meter
    recall: Recall

    async def load_history(self, thread: Thread, bookmark: Any = None) -> History:
        if bookmark:
            return await load_history(thread.run, load(Bookmark, bookmark), 0)
        return await load_history(thread.run, None, thread.workspace.config.memory.history_messages)

    async def build_context(self, agent_context: AgentContext, history: History) -> list[Sourced]:
        start = load(Bookmark, history.bookmark or {}).start
        recalled, working_memory = await together(
            self.recall.context(agent_context, start), working.context(agent_context)
        )
        return [text for text in (working_memory, recalled) if text]

    async def persist(
        self,
        agent_context: AgentContext,
        shown: History,
        turn: Sequence[RequestMessage | AssistantMessage | ToolResult],
    ) -> None:
        run, agent = agent_context.thread.run, agent_context.agent
        turn = without_timelines(turn)
        for entry in turn:
            if isinstance(entry, RequestMessage):
                run.stage(take_in(run.origin, entry.id))
            else:
                remark = step_of_remark(run, entry) if isinstance(entry, AssistantMessage) else None
                run.stage(append(run, agent.name, entry, remark))
        # A turn is wound up even if its workspace is gone.
        workspace = agent_context.thread.workspaces.get(run.origin.workspace)
        if workspace and not workspace.config.memory.read_only:
            budget = context_tokens(self.meter.model(workspace, agent.model_role))
            messages = [
                UserMessage(entry.text) if isinstance(entry, RequestMessage) else entry for entry in turn
            ]
            window = workspace.config.memory.history_messages
            if until := due_for_summary(shown, messages, agent.system_prompt, budget, window):
                run.stage(runs.start(summary_after(run, until)))
