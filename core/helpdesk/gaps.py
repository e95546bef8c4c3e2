"""`/questions`: what people asked and still lack, with similar questions together."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from core.base.db import Database, Row
from core.base.db.store import PLAN_AFRESH
from core.base.text import counted
from core.chat.commands import Invocation
from core.chat.reach_store import Reach
from core.engine.citations import linked
from core.helpdesk import store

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


async def questions(invocation: Invocation) -> str:
    run, days = invocation.thread.run, store.KEPT_OPEN.days
    groups = await find_gaps(run.db, Reach.of(run.origin), run.now() - store.KEPT_OPEN, list(_HEADINGS))
    if not (total := sum(map(len, groups))):
        if not invocation.thread.workspace.config.listen:
            return "This workspace has no help desk. Name its channels under `listen` in workspace.yaml."
        return f"No question from the last {days} days is unsolved, of those visible here."
    parts = []
    for state, heading in _HEADINGS.items():
        # A group stands under the most pressing state in it.
        ours = [group for group in groups if any(row["state"] == state for row in group)]
        groups = [group for group in groups if group not in ours]
        if ours:
            parts.append(_section(heading, ours))
    which = f"The newest {total}" if total == MOST_QUESTIONS else counted(total, "unsolved question")
    return "\n\n".join([f"{which} from the last {days} days.", *parts])


async def find_gaps(
    db: Database, reach: Reach, since: datetime, states: Sequence[store.State]
) -> list[list[Row]]:
    """The newest questions in these states, with similar ones together. The largest group comes first."""
    rows = await db.rows(PLAN_AFRESH, store.with_likeness(reach, since, states, MOST_QUESTIONS, _CLOSE))
    return await asyncio.to_thread(_grouped, rows)


def _grouped(rows: Sequence[Row]) -> list[list[Row]]:
    """Put each question with the newest one of its workspace that it is like, in meaning or in words."""
    groups: dict[int, list[Row]] = {}
    holders: dict[str, list[int]] = defaultdict(list)  # the groups whose first question has a word
    for row in rows:
        shared = Counter(first for word in row["words"] for first in holders[word])
        by_words = (
            first
            for first, count in shared.items()
            if count >= _SHARED_WORDS * (len(groups[first][0]["words"]) + len(row["words"]) - count)
        )
        alike = groups.keys() & {*row["close"], *by_words}
        if ours := [first for first in alike if groups[first][0]["workspace"] == row["workspace"]]:
            groups[max(ours)].append(row)
        else:
            groups[row["id"]] = [row]
            for word in row["words"]:
                holders[word].append(row["id"])
    return sorted(groups.values(), key=len, reverse=True)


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
