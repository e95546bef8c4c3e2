"""What core shows. Every string is plain text, unless it is called Markdown."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from core.chat.steps import StepLine


@dataclass(frozen=True)
class Reply:
    markdown: str
    author: str = ""
    steps: tuple[StepLine, ...] = ()
    """The tool calls behind it, for a surface whose `Indicator` is native."""


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    choices: tuple[str, ...] = ()
    required: bool = True
    secret: bool = False
    """Not echoed, where the surface can help it."""
    initial: str = ""
    """The text that it holds at first."""


@dataclass(frozen=True)
class Form:
    title: str
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Button:
    """A button that runs a command as the person who presses it, after they have filled in its form, if any."""

    label: str
    command: str
    """At most 60 characters."""
    style: Literal["plain", "primary", "danger"] = "plain"
    form: Form | None = None


@dataclass(frozen=True)
class Card:
    """A message with buttons. To fit everywhere, `text`, `facts` and `verbatim` each hold 1,500 characters."""

    title: str
    text: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    verbatim: str = ""
    """Shown character for character."""
    buttons: tuple[Button, ...] = ()
    notify: tuple[str, ...] = ()
    """People and groups to ping. Nothing else that core shows pings anyone."""
    times: tuple[tuple[str, datetime], ...] = ()
    """Labelled moments, shown in the reader's own time."""


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class DashboardCard:
    """A card on a dashboard. Its buttons act in the conversation of the run that it is about."""

    card: Card
    run_id: int = 0
    conversation: str = ""


@dataclass(frozen=True)
class DashboardSection:
    title: str
    tiles: tuple[DashboardCard, ...]
    note: str = ""


Output = Reply | Card | File
