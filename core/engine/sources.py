"""Where each text in a prompt came from. A run records its sources, and the gate and erasure read them."""

import re
from dataclasses import dataclass
from typing import Literal

Trust = Literal["trusted", "recalled", "untrusted"]
"""`recalled` is untrusted text that memory added by itself. It counts against a call only if the call draws on it."""

WORKING_MEMORY = "working memory"
ANYWHERE = "*"
"""`said_in`, for text that may come from any conversation."""

_QUOTED = re.compile(r"^[ \t]*(?:>>> ((?s:.*))|>(.*))", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    name: str
    """What a card calls it, such as "the result of mail_read"."""
    text: str
    trust: Trust = "untrusted"
    author: str = ""
    """The key of the person who wrote it. Trusted text with an author is trusted only in that person's requests."""
    link: str = ""
    audience: str = ""
    """The channel that it comes from. A model is shown it only for as long as that channel is visible."""
    said_in: str = ""
    """The conversation, or the id of the fact, that memory took it from. Erasure follows this."""
    locator: str = ""
    """That of the `Citable` which it is part of."""


@dataclass(frozen=True)
class Sourced:
    """A text for a prompt, and what it was made of."""

    text: str
    sources: tuple[Source, ...]

    @classmethod
    def whole(cls, source: Source) -> "Sourced":
        return cls(source.text, (source,))


@dataclass(frozen=True)
class Citable:
    """Something that a model is shown under a number, by which it cites it."""

    locator: str
    """What it is, for its owner to find it again. The same thing keeps its number throughout a conversation."""
    title: str
    link: str = ""
    audience: str = ""


def of_own_words(text: str, author: str = "") -> list[Source]:
    """Split a person's message. What they quote or forward is not their own."""
    own = Source("the request", _QUOTED.sub("", text), "trusted", author)
    quoted = "\n".join(rest or line for rest, line in _QUOTED.findall(text))
    return [own, Source("quoted or forwarded text", quoted)] if quoted else [own]
