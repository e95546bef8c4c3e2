"""The entries of a timeline, as a model is shown them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from core.base.db import Row
from core.workspaces.secrets import Redactor

READ_THREAD = "read_thread"
"""The tool that gives a timeline. Naming it in a prompt is what offers it."""

_OPERATIONS = {
    "approval.asked": ("decision", "Approval was asked for {details}"),
    "approval.approved": ("decision", "{who} approved {details}"),
    "approval.denied": ("decision", "{who} denied {details}"),
    "approval.edited": ("decision", "{who} changed the arguments of {details}"),
    "approval.expired": ("decision", "Nobody decided in time on {details}"),
    "approval.withdrawn": ("decision", "The request for approval was withdrawn for {details}"),
    "grant": ("decision", "{who} allowed {details}"),
    "mode": ("decision", "{who} set the approval mode to {details}"),
    "pause": ("decision", "{who} paused all changes"),
    "unpause": ("decision", "{who} ended the pause"),
    "lock.freeze": ("decision", "{who} froze the lock {details}"),
    "lock.unfreeze": ("decision", "{who} lifted the freeze of the lock {details}"),
    "lock.force": ("decision", "{who} took the lock {details}"),
    "tool.start": ("change", "Began {details}"),
    "tool.refused": ("change", "Not run: {details}"),
    "tool.unknown": ("change", "No result was recorded for {details}"),
    "workflow.start": ("workflow", "{who} started {details}"),
    "workflow.refused": ("workflow", "{who} was not allowed to start {details}"),
    "workflow.retry": ("workflow", "{who} retried {details}"),
    "workflow.done": ("workflow", "Finished {details}"),
    "workflow.failed": ("workflow", "Failed: {details}"),
    "workflow.stopped": ("workflow", "Stopped: {details}"),
}
AUDITED = tuple(_OPERATIONS)
"""The audit's entries that belong in a timeline."""
_WORDINGS = _OPERATIONS | {
    "tool.call": ("call", "Called {details}, which succeeded"),
    "tool.call.failed": ("call", "Called {details}, which failed"),
    "trigger.fire": ("alert", "The trigger {details} fired"),
}


@dataclass(frozen=True)
class Entry:
    number: int
    at: datetime
    kind: str
    """Empty for a message."""
    line: str


def stamp(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def people_in(rows: Sequence[Row]) -> set[str]:
    """The keys of those whom the rows' lines name."""
    named = (row["who"] for row in rows if "{who}" in _WORDINGS.get(row["kind"], ("", ""))[1])
    return {key for keys in named for key in keys.split(",") if key}


def written_out(rows: Sequence[Row], names: Mapping[str, str], redactor: Redactor) -> list[Entry]:
    """Write the rows of `store.entries`. This blocks.

    A line's kind stands inside its brackets and further lines are indented, so no text can pass for another entry.
    """
    entries = []
    for row in rows:
        kind, text = _worded(row, names)
        said = "\n    ".join(redactor.redact(text).splitlines())
        line = f"[{' '.join(filter(None, [stamp(row['at']), kind]))}] {said}"
        entries.append(Entry(row["number"], row["at"], kind, line))
    return entries


def _worded(row: Row, names: Mapping[str, str]) -> tuple[str, str]:
    kind = row["kind"]
    if kind in _WORDINGS:
        who = " and ".join(names.get(key, "Someone") for key in row["who"].split(","))
        details = " ".join(row["text"].split())
        kind, wording = _WORDINGS[kind]
        return kind, wording.format(who=who, details=details)
    if row["has_more"]:
        return (
            kind,
            f"{row['text']} [For all of it: {READ_THREAD} first={row['number']} last={row['number']}]",
        )
    if kind not in ("user", "assistant"):
        return kind, row["text"]
    remark = " (agent)" if kind == "assistant" else " (edited since)" if row["is_edited"] else ""
    files = "".join(f" [file: {file['name']}]" for file in row["attachments"] or ())
    return "", f"{row['who']}{remark}: {row['text']}{files}"
