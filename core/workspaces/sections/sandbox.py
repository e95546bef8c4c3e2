"""The keys of workspace.yaml that concern the sandbox and secrets."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from core.workspaces.fields import Only, Section, Text, Variable
from core.workspaces.problems import quote


def _url(text: str) -> str:
    if not re.match(r"https?://[^/\s]|/|~/", text):
        raise ValueError(
            "this cannot be cloned: give an https:// address or a full path. SSH is not supported"
        )
    if "@" in urlsplit(text).netloc:
        raise ValueError("the address holds a user or password: remove it, and name a variable in `token`")
    return text


def _folder(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", text):
        raise ValueError(f"{quote(text)} cannot name a folder: use letters, digits, dots, - and _")
    return text


def _pattern(text: str) -> str:
    text = text.removeprefix(".") if text.startswith("./") else text
    if not text.strip("/") or re.search(r"^[!#~]|[\\\n]|//|(^|/)\.\.?(/|$)", text):
        raise ValueError(f"{quote(text)} is not a path within a repository: write one like src/ or *.pem")
    return text


_Pattern = Annotated[str, AfterValidator(_pattern)]


GitAddress = Annotated[str, AfterValidator(_url)]


class Repository(Section):
    """A git repository, of which each thread gets its own clone."""

    url: GitAddress
    """An https:// address, or a path on the bot's machine."""
    branch: Text | None = None
    """Left out, the repository's default."""
    token: Variable | None = None
    """The variable that holds an access token, or USER:PASSWORD, to clone with."""
    test: Text | None = None
    """The command that runs its tests. Left out, pytest, npm, go or cargo is chosen by its files."""


def _repository(value: object) -> object:
    return {"url": value} if isinstance(value, str) else value


class LanguageServer(Section):
    """A language server that speaks on its standard streams."""

    command: tuple[Text, ...] = Field(min_length=1)
    """The program and its arguments."""
    extensions: tuple[Text, ...] = Field(min_length=1)
    """The endings of the files that it serves, like .go."""


class SandboxKeys(Section):
    repositories: dict[
        Annotated[str, AfterValidator(_folder)],
        Annotated[Repository, BeforeValidator(_repository, json_schema_input_type=str | Repository)],
    ] = Field(default_factory=dict)
    """Git repositories, by the name of the folder that each is cloned into."""
    allowed_paths: Only[_Pattern] | None = None
    """The only files that agents may use, written as in .gitignore. Left out, all are allowed."""
    blocked_paths: tuple[_Pattern, ...] = ()
    """Files that agents may not use, even if they are allowed."""
    sandbox_network: bool = False
    """Whether commands may reach all that the bot's machine can, its own ports and private network too."""
    confirm_online_code: bool = False
    """Whether code and commands that can reach the network always ask, whatever the rules, mode and grants."""
    secrets: tuple[Variable, ...] = ()
    """The variables that may be lent to a command, each time with a person's approval."""
    language_servers: dict[Text, LanguageServer] = Field(default_factory=dict)
    """By language id, like go or typescript. Python has one already."""
    withhold_system_prompt: bool = False
    """Whether passages of an agent's system prompt are removed from its replies."""
