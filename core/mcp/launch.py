"""From a server's entry to what is needed to reach it: variables filled in, the operator's policy applied."""

import hashlib
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from core.base.errors import WatchbillError
from core.chat import Person
from core.mcp.tool_names import legal, stems
from core.workspaces import McpServer, Workspace

PYTHON = "WATCHBILL_PYTHON"
"""A variable that every entry may use. It stands for the interpreter that runs Watchbill."""

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")
_CREDENTIAL = re.compile(
    r"(token|secret|key|password|passwd|credentials?|authorization|cookie|[_-]pat)$", re.I
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SHORTEST_SECRET = 6


@dataclass(frozen=True, repr=False)
class ServerLaunch:
    """How to reach a server. Two launches are equal if one running server can stand for both."""

    workspace: str
    name: str
    entry: McpServer
    command: str
    args: tuple[str, ...]
    env: Mapping[str, str]
    cwd: Path
    url: str
    headers: Mapping[str, str]
    client_id: str
    client_secret: str
    log: Path
    secrets: tuple[str, ...]
    stem: str
    other_stems: tuple[str, ...]
    """Those that could clash with its own."""
    read_only: tuple[str, ...]
    """Globs on the tools that plugins mark."""

    @property
    def per_person(self) -> bool:
        return self.entry.oauth is not None and self.entry.oauth.per == "person"

    @property
    def target(self) -> str:
        """A digest of what decides where calls go. A rotated secret or a changed time limit leaves it the same."""
        named = [f"{name}={self.env.get(name)}" for name in sorted(self.entry.env)]
        parts = [self.entry.command, *self.args, self.url, *named, *map(str, sorted(self.headers.items()))]
        return hashlib.sha256(self.scrub("\n".join(map(str, parts))).encode()).hexdigest()[:16]

    def owner(self, person: Person | None) -> str:
        """Whose connection and tokens serve this person. Empty stands for the whole workspace."""
        return person.key if person and self.per_person else ""

    def scrub(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[secret]")
        return text


@dataclass(frozen=True)
class LaunchPlan:
    """A workspace's servers: those to run, and why the others are skipped."""

    workspace: Workspace
    launches: dict[str, ServerLaunch] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def plan(workspace: Workspace, variables: Mapping[str, str], logs_dir: Path) -> LaunchPlan:
    made = LaunchPlan(workspace)
    stem_of = stems(workspace)
    for name, own in stem_of.items():
        try:
            if (first := next(other for other in stem_of if stem_of[other] == own)) != name:
                raise WatchbillError(
                    f"Its tools would be named like those of {first}. Give it another `prefix`."
                )
            made.launches[name] = _launch(workspace, name, own, stem_of.values(), variables, logs_dir)
        except WatchbillError as error:
            made.skipped[name] = str(error)
    return made


def _launch(
    workspace: Workspace,
    name: str,
    own: str,
    stems: Collection[str],
    variables: Mapping[str, str],
    logs: Path,
) -> ServerLaunch:
    entry, folder = workspace.mcp_servers[name], workspace.path.absolute()
    secrets: set[str] = set()

    def value_of(match: re.Match[str]) -> str:
        variable, default = match.groups()
        if variable == PYTHON:
            return sys.executable
        if not workspace.allowance.allows_variable(variable):
            raise WatchbillError(f"The operator's policy does not let this workspace read {variable}.")
        value = variables.get(variable) or default
        if value is None:
            raise WatchbillError(f"{variable} is not set. Set it in the environment or in .env, and restart.")
        if _CREDENTIAL.search(variable):
            secrets.add(value.strip())
        return value

    def expand(text: str | None, key: str = "") -> str:
        value = _VARIABLE.sub(value_of, text or "")
        secrets.update(_URL_PASSWORD.findall(value))
        if _CREDENTIAL.search(key):
            secrets.add(re.sub(r"(?i)^(bearer|basic|token) +", "", value.strip()))
        return value

    command, url = expand(entry.command), expand(entry.url).strip()
    if entry.transport != "stdio":
        _check_url(url)
    elif not workspace.allowance.allows_program(command):
        raise WatchbillError(f"The operator's policy does not let this workspace run {entry.command}.")
    headers = {key.lower(): expand(value, key).strip() for key, value in entry.headers.items()}
    if token := expand(entry.auth_token, "token").strip():
        headers["authorization"] = f"Bearer {token}"
    if bad := [key for key, value in headers.items() if not (value.isascii() and value.isprintable())]:
        raise WatchbillError(f"The header {bad[0]} holds a line break or a character that is not ASCII.")
    return ServerLaunch(
        workspace=workspace.name,
        name=name,
        entry=entry,
        # From the workspace's folder and not `cwd`, or an entry could choose what an allowed path stands for.
        command=str(folder / command) if "/" in command else command,
        args=tuple(map(expand, entry.args)),
        env={key: expand(value, key) for key, value in entry.env.items()},
        cwd=folder / expand(entry.cwd),
        url=url,
        headers=headers,
        client_id=expand(entry.oauth.client_id) if entry.oauth else "",
        client_secret=expand(entry.oauth.client_secret, "secret") if entry.oauth else "",
        log=logs / "mcp" / workspace.name / f"{legal(name)}.log",
        secrets=tuple(sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=lambda s: (-len(s), s))),
        stem=own,
        other_stems=tuple(other for other in stems if other != own and other.startswith(own)),
        read_only=workspace.plugins.read_only,
    )


def _check_url(url: str) -> None:
    if not re.match(r"https?://[^/\s]+\S*$", url, re.IGNORECASE):
        raise WatchbillError("Its `url` must begin with https:// or http://, and hold no spaces.")
