"""What an adapter provides to workers.

A method raises `UnavailableError` if trying later may help, and `WatchbillError` if it will not.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol, runtime_checkable

from core.chat.inputs import Attachment, Channel, Excerpt, Message, Person
from core.chat.outputs import Card, DashboardSection, Output, Reply
from core.runs import Origin


@dataclass(frozen=True)
class Delivery:
    """One entry of the outbox, as its sender sees it."""

    origin: Origin
    run_id: int
    mark: str
    """20 hex digits, the same on every attempt: what to look for after an unclear send."""
    receipt: dict[str, Any]
    """The sender's own notes, as JSON. They stay empty until something may be visible."""
    checkpoint: Callable[[], Awaitable[None]]
    """Stores the receipt and checks the lease. Call it before each request to the platform."""
    posted: Callable[[str], None]
    """Call it with the id of each message made, so that thumbs and deletions find the run."""
    withdrawing: Callable[[str], None]
    """Call it with a message's id before the checkpoint that precedes deleting it."""
    stopped: Callable[[], None]
    """Call it when the reader has pressed the platform's own stop button."""
    fell_back: Callable[[str], None]
    """Call it when the platform refuses something and a plainer way is taken. Say which, and the refusal."""


@dataclass(frozen=True)
class Activity:
    """What the bot is doing in a conversation."""

    state: Literal["starting", "working", "writing", "waiting", "idle"]
    """It is `starting` on a message that has just arrived, and `waiting` while a card awaits a person."""
    title: str = ""
    """For a conversation that has none yet."""
    agent: str = ""


@dataclass(frozen=True)
class Indicator:
    """What a surface shows for an `Activity`."""

    renew_seconds: float
    needs_ending: bool = False
    """Whether it stays until the surface is told that the bot is `waiting` or `idle`."""
    is_native: bool = False
    """Whether it has a Stop button, and replies show their steps. No card of steps is then needed."""
    refusal: str = ""
    """Why the platform's better indicator is not used, if it has just refused that."""


class Sender(Protocol):
    async def show(self, output: Output | None, *, final: bool) -> bool:
        """Make the thread show `output` once, in place of what this entry showed before. None removes it.

        Unless `final`, it never waits for a rate limit: it returns False, to be called again.
        """


class Surface(Protocol):
    @property
    def name(self) -> str: ...

    def sender(self, delivery: Delivery) -> Sender: ...

    async def open_thread(self, origin: Origin, receipt: dict[str, Any]) -> str:
        """The conversation of replies to what was sent outside any thread. Safe to repeat."""

    async def find_channel(self, origin: Origin) -> Channel | None:
        """The origin's audience, which may also be PLATFORM:#name. None if the bot cannot see it."""

    async def direct_channel(self, person: str) -> str:
        """The key of the bot's direct messages with someone."""

    async def tell(self, origin: Origin, output: Reply | Card | None, route: str | None = None) -> str | None:
        """Show something to the requester alone, or return why that cannot be done.

        `route` is a command's `reply_route`. An `output` of None says that the command has nothing more to say,
        for a surface that shows a wait until then.
        """

    async def show_activity(self, conversation: str, activity: Activity) -> Indicator:
        """Show that the bot is at work, without waiting or failing. Only ending an indicator may do either."""

    async def close_thread(self, conversation: str) -> None:
        """Put away a thread that the bot opened and has emptied."""

    async def read_thread(self, conversation: str, before: str | None) -> Sequence[Message]:
        """What was said, or only what was said ahead of a message, oldest first. Empty if it cannot be read.

        `history_limits.messages_read` says how many.
        """

    async def read_channel(
        self, channel: str, since: datetime, until: datetime, limit: int
    ) -> Sequence[Message]:
        """The last `limit` messages of that time, with those in its threads, oldest first."""

    async def locate(self, url: str) -> Excerpt | None:
        """Read the message behind a link, or return None if the bot cannot. Core decides who may see it."""

    async def may_read(self, person: str, channel: str) -> bool:
        """Whether the person could open the channel themselves. False if the platform will not say."""

    async def download(self, conversation: str, message_id: str, attachment: Attachment, limit: int) -> bytes:
        """Download an attachment.

        Raises `WatchbillError` with the cause and the cure, also as soon as it passes `limit` bytes.
        """

    async def person(self, key: str, origin: Origin, *, fresh: bool = False) -> Person:
        """Look up a person in the server of `origin`. `fresh` asks the platform again, for a decision on rights."""

    async def belongs(self, person: str, group: str, origin: Origin) -> bool:
        """Whether a person is in a group. It is false if `group` is no group, or cannot be read."""

    async def admins(self, origin: Origin) -> Sequence[str]:
        """Some of the platform's own admins, to notify where a workspace names none."""


@runtime_checkable
class ShowsDashboard(Protocol):
    """A surface that has a page for each person."""

    async def show_dashboard(self, person: str, sections: Sequence[DashboardSection]) -> None: ...


@runtime_checkable
class ListsReadable(Protocol):
    """A surface whose rate limits the console would use up with `may_read` and `person`.

    Its answers are fresh or, while a limit runs low, some seconds old.
    """

    async def reader(self, person: str) -> Person: ...

    async def readable_among(self, person: str, public: Sequence[str], others: Sequence[str]) -> set[str]:
        """Those of the channels that the person could open. They are sorted by what is stored of them."""

    async def still_public(self, channels: Sequence[str]) -> set[str]:
        """Those of the channels that the platform says are public."""


@runtime_checkable
class LinksThreads(Protocol):
    """A surface whose threads have web addresses."""

    def link_to(self, realm: str, conversation: str, receipt: dict[str, Any] | None = None) -> str | None:
        """The address of a thread or, given the receipt of an entry of the outbox, of that message in it."""


@runtime_checkable
class SuggestsPrompts(Protocol):
    """A surface that can offer requests to press in a direct message."""

    async def suggest_prompts(self, channel: str, prompts: Sequence[str]) -> None: ...


@runtime_checkable
class TagsThreads(Protocol):
    """A surface on which some threads carry tags."""

    async def tag_thread(self, conversation: str, wanted: Sequence[str], unwanted: Sequence[str]) -> None:
        """Set the first of the `wanted` tags that exists, and take off the `unwanted`. Both are lower-case names."""
