"""`/questions`: what people asked and still lack, with similar questions together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from core.base.db import Row
from core.base.text import counted
from core.chat.commands import Invocation
from core.engine.citations import linked
from core.helpdesk import store
from core.memory.recall import Embedder

MOST_QUESTIONS = 500
_GROUPS_SHOWN, _OTHERS_SHOWN = 10, 2
_CLOSE = 0.55
"""How far from unrelated towards identical two questions' vectors must be."""
_SHARED_WORDS = 0.5
_HEADINGS: dict[store.State, str] = {
    "escalated": "Escalated: a person was called",
    "unanswered": "Unanswered: no page covers these",
    "open": "Open: answered, and not marked as solved",
}


@dataclass(frozen=True)
class Gaps:
    embedder: Embedder

    async def __call__(self, invocation: Invocation) -> str:
        run, space = invocation.thread.run, self.embedder.space
        least = space.unrelated + _CLOSE * (1 - space.unrelated) if space else 1
        rows = await run.db.rows(
            store.unsolved(run.origin, run.now() - store.KEPT_OPEN, MOST_QUESTIONS, least)
        )
        if not rows:
            if not invocation.thread.workspace.config.listen:
                return "This workspace has no help desk. Name its channels under `listen` in workspace.yaml."
            return (
                f"No question from the last {store.KEPT_OPEN.days} days is unsolved, of those visible here."
            )
        groups, parts = grouped(rows), []
        for state, heading in _HEADINGS.items():
            # A group stands under the most pressing state in it.
            ours = [group for group in groups if any(row["state"] == state for row in group)]
            groups = [group for group in groups if group not in ours]
            if ours:
                parts.append(_section(heading, ours))
        which = (
            f"The newest {len(rows)}"
            if len(rows) == MOST_QUESTIONS
            else counted(len(rows), "unsolved question")
        )
        return "\n\n".join([f"{which} from the last {store.KEPT_OPEN.days} days.", *parts])


def grouped(rows: Sequence[Row]) -> list[list[Row]]:
    """Put each question with the first one that it is like, in meaning or in words. The largest group comes first."""
    groups: list[list[Row]] = []
    words = {row["id"]: set(row["words"]) for row in rows}

    def are_alike(one: Row, other: Row) -> bool:
        ours, theirs = words[one["id"]], words[other["id"]]
        return other["id"] in one["close"] or len(ours & theirs) >= _SHARED_WORDS * max(len(ours | theirs), 1)

    for row in rows:
        if group := next((group for group in groups if are_alike(group[0], row)), None):
            group.append(row)
        else:
            groups.append([row])
    return sorted(groups, key=len, reverse=True)


def _section(heading: str, groups: Sequence[Sequence[Row]]) -> str:
    lines = [f"**{heading}**", *map(_line, groups[:_GROUPS_SHOWN])]
    if rest := sum(map(len, groups[_GROUPS_SHOWN:])):
        lines.append(f"- And {rest:,} more.")
    return "\n".join(lines)


def _line(group: Sequence[Row]) -> str:
    first, *others = (linked(row["text"], row["link"]) for row in group[: 1 + _OTHERS_SHOWN])
    if not others:
        return f"- {first}"
    states = ", ".join(f"{count} {state}" for state, count in Counter(row["state"] for row in group).items())
    return f"- **{len(group)} times** ({states}): {' · '.join([first, *others])}"
