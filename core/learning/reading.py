"""Reads the thread that a lesson is drawn from, and decides whether it has anything to teach."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.base.db import Row
from core.base.errors import RefusalError
from core.chat import Person, Thread, top_of
from core.engine.citations import keep_known
from core.engine.sources import of_own_words
from core.learning import store

MAX_MESSAGES = 60
_RECENT, _GREETING = 3, 3

_NO_VERDICT = (
    "I learn from a thread once people have judged it. React to my reply with 👍 or 👎, or at a help desk press "
    "Solved or Get a person. Then write `/learn` again."
)
_NOBODY_ANSWERED = (
    "Nobody has answered since a person was called, and I will not make an answer up. "
    "Write `/learn` again when someone has."
)
_NO_CORRECTION = (
    "My reply got a 👎, but nobody has said what is right, and I will not make it up. "
    "Write it in this thread or behind the command, like `/learn the port is 8443`."
)


@dataclass(frozen=True)
class Material:
    question: Row
    """The message that the case asks again."""
    said: Sequence[Row]
    """All that the model reads, oldest first."""
    right: Sequence[Row]
    """Those of `said` in which the answer is to be found."""
    wrong_turn: str | None = None
    """The key of the turn whose reply got a thumb down."""
    is_excerpt: bool = False
    """Whether what came before the question is left out, as being about something else."""
    unhelpful: Sequence[str] = ()
    """The replies that got the thumb down, or after which a person was called."""

    @property
    def people(self) -> list[Person]:
        wrote = (row for row in self.said if row["role"] == "user" and not row["from_bot"])
        return [Person(row["speaker"], row["speaker_name"]) for row in wrote]

    @property
    def link(self) -> str:
        return next((str(row["link"]) for row in (self.question, *self.said) if row["link"]), "")

    def lines(self) -> list[str]:
        """The thread for a model, with roles. A colleague has a name too, as "ask me" means them."""
        lines = []
        for row in self.said:
            is_asker, text = row["speaker"] == self.question["speaker"], row["text"]
            who = "Asker" if is_asker else f"Colleague ({row['speaker_name']})"
            if row["role"] == "assistant":
                who = "Assistant (this reply was wrong)" if row["run_key"] == self.wrong_turn else "Assistant"
                text = keep_known(text, ())[0]
            lines.append(f"{who}: {text}")
        return lines

    def untrusted(self) -> list[str]:
        """What its messages hold that their writers did not write."""
        return [
            what
            for what, is_there in (
                ("a bot's message", any(row["from_bot"] for row in self.said)),
                ("an uploaded file", any(row["has_files"] for row in self.said)),
                ("quoted or forwarded text", any(len(of_own_words(row["text"])) > 1 for row in self.said)),
            )
            if is_there
        ]


async def read_material(thread: Thread, person: Person, hint: str) -> Material:
    """Raises `RefusalError`, which says what to do, unless the thread is solved, escalated or thumbed down."""
    run = thread.run
    [verdict], rows = await run.db.batch(store.verdicts(run.origin), store.said(run.origin, MAX_MESSAGES))
    # Another bot's message may open a thread, as an alert does. Later ones may be our own cards, read back.
    said = [row for row in rows if not row["from_bot"] or row is rows[0] or row["run_key"]]
    if not (requests := [row for row in said if row["role"] == "user" and row["turn"]]):
        raise RefusalError("I remember no request to me in this thread, so there is nothing to learn from.")
    # A terminal, and a direct message without threads, go on from one matter to the next.
    is_endless = person.at_terminal or run.origin.conversation == top_of(run.origin.audience)
    material = _judged(verdict, said, requests, hint, at_terminal=person.at_terminal, is_endless=is_endless)
    if is_endless:
        return replace(
            material, said=material.said[material.said.index(material.question) :], is_excerpt=True
        )
    return material


def _judged(
    verdict: Row,
    said: Sequence[Row],
    requests: Sequence[Row],
    hint: str,
    *,
    at_terminal: bool,
    is_endless: bool,
) -> Material:
    at_desk = next((row for row in requests if row["id"] == verdict["question"]), None)
    thumbed = next((row for row in requests if row["run_key"] == verdict["run_key"]), None)
    if verdict["handed_over_at"] or verdict["state"] == "escalated":
        return _escalated(verdict, at_desk or requests[0], said)
    if verdict["up"] is False:
        return _thumbed_down(verdict, thumbed or at_desk or requests[0], said, hint)
    # The terminal has no thumbs. There, the command is the verdict.
    if not (verdict["state"] == "solved" or verdict["up"] or at_terminal):
        raise RefusalError(_NO_VERDICT)
    so_far = requests[: requests.index(thumbed) + 1] if thumbed else requests
    question = at_desk or _question_among(so_far[::-1][:_RECENT] if is_endless else so_far)
    return Material(question, said, said[said.index(question) + 1 :])


def _question_among(requests: Sequence[Row]) -> Row:
    """The first request that asks something, or else the first that is more than a greeting."""
    return min(
        requests, key=lambda row: (not re.search("[?？؟]", row["text"]), len(row["text"].split()) < _GREETING)
    )


def _escalated(verdict: Row, question: Row, said: Sequence[Row]) -> Material:
    """The bot could not help, so only people's words count. The asker's own count once it is solved."""
    asked = [row for row in said if row["role"] == "user"]
    since = verdict["handed_over_at"] or question["heard_at"]
    later = [row for row in asked if row["heard_at"] > since and row is not question and not row["from_bot"]]
    if not any(verdict["state"] == "solved" or row["speaker"] != verdict["asker"] for row in later):
        raise RefusalError(_NOBODY_ANSWERED)
    replies = [row for row in said[said.index(question) :] if row["role"] == "assistant"]
    return Material(
        question, asked, later, unhelpful=[row["text"] for row in replies if row["sent_at"] <= since]
    )


def _thumbed_down(verdict: Row, question: Row, said: Sequence[Row], hint: str) -> Material:
    later = [row for row in said[said.index(question) + 1 :] if row["run_key"] != verdict["run_key"]]
    if not (hint or any(row["role"] == "user" for row in later)):
        raise RefusalError(_NO_CORRECTION)
    wrong = [
        row["text"] for row in said if (row["role"], row["run_key"]) == ("assistant", verdict["run_key"])
    ]
    return Material(question, said, later, verdict["run_key"], unhelpful=wrong)
