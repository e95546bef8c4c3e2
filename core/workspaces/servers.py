"""An MCP server's entry, as Claude Code writes it, and the files that hold entries."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from core.workspaces.fields import ForeignSection, Glob, Only, Text
from core.workspaces.files import ConfigFile, read_either, read_file
from core.workspaces.problems import quote
from core.workspaces.scan import MCP_JSON
from core.workspaces.values import Place

# Other clients' ways to hold tools back. To ignore them would hand those tools to the agents.
_SYNONYMS = {"includeTools": "tools", "disabledTools": "exclude_tools"}


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class McpOAuth(ForeignSection):
    """How to sign in to a remote server. `workspace` and `person` are short for `{per: ...}`."""

    per: Literal["workspace", "person"] = "workspace"
    """Whether one sign-in serves everyone, or each person has their own."""
    client_id: Text | None = None
    """Left out, Watchbill registers itself with the server."""
    client_secret: Text | None = Field(default=None, repr=False)
    """Best given as ${VARIABLE}."""
    scopes: Annotated[tuple[Text, ...], BeforeValidator(_words, json_schema_input_type=str | list[str])] = ()
    """The scopes to ask for."""

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: Any) -> Any:
        return {"per": value.strip().lower()} if isinstance(value, str) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler, /) -> dict[str, Any]:
        reference = handler(schema)
        handler.resolve_ref_schema(reference).update(
            type=["string", "object"], pattern="^(workspace|person)$"
        )
        return reference


class McpServer(ForeignSection):
    """One MCP server. ${VARIABLE} and ${VARIABLE:-default} are filled in when it starts."""

    type: Literal["stdio", "http", "sse", "streamable-http"] | None = None
    """Left out: stdio for a command, sse for a URL that ends in /sse, else http."""
    command: str | None = None
    """The program of a stdio server."""
    args: tuple[str, ...] = ()
    """Its arguments."""
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    """Its environment."""
    cwd: str | None = None
    """The folder that it runs in."""
    url: str | None = None
    """The address of a remote server."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Sent with each request."""
    auth_token: str | None = Field(default=None, repr=False)
    """Sent as a bearer token."""
    oauth: McpOAuth | None = None
    """Sign in with OAuth, per `workspace` or per `person`."""
    disabled: bool = False
    """True means `enabled: false`."""
    enabled: bool = Field(default=True, validate_default=True)
    """Whether it is used."""
    deferred: bool = True
    """Whether the model sees its tools only after loading them."""
    tools: Only[Glob] | None = None
    """The only tools to offer, by name or glob. Left out, all."""
    exclude_tools: tuple[Glob, ...] = ()
    """Tools never to offer, by name or glob."""
    prefix: str | None = None
    """What its tools' names begin with. Left out, the server's name."""
    call_timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    """The seconds that one call may take."""
    max_output_chars: int = Field(default=20_000, gt=0)
    """How much of a result the model sees."""
    trust_read_only: bool = True
    """Whether tools that the server marks read-only run unasked."""
    trusted: bool = False
    """Whether its results count as trusted text. Only for a server that returns nothing that outsiders wrote."""
    edit_tools: tuple[Text, ...] = ()
    """Globs on the tools that only edit files, which the mode accept-edits runs unasked."""

    @property
    def transport(self) -> Literal["stdio", "http", "sse"]:
        if self.type:
            return "http" if self.type == "streamable-http" else self.type
        if not self.url:
            return "stdio"
        return "sse" if self.url.partition("?")[0].rstrip("/").endswith("/sse") else "http"

    @model_validator(mode="before")
    @classmethod
    def _with_synonyms(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        for theirs, ours in _SYNONYMS.items():
            if value.get(theirs) is not None:
                if ours == "exclude_tools" and not value[theirs]:
                    continue
                if value.get(ours):
                    raise ValueError(f"{theirs} and {ours} mean the same: keep only {ours}")
                value = value | {ours: value[theirs]}
        return value

    @field_validator("enabled")
    @classmethod
    def _unless_disabled(cls, enabled: bool, info: ValidationInfo) -> bool:
        return enabled and not info.data.get("disabled")

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not self.enabled:
            return self
        if bool(self.command) == bool(self.url):
            raise ValueError("a server needs either a command or a url: give one of the two")
        if (self.transport == "stdio") != bool(self.command):
            raise ValueError(
                f"type {self.type} does not go with a {'url' if self.url else 'command'}: remove it"
            )
        if self.command and (self.headers or self.auth_token or self.oauth):
            raise ValueError("headers, auth_token and oauth are for a url: give a command its secrets in env")
        if self.oauth and self.auth_token:
            raise ValueError("oauth and auth_token are two ways to sign in: keep one of the two")
        return self


def _server_name(text: str) -> str:
    if not text.strip() or len(text) > 100 or not text.isprintable():
        raise ValueError(f"{quote(text)} cannot name a server: use up to 100 visible characters")
    return text


Servers = dict[Annotated[str, AfterValidator(_server_name)], McpServer]


class _ServersFile(ForeignSection):
    servers: Servers = Field(default_factory=dict, alias="mcpServers")

    @model_validator(mode="before")
    @classmethod
    def _is_wrapped(cls, value: Any) -> Any:
        if isinstance(value, dict) and value and "mcpServers" not in value:
            raise ValueError('no server is read: put them under the key "mcpServers"')
        return value


@dataclass(frozen=True)
class ServerEntry:
    """A server, and where it is written."""

    name: str
    server: McpServer
    document: ConfigFile[Any]
    place: Place


def read_servers(path: Path) -> ConfigFile[Any]:
    if path.name == MCP_JSON:
        return read_file(path, _ServersFile)
    return read_either(path, "mcpServers", _ServersFile, McpServer)


def entries(document: ConfigFile[Any], place: Place, servers: Mapping[str, McpServer]) -> list[ServerEntry]:
    return [ServerEntry(name, server, document, (*place, name)) for name, server in servers.items()]


def entries_in(document: ConfigFile[Any]) -> list[ServerEntry]:
    """The servers of a file that `read_servers` gave."""
    if isinstance(document.value, _ServersFile):
        return entries(document, ("mcpServers",), document.value.servers)
    path = document.path
    in_own_folder = path.name == "server.json" and path.parent.parent.name.lower() == "mcp"
    return [ServerEntry(path.parent.name if in_own_folder else path.stem, document.value, document, ())]
