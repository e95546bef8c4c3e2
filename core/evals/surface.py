"""The surface of an eval. It keeps what is shown in memory, and reaches no platform."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.base.errors import WatchbillError
from core.chat import (
    Activity,
    Attachment,
    Card,
    Channel,
    Delivery,
    Excerpt,
    Indicator,
    Message,
    Output,
    Person,
    Reply,
)
from core.evals.case import ASKER
from core.evals.scene import Scene, Scenes
from core.runs import Origin


@dataclass(frozen=True)
class _Sender:
    scene: Scene | None
    delivery: Delivery

    async def show(self, output: Output | None, *, final: bool) -> bool:
        self.delivery.receipt["shown"] = self.delivery.mark
        if self.scene and output:
            self.scene.shown[self.delivery.mark] = output
        elif self.scene:
            self.scene.shown.pop(self.delivery.mark, None)
        return True


@dataclass(frozen=True)
class SceneSurface:
    """Everyone belongs to every group, so that no case is turned away for who asks."""

    name: str
    scenes: Scenes

    def sender(self, delivery: Delivery) -> _Sender:
        return _Sender(self.scenes.get(delivery.origin.audience), delivery)

    async def open_thread(self, origin: Origin, receipt: dict[str, Any]) -> str:
        return origin.conversation

    async def find_channel(self, origin: Origin) -> Channel | None:
        return scene.channel if (scene := self.scenes.get(origin.audience)) else None

    async def direct_channel(self, person: str) -> str:
        raise WatchbillError("A case has only its own channel.")

    async def tell(self, origin: Origin, output: Reply | Card | None, route: str | None = None) -> None:
        if output and (scene := self.scenes.get(origin.audience)):
            scene.told.append(output.markdown if isinstance(output, Reply) else output.title)

    async def show_activity(self, conversation: str, activity: Activity) -> Indicator:
        """A native indicator keeps the card of steps out of the thread."""
        return Indicator(3600, is_native=True)

    async def close_thread(self, conversation: str) -> None:
        """A scene ends with its case."""

    async def read_thread(self, conversation: str, before: str | None) -> Sequence[Message]:
        """The earlier messages are stored already."""
        return ()

    async def read_channel(
        self, channel: str, since: datetime, until: datetime, limit: int
    ) -> Sequence[Message]:
        """The channel holds only the case's thread."""
        if (scene := self.scenes.get(channel)) is None:
            return ()
        by_people = [index for index, said in enumerate(scene.case.earlier) if not said.is_by_agent]
        return [scene.message(index, until) for index in by_people[-limit:]]

    async def locate(self, url: str) -> Excerpt | None:
        return None

    async def may_read(self, person: str, channel: str) -> bool:
        return person.startswith(f"{channel}/")

    async def download(self, conversation: str, message_id: str, attachment: Attachment, limit: int) -> bytes:
        scene = self.scenes.around(conversation)
        if scene is None or attachment.size > limit:
            raise WatchbillError(f"It is larger than {limit:,} bytes.")
        return await asyncio.to_thread(scene.files[attachment.id].read_bytes)

    async def person(self, key: str, origin: Origin, *, fresh: bool = False) -> Person:
        scene = self.scenes.get(origin.audience)
        if scene and key == scene.origin.requester:
            return scene.person(ASKER)
        return Person(key, "An approver", platform_admin=True)

    async def belongs(self, person: str, group: str, origin: Origin) -> bool:
        return True

    async def admins(self, origin: Origin) -> Sequence[str]:
        return [f"{self.name}:admin"]
