"""What an answer rests on: its prompt, its sources and the configuration's version, as data for any surface.

Unlike an outline, this holds people's words. The caller checks that the reader is an admin, and audits the reading.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from core.base.db import Database, Row
from core.base.errors import RefusalError
from core.base.records import load
from core.base.text import counted
from core.delegation.subagent import SUBAGENT, conversation_of
from core.engine.agents.history import WITHHELD, without_data
from core.engine.agents.loop import MODEL_CALL
from core.engine.agents.opening import Opening
from core.engine.registry import History
from core.engine.sources import Trust
from core.memory.history import load_history
from core.memory.history_store import Bookmark
from core.memory.sweep_store import ERASED
from core.models import AssistantMessage, Image, Prompt, PromptMessage, ToolCall, ToolResult, ToolSpec
from core.ops import store
from core.ops.telemetry.replay import transcript_before
from core.runs import Origin, Run
from core.runs import store as runs
from core.workspaces.secrets import Redactor

AUDITED_AS = "trace.prompt"
GONE = (
    "The prompt cannot be rebuilt: the run's journal has been erased. "
    "Deleting a message that it drew on does that, as do retention and any `/forget` in the workspace."
)


@dataclass(frozen=True)
class Version:
    configuration: str
    """The hash of the workspace's files."""
    commit: str | None


@dataclass(frozen=True)
class ShownSource:
    name: str
    trust: Trust
    number: int | None
    """By which an answer cites it."""
    title: str
    link: str
    is_withheld: bool
    """Whether it is erased or out of the reader's sight. Nothing else is then said of it."""


@dataclass(frozen=True)
class Grounds:
    run_id: int
    workspace: str
    versions: tuple[Version, ...]
    """Several if the files changed during the run, and none if it is older than this record."""
    models: tuple[str, ...]
    sources: tuple[ShownSource, ...]
    notes: tuple[str, ...]
    """Sentences on how `prompt` differs from what the model got, or from the whole thread."""
    agent: str | None = None
    call: int = 0
    """Which of the agent's model calls got the prompt, counted from 1."""
    calls: int = 0
    prompt: Prompt | None = None
    """Redacted, and without the bytes of images. None if it cannot be rebuilt."""
    answer: AssistantMessage | None = None
    """What the model wrote, before any review. None if the call failed."""


async def read(
    db: Database, redactor: Redactor, run_id: int, seen_from: Origin | None, call: int | None = None
) -> Grounds | None:
    """Read the grounds of a run's last model call, or of another. None if the reader may not know of the run.

    Without `seen_from` the reader is at the command line, and sees public channels and terminals.
    """
    if (row := await db.row(store.run_to_replay(run_id, seen_from))) is None:
        return None
    # It sees what the reader may, and its fence lets it write nothing.
    audience = seen_from.audience if seen_from else row["audience"]
    run = Run(db, {**row, "audience": audience, "fence": -1}, timedelta(0))
    steps, sources = await db.batch(runs.journal(run_id), store.sources_shown(run))
    run.journal = {step["step"]: step["payload"] for step in steps}
    spans = [step for step in row["outline"] if step["name"] == "model"]
    versions = (
        Version(span["configuration"], span.get("commit")) for span in spans if "configuration" in span
    )
    found = Grounds(
        run_id,
        row["workspace"],
        tuple(dict.fromkeys(versions)),
        tuple(dict.fromkeys(span.get("fallback", span["model"]) for span in spans)),
        tuple(dict.fromkeys(_source(source, redactor) for source in sources if source["is_own"])),
        (),
    )
    if "opening" not in run.journal or not any(step.startswith(MODEL_CALL) for step in run.journal):
        is_erased = row["finished_at"] and spans and not run.journal
        none = "No agent has called a model in this run. `/trace` lists the runs that it started."
        return replace(found, notes=(GONE if is_erased else none,))
    found = await _with_prompt(found, run, sources, call)
    return await asyncio.to_thread(_redacted, found, redactor)


def _source(row: Row, redactor: Redactor) -> ShownSource:
    if row["is_withheld"]:
        return ShownSource("a source", row["trust"], None, "", "", is_withheld=True)
    name, title, link = (redactor.redact(row[column] or "") for column in ("name", "title", "link"))
    return ShownSource(name, row["trust"], row["number"], title, link, is_withheld=False)


