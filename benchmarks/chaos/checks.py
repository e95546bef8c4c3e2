"""What must hold when all is over. It goes by what the stand-ins saw, and never by Watchbill's database."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from benchmarks.chaos.script import CALL, WORD

_CARDS = {
    "approval": r"(Approval needed|Approved|Denied): ",
    "question": r"Outcome unknown: ",
    "steps": r"\w+ (is working|took \d+ steps?)",
    "steps alone": r"Steps: .*q\d+r\d+c",
    "failure": r"I could not answer",
}


@dataclass(frozen=True)
class Violation:
    kind: str
    detail: str


def violations(shown, answers, record):
    """`shown` is every message of the bot's, each thread's in order. `answers` is what the model said."""
    return [
        *_replies(shown, answers, record.asked),
        *_places(shown, record.asked),
        *_leftovers(shown),
        *_effects(shown, record),
    ]


def _card(message):
    return next((kind for kind, title in _CARDS.items() if re.match(rf"\*?{title}", message.text)), None)


def _replies(shown, answers, asked):
    words = defaultdict(list)
    for message in shown:
        for word in WORD.finditer(message.text):
            words[int(word[1]), message.place].append(word[0])
    for question, thread in asked.items():
        said, where = words[question, thread], f"question {question} in {thread}"
        if not said:
            yield Violation("unanswered", where)
        elif sum(word.endswith("w0") for word in said) > 1:
            yield Violation("reply twice", where)
        elif said not in answers[question]:
            yield Violation("broken reply", f"{where}: {len(said)} words, {said[0]} to {said[-1]}")
    cards = Counter(
        (kind, call[0], message.place)
        for message in shown
        if (kind := _card(message)) and (call := CALL.search(message.text))
    )
    for (kind, call, thread), count in cards.items():
        if count > 1:
            yield Violation("reply twice", f"the {kind} card of {call} in {thread}")


def _places(shown, asked):
    threads = set(asked.values())
    for message in shown:
        about = {int(found[1]) for pattern in (WORD, CALL) for found in pattern.finditer(message.text)}
        if message.place not in threads or any(asked.get(question) != message.place for question in about):
            yield Violation("wrong thread", _quoted(message))
        elif not (_card(message) or about):
            yield Violation("stray message", _quoted(message))


def _leftovers(shown):
    for message in shown:
        if message.unfinished:
            yield Violation("left half-streamed", _quoted(message))
        elif message.buttons:
            yield Violation("card left open", _quoted(message))


def _effects(shown, record):
    ran = record.calls
    by_question = Counter(CALL.match(call)[1] for call in ran)
    for question, count in by_question.items():
        if count > 1:
            yield Violation("side effect twice", f"question {question}, {count} times")
    verdicts = {CALL.search(m.text)[0]: m.text.lstrip("*") for m in shown if _card(m) == "approval"}
    for index, call in enumerate(ran):
        if record.approved.get(call, len(ran)) > index or verdicts.get(call, "").startswith("Denied"):
            yield Violation("side effect unapproved", call)
    # A call that was interrupted before it ran is proposed anew, so a question's last card decides.
    for call, verdict in {CALL.match(call)[1]: (call, text) for call, text in verdicts.items()}.values():
        if verdict.startswith("Approved") and CALL.match(call)[1] not in by_question:
            yield Violation("approved and not done", call)


def _quoted(message):
    return f"{message.text[:120]!r} in {message.place}"
