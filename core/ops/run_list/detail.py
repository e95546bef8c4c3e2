"""One run as the console shows it: its figures to whoever runs its workspace, and its words to who may read them."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from core.base.db import Row
from core.base.records import load
from core.base.text import without_middle
from core.engine.agents.listener import STEER
from core.engine.agents.loop import MODEL_CALL
from core.engine.tools.steps import CONVERTED, INTENT, REFUSED, RESULT
from core.models import AssistantMessage, ToolCall
from core.ops import store
from core.ops.figures import people, tally
from core.ops.run_list import listing
from core.ops.run_list.listing import ListedRun
from core.ops.telemetry import grounds, outline
from core.ops.telemetry.grounds import Grounds
from core.ops.viewer import Viewer
from core.runs import Run
from core.runs import store as runs
from core.safety.audit import Audit
from core.workspaces.secrets import Redactor

AUDITED_AS = "runs.read"
MAX_CHARACTERS = 20_000
"""Of one message, one call's arguments, or one result."""
_BORROWED = (
    "Its prompt, sources and calls are left out: they may hold words from a channel that you cannot read."
)


@dataclass(frozen=True)
class ShownCall:
    tool: str
    arguments: str
    state: str
    """done, failed, refused, begun (and without a result), or not run. While its run is open, the last is pending."""
    result: str


@dataclass(frozen=True)
class Said:
    speaker: str
    text: str
    calls: tuple[ShownCall, ...] = ()
    is_failure: bool = False


@dataclass(frozen=True)
class Decision:
    at: datetime
    operation: str
    success: bool
    by: str
    details: str


@dataclass(frozen=True)
class RunWords:
    channel: str | None
    link: str | None
    ending: str
    """Why it was stopped, or failed."""
    said: Sequence[Said]
    decisions: Sequence[Decision]
    grounds: Grounds | None
    notes: Sequence[str]


@dataclass(frozen=True)
class RunDetail:
    run: ListedRun
    """Its outline has the children that belong to the viewer's workspaces."""
    visibility: str | None
    """Of its channel. None if it has none."""
    is_erased: bool
    words: RunWords | None
    """None if the viewer may not read them, or they are erased."""


async def exists(viewer: Viewer, run_id: int) -> bool:
    return bool(await viewer.db.rows(store.run_in(viewer.workspace_names, run_id)))


async def read(viewer: Viewer, audit: Audit, run_id: int, call: int | None = None) -> RunDetail | None:
    """Read a run, with the prompt of its last model call or another, and audit that. None if it is not theirs."""
    db, workspaces = viewer.db, viewer.workspace_names
    if (row := await db.row(store.run_in(workspaces, run_id))) is None:
        return None
    await tally.recount(db, [run_id])
    listed = (await listing.by_id(db, workspaces, [run_id])).get(run_id)
    tree = await outline.read(db, run_id, workspaces=workspaces)
    if listed is None or tree is None:
        return None
    words = None
    if not row["is_erased"] and await viewer.readable([row["audience"]]):
        words = await _words(viewer, audit.redactor, row, listed, call)
    what = f"run {run_id}{'' if words else ', without its words'}"
    await db.batch(audit.entry(AUDITED_AS, what, user=viewer.key, workspace=row["workspace"]))
    listed = replace(listed, outline=replace(tree, parent_id=row["visible_parent"]))
    return RunDetail(listed, row["visibility"], row["is_erased"], words)


async def borrows_unreadable(viewer: Viewer, run_id: int) -> bool:
    """Whether a run's prompt or results may hold words from a channel that the viewer cannot read."""
    row = await viewer.db.row(store.run_in(viewer.workspace_names, run_id))
    return row is None or await _borrows_unreadable(viewer, _as_run(viewer, row))


async def _borrows_unreadable(viewer: Viewer, run: Run) -> bool:
    others = {one["audience"] for one in await viewer.db.rows(store.borrowed_audiences(run))}
    return await viewer.readable(others) != others


def _as_run(viewer: Viewer, row: Row) -> Run:
    return Run(viewer.db, {**row, "fence": -1}, timedelta(0))


