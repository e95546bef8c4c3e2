"""Where the operator keeps what triggers may watch."""

from pathlib import Path

from pydantic import BaseModel, Field


class SourcesSettings(BaseModel):
    watched_dir: Path | None = Field(
        None,
        description="Holds a folder for each workspace, which its triggers may read. "
        "Unset: `watched` in the data folder.",
    )
