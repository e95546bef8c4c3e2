"""What is wrong with a file, told so that its author can mend it."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from core.base.errors import WatchbillError
from core.base.text import clip


@dataclass(frozen=True)
class Problem:
    file: Path
    line: int
    cause: str
    cure: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}. {self.cure}"


class BrokenFile(WatchbillError):
    """A file that cannot be used, with all that was found wrong in it."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def quote(text: str) -> str:
    """Quote someone's text, short and with invisible characters spelled out."""
    return repr(clip(text, 60))


def nearest(word: str, choices: Collection[str], cutoff: float = 0.6) -> str | None:
    spelled = {choice.lower(): choice for choice in choices}
    return next((spelled[m] for m in get_close_matches(word[:100].lower(), spelled, 1, cutoff)), None)


def suggest(word: str, choices: Collection[str]) -> str:
    match = nearest(word, choices)
    return f"Did you mean {match!r}?" if match else f"Use one of: {', '.join(choices)}."