async def _words(
    viewer: Viewer, redactor: Redactor, row: Row, listed: ListedRun, call: int | None
) -> RunWords:
    db = viewer.db
    run = _as_run(viewer, row)
    steps, sources, kept, audited = await db.batch(
        runs.journal(run.id),
        store.sources_shown(run),
        store.said_in(run),
        store.decisions(run),
    )
    run.journal = {step["step"]: step["payload"] for step in steps}
    found, notes = None, []
    if await _borrows_unreadable(viewer, run):
        notes, kept, audited = [_BORROWED], [one for one in kept if one["place"] != 1], []
    elif "opening" in run.journal or (not run.journal and any(s["name"] == "model" for s in row["outline"])):
        found = await grounds.read(db, redactor, run.id, run.origin, call)
    if found and "opening" in run.journal and grounds.GONE not in found.notes:
        withheld = {one["place"] for one in sources if one["is_withheld"]}
        said = list(_from_journal(run, listed, withheld))
    else:
        said = [Said(one["speaker"], one["text"]) for one in kept]
    return RunWords(
        row["channel"],
        row["link"],
        redactor.redact(row["ending"]["reason"]) if row["ending"] else "",
        await asyncio.to_thread(lambda: [_redacted(one, redactor) for one in said]),
        await _decisions(run, audited, redactor),
        found,
        notes,
    )


def _from_journal(run: Run, listed: ListedRun, withheld: set[str]) -> Iterator[Said]:
    for step, payload in run.journal.items():
        if step == "opening" or step.startswith(STEER):
            for request in payload["requests"] if step == "opening" else payload:
                yield Said("Request", request["text"])
        elif step.startswith(MODEL_CALL) and isinstance(payload, dict):
            if "completion" not in payload:
                yield Said("The model failed", payload["reason"], is_failure=True)
                continue
            message = load(AssistantMessage, payload["completion"]["message"])
            number = step.removeprefix(MODEL_CALL).partition(".")[0]
            calls = (_call(run, f"{number}.{n}", one, withheld) for n, one in enumerate(message.calls))
            if listed.outline.status in store.UNFINISHED:
                calls = (replace(one, state="pending") if one.state == "not run" else one for one in calls)
            yield Said(listed.agent, message.text, tuple(calls))


def _call(run: Run, name: str, call: ToolCall, withheld: set[str]) -> ShownCall:
    arguments = run.journal.get(f"{CONVERTED}{name}", call.arguments)
    if (result := run.journal.get(f"{RESULT}{name}")) is None:
        return ShownCall(call.name, arguments, "begun" if f"{INTENT}{name}" in run.journal else "not run", "")
    outcome = result["outcome"]
    state = "refused" if f"{REFUSED}{name}" in run.journal else "failed" if outcome["is_error"] else "done"
    text = "[Erased since, or no longer to be shown here.]" if call.id in withheld else outcome["text"]
    return ShownCall(call.name, arguments, state, text)


def _redacted(said: Said, redactor: Redactor) -> Said:
    def fit(text: str) -> str:
        return without_middle(redactor.redact(text), MAX_CHARACTERS)

    calls = (ShownCall(fit(one.tool), fit(one.arguments), one.state, fit(one.result)) for one in said.calls)
    return replace(said, text=fit(said.text), calls=tuple(calls))


async def _decisions(run: Run, entries: Sequence[Row], redactor: Redactor) -> list[Decision]:
    """An approver who has had no turn is named by their vote."""
    keys: list[list[str]] = [entry["person"].split(",") if entry["person"] else [] for entry in entries]
    names = await people.names(run.db, ((run.origin.workspace, key) for each in keys for key in each))
    if entries:
        await run.refresh_children()
    for child in run.children():
        if isinstance(child.result, dict):
            names |= {vote["by"]: vote["by_name"] for vote in child.result.get("votes", ())}
    return [
        Decision(
            entry["at"],
            entry["operation"],
            entry["success"],
            " and ".join(names[key] for key in each),
            "[Erased.]" if entry["details"] is None else redactor.redact(entry["details"]),
        )
        for entry, each in zip(entries, keys, strict=True)
    ]
