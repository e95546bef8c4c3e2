"""The run of a sub-agent: the same loop as a turn's, with a context of its own and no replies in the thread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Chat, Thread
from core.chat.inputs import WORKSPACE_PREFIX
from core.delegation.reports import Report, deliver, deliver_ending, report_of
from core.engine.agents import Engine
from core.engine.agents.display import NoDisplay
from core.engine.agents.history import without_data
from core.engine.agents.loop import AgentLoop
from core.engine.agents.model_failure import ModelFailure, outlast_if_triggered
from core.engine.agents.opening import Opening, compose_opening
from core.engine.registry import AgentContext, History, RequestMessage
from core.engine.sources import Source, Sourced, of_own_words
from core.models import AssistantMessage, PromptMessage, UserMessage
from core.runs import Child, Ending, Run
from core.runs import store as runs
from core.workspaces import Agent, Workspace, read_file

SUBAGENT = "subagent"
FAILED = "FAILED:"
_RULES = (
    "You work for another agent, which sees only your last message: make it a complete report, in Markdown. "
    f"If you could not do the task, begin it with {FAILED} and say why."
)


@dataclass(frozen=True)
class SubagentInput:
    agent: str
    """A built-in type, or an agent of the workspace."""
    prompt: str
    allowed: tuple[str, ...] | None = None
    """The names of the tools that it may have at most. None where a person started it, not an agent."""
    model: str | None = None
    depth: int = 1
    previous: int | None = None
    """A finished sub-agent whose conversation this one continues."""
    purpose: str = ""
    """Set where it does a round of a `plan` or a `goal`, or an `inspection`."""


def purpose_of(run: Run) -> str:
    """The `purpose` of a sub-agent's assignment. Any other run has none."""
    return str(run.input.get("purpose", "")) if run.kind == SUBAGENT else ""


@cache
def built_in_types() -> dict[str, Agent]:
    agents = [
        read_file(path, Agent).value for path in sorted((Path(__file__).parent / "types").glob("*.yaml"))
    ]
    return {agent.name: agent for agent in agents}


def find_agent(workspace: Workspace, name: str) -> Agent:
    """A workspace's agent replaces a built-in type of the same name."""
    if agent := workspace.agents.get(name) or built_in_types().get(name.lower()):
        return agent
    known = dict.fromkeys([*built_in_types(), *(agent.name for agent in workspace.agents)])
    raise RefusalError(f"There is no agent {name[:70]!r}. Choose from: {', '.join(known)}.")


def run_batch(
    thread: Thread, name: str, assignments: Sequence[SubagentInput], limit: int | None = None
) -> list[Report]:
    """Run sub-agents, at most `limit` at once. Raises `Suspend` until all have finished."""
    limit = limit or thread.workspace.config.subagents.concurrency
    children = {f"{name}:{index}": (SUBAGENT, assignment) for index, assignment in enumerate(assignments)}
    return [report_of(child) for child in thread.run.join_all(children, limit)]


class _Parent:
    def __init__(self, run: Run) -> None:
        self._run = run

    @property
    def heard(self) -> int:
        return sum(step.startswith("follow-up:") for step in self._run.journal)

    async def steer(self, *, answered: bool) -> list[RequestMessage]:
        heard = self.heard
        unheard = (await self._run.db.rows(runs.signals(self._run.id)))[heard:]
        for number in range(len(unheard)):
            self._run.record(f"follow-up:{heard + number}", True)
        return [RequestMessage(0, signal["payload"]["text"]) for signal in unheard]

    async def has_spoken(self) -> bool:
        return len(await self._run.db.rows(runs.signals(self._run.id))) > self.heard

    async def recover(self, name: str, failure: ModelFailure, *, ending: bool) -> bool:
        outlast_if_triggered(self._run, failure)
        return False


@dataclass(frozen=True)
class SubagentKind:
    chat: Chat
    engine: Engine

    async def advance(self, run: Run) -> Report:
        thread, assignment = await self.chat.open(run), load(SubagentInput, run.input)
        agent = find_agent(thread.workspace, assignment.agent)
        agent_context = AgentContext(thread, await thread.requester(), agent, assignment.prompt)
        if "opening" not in run.journal:
            run.record("opening", await self._opening(agent_context, assignment))
        opening, parent = load(Opening, run.journal["opening"]), _Parent(run)
        past = await conversation_of(run, assignment.previous)
        toolbox = await self.engine.toolbox(agent_context, (), assignment.allowed)
        display = NoDisplay(thread)
        display.speak_as(agent_context, self.engine.registry.reply_filters)
        loop = AgentLoop(self.engine, agent_context, parent, display, toolbox, opening, past)
        conclusion = await loop.run()
        text = display.filtered(conclusion.text, final=True)
        said = [*opening.requests, *loop.transcript.entries]
        entries = [UserMessage(entry.text) if isinstance(entry, RequestMessage) else entry for entry in said]
        run.record(
            "conversation", [*past.messages, *(e.portable() if e.role == "assistant" else e for e in entries)]
        )
        if conclusion.answered:
            run.stage(runs.unless_signalled(run.id, parent.heard))
        ok = conclusion.answered and not text.lstrip("*_# ").startswith(FAILED)
        return await deliver(thread, "sub-agent", Report(ok, text))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        await deliver_ending(self.chat, self.engine.gate, run, "sub-agent", ending)

    async def _opening(self, agent_context: AgentContext, assignment: SubagentInput) -> Opening:
        registry, notes = self.engine.registry, []
        if agent_context.agent.type == "contexter":
            history = await registry.memory.load_history(agent_context.thread)
            lines = [history.preface, *(f"[{message.role}] {message.text}" for message in history.messages)]
            notes.append(Sourced("\n\n".join(filter(None, lines)), ()))
        # What an agent wrote is neither trusted nor not: its own sources are the thread's too.
        made_of, requester = [], agent_context.person.key
        if requester.startswith(WORKSPACE_PREFIX):
            made_of = [Source("another workspace's request", assignment.prompt)] * (assignment.depth == 1)
        elif assignment.allowed is None:
            made_of = of_own_words(without_data(assignment.prompt), requester)
        request = RequestMessage(0, assignment.prompt)
        opening = await compose_opening(
            registry, agent_context, _RULES, request, notes=notes, request_sources=made_of
        )
        return replace(opening, model=assignment.model)


async def conversation_of(run: Run, previous: int | None) -> History:
    """Rebuild an earlier sub-agent's conversation.

    Of one that was cut short, or whose journal has been erased, only the task and its end are known.
    """
    if previous is None:
        return History()
    kept, found = await run.db.batch(runs.recorded(previous, "conversation"), runs.find(previous, run.origin))
    if kept:
        return History(load(tuple[PromptMessage, ...], kept[0]["payload"]))
    if not found or not found[0]["input"]:
        return History()
    earlier, child = load(SubagentInput, found[0]["input"]), load(Child, found[0])
    end = report_of(child).text
    if child.ending:
        end = f"[Cut short: {end} What I had begun may have taken effect.]"
    before = await conversation_of(run, earlier.previous)
    return History((*before.messages, UserMessage(earlier.prompt), AssistantMessage(end)))
