"""The keys of workspace.yaml that say where its documents come from."""

import re
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Annotated, Any, Self
from urllib.parse import quote as percent_encoded

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from core.workspaces.fields import Duration, Name, Section, Text, Variable
from core.workspaces.problems import quote
from core.workspaces.sections.sandbox import GitAddress

FOLDER = "knowledge"
"""The workspace's own folder of documents, which is a source without an entry."""
_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")


def _web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]\S*", text):
        raise ValueError(f"{quote(text)} is not a web address: begin it with https://, and leave out spaces")
    if re.match(r"https?://[^/]*@", text):
        raise ValueError("the address holds a user or password: remove it")
    return text


def _link(text: str) -> str:
    names = set(_PLACEHOLDER.findall(_web_address(text)))
    if not names or names - {"path", "page"}:
        raise ValueError(
            "a link needs ${path}, or ${page} for the path without its ending, and no other ${...}"
        )
    return text


def _name(text: str) -> str:
    if text == FOLDER:
        raise ValueError(f"{quote(text)} is the name of the workspace's own folder: choose another")
    return text


class KnowledgeEntry(Section):
    """A source of documents: `git`, `site`, or the name of a plugin's source with its settings."""

    model_config = ConfigDict(extra="allow")

    git: GitAddress | None = None
    """A repository: an https:// address, or a path on the bot's machine."""
    branch: Text | None = None
    """For `git`. Left out, the repository's default."""
    folder: str = ""
    """For `git`: the only folder to take, at which paths then begin."""
    token: Variable | None = None
    """For `git`: the variable that holds an access token, or USER:PASSWORD."""
    site: Annotated[str, AfterValidator(_web_address)] | None = None
    """A web address. The pages at and below it are taken."""
    link: Annotated[str, AfterValidator(_link)] | None = None
    """Where people read a file, with ${path} for its path, or ${page} for that without its ending."""
    every: Duration = Field(default="1h", validate_default=True)
    """How often to sync, like 15m or 1d."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        kinds = self._kinds()
        if len(kinds) != 1:
            given = f"this has {' and '.join(kinds)}" if kinds else "this has no source"
            raise ValueError(f"{given}: give one of git, site or a plugin's source, and check the spelling")
        if not self.git and (self.branch or self.folder or self.token):
            raise ValueError("branch, folder and token are for git: remove them")
        if self.every < timedelta(minutes=1):
            raise ValueError("that is too often: make `every` at least 1m")
        return self

    def _kinds(self) -> list[str]:
        return [*["git"] * bool(self.git), *["site"] * bool(self.site), *(self.model_extra or {})]

    @property
    def kind(self) -> str:
        return self._kinds()[0]

    @property
    def plugin_settings(self) -> Any:
        return (self.model_extra or {}).get(self.kind) or {}

    def link_to(self, path: str) -> str | None:
        values = {"path": path, "page": path.removesuffix(PurePosixPath(path).suffix)}
        return self.link and _PLACEHOLDER.sub(lambda found: percent_encoded(values[found[1]]), self.link)


class KnowledgeKeys(Section):
    knowledge: dict[Annotated[Name, AfterValidator(_name)], KnowledgeEntry] = Field(default_factory=dict)
    """Sources of documents that are kept in step, by name, beside the `knowledge` folder."""
