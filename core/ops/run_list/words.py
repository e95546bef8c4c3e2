"""The words in a list of runs: searching by them, and showing each run's request. Both keep to readable channels."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.base.db import Sql
from core.base.db.store import PLAN_AFRESH
from core.base.errors import RefusalError
from core.base.text import clip, counted, printable
from core.chat import store as chat
from core.ops.run_list import store
from core.ops.run_list.listing import ListedRun
from core.ops.viewer import Viewer
from core.safety.audit import Audit

AUDITED_AS = "runs.list"
MAX_TERMS, MAX_MATCHES = 6, 500
_SHOWN_CHARACTERS, _READ_CHARACTERS = 120, 1000
_PLACES = {"direct": "a direct message", "private": "a private channel"}


@dataclass(frozen=True)
class Words:
    place: str = ""
    """The channel's name or, if the viewer may not read it, its sort."""
    request: str = ""
    is_readable: bool = False


async def search(viewer: Viewer, workspaces: Sequence[str], words: str) -> tuple[list[int], bool]:
    """The runs whose request or answer has all the words, and whether older matches were left out."""
    db = viewer.db
    found, channels = await db.batch(store.terms(words), store.searchable_channels(workspaces))
    if not (terms := [row["term"] for row in found]):
        raise RefusalError("Those words are too common to search for. Add one that says more.")
    if len(terms) > MAX_TERMS:
        raise RefusalError(f"Search for {MAX_TERMS} words at most.")
    audiences = sorted(await viewer.readable(row["key"] for row in channels))
    each = [store.passages_with(workspace, terms, audiences, MAX_MATCHES + 1) for workspace in workspaces]
    _, *matches = await db.batch(PLAN_AFRESH, *each)
    passages = sorted((row["passage"] for rows in matches for row in rows), reverse=True)
    runs = await db.rows(PLAN_AFRESH, store.runs_of(passages[:MAX_MATCHES]))
    return [row["id"] for row in runs], len(passages) > MAX_MATCHES


async def read(viewer: Viewer, audit: Audit, runs: Sequence[ListedRun]) -> dict[int, Words]:
    """The words of each run. Each workspace's audit gets one entry, if any of its requests show."""
    audiences = sorted({run.audience for run in runs})
    readable = await viewer.readable(audiences)
    open_ids = [run.id for run in runs if run.audience in readable]
    _, kinds, requests = await viewer.db.batch(
        PLAN_AFRESH, chat.channels(audiences), store.requests(open_ids, _READ_CHARACTERS)
    )
    places = {row["key"]: _PLACES.get(row["visibility"], "another channel") for row in kinds}
    words = {run.id: Words(places.get(run.audience, "")) for run in runs}
    for row in requests:
        request = clip(printable(audit.redactor.redact(row["text"] or "")), _SHOWN_CHARACTERS)
        words[row["id"]] = Words(f"#{row['channel']}" if row["channel"] else "", request, is_readable=True)
    if entries := _entries(viewer, audit, [run for run in runs if words[run.id].request]):
        await viewer.db.batch(*entries)
    return words


def _entries(viewer: Viewer, audit: Audit, shown: Sequence[ListedRun]) -> list[Sql]:
    ids: dict[str, set[int]] = {}
    for run in shown:
        ids.setdefault(run.outline.workspace, set()).add(run.id)
    return [
        audit.entry(
            AUDITED_AS,
            f"the start of {counted(len(own), 'request')}, in runs {min(own)} to {max(own)}",
            user=viewer.key,
            workspace=workspace,
        )
        for workspace, own in ids.items()
    ]
