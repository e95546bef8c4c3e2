"""The SQL that lets one listing serve both a channel in chat and a viewer of the console."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, LiteralString

from core.base.db import Sql, sql
from core.runs import Origin

MAX_WORDS = 10
_WILDCARD = re.compile(r"[\\%_]")


@dataclass(frozen=True)
class Reach:
    """The workspaces that a listing covers, and the audiences whose words it may show."""

    workspaces: Sequence[str]
    seen_from: str = ""
    """In chat, the channel where the listing shows."""
    audiences: Sequence[str] = ()
    """In the console, the channels that the viewer may read."""

    @classmethod
    def of(cls, origin: Origin) -> "Reach":
        return cls([origin.workspace], origin.audience)

    def sql(self, text: LiteralString, /, **params: Any) -> Sql:
        """Make a statement that may use `%(workspaces)s` and `in_reach`."""
        ours = {"workspaces": list(self.workspaces), "audiences": list(self.audiences)}
        return sql(text, **ours, seen_from=self.seen_from, **params)


def in_reach(audience: LiteralString = "audience") -> LiteralString:
    """The condition that a column's audience is one whose words may be shown."""
    return f"""({audience} = ANY(%(audiences)s::text[])
        OR {audience} IN (SELECT * FROM audiences_visible_in(%(seen_from)s)))"""


def with_words(search: str) -> list[str]:
    """The patterns for `ILIKE ALL`, which a text meets if it holds each word of a search."""
    words = search.split()[:MAX_WORDS]
    return ["%" + _WILDCARD.sub(r"\\\g<0>", word) + "%" for word in words]


def channels_of(workspaces: Sequence[str]) -> Sql:
    """Select each workspace with each channel that it keeps something of, without direct messages."""
    held = "workspace = w.name AND audience = c.key"
    return sql(
        f"""SELECT w.name AS workspace, c.key, c.name FROM unnest(%(workspaces)s::text[]) AS w (name), channels AS c
        WHERE visibility <> 'direct' AND coalesce(
            (SELECT true FROM messages WHERE {held} LIMIT 1), (SELECT true FROM facts WHERE {held} LIMIT 1),
            (w.name, c.key) IN (SELECT workspace, audience FROM documents WHERE audience <> '*'
                                UNION SELECT workspace, audience FROM note_lines))
        ORDER BY c.name, w.name""",
        workspaces=list(workspaces),
    )
