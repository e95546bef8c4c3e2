"""A request and what came of it, read from a thread's history. It leaves out all that is erased or withheld."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from core.base.db import Database, Row
from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Person, Request
from core.engine import source_store
from core.engine.agents.store import NOTICE_SPEAKER
from core.engine.citations import documents_among, keep_known
from core.evals import thread_store
from core.evals.case import AGENT, ASKER, MAX_EARLIER
from core.memory.sweep_store import ERASED
from core.runs import Origin
from core.workspaces.secrets import Redactor

MESSAGE_CHARACTERS, EARLIER_CHARACTERS, RESULT_CHARACTERS = 10_000, 20_000, 30_000
MAX_CALLS = 50
_CUT = " […]"


@dataclass(frozen=True)
class Said:
    speaker: str
    """`ASKER`, `AGENT`, or someone else's name."""
    text: str
    agent: str | None = None


@dataclass(frozen=True)
class Called:
    tool: str
    arguments: dict[str, Any]
    result: str
    is_error: bool
    is_own: bool
    """Whether this turn made it, and not an earlier one."""


@dataclass(frozen=True)
class Exchange:
    """Its texts are redacted, and still name people."""

    run_id: int
    origin: Origin
    """The turn's."""
    channel: Literal["ordinary", "desk", "direct"]
    overheard: bool
    earlier: tuple[Said, ...]
    message: str
    calls: tuple[Called, ...]
    agent: str | None
    answer: str
    """Empty if the agent said nothing."""
    cited: tuple[str, ...]
    """The titles of the documents that the answer cites."""
    asked_approval: bool
    doubt: str
    """Why what happened cannot be taken as right, as a clause. Empty if nothing speaks against it."""
    people: tuple[Person, ...]
    """The asker, and then all others who spoke or decided."""
    notes: tuple[str, ...]
    """Sentences on what is left out."""

    def texts(self) -> list[str]:
        """All that may name a person."""
        calls = (f"{json.dumps(call.arguments, ensure_ascii=False)}\n{call.result}" for call in self.calls)
        return [*(said.text for said in self.earlier), self.message, *calls, self.answer, *self.cited]


async def read_exchange(
    db: Database, redactor: Redactor, seen_from: Origin, run_id: int | None = None
) -> Exchange:
    """Read the turn with this number, or else the conversation's last. Raises `RefusalError` if there is none."""
    if (turn := await db.row(thread_store.turn(seen_from, run_id))) is None or not turn["input"]:
        raise RefusalError(
            "I have no answered request with that number that this channel may see, or it has been erased."
            if run_id
            else "I have no request in this thread, or it has been erased."
        )
    if not turn["finished_at"]:
        raise RefusalError(f"Run {turn['id']} is still under way. Let it finish first.")
    origin = load(Origin, turn)
    as_seen = replace(origin, audience=seen_from.audience)
    rows, numbered, deciders = await db.batch(
        thread_store.messages(as_seen, turn), source_store.numbered(as_seen), thread_store.deciders(origin)
    )
    if any(row["has_opted_out"] and row["is_own"] for row in rows):
        raise RefusalError("The asker has chosen not to be remembered, so I draw nothing from their words.")
    return await asyncio.to_thread(_Reading(redactor, turn, rows).exchange, numbered, deciders)


