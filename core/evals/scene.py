"""A scene is one attempt at a case: a channel and people of its own, and all that happens there."""

import asyncio
import mimetypes
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from core.chat import Attachment, Card, Channel, Message, Output, Person, Reply
from core.evals.case import ASKER, Case, Earlier
from core.runs import Origin

ASKER_NAME = "Alex"
_MENTION = re.compile(r"(?<!\w)@\w")


def desk_of(platform: str) -> str:
    """What an eval's workspace listens to. It encloses the channels of the cases at a desk."""
    return f"{platform}:desk"


@dataclass
class Scene:
    """Its channel is alone in its team, so the rule on audiences keeps it from every other scene."""

    key: str
    """Of its channel."""
    workspace: str
    case: Case
    files: dict[str, Path]
    """Where each attached file is, by its name in the case."""
    shown: dict[str, Output] = field(default_factory=dict)
    """What stands in the thread, by its mark in the outbox."""
    told: list[str] = field(default_factory=list)
    """What the asker was told in private."""
    answered: Counter[tuple[str, int]] = field(default_factory=Counter)
    """How many calls each recorded result was the first to fit, by its key and place under `tools`."""
    unrecorded: list[str] = field(default_factory=list)
    """The calls for which the case has no result."""
    faults: list[str] = field(default_factory=list)
    """What went wrong that is not the agent's doing."""
    unpriced: set[str] = field(default_factory=set)
    """The models that were called, and whose price is not known."""
    tokens: int = 0
    cost: float = 0
    run_ended: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def platform(self) -> str:
        return self.key.partition(":")[0]

    @property
    def origin(self) -> Origin:
        return Origin(self.workspace, self.key, self.platform, f"{self.key}:thread", self.person(ASKER).key)

    @property
    def channel(self) -> Channel:
        kind = self.case.channel
        return Channel(
            self.key,
            self.platform,
            realm=self.key,
            seen_at=datetime.now(UTC),
            name={"ordinary": "team", "desk": "help"}.get(kind),
            visibility="direct" if kind == "direct" else "public",
            workspace=self.workspace,
            within=(desk_of(self.platform),) if kind == "desk" else (),
        )

    @property
    def thread(self) -> list[Earlier]:
        """All messages, with the case's own at the end."""
        return [*self.case.earlier, Earlier(text=self.case.message, files=self.case.files)]

    @property
    def replies(self) -> list[str]:
        return [
            shown.markdown for shown in self.shown.values() if isinstance(shown, Reply) and shown.markdown
        ]

    @property
    def cards(self) -> list[Card]:
        return [shown for shown in self.shown.values() if isinstance(shown, Card)]

    def person(self, speaker: str) -> Person:
        name = ASKER_NAME if speaker.lower() == ASKER else " ".join(speaker.split())
        return Person(f"{self.key}/{speaker.lower()}", name)

    def message(self, index: int, sent_at: datetime) -> Message:
        """A person's message in `thread`, as an adapter would hand it over."""
        said, is_last = self.thread[index], index == len(self.case.earlier)
        return Message(
            str(index),
            self.channel,
            self.origin.conversation,
            self.person(said.speaker),
            said.text,
            sent_at,
            addressed=is_last and self.case.mentioned,
            mentions_others=bool(_MENTION.search(said.text)),
            starts_thread=index == 0,
            attachments=tuple(map(self._attachment, said.files)),
        )

    def _attachment(self, name: str) -> Attachment:
        path = self.files[name]
        media_type = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        return Attachment(name, path.name, media_type, path.stat().st_size)


class Scenes(dict[str, Scene]):
    """The scenes under way, by their channel's key."""

    def around(self, key: str) -> Scene | None:
        """The scene of a conversation or a run, whose key begins with that of its channel."""
        return self.get(":".join(key.split(":")[:2]))
