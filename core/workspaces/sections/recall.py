"""The keys of workspace.yaml that concern recall."""

from typing import Literal

from pydantic import Field

from core.workspaces.fields import Section


class RecallOptions(Section):
    """Which older messages a turn is given."""

    top_k: int = Field(default=8, ge=0, le=100)
    """How many of the most relevant. 0 gives none."""
    message_range: int = Field(default=1, ge=0, le=10)
    """How many neighbours come with each, on either side."""
    scope: Literal["workspace", "channel", "thread"] = "workspace"
    """Where they may come from."""
    share_knowledge: bool = False
    """Whether the files in `knowledge/` are recalled in channels that are shared with outsiders."""


class RecallKeys(Section):
    recall: RecallOptions = RecallOptions()
    """Which older messages a turn is given."""
