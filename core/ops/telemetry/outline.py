"""What a run did and what it cost, for `/trace` and `watchbill runs`. It shows nobody's words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from core.base.db import Database, Row
from core.ops import store
from core.ops.figures.wording import dollars, duration
from core.runs import Origin
from core.runs.spans import Tag

MAX_STEPS = 1000
"""As `outlined` in the schema."""
NUMBER = r"[(`]?(?:run\s+)?\#?(?P<run>[0-9]{1,18})[)`.]?"
_LABELS = {
    "queue": "queued",
    "first_text": "first words shown",
    "crash": "its worker fell silent, and another took over",
    "lease_lost": "its worker lost the lease",
    "put_off": "put off",
}


@dataclass(frozen=True)
class Outline:
    id: int
    kind: str
    name: str | None
    """Of its trigger or workflow."""
    workspace: str
    status: str
    parent_id: int | None
    trace_id: str
    created_at: datetime
    seconds: float
    tokens: int
    cost_usd: float
    """Like `tokens`, with its children's."""
    decided_by: list[str]
    joined: int | None
    """The turn that took this one's message in."""
    steps: list[dict[str, Any]]
    children: list["Outline"]

    @property
    def what(self) -> str:
        return f"{self.kind} {_plain(self.name)}" if self.name else self.kind

    @property
    def unpriced_tokens(self) -> int:
        """Those that `cost_usd` lacks, since their model had no price."""
        own = sum(step["input_tokens"] + step["output_tokens"] for step in self.steps if _lacks_price(step))
        return int(own) + sum(child.unpriced_tokens for child in self.children)


@dataclass(frozen=True)
class Line:
    """A step or a child, at its place in a run's outline."""

    at: float
    """Seconds since the run began."""
    seconds: float
    text: str
    depth: int = 0
    """How many runs stand between it and the run."""
    name: str = ""
    outcome: str = "ok"
    child: Outline | None = None


async def read(
    db: Database, run_id: int, seen_from: Origin | None = None, workspaces: Sequence[str] | None = None
) -> Outline | None:
    """Read a run's outline, with its children's: only runs that this channel may know of, or of these workspaces."""
    rows = await db.rows(store.run_tree(run_id, seen_from, workspaces))
    below: dict[int, list[Outline]] = defaultdict(list)
    for row in rows:
        below[row["parent_id"]].append(_outline(row, below[row["id"]]))
    return below[rows[0]["parent_id"]][0] if rows else None


async def without_children(db: Database, ids: Sequence[int]) -> dict[int, Outline]:
    return {row["id"]: _outline(row, []) for row in await db.rows(store.outlines(ids))}


def _outline(row: Row, children: list[Outline]) -> Outline:
    steps = row["outline"]
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        if step["name"] == "wait":
            # Its length was not known when it was written.
            step["seconds"] = round(
                max(0, (following["at"] if following else row["seconds"]) - step["at"]), 3
            )
    return Outline(
        **{
            name: row[name]
            for name in ("id", "kind", "name", "workspace", "status", "parent_id", "seconds", "tokens")
        },
        trace_id=Tag(row["id"], row["key"], row["kind"], row["workspace"], row["cause"]).trace_id,
        created_at=row["created_at"].astimezone(UTC),
        cost_usd=row["cost_usd"],
        decided_by=[vote["by_name"] for vote in row["votes"] or ()],
        joined=row["joined"],
        steps=steps,
        children=children,
    )


def number(text: str) -> int | None:
    """Read a run's number as people copy it: `12`, `#12`, `run 12` or `(run 12)`."""
    typed = re.fullmatch(NUMBER, text.strip(), re.IGNORECASE)
    return int(typed["run"]) if typed else None


def headline(run: Outline) -> str:
    spent = f", {run.tokens:,} tokens, {_cost(run)}" if run.tokens else ""
    took = duration(run.seconds)
    state = f"{run.status}, {took} old" if run.status in store.UNFINISHED else f"{run.status} after {took}"
    return f"{run.what} in {run.workspace}, {state}{spent}"


def lines(run: Outline) -> list[str]:
    """Each step with its start, counted from the run's, and its length."""
    part_of = f", part of run {run.parent_id}" if run.parent_id else ""
    return [
        f"Run {run.id}: {headline(run)}",
        f"Began {run.created_at:%Y-%m-%d %H:%M:%S} UTC{part_of}, trace {run.trace_id}",
        *(
            f"{f'+{duration(line.at)}':>10} {duration(line.seconds) if line.seconds else '':>9}  "
            f"{'  ' * line.depth}{line.text}"
            for line in in_order(run)
        ),
        *([f"Only {store.MAX_RUNS} runs are shown."] if _count(run) >= store.MAX_RUNS else []),
        f"Total: {run.tokens:,} tokens, {_cost(run)}",
    ]


def _count(run: Outline) -> int:
    return 1 + sum(map(_count, run.children))


def in_order(run: Outline, start: float = 0, depth: int = 0) -> Iterator[Line]:
    """The steps of a run and of its children, in the order in which they began."""

    def began(item: Outline | dict[str, Any]) -> float:
        if isinstance(item, Outline):
            return (item.created_at - run.created_at).total_seconds()
        return float(item["at"] + (item["seconds"] if item["name"] == "first_text" else 0))

    items: list[Outline | dict[str, Any]] = [*run.steps, *run.children]
    for item in sorted(items, key=began):
        at = start + began(item)
        if isinstance(item, Outline):
            yield Line(at, item.seconds, f"run {item.id}: {headline(item)}", depth, "run", item.status, item)
            yield from in_order(item, at, depth + 1)
        else:
            seconds = 0 if item["name"] == "first_text" else item["seconds"]
            yield Line(at, seconds, _step(run, item), depth, item["name"], item["outcome"])
    if run.joined:
        yield Line(start + run.seconds, 0, f"its message joined run {run.joined}", depth)
    if len(run.steps) >= MAX_STEPS:
        yield Line(start + run.steps[-1]["at"], 0, "later steps were not kept", depth)


def _lacks_price(step: dict[str, Any]) -> bool:
    return step.get("cost_usd") == 0 and not step.get("fallback", step["model"]).startswith("local:")


def _cost(run: Outline) -> str:
    if not run.unpriced_tokens:
        return dollars(run.cost_usd)
    return f"{dollars(run.cost_usd)}+" if run.cost_usd else "no price"


def _step(run: Outline, step: dict[str, Any]) -> str:
    name, outcome = step["name"], step["outcome"]
    subject = step.get("model") or step.get("tool") or step.get("what") or ""
    notes = [] if outcome == "ok" or name in _LABELS else [outcome]
    if name == "decision" and run.decided_by:
        notes = [f"{outcome} by {' and '.join(run.decided_by)}"]
    if "error" in step:
        notes.append(step["error"])
    if "fallback" in step:
        notes.append(f"answered by {step['fallback']}")
    if step.get("attempts", 1) > 1:
        notes.append(f"{step['attempts']} attempts")
    if "input_tokens" in step:
        cached = f" ({step['cached_tokens']:,} cached)" if step["cached_tokens"] else ""
        notes += [
            f"{step['input_tokens']:,} in{cached}",
            f"{step['output_tokens']:,} out",
            "no price" if _lacks_price(step) else dollars(step["cost_usd"]),
        ]
    text = f"{_LABELS.get(name, name)} {subject}".strip() + (f": {', '.join(notes)}" if notes else "")
    return _plain(text)


def _plain(text: str) -> str:
    """Make a name safe to print, since people choose their own."""
    return "".join(filter(str.isprintable, text)).replace("`", "'")
