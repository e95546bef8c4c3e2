"""One approval for several calls: those that its card shows whole, each for one run that does not exist yet."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from core.safety.approvals.render import CARD_CHARACTERS, show_arguments
from core.safety.approvals.verdict import CallFacts

_HEADING = "\n\nApproving also covers each of these calls, once:"
_OTHERS = "\n\nAny other call passes the gate by itself."


@dataclass(frozen=True)
class CoveredCall:
    run_key: str
    """Of the run that will make it: a child of the approval's parent, which makes no other call."""
    tool: str
    arguments: Mapping[str, Any]
    target: str

    def is_for(self, run_key: str, subject: CallFacts) -> bool:
        # As JSON, because to Python 1 and true are equal.
        ours = [self.run_key, self.tool, self.arguments, self.target]
        return json.dumps(ours) == json.dumps([run_key, subject.tool, subject.arguments, subject.target])


def show_calls(calls: Sequence[CoveredCall]) -> str:
    """What follows the arguments on the card."""
    if not calls:
        return ""
    listed = [
        f"\n{n}. {call.tool}\n{show_arguments(call.arguments, '   ')}" for n, call in enumerate(calls, 1)
    ]
    return "".join([_HEADING, *listed, _OTHERS])


def that_fit(shown: str, calls: Sequence[CoveredCall]) -> tuple[CoveredCall, ...]:
    """The calls that a card which already shows this has room for. What it would cut off is not covered."""
    kept: list[CoveredCall] = []
    for call in calls:
        if len(shown) + len(show_calls([*kept, call])) <= CARD_CHARACTERS:
            kept.append(call)
    return tuple(kept)
