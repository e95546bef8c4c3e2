"""Rebuilds a prompt by taking the agent's own loop through a journal. No prompt is ever stored."""

from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from core.chat import Person, Thread
from core.chat.outbox import Outbox
from core.chat.surface import Surface
from core.engine.agents.display import NoDisplay
from core.engine.agents.loop import AgentLoop, Engine
from core.engine.agents.model_failure import ModelFailure
from core.engine.agents.opening import Opening
from core.engine.agents.transcript import Transcript
from core.engine.registry import AgentContext, History, Registry, RequestMessage
from core.engine.tools import Toolbox
from core.engine.usage import Meter
from core.models import ModelClient
from core.runs import Run
from core.safety.approvals import ApprovalGate
from core.safety.audit import Audit
from core.workspaces import Agent, Workspaces
from core.workspaces.secrets import Redactor


class _ArrivedError(Exception):
    """The loop stands before the call that is wanted."""


@dataclass(frozen=True)
class _Absent:
    """Whoever the run worked for. What they said and pressed is in the journal."""

    async def steer(self, *, answered: bool) -> list[RequestMessage]:
        return []

    async def has_spoken(self) -> bool:
        return False

    async def recover(self, name: str, failure: ModelFailure, *, ending: bool) -> bool:
        return True


class _Unseen(NoDisplay):
    async def close_reply(self) -> None:
        pass


async def transcript_before(call: str, run: Run, opening: Opening, past: History) -> Transcript | None:
    """The transcript as it stood at the model call of this name. None if the journal does not lead there.

    The loop gets no platform, workspace, tool or model, and what it stages is never committed.
    """
    nowhere, redactor = cast(Surface, None), Redactor()
    thread = Thread(run, cast(Workspaces, None), nowhere, Outbox(run, nowhere), redactor)
    agent = Agent(name=opening.agent, system_prompt=opening.system)
    loop = AgentLoop(
        Engine(Registry(), Meter(ModelClient({})), ApprovalGate(Audit(redactor))),
        AgentContext(thread, Person(run.origin.requester, ""), agent, opening.requests[-1].text),
        _Absent(),
        _Unseen(thread),
        Toolbox([], agent, opening.loaded),
        opening,
        past,
        last_word="The journal ends here.",
    )

    def stop_at(name: str) -> None:
        if name == call:
            raise _ArrivedError

    loop.before_model_call = stop_at
    with suppress(_ArrivedError):
        await loop.run()
        return None
    return loop.transcript
