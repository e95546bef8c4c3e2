"""The operator's settings, from the environment and `.env`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, ValidationError, create_model, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from adapters.platforms import PLATFORMS
from bot.embedded.paths import default_data_dir
from bot.env_file import env_file
from bot.settings.console import ConsoleSettings
from bot.settings.memory import MemorySettings
from bot.settings.sandbox import SandboxSettings
from bot.settings.sources import SourcesSettings
from bot.settings.telemetry import TelemetrySettings
from bot.settings.web import WebSettings
from core.base.errors import WatchbillError
from core.models.options import ModelOptions
from core.workspaces.secrets.settings import reveal

DEFAULT_PORT = 8790


if TYPE_CHECKING:

    class PlatformSettings(BaseModel):
        """Has the fields of every platform's settings."""
else:
    PlatformSettings = create_model(
        "PlatformSettings", __base__=tuple(p.settings for p in reversed(PLATFORMS))
    )


class _Variables(EnvSettingsSource):
    """The environment and, where that is silent, `.env`."""

    def _load_env_vars(self) -> dict[str, str]:
        return {
            name.lower(): value
            for source in (env_file(), os.environ)
            for name, value in source.items()
            if value
        }


class Settings(
    BaseSettings,
    PlatformSettings,
    ConsoleSettings,
    MemorySettings,
    SandboxSettings,
    SourcesSettings,
    TelemetrySettings,
    WebSettings,
):
    """A field's variable is `WATCHBILL_` and its name, unless it has an alias."""

    model_config = SettingsConfigDict(
        env_prefix="WATCHBILL_",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    database_url: SecretStr | None = Field(
        None, alias="DATABASE_URL", description="PostgreSQL with pgvector. Unset: the embedded server."
    )
    redis_url: SecretStr | None = Field(
        None, alias="REDIS_URL", description="Valkey or Redis. Unset: the embedded server."
    )

    model: str | None = Field(
        None, description="`openai:NAME`, `anthropic:NAME` or `local:NAME`. Unset: chosen by the key given."
    )
    fallback_model: str | None = Field(None, description="Answers when the first model fails.")
    openai_api_key: SecretStr | None = Field(None, alias="OPENAI_API_KEY", description="Key for `openai:`.")
    openai_key_file: Path | None = Field(
        None, description="A file that holds that key, read for each request: for tokens that expire."
    )
    openai_base_url: str | None = Field(
        None, alias="OPENAI_BASE_URL", description="Any compatible server, with its `/v1`."
    )
    anthropic_api_key: SecretStr | None = Field(
        None, alias="ANTHROPIC_API_KEY", description="Key for `anthropic:`."
    )
    anthropic_base_url: str | None = Field(
        None, alias="ANTHROPIC_BASE_URL", description="A gateway to Anthropic, without `/v1`."
    )
    anthropic_workspace_id: str | None = Field(
        None,
        alias="ANTHROPIC_WORKSPACE_ID",
        pattern=r"^[\w-]+$",
        description="The Anthropic workspace to use, for a key that spans several.",
    )
    anthropic_version: str = Field("2023-06-01", description="The `anthropic-version` header.")
    ollama_host: str | None = Field(None, alias="OLLAMA_HOST", description="Your own Ollama, for `local:`.")
    allow_insecure_http: bool = Field(False, description="Send keys over plain HTTP to another machine.")

    data_dir: Path = Field(
        default_factory=default_data_dir, description="The data folder. Unset: the system's usual place."
    )
    programs_dir: Path | None = Field(
        None, description="Where fetched servers are kept. Unset: `programs` in the data folder."
    )
    workspaces_dir: Path | None = Field(
        None,
        alias="WATCHBILL_WORKSPACES",
        description="Unset: `./workspaces` if it exists, else `workspaces` in the data folder.",
    )

    policy_file: Path | None = Field(
        None,
        alias="WATCHBILL_POLICY",
        description="What workspaces may use. Unset: `policy.yaml` in the data folder, if it exists.",
    )

    host: str = Field("127.0.0.1", description="The address that the HTTP server listens on.")
    port: int | None = Field(
        None, ge=0, le=65535, description="Its port. Unset: 8790, or any free one if that is taken."
    )
    public_url: str | None = Field(
        None,
        description="Where people's browsers reach that server, for sign-in links and pages. Unset: localhost.",
    )
    secret_key: SecretStr | None = Field(
        None,
        description="Encrypts stored tokens. Keys after a comma only decrypt. Unset: the data folder's `secret.key`.",
    )
    slots: int = Field(256, ge=1, description="How many runs one worker carries at once.")
    lease_seconds: float = Field(
        10, ge=1, description="How long a silent worker keeps its runs before another takes them."
    )
    drain_seconds: float = Field(20, ge=0, description="How long a stopping worker lets its runs finish.")
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field("INFO", description="How much is logged.")

    @field_validator("model", "fallback_model")
    @classmethod
    def _names_a_model(cls, name: str | None) -> str | None:
        return name and ModelOptions.model_validate(name).model

    @field_validator("secret_key")
    @classmethod
    def _long_enough(cls, keys: SecretStr | None) -> SecretStr | None:
        if keys and any(len(key.strip()) < 16 for key in reveal(keys).split(",")):
            raise ValueError("each key needs 16 characters or more, and commas go only between keys")
        return keys

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: str) -> str:
        return level.upper()

    @field_validator("data_dir", "programs_dir", "workspaces_dir", "openai_key_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **_: object
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, _Variables(settings_cls)

    @property
    def has_platform(self) -> bool:
        return any(platform.is_set_up(self) for platform in PLATFORMS)

    @property
    def base_url(self) -> str:
        return (self.public_url or f"http://localhost:{self.port or DEFAULT_PORT}").rstrip("/")

    @property
    def given_keys(self) -> list[str]:
        return [key.strip() for key in reveal(self.secret_key).split(",") if key]

    def secrets(self) -> list[str]:
        values = [reveal(value) for _, value in self if isinstance(value, SecretStr)]
        urls = [*values, os.environ.get("HTTPS_PROXY", ""), os.environ.get("HTTP_PROXY", "")]
        passwords = (urlsplit(url).password for url in urls if "://" in url)
        return [*values, *self.given_keys, *filter(None, passwords)]

    @property
    def workspaces(self) -> Path:
        here = Path.cwd() / "workspaces"
        return self.workspaces_dir or (here if here.is_dir() else self.data_dir / "workspaces")

    @property
    def programs(self) -> Path:
        return self.programs_dir or self.data_dir / "programs"

    @property
    def threads(self) -> Path:
        return self.data_dir / "threads"

    @property
    def policy(self) -> Path:
        path = (self.policy_file or self.data_dir / "policy.yaml").expanduser().absolute()
        if self.policy_file and not path.is_file():
            raise WatchbillError(f"WATCHBILL_POLICY names {path}, which is not a file. Mend the path.")
        places = (path.resolve(), path.parent.resolve())
        if path.exists() and any(place.is_relative_to(self.workspaces.resolve()) for place in places):
            raise WatchbillError(
                f"The policy {path} is inside the workspaces folder, whose authors it limits. "
                "Move it out, and set WATCHBILL_POLICY."
            )
        return path


def variable_name(field: str) -> str:
    known = Settings.model_fields.get(field)
    return (known.alias or f"WATCHBILL_{field.upper()}") if known else field


def variables() -> dict[str, str]:
    """What `${NAME}` in a workspace's files can stand for."""
    return env_file() | dict(os.environ)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = [
            f"{variable_name(str(fault['loc'][0]))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        ]
        raise WatchbillError("\n".join([*faults, "Mend that in the environment or in .env."])) from None