class _Reading:
    def __init__(self, redactor: Redactor, turn: Row, rows: Sequence[Row]) -> None:
        self._redactor = redactor
        self._turn = turn
        self._all_rows = rows
        self._rows = [
            row for row in rows if not (row["is_withheld"] or row["has_opted_out"] or row["text"] == ERASED)
        ]
        self._notes: dict[str, None] = {}
        if len(self._rows) < len(rows):
            self._notes[
                "Some of the thread is erased, withheld or not to be remembered, and is left out."
            ] = None

    def exchange(self, numbered: Sequence[Row], deciders: Sequence[Row]) -> Exchange:
        turn, request = self._turn, load(Request, self._turn["input"])
        asked = [self._written(row) for row in self._rows if row["is_own"] and row["role"] == "user"]
        steps = [row for row in self._all_rows if row["is_own"] and row["role"] == "assistant"]
        last = steps[-1] if steps and not steps[-1]["data"].get("calls") else None
        is_erased = any(row["text"] == ERASED for row in steps)
        answer = self._cut(last["text"], MESSAGE_CHARACTERS) if last and not is_erased else ""
        titles = {row["number"]: row["title"] for row in documents_among(numbered)}
        doubts = {
            "its answer got a 👎": turn["is_thumbed_down"],
            "one of its calls was denied": turn["was_denied"],
            "it did not run to its end": turn["status"] != "done",
            "the help desk had no answer": turn["offered_a_person"] and not last,
            "its answer has been erased": is_erased or not (last or request.overheard),
        }
        return Exchange(
            run_id=turn["id"],
            origin=load(Origin, turn),
            channel="desk" if request.at_desk else "direct" if turn["visibility"] == "direct" else "ordinary",
            overheard=request.overheard,
            earlier=self._earlier(),
            message=self._cut("\n\n".join(asked), MESSAGE_CHARACTERS),
            calls=self._calls(),
            agent=steps[-1]["speaker_name"] if steps else None,
            answer=answer,
            cited=tuple(dict.fromkeys(titles[number] for number in keep_known(answer, titles)[1])),
            asked_approval=turn["asked_approval"],
            doubt=next((doubt for doubt, holds in doubts.items() if holds), ""),
            people=self._people(deciders),
            notes=tuple(self._notes),
        )

    def _people(self, deciders: Sequence[Row]) -> tuple[Person, ...]:
        spoke = [
            Person(row["speaker"], row["speaker_name"])
            for row in self._all_rows
            if row["role"] == "user" and not row["from_bot"] and row["speaker"] != NOTICE_SPEAKER
        ]
        people = dict.fromkeys([*spoke, *(Person(row["key"], row["name"]) for row in deciders)])
        return tuple(sorted(people, key=lambda person: person.key != self._turn["requester"]))

    def _written(self, row: Row) -> str:
        """A message with what the model read of its files. That is quoted, so that it stays untrusted."""
        if not (row["seen"] and row["seen"]["text"]):
            return str(row["text"])
        self._notes["Files are not attached. What the model read of them is quoted."] = None
        return "\n> ".join([row["text"], *row["seen"]["text"].splitlines()])

    def _earlier(self) -> tuple[Said, ...]:
        """The thread's first message, and as many of the latest as fit."""
        said = [replace(one, text=self._cut(one.text, EARLIER_CHARACTERS // 5)) for one in self._said()]
        while len(said) > MAX_EARLIER or sum(len(one.text) for one in said) > EARLIER_CHARACTERS:
            self._notes["Some earlier messages are left out, as the thread is long."] = None
            del said[1]
        return tuple(said)

    def _said(self) -> Iterator[Said]:
        rows = [row for row in self._rows if not row["is_own"] and row["text"].strip()]
        # A turn's other steps are drafts and remarks.
        answers = {row["run_key"]: row for row in rows if row["role"] == "assistant"}
        for row in rows:
            if row is answers.get(row["run_key"]):
                yield Said(AGENT, row["text"], row["speaker_name"])
            elif row["role"] == "user" and (row["speaker"] != NOTICE_SPEAKER or row["seen"]):
                is_asker = row["speaker"] == self._turn["requester"]
                yield Said(ASKER if is_asker else row["speaker_name"], self._written(row))

    def _calls(self) -> tuple[Called, ...]:
        """The turn's own calls, and then earlier ones, which the model may make again since a case has no others."""
        asked = {
            (row["run_key"], call["id"]): call
            for row in self._rows
            if row["role"] == "assistant"
            for call in row["data"].get("calls", ())
        }
        made = [
            (call, row)
            for row in self._rows
            if row["role"] == "tool" and (call := asked.get((row["run_key"], row["data"]["call_id"])))
        ]
        own = [(call, row) for call, row in made if row["is_own"]]
        chosen = [*own, *reversed([(call, row) for call, row in made if not row["is_own"]])]
        if len(own) > MAX_CALLS:
            self._notes[f"Only the first {MAX_CALLS} calls are recorded."] = None
        calls, room = [], RESULT_CHARACTERS
        for place, (call, row) in enumerate(chosen[:MAX_CALLS]):
            if not row["is_own"] and len(row["text"]) > room:
                break
            result = self._cut(row["text"], room // max(1, min(len(own), MAX_CALLS) - place))
            room -= len(result)
            arguments = self._arguments(call["arguments"])
            calls.append(Called(call["name"], arguments, result, row["data"]["is_error"], row["is_own"]))
        return tuple(calls)

    def _arguments(self, written: str) -> dict[str, Any]:
        """The arguments that are short and hold no secret. A secret may be known only by its key."""
        arguments: dict[str, Any] = {}
        with suppress(ValueError, AttributeError, RecursionError):
            arguments = dict(json.loads(written).items())
        pairs = {key: json.dumps({key: value}, ensure_ascii=False) for key, value in arguments.items()}
        return {
            key: arguments[key]
            for key, pair in list(pairs.items())[:20]
            if key.strip() and len(pair) <= 200 and self._redactor.redact(pair) == pair
        }

    def _cut(self, text: str, most: int) -> str:
        """Redact, and cut between words. Half a secret or half a name could not be found."""
        text = self._redactor.redact(text)
        if len(text) <= most:
            return text
        self._notes[f"Long texts are cut at{_CUT}."] = None
        return re.sub(r"\S{0,100}\Z", "", text[: most - len(_CUT)]).rstrip() + _CUT
