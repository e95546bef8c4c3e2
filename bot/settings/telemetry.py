"""Settings of logs and traces."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator


class TelemetrySettings(BaseModel):
    log_format: Literal["text", "json"] = Field("text", description="`json` writes one object a line.")
    otlp_endpoint: str | None = Field(
        None,
        alias="OTEL_EXPORTER_OTLP_ENDPOINT",
        description="An OTLP/HTTP collector, such as `http://localhost:4318`. Unset: no traces.",
    )
    otlp_traces_endpoint: str | None = Field(
        None,
        alias="OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
        description="The same, as a whole address with its path.",
    )

    @field_validator("log_format", mode="before")
    @classmethod
    def _in_lower_case(cls, name: str) -> str:
        return name.strip().lower()

    @field_validator("otlp_endpoint", "otlp_traces_endpoint")
    @classmethod
    def _is_a_collector_address(cls, address: str | None) -> str | None:
        if address and not address.strip().lower().startswith(("http://", "https://")):
            raise ValueError("Write a whole address, such as http://localhost:4318.")
        return address
