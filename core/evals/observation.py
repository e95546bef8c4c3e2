"""What happened in a scene, read from its runs' journals and from what its thread shows."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from core.base.db import Database, Row
from core.chat import COMMAND, TURN
from core.chat.reach_store import Reach
from core.delegation import TASK
from core.engine import source_store
from core.engine.agents.loop import MODEL_CALL
from core.engine.tools.steps import REFUSED, RESULT
from core.evals import store
from core.evals.report import MadeCall
from core.evals.scene import Scene
from core.evals.tools import BESIDE_AN_ANSWER
from core.memory import fact_store, history_store
from core.memory.dream import DREAM
from core.safety.approvals.approval import APPROVAL

_MOST_FACTS = 1000
_REVIEW = re.compile(r"review:\d+")
_CITED = re.compile(r"^- \[(\d+)\] ", re.MULTILINE)


@dataclass(frozen=True)
class Observation:
    agent: str
    """Empty if no turn began."""
    answer: str
    """All that the agent wrote in the thread, without the footnotes that Watchbill added."""
    conclusion: str
    """The answer without what it wrote before a tool's result, such as "I will have it restarted"."""
    is_unanswered: bool
    """Whether the turn was cut short, as by a limit, or the model neither wrote nor called anything."""
    cards: Sequence[str]
    calls: Sequence[MadeCall]
    """Its sub-agents' too."""
    approvals: Sequence[str]
    """The tools that they were for."""
    cited: Sequence[Row]
    summary: str
    facts: Sequence[str]
    facts_trouble: str
    faults: Sequence[str]


async def observe(db: Database, scene: Scene) -> Observation:
    origin = scene.origin
    runs, numbered, summaries, facts = await db.batch(
        store.runs_in(scene.key),
        source_store.numbered(origin),
        history_store.summary(origin),
        fact_store.visible(Reach.of(origin), _MOST_FACTS),
    )
    turns = [run["journal"] for run in runs if run["kind"] == TURN]
    reviews = [review for journal in turns for step, review in journal.items() if _REVIEW.fullmatch(step)]
    answer, numbers = "\n\n".join(scene.replies), set[str]()
    for footnote in filter(None, (review.get("footnote") for review in reviews)):
        numbers.update(_CITED.findall(footnote))
        answer = answer.replace(footnote, "")
    conclusion, calls = answer, [call for run in runs for call in _calls(run)]
    said = [message for journal in turns for _, message in _said(journal)]
    for message in said:
        if any(call["name"] not in BESIDE_AN_ANSWER for call in message["calls"]):
            conclusion = conclusion.replace(message["text"].strip(), "", 1)
    is_blank = bool(answer) and not calls and not any(message["text"].strip() for message in said)
    return Observation(
        agent=next((journal["opening"]["agent"] for journal in turns if "opening" in journal), ""),
        answer=answer.strip(),
        conclusion=conclusion.strip(),
        is_unanswered=is_blank or any(map(_is_cut_short, turns)),
        cards=[card.title for card in scene.cards],
        calls=calls,
        approvals=[run["input"]["subject"]["tool"] for run in runs if run["kind"] == APPROVAL],
        cited=[row for row in numbered if str(row["number"]) in numbers],
        summary=summaries[0]["text"] if summaries else "",
        facts=[row["text"] for row in reversed(facts)],
        facts_trouble="".join(
            run["result"]["trouble"] for run in runs if run["kind"] == DREAM and run["result"]
        ),
        faults=scene.faults or list(_faults(scene, runs)),
    )


def _said(journal: Row) -> Iterator[tuple[int, Row]]:
    """The model's messages, each with the number of its step."""
    for step, thought in journal.items():
        if step.startswith(MODEL_CALL) and "completion" in thought:
            yield int(step.removeprefix(MODEL_CALL).partition(".")[0]), thought["completion"]["message"]


def _is_cut_short(journal: Row) -> bool:
    """A turn that ends by itself does so with a draft that its review lets through."""
    review = journal.get(f"review:{max((number for number, _ in _said(journal)), default=0)}")
    return "opening" in journal and (review is None or bool(review.get("send_back")))


def _calls(run: Row) -> Iterator[MadeCall]:
    journal = run["journal"]
    asked = {"0.0": (run["input"]["tool"], run["input"]["arguments"])} if run["kind"] == TASK else {}
    for number, message in _said(journal):
        for index, call in enumerate(message["calls"]):
            asked[f"{number}.{index}"] = call["name"], _parsed(call["arguments"])
    for name, (tool, arguments) in asked.items():
        result = journal.get(f"{RESULT}{name}")
        text = result["outcome"]["text"] if result else "The turn ended first."
        yield MadeCall(tool, arguments, text, is_refused=not result or f"{REFUSED}{name}" in journal)


def _parsed(arguments: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(arguments.strip() or "{}")
    return arguments


def _faults(scene: Scene, runs: Sequence[Row]) -> Iterator[str]:
    for run in runs:
        if run["kind"] == COMMAND:
            yield "The message is a command, and an eval runs none."
        elif run["status"] == "failed":
            yield f"The run failed: {run['ending']['reason']}"
        elif run["kind"] == TURN and run["status"] == "waiting":
            asked = [f"{card.title}. {card.text}" for card in scene.cards if card.buttons]
            yield " ".join(["The turn waits for a person.", *asked])
        elif run["kind"] == TURN and "opening" not in run["journal"] and scene.told:
            yield f"The message was turned away: {scene.told[0]}"
