"""A git repository as a source of knowledge. Nothing is checked out, so nothing in it can run."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from core.base.errors import WatchbillError
from core.base.git import NO_PROGRAMS, credentials, git_settings
from core.base.network import proxy_for
from core.base.processes import run_program
from core.content.parsers import MAX_BYTES
from core.content.web.guard import Guard, parse
from core.engine.knowledge_sources import SourceFile, Sync
from core.workspaces.secrets.variables import SecretVariables

SUFFIXES = (
    ".md",
    ".markdown",
    ".mdx",
    ".rst",
    ".adoc",
    ".txt",
    ".html",
    ".htm",
    ".pdf",
    ".docx",
    ".pptx",
    ".xlsx",
    ".csv",
)
MAX_SECONDS = 600
_BATCH_FILES, _BATCH_BYTES = 500, 8 * 2**20


class _Blob(NamedTuple):
    path: str
    id: str
    size: int


@dataclass(frozen=True)
class _Git:
    env: Mapping[str, str]

    async def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes:
        try:
            done = await run_program(["git", *arguments], env=self.env, stdin=stdin, seconds=MAX_SECONDS)
        except TimeoutError:
            raise WatchbillError(f"Git took more than {MAX_SECONDS // 60} minutes.") from None
        except OSError:
            raise WatchbillError("Git cannot be started. Install it on the bot's machine.") from None
        if done.code:
            said = done.stderr.decode(errors="replace").strip()[-400:]
            raise WatchbillError(f"Git failed. Check `git`, `branch` and `token` in workspace.yaml. {said}")
        return done.stdout


@dataclass(frozen=True)
class GitSource:
    secret_variables: SecretVariables

    async def __call__(self, sync: Sync) -> AsyncIterator[SourceFile]:
        url, branch = os.path.expanduser(sync.entry.git or ""), sync.entry.branch  # noqa: ASYNC240, PTH111
        with tempfile.TemporaryDirectory(prefix="watchbill-knowledge-") as folder:
            git = _Git(await self._environment(sync, url, folder))
            head = (await git("ls-remote", "--", url, branch or "HEAD")).decode(errors="replace")
            if head and head == sync.revision and sync.versions:
                for path in sync.versions:
                    yield SourceFile(path, "")
                return
            await _clone(git, url, branch, clone := f"{folder}/clone")
            listed = await git("-C", clone, "ls-tree", "-r", "-l", "-z", "HEAD")
            batch, size = list[_Blob](), 0
            for blob in _documents(listed, sync.entry.folder):
                if blob.id == sync.versions.get(blob.path):
                    yield SourceFile(blob.path, blob.id)
                    continue
                batch.append(blob)
                size += blob.size
                if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
                    for file in await _read(git, clone, batch):
                        yield file
                    batch, size = [], 0
            for file in await _read(git, clone, batch):
                yield file
            sync.revision = head

    async def _environment(self, sync: Sync, url: str, home: str) -> dict[str, str]:
        """Git gets none of the bot's variables or the machine's settings, and connects only where the guard allows."""
        entry, workspace = sync.entry, sync.workspace
        settings = NO_PROGRAMS | credentials(url, entry.token) | {"http.followRedirects": "false"}
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": home,
            "GIT_CONFIG_NOSYSTEM": "1",
            "LC_ALL": "C",
        }
        if not url.startswith("http"):
            # A mounted repository often has another owner. Git reads this setting from a file only.
            await asyncio.to_thread(Path(home, ".gitconfig").write_text, "[safe]\ndirectory = *\n")
            return env | git_settings(settings) | {"GIT_ALLOW_PROTOCOL": "file"}
        address, proxy = parse(url), proxy_for(url)
        passed = await Guard(workspace.config.web.private_hosts).addresses(address, proxied=bool(proxy))
        if proxy:
            settings["http.proxy"] = proxy
        elif address.raw_host not in passed:
            pinned = ",".join(f"[{each}]" if ":" in each else each for each in passed)
            settings["http.curloptResolve"] = f"{address.raw_host}:{address.port}:{pinned}"
        if authorities := os.environ.get("SSL_CERT_FILE"):
            settings["http.sslCAInfo"] = authorities
        if entry.token:
            env[entry.token] = await self.secret_variables.value(workspace, entry.token)
        return env | git_settings(settings) | {"GIT_ALLOW_PROTOCOL": "http:https"}


async def _clone(git: _Git, url: str, branch: str | None, folder: str) -> None:
    options = [
        "--quiet",
        "--bare",
        "--no-local",
        "--single-branch",
        *([f"--branch={branch}"] if branch else []),
    ]
    try:
        await git("clone", *options, "--depth=1", "--", url, folder)
    except WatchbillError as error:
        # A server that only hands out files cannot leave out the history.
        if "does not support shallow" not in str(error):
            raise
        await git("clone", *options, "--", url, folder)


def _documents(listed: bytes, folder: str) -> list[_Blob]:
    """Choose the documents among what `ls-tree` lists. Links, submodules and hidden files are left out."""
    blobs, top = [], PurePosixPath(folder.strip("/"))
    for line in filter(None, listed.decode(errors="replace").split("\0")):
        about, _, name = line.partition("\t")
        (mode, _, blob_id, size), path = about.split(), PurePosixPath(name)
        if mode.startswith("100") and path.is_relative_to(top) and path.suffix.lower() in SUFFIXES:
            path = path.relative_to(top)
            if int(size) <= MAX_BYTES and not any(part.startswith(".") for part in path.parts):
                blobs.append(_Blob(str(path), blob_id, int(size)))
    return blobs


async def _read(git: _Git, clone: str, blobs: list[_Blob]) -> list[SourceFile]:
    wanted = "".join(f"{blob.id}\n" for blob in blobs).encode()
    output, files = BytesIO(await git("-C", clone, "cat-file", "--batch", stdin=wanted)), []
    for blob in blobs:
        output.readline()
        files.append(SourceFile(blob.path, blob.id, output.read(blob.size)))
        output.readline()
    return files
