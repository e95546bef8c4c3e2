"""What is to be forgotten: a thread, a person, or all that is too old."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import LiteralString

from core.base.db import Sql, sql


@dataclass(frozen=True)
class Erasure:
    workspace: str
    before: datetime
    conversation: str | None = None
    person: str | None = None
    exchanges: tuple[str, ...] = ()
    """For memory that a plugin keeps: only these turns of the conversation, by their runs' keys."""

    @property
    def subject(self) -> str:
        return self.conversation or self.person or "*"

    def where(
        self, *, person: LiteralString = "requester", at: LiteralString = "created_at"
    ) -> LiteralString:
        """The condition for `sql`, on a table with these columns, `workspace` and `conversation`."""
        whose = "conversation = %(conversation)s" if self.conversation else "true"
        if self.person:
            whose = f"{person} = %(person)s"
        return f"(workspace = %(workspace)s AND {at} <= %(before)s AND {whose})"

    def sql(self, text: LiteralString) -> Sql:
        return sql(text, **asdict(self), subject=self.subject)
