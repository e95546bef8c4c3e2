"""Passages as a model or a person reads them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from core.chat import Thread
from core.engine import source_store
from core.engine.citations import keep_known
from core.engine.sources import Citable, Source, Sourced, Trust
from core.memory.recall.store import COMMAND_LINE, KINDS, WHOLE_WORKSPACE, Kind, Passage
from core.workspaces.sections.knowledge import FOLDER
from core.workspaces.sections.recall import RecallOptions

READ_SOURCE = "read_source"
_HEADINGS: Mapping[Kind, str] = {
    "message": "Earlier messages that may bear on this:",
    "fact": "Things that people asked you to know, or that were drawn from what they said:",
    "document": "From documents:",
}


def excerpt(passage: Passage, terms: Iterable[str], characters: int) -> Passage:
    """Cut a long text down to the part around the first of `terms` that it holds."""
    text = passage.text
    if len(text) <= characters:
        return passage
    places = (re.search(re.escape(term), text, re.IGNORECASE) for term in terms)
    place = next((found.start() for found in places if found), 0)
    start = max(0, min(place - characters // 3, len(text) - characters))
    end = start + characters
    return replace(
        passage, text=f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}", is_part=True
    )


def line(passage: Passage, number: int | None = None) -> str:
    """Write one passage. Further lines are indented, so that no text can pass for another entry."""
    # The numbers that an agent cited in another thread would stand for other sources here.
    text = keep_known(passage.text, ())[0] if passage.speaker.startswith("agent:") else passage.text
    text = "\n  ".join(part for part in text.splitlines() if part.strip())
    mark = f" [{number}]" if number else ""
    rest = (
        f"\n  (This is a part. {READ_SOURCE} gives all of source {number}.)"
        if number and passage.is_part
        else ""
    )
    if number and passage.kind == "document":
        return f"-{mark} {_title(passage)}\n  {text}{rest}"
    link = f" <{passage.link}>" if passage.link else ""
    return f"- [{passage.said_at.date()}] {passage.speaker_name}: {text}{link}{mark}{rest}"


def listing(passages: Sequence[Passage], numbers: Mapping[str, int] = {}) -> str:
    """Write passages out by kind: documents as they come, and the others in the order in which they were said."""
    said = sorted((one for one in passages if one.kind != "document"), key=lambda one: (one.said_at, one.id))
    ordered = [*said, *(one for one in passages if one.kind == "document")]
    sections = {
        kind: [line(one, numbers.get(one.locator)) for one in ordered if one.kind == kind] for kind in KINDS
    }
    return "\n\n".join("\n".join([_HEADINGS[kind], *lines]) for kind, lines in sections.items() if lines)


async def for_model(thread: Thread, passages: Sequence[Passage], trust: Trust) -> Sourced:
    """List passages under the numbers by which a model cites them."""
    sources = [source_of(one, thread.workspace.config.recall, trust) for one in passages]
    citables = [
        Citable(one.locator, _title(one), source.link, source.audience)
        for one, source in zip(passages, sources, strict=True)
    ]
    numbers = dict(
        zip((one.locator for one in passages), await source_store.number(thread.run, citables), strict=True)
    )
    return Sourced(listing(passages, numbers), tuple(sources))


def _title(passage: Passage) -> str:
    if passage.kind == "document":
        return " ".join((passage.title or passage.speaker_name.removeprefix(f"{FOLDER}/")).split())
    return f"A {passage.kind} from {passage.said_at.date()}"


def source_of(one: Passage, options: RecallOptions, trust: Trust) -> Source:
    """`trust` is for all but the workspace's own folder, which is trusted."""
    if one.audience != WHOLE_WORKSPACE:
        about = one.speaker, one.link or "", one.audience, one.source, one.locator
        return Source(f"a {one.kind} from memory", one.text, trust, *about)
    # The command line's audience is visible in every channel but the shared ones, as knowledge is.
    audience = "" if options.share_knowledge else COMMAND_LINE
    trust = "trusted" if one.speaker_name.startswith(f"{FOLDER}/") else trust
    return Source(
        f"the document {one.speaker_name}", one.text, trust, "", one.link or "", audience, locator=one.locator
    )