async def _with_prompt(found: Grounds, run: Run, sources: Sequence[Row], call: int | None) -> Grounds:
    names = [step.removeprefix(MODEL_CALL) for step in run.journal if step.startswith(MODEL_CALL)]
    if not 1 <= (call := call or len(names)) <= len(names):
        raise RefusalError(f"Run {run.id} made {counted(len(names), 'model call')}. Choose one of those.")
    opening, notes = load(Opening, run.journal["opening"]), []
    withheld = {row["place"] for row in sources if row["is_withheld"] and row["is_own"]}
    # A sweep follows a deletion only after a moment.
    asked = [request.id for request in opening.requests if request.id]
    if "request" in withheld or len(await run.db.rows(store.messages_left(asked))) < len(asked):
        return replace(found, notes=(GONE,))
    if "data" not in run.journal["opening"] and (bare := without_data(opening.context)) != opening.context:
        opening = replace(opening, context=bare)
        notes.append("What was recalled is left out: the release that ran this did not record its audience.")
    past = await _history(run, opening, sources)
    notes += await _changes_to(past, run)
    if (transcript := await transcript_before(names[call - 1], run, opening, past)) is None:
        return replace(found, notes=("The prompt cannot be rebuilt: the run's journal is incomplete.",))
    if transcript.past != past:
        notes.append("The model's context overflowed, so it got only the newer part of the history.")
    if transcript.shown_entries() != transcript.entries:
        notes.append("To make room, the model got references in the place of some long results.")
    outcome = run.journal[f"{MODEL_CALL}{names[call - 1]}"]
    thought = outcome if isinstance(outcome, dict) and "completion" in outcome else {}
    transcript.withheld = frozenset(thought.get("withheld", ()))
    as_sent = transcript.prompt(None)
    transcript.withheld |= withheld
    prompt = transcript.prompt(None)
    if [one.text for one in prompt.messages] != [one.text for one in as_sent.messages]:
        notes.append(
            "The model got context or results that have since been erased, or may not be shown here. "
            "They are left out."
        )
    answer = load(AssistantMessage, thought["completion"]["message"]) if thought else None
    return replace(
        found,
        notes=tuple(notes),
        agent=opening.agent,
        call=call,
        calls=len(names),
        prompt=prompt,
        answer=answer,
    )


async def _history(run: Run, opening: Opening, sources: Sequence[Row]) -> History:
    """What came before the request, as the run itself would load it after a crash."""
    if run.kind != SUBAGENT:
        return await load_history(run, load(Bookmark, opening.bookmark), 0) if opening.bookmark else History()
    withheld = {row["place"] for row in sources if row["is_withheld"]}
    messages = (await conversation_of(run, run.input.get("previous"))).messages
    return History(
        tuple(
            ToolResult(one.call_id, WITHHELD) if one.role == "tool" and one.call_id in withheld else one
            for one in messages
        )
    )


async def _changes_to(past: History, run: Run) -> list[str]:
    """Say how the history has changed since the run was shown it, and what it had lost by then."""
    mark = load(Bookmark, past.bookmark or {})
    [now] = await run.db.rows(store.history_since(run, mark))

    def notes() -> Iterator[str]:
        if (gone := mark.loaded - len(past.messages)) > 0:
            yield f"The model also got {counted(gone, 'earlier message')}, since erased."
        if now["edited"]:
            yield f"Edited since, and shown in the new wording: {counted(now['edited'], 'earlier message')}."
        if hidden := sum(message.text in (ERASED, WITHHELD) for message in past.messages):
            yield f"Erased or withheld, and marked so in the history: {counted(hidden, 'message')}."
        if mark.summarised:
            fate = "" if now["has_summary"] else " That summary has since been erased."
            yield f"The model got a summary in the place of the first {counted(mark.summarised, 'message')}.{fate}"
        if mark.start > mark.summarised:
            yield "The thread was longer than the history that the model got."
        if mark.start and now["opener_has_changed"]:
            yield "The thread's first message has since been edited or erased."

    return list(notes())


def _redacted(found: Grounds, redactor: Redactor) -> Grounds:
    """A workspace's own files may hold a secret, and a value may have become known as one since."""
    if found.prompt is None:
        return found
    has_secrets = False

    def text(written: str) -> str:
        nonlocal has_secrets
        has_secrets |= (redacted := redactor.redact(written)) != written
        return redacted

    def schema(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: schema(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(schema, value))
        return text(value) if isinstance(value, str) else value

    def by_agent(said: AssistantMessage) -> AssistantMessage:
        calls = (ToolCall(call.id, call.name, text(call.arguments)) for call in said.calls)
        return AssistantMessage(text(said.text), tuple(calls))

    def message(said: PromptMessage) -> PromptMessage:
        if said.role == "assistant":
            return by_agent(said)
        return replace(said, text=text(said.text), images=tuple(Image(i.media_type, "") for i in said.images))

    prompt = Prompt(
        text(found.prompt.system),
        tuple(map(message, found.prompt.messages)),
        tuple(ToolSpec(t.name, text(t.description), schema(t.parameters)) for t in found.prompt.tools),
    )
    notes = found.notes + ("Secrets are redacted here. The model got them.",) * has_secrets
    return replace(found, prompt=prompt, notes=notes, answer=found.answer and by_agent(found.answer))
