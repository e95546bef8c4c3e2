"""Handing a thread to people, by a button or by the `escalate` tool, and closing it."""

from dataclasses import replace

from core.base.db import Row
from core.base.errors import RefusalError
from core.chat import store as chat
from core.chat.commands import Invocation
from core.engine.agents.silence import request_of
from core.engine.registry import AgentContext
from core.engine.tools import Call, Tool, Toolbox, ToolError
from core.helpdesk import store
from core.helpdesk.cards import HELP_CARD, new_card, people_to_ping
from core.runs import Run

ESCALATE = "escalate"
_DESCRIPTION = (
    "Hand this thread to a person. Call it when the asker wants a human, is frustrated, "
    "or needs something that only a person can do."
)
_PARAMETERS = {
    "type": "object",
    "properties": {"summary": {"type": "string", "description": "What they need, and what was tried"}},
    "required": ["summary"],
}


def tools(agent_context: AgentContext, _: Toolbox) -> list[Tool]:
    """Every agent that answers people has it, at a desk or where `escalate_to` is set. It needs no approval."""
    thread = agent_context.thread
    request = request_of(thread.run)
    if not request or not (request.at_desk or thread.workspace.config.escalate_to):
        return []
    return [Tool(ESCALATE, _DESCRIPTION, _PARAMETERS, _escalate, effect="read", trust=None)]


async def _escalate(call: Call) -> str:
    thread = call.thread
    if await thread.visibility() == "direct":
        raise ToolError("Nobody else can read a direct message. Tell them to ask in the team's help channel.")
    if not await people_to_ping(thread):
        raise ToolError("There is nobody to call. An admin can set `escalate_to` in workspace.yaml.")
    question = await thread.run.db.row(store.question(thread.run.origin))
    if question and question["state"] == "escalated":
        return "A person has been called already. Say so, in one sentence."
    _hand_over(thread.run, question, call.arguments["summary"])
    return "A person has been called, and will answer in this thread. Say so, in one sentence."


def _hand_over(run: Run, question: Row | None, summary: str = "") -> None:
    """Two hand-overs at once make the same key, so people are pinged once."""
    origin = run.origin
    key = f"{HELP_CARD}:{question['id']}:{question['hand_overs']}" if question else f"{run.key}/{HELP_CARD}"
    run.stage(*new_card(run, key, "escalated", summary=summary), chat.fall_quiet(origin))


async def get_person(invocation: Invocation) -> str | None:
    question = await _pressed(invocation, "call a person")
    if question["state"] == "escalated":
        return "A person has been called already."
    if not await people_to_ping(invocation.thread):
        raise RefusalError("There is nobody to call. An admin can set `escalate_to` in workspace.yaml.")
    _hand_over(invocation.thread.run, question)
    return None


async def solved(invocation: Invocation) -> None:
    await _pressed(invocation, "mark it as solved")
    run = invocation.thread.run
    run.stage(*store.solve(run.origin, invocation.person.name))


async def _pressed(invocation: Invocation, action: str) -> Row:
    """The question that a button is about. It belongs to its asker and to those who look after the desk."""
    thread, person, config = invocation.thread, invocation.person, invocation.thread.workspace.config
    card, run = await invocation.target(HELP_CARD), thread.run
    # Where no thread could be opened, a press does not say which conversation it belongs to.
    run.origin = replace(run.origin, conversation=card["conversation"])
    if (question := await run.db.row(store.question(run.origin))) is None:
        raise RefusalError("This thread has no open question.")
    staff = [*config.escalate_to, *config.moderators]
    is_asker = person.key in (question["asker"], card["requester"])
    if not (is_asker or await thread.is_admin(person) or await thread.is_among(person, staff)):
        raise RefusalError(f"Only the asker or the help desk's people can {action}.")
    return question
