"""When a turn has gone on long enough."""

from collections import Counter
from collections.abc import Sequence

from core.models import ToolCall, ToolResult
from core.runs import Run

_SAME_IN_A_ROW = 5
_SAME_WITH_SAME_RESULT = 3
_LONGEST_CYCLE = 3


class LoopLimits:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._steps = 0
        self._last: object = None
        self._in_a_row = 0
        self._outcomes: Counter[tuple[object, object]] = Counter()

    def note(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> None:
        made = tuple((call.name, call.arguments) for call in calls)
        self._steps += 1
        self._in_a_row = self._in_a_row + 1 if made == self._last else 1
        if all(made != seen for seen, _ in self._outcomes) and len(self._outcomes) >= _LONGEST_CYCLE:
            self._outcomes.clear()  # Something new was tried, so an old call may now turn out differently.
        self._last = made
        self._outcomes[made, tuple(result.text for result in results)] += 1

    def reached(self, seconds: float) -> str | None:
        """Why no further step may begin, as the thread is told."""
        budget = self._run.budget
        if (
            self._in_a_row >= _SAME_IN_A_ROW
            or max(self._outcomes.values(), default=0) >= _SAME_WITH_SAME_RESULT
        ):
            return "I stopped, because I kept repeating the same tool call. Tell me what to try instead."
        for spent, allowed, unit in (
            (self._steps, budget.steps, "steps"),
            (self._run.tokens, budget.tokens, "tokens"),
            (seconds, budget.seconds, "seconds"),
        ):
            if spent >= allowed:
                return f"I stopped at this turn's limit of {allowed:,.0f} {unit}. Ask me to go on for more."
        return None
