"""A turn: an agent answers a person in their thread."""

from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Chat, Person, Reply, Request, Thread
from core.chat import store as chat
from core.chat.change_store import REQUEST_DELETED
from core.engine.agents.display import Display, NoDisplay
from core.engine.agents.keeping import keep_steps
from core.engine.agents.loop import AgentLoop, Engine, LoopResult
from core.engine.agents.model_failure import ModelFailure, await_retry
from core.engine.agents.opening import Opening
from core.engine.agents.requests import TurnStarter
from core.engine.agents.routing import Router
from core.engine.agents.silence import is_overheard, stays_silent
from core.engine.agents.transcript import Transcript
from core.engine.registry import AgentContext, History, RequestMessage
from core.engine.tools import Toolbox
from core.runs import Ending, Run, Suspend
from core.workspaces import Agent


@dataclass(frozen=True)
class _Requester:
    starter: TurnStarter
    agent_context: AgentContext
    display: Display

    async def steer(self, *, answered: bool) -> list[RequestMessage]:
        """What comes after the answer gets a turn of its own."""
        return (
            [] if answered else await self.starter.steer(self.agent_context.thread, self.agent_context.agent)
        )

    async def has_spoken(self) -> bool:
        return await self.starter.has_steering(self.agent_context.thread, self.agent_context.agent)

    async def recover(self, name: str, failure: ModelFailure, *, ending: bool) -> bool:
        request = load(Request, self.agent_context.thread.run.input)
        if request.at_desk and request.overheard:
            # The desk offers a person, who is of more use than a Retry button.
            return False
        await self.display.close_reply()
        await self.display.pause()
        return await await_retry(self.agent_context.thread, f"failure:{name}", failure, ending=ending)


class TurnKind:
    def __init__(self, chat: Chat, engine: Engine) -> None:
        self._chat = chat
        self._engine = engine
        self._registry = engine.registry
        self._starter = TurnStarter(engine.registry, Router(engine.registry, engine.meter))

    async def advance(self, run: Run) -> None:
        thread = await self._chat.open(run)
        async with _display_for(thread) as display:
            try:
                await self._answer(thread, display)
            except Suspend as wait:
                await display.presence.end("waiting" if self._awaits_person(run, wait) else "working")
                raise

    def _awaits_person(self, run: Run, wait: Suspend) -> bool:
        """Whether the turn waits for a person. With no child at work, the wait is for the turn's own Retry button."""
        kinds = {child.kind for child in run.children() if not child.finished}
        kinds |= {child.kind for child in wait.children}
        return not kinds or not kinds.isdisjoint(self._registry.asking_kinds)

    async def _answer(self, thread: Thread, display: Display) -> None:
        run = thread.run
        try:
            with run.span("context"):
                found = await self._starter.look(thread)
                person = await thread.requester(situation=found.situation)
                if not is_overheard(run):
                    display.presence.begin(found.request["text"] if found.request else "")
                opened = await self._reopen(thread) or await self._starter.open(thread, person, found)
        except RefusalError as refusal:
            if "opening" in run.journal:
                raise
            opened = None
            if load(Request, run.input).addressed:
                await thread.tell(Reply(str(refusal)))
        if opened is None:
            await display.presence.end("idle")
            return
        opening, past = opened
        # As its file is now, so that a tool taken away during a wait stays away.
        if (agent := thread.workspace.agents.get(opening.agent)) is None:
            raise RefusalError(f"The agent {opening.agent} no longer exists.")
        agent_context = AgentContext(thread, person, agent, opening.requests[-1].text)
        await self._take(
            agent_context, display, await self._engine.toolbox(agent_context, opening.loaded), opening, past
        )

    async def wind_up(self, run: Run, ending: Ending) -> None:
        thread = await self._chat.open(run)
        last_word = ending.reason if ending.status == "stopped" else f"{ending.reason} (run {run.id})"
        async with _display_for(thread) as display:
            if opened := await self._reopen(thread):
                opening, past = opened
                agent = Agent(name=opening.agent, system_prompt=opening.system)
                agent_context = AgentContext(
                    thread, Person(run.origin.requester, ""), agent, opening.requests[-1].text
                )
                toolbox, is_stopped = Toolbox([], agent, opening.loaded), ending.status == "stopped"
                await self._take(
                    agent_context, display, toolbox, opening, past, last_word, is_stopped=is_stopped
                )
            elif ending != REQUEST_DELETED:
                display.conclude(last_word)
                await display.close_reply()
            if not opened:
                await display.presence.end("idle")

    async def _reopen(self, thread: Thread) -> tuple[Opening, History] | None:
        if "opening" not in thread.run.journal:
            return None
        opening = load(Opening, thread.run.journal["opening"])
        if opening.bookmark is None:
            return opening, History()
        return opening, await self._registry.memory.load_history(thread, opening.bookmark)

    async def _take(
        self,
        agent_context: AgentContext,
        display: Display,
        toolbox: Toolbox,
        opening: Opening,
        past: History,
        last_word: str | None = None,
        *,
        is_stopped: bool = False,
    ) -> None:
        run = agent_context.thread.run
        display.speak_as(agent_context, self._registry.reply_filters)
        requester = _Requester(self._starter, agent_context, display)
        loop = AgentLoop(self._engine, agent_context, requester, display, toolbox, opening, past, last_word)
        try:
            conclusion = await loop.run()
        except Suspend:
            await keep_steps(self._registry, agent_context, opening, loop.transcript, waits=True)
            raise
        is_silent = is_overheard(run) and _settle_overheard(display, run, conclusion, loop.transcript)
        if is_stopped and last_word:
            display.cut_short(last_word)
        await display.close_reply()
        await display.close_progress()
        await display.presence.end("idle")
        if conclusion.answered and conclusion.text and last_word is None:
            for listener in self._registry.answer_listeners:
                await listener(agent_context, conclusion.text)
        if not is_silent and last_word is None:
            for follow in self._registry.turn_listeners:
                await follow(agent_context, conclusion.answered and bool(conclusion.text))
        if toolbox.loaded - set(opening.loaded):
            run.stage(chat.update_conversation(run.origin, None, {"loaded": sorted(toolbox.loaded)}))
        await keep_steps(self._registry, agent_context, opening, loop.transcript, waits=False)


def _display_for(thread: Thread) -> Display:
    return NoDisplay(thread) if is_overheard(thread.run) else Display(thread)


def _settle_overheard(display: Display, run: Run, conclusion: LoopResult, transcript: Transcript) -> bool:
    """Show the outcome of a turn that nobody asked for, and return whether the message was not for the bot."""
    is_silent = False
    if conclusion.text:
        display.conclude(conclusion.text)
    else:
        # What nobody was shown is not remembered as said.
        is_silent = stays_silent(run, transcript.entries.pop().text)
    request = load(Request, run.input)
    if not is_silent or request.starts_thread:
        run.stage(chat.set_partner(run.origin, None if is_silent else run.origin.requester))
    return is_silent
