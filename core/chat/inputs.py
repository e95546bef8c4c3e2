"""What adapters hand to core. Keys look like `PLATFORM:ID`, and core reads no more of them than that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

Visibility = Literal["public", "private", "direct", "shared"]
WORKSPACE_PREFIX = "workspace:"
"""Begins the requester's key of a run that another workspace asked for."""
OPERATOR = "operator"
"""The key of the operator, who is in no chat but can run commands from the console."""
ON_PAGE = "home"
"""The reply route of a command from App Home or the console. That page shows the answer, and the chat does not."""


def top_of(channel: str) -> str:
    """The key of the conversation that is a channel itself, outside any thread."""
    return f"{channel}:"


def apart(conversation: str, name: str) -> str:
    """A conversation that shows in the same place as another, and shares none of its history, grants or files."""
    return f"{conversation}:{name}"


def is_apart_at_top(conversation: str, channel: str) -> bool:
    return conversation.startswith(apart(top_of(channel), ""))


@dataclass(frozen=True)
class Channel:
    key: str
    surface: str
    realm: str
    """The team or server. What is public is public within it."""
    seen_at: datetime
    """When the platform said so. Older news never overwrites newer."""
    name: str | None = None
    visibility: Visibility | None = None
    """None if the platform has not said: a new channel then counts as private."""
    workspace: str | None = None
    """Set where the person chooses the workspace, instead of a claim."""
    parent: str | None = None
    """For a thread that is a channel of its own, the key of the channel above it. `name` is then the parent's."""
    within: tuple[str, ...] = ()
    """The keys of what encloses it further, nearest first, such as a category and a server."""
    topic: str | None = None
    """What its members say it is for. Empty if it has none, and None if the platform has not said."""


@dataclass(frozen=True)
class Person:
    key: str
    name: str
    standing: Literal["member", "guest", "outsider", "bot", "unknown"] = "member"
    platform_admin: bool = False
    time_zone: str | None = None
    """An IANA name, where the platform says."""
    alias: str | None = None
    """A second key that a workspace may name a bot by."""
    at_terminal: bool = False
    """They have the operator's shell, so no workspace keeps them out."""


@dataclass(frozen=True)
class Attachment:
    id: str
    name: str
    media_type: str
    size: int
    linked_from: tuple[str, str] | None = None
    """For a file of a message that was only linked to, that message's conversation and id."""


@dataclass(frozen=True)
class Message:
    id: str
    """The platform's own, unique within the channel."""
    channel: Channel
    conversation: str
    sender: Person
    text: str
    sent_at: datetime
    addressed: bool = False
    """It mentions the bot, or is a direct message."""
    mentions_others: bool = False
    starts_thread: bool = False
    link: str | None = None
    attachments: tuple[Attachment, ...] = ()
    """Its own files, and those of the messages that it forwards."""
    thread_title: str | None = None
    """The title of its thread or forum post, where a person wrote one."""
    follows_on: bool = False
    """It starts a thread in a direct message, where a person takes the threads before it as known."""
    app: Person | None = None
    """The app that posted it in its sender's name."""

    @property
    def full_text(self) -> str:
        """The text as it is stored and recalled. A thread's first message begins with the thread's title."""
        if self.starts_thread and self.thread_title and not self.text.startswith(self.thread_title):
            return f"{self.thread_title}\n\n{self.text}".rstrip()
        return self.text

    def redacted(self, redact: Callable[[str], str]) -> "Message":
        """A copy in which all that people wrote has passed through `redact`."""
        topic, title = self.channel.topic, self.thread_title
        channel = replace(self.channel, topic=topic and redact(topic))
        return replace(self, text=redact(self.text), channel=channel, thread_title=title and redact(title))


@dataclass(frozen=True)
class Excerpt:
    """The message behind a link."""

    message: Message
    thread: tuple[Message, ...] = ()
    """A little of what was said around it in its conversation, oldest first. It may hold the message too."""


@dataclass(frozen=True)
class CommandCall:
    """A command that was typed, or the one behind a button or form."""

    id: str
    channel: Channel
    conversation: str
    sender: str
    line: str
    values: Mapping[str, str] = field(default_factory=dict)
    """A form's answers, or what was typed into a command's own fields."""
    private: bool = True
    """Whether only the sender sees the answer."""
    reply_route: str | None = None
    """The adapter's handle for a private answer."""
    in_thread: bool = True
    attachments: tuple[Attachment, ...] = ()
    """Those of the message that it was typed in, whose id is `id`."""
    pressed: bool = False
    """Whether it stands behind a button. It is then always the built-in command, never a plugin's."""


@dataclass(frozen=True)
class Place:
    """Where a request was made, as it was then."""

    platform: str
    visibility: Visibility | None
    channel_name: str | None
    topic: str | None
    thread_title: str | None


@dataclass(frozen=True)
class Request:
    """The input of a turn. The text stays in `messages`, where an edit or a deletion reaches it."""

    message_id: str
    addressed: bool
    starts_thread: bool
    follows_on: bool = False
    place: Place | None = None
    """None at the terminal, and for a turn that no message started."""
    overheard: bool = False
    """It may not be meant for the bot at all. The agent judges that, and nothing shows until it has."""
    at_desk: bool = False
    """It is in a channel that the workspace listens to."""

    @classmethod
    def of(cls, message: Message) -> "Request":
        channel = message.channel
        platform = channel.key.partition(":")[0]
        place = Place(platform, channel.visibility, channel.name, channel.topic, message.thread_title)
        return cls(
            message.id,
            message.addressed,
            message.starts_thread,
            message.follows_on,
            None if message.sender.at_terminal else place,
        )
