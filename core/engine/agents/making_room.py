"""Makes room in a run's prompt. The journal holds each choice, so a replay shows the model the same."""

from collections.abc import Mapping, Sequence

from core.engine.agents.transcript import Transcript
from core.engine.registry import Registry
from core.models import ToolCall, ToolResult
from core.runs import Budget, Run

RESULT_CHARACTERS = 200_000
"""Of results that the model has seen, before the oldest give way. Every step sends them again, and pays for them."""


class RoomMaker:
    def __init__(self, registry: Registry, run: Run, transcript: Transcript) -> None:
        self._registry = registry
        self._run = run
        self._transcript = transcript
        self._calls: dict[str, tuple[str, str]] = {}
        """The step and the tool of each call, by its id."""

    def note(self, step: int, calls: Sequence[ToolCall]) -> None:
        self._calls |= {call.id: (f"{step}.{index}", call.name) for index, call in enumerate(calls)}

    def before_call(self, name: str, *, is_new: bool) -> None:
        """Have old results give way if they have piled up. A larger budget of tokens keeps more of them."""
        most = RESULT_CHARACTERS * max(self._run.budget.tokens, Budget.tokens) // Budget.tokens
        results = self._transcript.results_beyond(most) if is_new else {}
        self._transcript.refer(self._references(f"references:{name}", results))

    def after_overflow(self, name: str, *, is_new: bool) -> None:
        results = self._transcript.results_to_shrink() if is_new else {}
        self._transcript.shrink(self._references(f"shrunk:{name}", results))

    def _references(self, key: str, results: Mapping[int, ToolResult]) -> dict[int, str]:
        """Keep results where the model can read them again, and return what stands for them, by position."""
        kept = [
            (position, self._registry.result_keeper(self._run, *self._calls[result.call_id], result))
            for position, result in results.items()
        ]
        if kept:
            self._run.record(key, kept)
        return dict(self._run.journal.get(key, ()))
