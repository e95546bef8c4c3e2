"""The keys of workspace.yaml that concern access."""

from typing import Annotated

from pydantic import AfterValidator, Field

from core.workspaces.fields import Address, Only, Section
from core.workspaces.problems import quote


def _no_channel(address: str) -> str:
    if ":#" in address:
        raise ValueError(f"{quote(address)} is a channel: copy the id of a user, group, role or bot")
    return address


Who = Annotated[Address, AfterValidator(_no_channel)]


class AccessKeys(Section):
    members: Only[Who] | None = None
    """The users, groups or roles that may use it, beside those who run it. Left out, everyone may."""
    moderators: tuple[Who, ...] = ()
    """The users, groups or roles that may block people, as admins may."""
    direct_messages: bool = True
    """Whether it answers in direct messages."""
    bots: tuple[Who, ...] = ()
    """The bots whose alerts it answers. What they ask to change always needs a person's approval."""
    requests_per_minute: int = Field(default=60, ge=1, le=100_000)
    """How fast one person may ask in one channel. Requests beyond that wait their turn."""
