"""Gives a thread its own clone of a repository.

Cloning happens in a scratch room, so that nothing an agent has written runs beside the token or the network.
Files that the path rules forbid are left out of the clone's history too: git cannot show what it lacks.
"""

import asyncio
import errno
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from core.base.git import credentials, git_settings
from core.base.network import proxy_for
from core.coding.sandbox import Job, JobFolder, Sandbox
from core.engine.tools import ToolError
from core.workspaces import Workspace

_SECONDS = 900
_CLONE = """
if [ -z "$SPARSE" ]; then
    git clone -q --no-local ${BRANCH:+--branch "$BRANCH"} -- "$URL" clone
else
    git clone -q --bare --no-local -- "$URL" whole
    git -C whole config uploadpack.allowFilter true
    rules=$(printf %s "$SPARSE" | git -C whole hash-object -w --stdin)
    git clone -q --no-checkout --filter="sparse:oid=$rules" ${BRANCH:+--branch "$BRANCH"} "file://$PWD/whole" clone
    printf %s "$SPARSE" | git -C clone sparse-checkout set --no-cone --stdin
    git -C clone checkout -q
    git -C clone config --unset remote.origin.partialclonefilter
    git -C clone remote set-url origin -- "$URL"
fi
git -C clone config user.name Watchbill
git -C clone config user.email watchbill@localhost
"""


def rules_file(job_folder: JobFolder, name: str) -> Path:
    """The file that holds the rules that a clone was made under."""
    return job_folder.path / f"rules-{name}"


async def clone(
    sandbox: Sandbox,
    workspace: Workspace,
    name: str,
    job_folder: JobFolder,
    sparse: str,
    lent: Mapping[str, str],
) -> None:
    async with sandbox.job_folders.scratch() as scratch:
        await download(sandbox, workspace, name, scratch, _CLONE, {**lent, "SPARSE": sparse})
        await asyncio.to_thread(_move_in, scratch, job_folder, name, sparse)


async def download(
    sandbox: Sandbox, workspace: Workspace, name: str, scratch: JobFolder, script: str, env: Mapping[str, str]
) -> None:
    """Run a script that clones $URL, whose default branch is $BRANCH if that is set. `env` holds the token."""
    repository = workspace.config.repositories[name]
    local = None
    if not repository.url.startswith("http"):
        local = await asyncio.to_thread(_local, sandbox, workspace, repository.url)
    place = {"URL": str(local or repository.url), "BRANCH": repository.branch or ""}
    settings = credentials(repository.url, repository.token) | await asyncio.to_thread(
        _way_out, repository.url, scratch
    )
    job = Job(
        ["sh", "-ec", f"git config --global safe.directory '*'\n{script}"],
        scratch,
        network=not local,
        env={**env, **place, **git_settings(settings)},
        shown=[local] if local else [],
        needs=["git"],
    )
    done = await sandbox.run(job, _SECONDS, 2000)
    if not done.ok:
        raise ToolError(
            f"Cannot clone {name}. Check its url, branch and token in workspace.yaml.\n"
            f"{done.stopped or done.output.strip()}"
        )


def _way_out(url: str, scratch: JobFolder) -> dict[str, str]:
    """Git settings for the operator's proxy and authorities."""
    settings = {"http.proxy": proxy} if url.startswith("http") and (proxy := proxy_for(url)) else {}
    if url.startswith("https") and (authorities := os.environ.get("SSL_CERT_FILE")):
        shutil.copyfile(authorities, copy := scratch.home / "authorities.pem")
        copy.chmod(0o644)
        settings["http.sslCAInfo"] = f"~/{copy.name}"
    return settings


def _local(sandbox: Sandbox, workspace: Workspace, url: str) -> Path:
    path = Path(url).expanduser().resolve()
    path = (path / ".git").resolve() if (path / ".git").is_dir() else path
    if workspace.allowance.programs is not None:
        raise ToolError("The operator's policy limits programs, so a repository needs an https:// address.")
    own = (sandbox.job_folders.folder.parent.resolve(), workspace.path.parent.resolve())
    if any(path.is_relative_to(folder) for folder in own):
        raise ToolError(f"{url} is among Watchbill's own files, which agents may not read.")
    if not (path / "HEAD").is_file():
        raise ToolError(f"{url} is not a git repository. Mend `repositories` in workspace.yaml.")
    return path


def _move_in(scratch: JobFolder, job_folder: JobFolder, name: str, sparse: str) -> None:
    rules_file(job_folder, name).write_text(sparse, "utf-8")
    try:
        (scratch.files / "clone").rename(job_folder.files / name)
    except OSError as error:
        # Another worker was quicker.
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
