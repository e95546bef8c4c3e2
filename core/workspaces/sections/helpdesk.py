"""The keys of workspace.yaml that make channels a help desk."""

from pydantic import Field

from core.workspaces.fields import Address, Duration, Section
from core.workspaces.sections.access import Who


class HelpDeskKeys(Section):
    listen: tuple[Address, ...] = ()
    """The channels and forums in which it answers new posts without a mention. It also serves them."""
    escalate_to: tuple[Who, ...] = ()
    """The users, groups or roles to ping when someone needs a person. Left out, the admins."""
    remind_after: Duration = Field(default="1h", validate_default=True)
    """How long to wait for a person before those in `escalate_to` are reminded, once."""
