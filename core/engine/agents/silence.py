"""How an agent that nobody has asked says that it has nothing to say."""

import re

from core.base.records import load
from core.chat import TURN, Request
from core.runs import Run

OVERHEARD = (
    "[Nobody mentioned you. If the latest message asks for something or reports a problem, help. "
    "If it is a remark, news, thanks or meant for someone else, answer with the one word NOTHING.]"
)
_MARKS = r"""[\s*_`"'“”«»()\[\]<>.!。]*+"""
# In capitals, it may follow a speaker's name, as the messages in the prompt do, and have a reason in brackets.
_NOTHING = re.compile(
    rf"[\s*_`]*|{_MARKS}(?i:nothing){_MARKS}|{_MARKS}(?:[\w-]+:{_MARKS})?NOTHING[\s*_`.]*+(?:\([^()]*\))?{_MARKS}"
)


def says_nothing(answer: str) -> bool:
    return _NOTHING.fullmatch(answer) is not None


def request_of(run: Run) -> Request | None:
    """What a turn was asked. None for any other run, such as a sub-agent."""
    return load(Request, run.input) if run.kind == TURN else None


def is_overheard(run: Run) -> bool:
    return (request := request_of(run)) is not None and request.overheard


def stays_silent(run: Run, answer: str) -> bool:
    """Whether the agent has judged a message to be not for it. At a desk, an empty answer is a failure instead."""
    request = request_of(run)
    return bool(
        request and request.overheard and says_nothing(answer) and (answer.strip() or not request.at_desk)
    )
