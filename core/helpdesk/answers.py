"""What a help desk says: unasked, only what rests on a source or a tool's result. Otherwise it offers a person."""

import re

from core.base.records import load
from core.base.text import clip
from core.chat import Attachment, Thread
from core.chat import store as chat
from core.engine import source_store
from core.engine.agents.opening import echoes_prompt
from core.engine.agents.silence import request_of
from core.engine.citations import documents_repeated
from core.engine.registry import AgentContext, Draft, DraftReview, FinishedCall
from core.engine.sources import Citable, Sourced
from core.helpdesk import store
from core.helpdesk.cards import new_card
from core.helpdesk.hand_over import ESCALATE
from core.runs import Run
from core.workspaces import Agent

_RULES = (
    "This is a help desk. Answer from the numbered sources and your tools' results alone, and cite them like [1]. "
    "If they do not hold the answer, say only that. To ask back, write one short question and nothing else."
)
_ANSWER_NOW = "Your answer was empty. Using the sources above, answer this message:"
_SOURCED = ":sourced"
_SEARCHES = ("search_memory", "read_source")
"""What these find has numbers, so an answer rests on it only by citing it."""
_QUESTION_CHARACTERS = 200


def desk_rules(thread: Thread, _: Agent) -> str | None:
    request = request_of(thread.run)
    return _RULES if request and request.at_desk else None


async def numbered_files(agent_context: AgentContext) -> Sourced | None:
    """Give the thread's files numbers, so that an answer can rest on a log or a screenshot."""
    run = agent_context.thread.run
    if not ((request := request_of(run)) and request.at_desk):
        return None
    files = [
        Citable(
            f"file {file.id}",
            agent_context.thread.redactor.redact(file.name),
            row["link"] or "",
            run.origin.audience,
        )
        for row in await run.db.rows(store.with_files(run.origin))
        for file in load(list[Attachment], row["attachments"])
    ]
    numbers = await source_store.number(run, files)
    lines = [
        f"- [{number}] {' '.join(file.title.split())}" for number, file in zip(numbers, files, strict=True)
    ]
    return Sourced("\n".join(["Files in this thread:", *lines]), ()) if files else None


async def check_sources(draft: Draft) -> DraftReview | None:
    """Note whether an answer rests on anything, and withhold one at a desk that nobody asked for and does not."""
    run = draft.agent_context.thread.run
    request = request_of(run)
    if not request or not (request.at_desk or (request.place and request.place.visibility == "direct")):
        return None
    if request.at_desk and not (draft.text.strip() or draft.sent_back or any(map(_has_acted, draft.steps))):
        # Small models garble a tool call, which their server then drops. Without tools, they answer.
        return DraftReview(
            send_back=f"{_ANSWER_NOW}\n{clip(draft.agent_context.text, 1000)}", without_tools=True
        )
    cites = bool(draft.cited and await run.db.rows(store.worth_citing(draft.cited)))
    is_sourced = cites or any(_tells_something(draft, step) for step in draft.steps)
    footnote = ""
    if request.at_desk and not is_sourced and (repeated := await documents_repeated(draft)).sources:
        is_sourced, footnote = True, repeated.footnote
    run.record(f"{draft.name}{_SOURCED}", is_sourced)
    if not (request.at_desk and request.overheard) or any(_has_acted(step) for step in draft.steps):
        return DraftReview(footnote=footnote)
    (conversation,) = await run.db.rows(chat.conversation(run.origin))
    is_of_use = (is_sourced or _only_asks_back(draft.text)) and not _is_hollow(draft.text)
    may_show = is_of_use and not conversation["quiet"]
    return DraftReview(footnote=footnote) if may_show else DraftReview(text="")


def _tells_something(draft: Draft, step: FinishedCall) -> bool:
    tool = draft.toolbox.get(step.call.name)
    return bool(
        tool and tool.trust and not tool.asks and not step.result.is_error and tool.name not in _SEARCHES
    )


def _has_acted(step: FinishedCall) -> bool:
    """People must hear of a hand-over, and of how a change went, even if it failed."""
    return step.is_change or (step.call.name == ESCALATE and not step.result.is_error)


def _is_hollow(text: str) -> bool:
    """Whether an answer only copies the prompt, or is nothing but citations."""
    return echoes_prompt(text) or not re.search(r"\w", re.sub(r"[\[【][\d^,; ]+[\]】]", "", text))


def _only_asks_back(text: str) -> bool:
    """Whether an answer is one short question, which claims nothing."""
    text = text.strip()
    is_one_sentence = not any(mark in text for mark in (". ", "! ", "。", "\n", "`"))
    return len(text) <= _QUESTION_CHARACTERS and is_one_sentence and text.endswith(("?", "？", "؟"))


def was_sourced(run: Run) -> bool:
    """Whether the turn's last answer rested on a source or a tool's result."""
    return bool(next((run.journal[step] for step in reversed(run.journal) if step.endswith(_SOURCED)), False))


async def offer_buttons(agent_context: AgentContext, is_answered: bool) -> None:
    run = agent_context.thread.run
    if not ((request := request_of(run)) and request.at_desk):
        return
    await run.checkpoint()
    question = await run.db.row(store.question(run.origin))
    if question and question["state"] == "escalated":
        return
    state: store.State = "open" if is_answered and was_sourced(run) else "unanswered"
    run.stage(*new_card(run, f"{run.key}/help", state, is_answered=is_answered))
