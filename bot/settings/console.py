"""The operator's choices about the web console."""

import re

from pydantic import BaseModel, Field, field_validator


class ConsoleSettings(BaseModel):
    console: bool = Field(True, description="Serve the web console under `/console/`. `off` turns it off.")
    console_url: str | None = Field(
        None,
        description="Where browsers reach the console, without `/console`. Unset: `WATCHBILL_PUBLIC_URL`.",
    )

    @field_validator("console_url")
    @classmethod
    def _is_a_console_address(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~-]*)?", url.strip()):
            raise ValueError("write a whole address, like https://watchbill.example.com, with no password")
        return url and url.strip().rstrip("/").removesuffix("/console")
