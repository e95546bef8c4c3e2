"""Passages as a model or a person reads them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.engine.sources import Source, Trust
from core.memory.recall.store import KINDS, WHOLE_WORKSPACE, Kind, Passage
from core.workspaces.sections.recall import RecallOptions

_HEADINGS: Mapping[Kind, str] = {
    "message": "Earlier messages that may bear on this. Link to those that you rely on:",
    "fact": "Things that people asked you to know, or that were drawn from what they said:",
    "document": "From documents:",
}


def excerpt(passage: Passage, terms: Sequence[str], characters: int) -> Passage:
    """Cut a long text down to the part around the first of `terms` that it holds."""
    text = passage.text
    if len(text) <= characters:
        return passage
    places = (re.search(re.escape(term), text, re.IGNORECASE) for term in terms)
    place = next((found.start() for found in places if found), 0)
    start = max(0, min(place - characters // 3, len(text) - characters))
    end = start + characters
    return replace(passage, text=f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}")


def line(passage: Passage) -> str:
    """Write one passage. Further lines are indented, so that no text can pass for another speaker's entry."""
    text = "\n  ".join(part for part in passage.text.splitlines() if part.strip())
    link = f" <{passage.link}>" if passage.link else ""
    return f"- [{passage.said_at.date()}] {passage.speaker_name}: {text}{link}"


def listing(passages: Sequence[Passage]) -> str:
    """Write passages out by kind, and in the order in which things were said."""
    ordered = sorted(passages, key=lambda passage: (passage.said_at, passage.id))
    sections = {kind: [line(passage) for passage in ordered if passage.kind == kind] for kind in KINDS}
    return "\n\n".join("\n".join([_HEADINGS[kind], *lines]) for kind, lines in sections.items() if lines)


def sources_of(passages: Sequence[Passage], options: RecallOptions, trust: Trust) -> tuple[Source, ...]:
    """`trust` is for what people said or uploaded. The workspace's `knowledge/` is trusted."""
    # The command line's audience is visible in every channel but the shared ones, as `knowledge/` is.
    of_knowledge = "" if options.share_knowledge else "command-line"
    return tuple(
        Source(f"the document {one.speaker_name}", one.text, "trusted", "", one.link or "", of_knowledge)
        if one.audience == WHOLE_WORKSPACE
        else Source(
            f"a {one.kind} from memory",
            one.text,
            trust,
            one.speaker,
            one.link or "",
            one.audience,
            one.source,
        )
        for one in passages
    )
