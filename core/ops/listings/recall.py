"""What a question would recall in a channel, found by a worker as it would be for a turn."""

from dataclasses import dataclass
from datetime import datetime

from core.base.errors import RefusalError
from core.base.records import load
from core.chat import Chat, Thread
from core.memory.recall import Passage, Recall
from core.memory.recall.query_hints import QUERY_CHARACTERS
from core.memory.recall.search_store import SearchScope
from core.ops.inquiry import Inquirer
from core.ops.listings.places import Places, Readable
from core.ops.viewer import Viewer
from core.runs import Origin

TOPIC = "recall"


@dataclass(frozen=True)
class _Answer:
    passages: list[Passage]
    by_meaning: bool


@dataclass(frozen=True)
class Recalled:
    kind: str
    title: str
    """A document's, or the name of whoever said it."""
    text: str
    is_part: bool
    place: str | None
    at: datetime
    link: str | None


@dataclass(frozen=True)
class Recollection:
    passages: list[Recalled]
    """Best first."""
    withheld: int
    """How many more a turn would get, from channels that the viewer may not read."""
    by_meaning: bool
    """False if the worker's embedder is off or has not loaded, so that it went by words alone."""


async def answer(recall: Recall, thread: Thread, question: str) -> _Answer:
    scope, options = SearchScope.of(thread), thread.workspace.config.recall
    return _Answer(await recall.given(scope, question, options), recall.embedder.space is not None)


async def would_recall(
    viewer: Viewer, chat: Chat, inquirer: Inquirer, readable: Readable, place: tuple[str, str], question: str
) -> Recollection:
    """`place` is a workspace and a channel. Raises `WatchbillError` with the cause."""
    workspace, channel = place
    if place not in readable.served or not (surface := chat.surface_of(channel)):
        raise RefusalError("Choose one of the channels in the list.")
    asked = chat.redactor.redact(question.strip()[:QUERY_CHARACTERS])
    origin = Origin(workspace, channel, surface, "", viewer.key)
    found = load(_Answer, await inquirer.ask(origin, TOPIC, asked))
    places = await Places.among(viewer, (one.audience for one in found.passages))
    shown = [
        Recalled(
            one.kind,
            one.title or one.speaker_name,
            one.text,
            one.is_part,
            places.name(one.audience),
            one.said_at,
            one.link,
        )
        for one in found.passages
        if one.audience in places
    ]
    return Recollection(shown, len(found.passages) - len(shown), found.by_meaning)
