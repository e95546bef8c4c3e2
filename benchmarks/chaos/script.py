"""What people will ask, and the model that answers them.

Every word of an answer names its question, the request that produced it, and its place. So whatever a thread
shows can be traced, and two attempts at one answer never look alike.
"""

import itertools
import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass

from tests.standins.model import Answer

TOOL_KINDS = ("approved", "denied", "pressed twice", "pressed by two", "disputed", "pressed by a bystander")
KINDS = ("plain", "plain", "long", "follow-up", "interrupting", *TOOL_KINDS)
PLATFORMS = ("slack", "discord")
CHANNELS, PEOPLE = 12, 40
APPROVERS, BYSTANDER = (0, 1), 2
WORD = re.compile(r"q(\d+)r\d+w\d+")
CALL = re.compile(r"q(\d+)r\d+c")
_QUESTION = re.compile(r"Question (\d+), (short|long|deploy)\?")
_WORDS = {"short": 8, "long": 350, "deploy": 8}


@dataclass(frozen=True)
class Conversation:
    number: int
    platform: str
    kind: str
    channel: int
    person: int

    @property
    def questions(self):
        """The number and the form of each."""
        forms = {"plain": ["short"], "long": ["long"], "follow-up": ["short"] * 3}
        forms["interrupting"] = ["long", "short"]
        return list(enumerate(forms.get(self.kind, ["deploy"]), self.number * 10))


def plan(chance, count):
    """Each stretch of the run has every kind on both platforms."""
    pairs, mixed = list(itertools.product(PLATFORMS, KINDS)), []
    while len(mixed) < count:
        mixed += chance.sample(pairs, len(pairs))
    return [
        Conversation(number, *pair, chance.randrange(CHANNELS), chance.randrange(BYSTANDER + 1, PEOPLE))
        for number, pair in enumerate(mixed[:count])
    ]


def wording(question, form):
    return f"Question {question}, {form}?"


class Mind:
    def __init__(self, episodes=None):
        self._episodes = episodes
        self.answers = defaultdict(list)
        """Every answer that was begun, by question, as words."""
        self.mishaps = deque()
        """Each takes the next answer, and returns what to send in its place."""
        self._requests = itertools.count()

    def respond(self, request):
        answer = self._episodes and self._episodes.answer(request)
        answer = answer or self._answer(request, next(self._requests))
        return self.mishaps.popleft()(request, answer) if self.mishaps else answer

    def _answer(self, request, number):
        last = request.turns[-1]
        if last.role == "tool":
            call = next(turn for turn in reversed(request.turns) if turn.calls).calls[0]
            question = int(CALL.match(json.loads(call[2])["change"])[1])
            if not re.search(r"it had no effect|^Not run", last.text):
                return Answer(self._words(question, "deploy", number))
            asked = [(question, "deploy")]
        else:
            # What was recalled from other threads is no question.
            said = re.sub(r"(?s)<context>.*?</context>", "", request.last_user_text)
            asked = [(int(question), form) for question, form in _QUESTION.findall(said)]
        if not asked:
            return Answer("A summary.")
        if asked[0][1] == "deploy":
            return Answer(calls=[("ops_deploy", {"change": f"q{asked[0][0]}r{number}c"})])
        text = "\n\n".join(self._words(question, form, number) for question, form in asked)
        return Answer(text, duration=3 * (asked[0][1] == "long"), chunk=200)

    def _words(self, question, form, number):
        self.answers[question].append(words := [f"q{question}r{number}w{n}" for n in range(_WORDS[form])])
        return " ".join(words)
