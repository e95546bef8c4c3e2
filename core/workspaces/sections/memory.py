"""The keys of workspace.yaml that concern memory."""

from typing import Literal

from pydantic import Field

from core.workspaces.fields import Address, Only, Section


class Memory(Section):
    """What a workspace remembers, and for how long."""

    scope: Literal["workspace", "channel", "person", "thread"] = "workspace"
    """What has a working memory and goals of its own."""
    history_messages: int = Field(default=120, ge=4, le=2000)
    """The most messages of its thread that a turn is shown word for word."""
    read_only: bool = False
    """Whether it recalls what it has, and learns nothing new."""
    writers: Only[Address] | None = None
    """Whose words may become shared facts, working memory and goals. Left out, anyone's may."""
    nightly_dream: bool = True
    """Whether facts are drawn from new messages every night."""
    retention_days: int | None = Field(default=None, ge=1, le=36_500)
    """What is older is erased every night. Left out, it is kept."""


class MemoryKeys(Section):
    memory: Memory = Memory()
    """What the workspace remembers, and for how long."""
