"""Settles which commits a review is of.

The default branch, its settings and the diff come from a fresh clone in a scratch room. An agent can write
anything into its thread's clone, so only the commits under review are taken from there.
"""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from core.base.errors import RefusalError, WatchbillError
from core.base.git import NO_PROGRAMS, git_settings
from core.coding.review.config import CONFIG, read_config
from core.coding.review.worktree import OUTPUT_BYTES
from core.coding.sandbox import Job, JobFolder, JobResult
from core.coding.workdir import Workdir, clones

DIFF_CHARACTERS = 200_000
TOO_LARGE = f"The diff has more than {DIFF_CHARACTERS:,} characters. Review the change in parts."
GIT_SECONDS = 900
GIT_ENV = git_settings(NO_PROGRAMS) | {
    "GIT_NO_REPLACE_OBJECTS": "1",
    **{f"GIT_{role}_NAME": "Watchbill" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "watchbill@localhost" for role in ("AUTHOR", "COMMITTER")},
}

_MIRROR = """
git clone -q --bare --no-local -- "$URL" whole
mkdir out
[ -z "$PULL" ] || for kind in pull merge-requests; do
    git -C whole fetch -q origin "refs/$kind/$PULL/head:refs/review/asked" && break || true
done
"""
_TRUNK = """
for ref in ${TRUNK:+"refs/heads/$TRUNK" "refs/tags/$TRUNK"} HEAD; do
    git rev-parse -q --verify "$ref^{commit}" && break
done
"""
# The thread's own commits count, unless the remote branch has them all.
_BRANCH = """
git fetch -q --no-tags "$CLONE" "refs/heads/$NAME:refs/review/own" || true
if git rev-parse -q --verify refs/review/own >/dev/null &&
    ! git merge-base --is-ancestor refs/review/own "refs/heads/$NAME"
then git rev-parse refs/review/own
else git rev-parse -q --verify "refs/heads/$NAME"
fi
"""
_APPLY = """
git read-tree "$TRUNK"
git apply --cached --recount ../pasted.diff
git commit-tree -p "$TRUNK" -m "The diff under review" "$(git write-tree)"
"""
_PACK = """
[ -z "$SPARSE" ] || filter=--filter=sparse:oid=$(printf %s "$SPARSE" | git hash-object -w --stdin)
{
    echo "$HEAD"
    git -C "$CLONE" for-each-ref --format='%(objectname)' refs/remotes | git cat-file --batch-check |
        sed -n 's/^\\([0-9a-f]*\\) commit .*/^\\1/p'
} | git pack-objects -q --revs --stdout $filter >../out/pack
"""
_UNPACK = """
git index-pack --stdin ${SPARSE:+--promisor} <"$PACK"
git update-ref "$REF" "$HEAD"
"""


@dataclass(frozen=True)
class ReviewTarget:
    """What a person asked to have reviewed. With no branch, pull request or diff: the thread's current branch."""

    repository: str
    branch: str = ""
    pull: int | None = None
    diff: str = ""
    context: str = ""


@dataclass(frozen=True)
class PinnedChange:
    title: str
    diff: str
    repository: str = ""
    url: str = ""
    base: str = ""
    head: str = ""
    """Empty for a diff that fits no repository. Otherwise the thread's clone has it."""
    commits: tuple[str, ...] = ()
    branch: str = ""
    """Where fixes go, in the thread's clone."""
    owners: tuple[str, ...] = ()
    test: str | None = None
    withheld: int = 0
    """How many of the changed files the path rules keep from reviewers."""


def _script(script: str, *arguments: str) -> list[str]:
    return ["sh", "-ec", f"exec 2>/dev/null\n{script}", "sh", *arguments]


async def in_clone(
    workdir: Workdir,
    name: str,
    script: str,
    env: Mapping[str, str],
    arguments: Sequence[str] = (),
    shown: Sequence[Path] = (),
    *,
    writable: bool = True,
) -> JobResult:
    """Run a script of git commands in the thread's clone, offline, and without their complaints."""
    argv = _script(script, *arguments)
    job = await workdir.job(argv, name, writable=writable, env=GIT_ENV | dict(env), needs=["git"])
    return await workdir.sandbox.run(replace(job, network=False, shown=shown), GIT_SECONDS, OUTPUT_BYTES)


@dataclass(frozen=True)
class _Mirror:
    workdir: Workdir
    name: str
    job_folder: JobFolder

    async def ask(self, script: str, *arguments: str, **env: str) -> str | None:
        """What it prints. None if it fails."""
        files = self.workdir.job_folder.files
        env = GIT_ENV | env | {"CLONE": str(files / self.name)}
        job = Job(
            _script(script, *arguments), self.job_folder, "whole", env=env, shown=[files], needs=["git"]
        )
        done = await self.workdir.sandbox.run(job, GIT_SECONDS, OUTPUT_BYTES)
        return done.output if done.ok else None

    async def word(self, script: str, **env: str) -> str:
        return (await self.ask(script, **env) or "").strip()

    async def head_of(self, target: ReviewTarget, trunk: str) -> tuple[str, str, str]:
        """The target's title, its commit, and the branch for its fixes."""
        if target.diff:
            await asyncio.to_thread(_leave, self.job_folder.files / "pasted.diff", target.diff)
            return "a diff", await self.word(_APPLY, TRUNK=trunk), ""
        if target.pull is not None:
            if head := await self.word("git rev-parse -q --verify refs/review/asked"):
                return f"{self.name} #{target.pull}", head, f"pr-{target.pull}"
            raise RefusalError(
                f"{self.name} has no pull request {target.pull}. Check the number, or name its branch."
            )
        branch = target.branch or await self.word('git -C "$CLONE" branch --show-current')
        if branch and (head := await self.word(_BRANCH, NAME=branch)):
            return f"{self.name} {branch}", head, branch
        raise RefusalError(
            f"{self.name} has no branch {branch or 'checked out'}, here or at its address. Name another."
        )

    async def diff(self, base: str, head: str) -> tuple[str, int]:
        """The diff between two commits, and how many files were left out of it."""
        names = await self.ask('git diff --name-only --no-renames -z "$@"', base, head) or ""
        allows = self.workdir.folder.rules.allows
        withheld = [
            f":(exclude,literal){n}" for n in names.split("\0")[:-1] if not allows(f"{self.name}/{n}")
        ]
        diff = await self.ask('git diff "$@"', base, head, "--", *withheld) if names else ""
        if diff is None or len(diff) > DIFF_CHARACTERS:
            raise RefusalError(TOO_LARGE)
        return await asyncio.to_thread(self.workdir.redactor.redact_lines, diff), len(withheld)

    async def hand_over(self, head: str, ref: str) -> None:
        """Give the commit to the thread's clone, without the files that the path rules forbid."""
        env = {"HEAD": head, "SPARSE": self.workdir.folder.rules.sparse(self.name)}
        out = self.job_folder.files / "out"
        await self.ask(_PACK, **env)
        done = await in_clone(
            self.workdir, self.name, _UNPACK, env | {"PACK": f"{out}/pack", "REF": ref}, shown=[out]
        )
        if not done.ok:
            raise WatchbillError(
                f"Git cannot use this thread's clone of {self.name}. Review in a new thread."
            )


def _leave(path: Path, text: str) -> None:
    path.write_text(text, "utf-8")
    path.chmod(0o644)


async def pin(workdir: Workdir, target: ReviewTarget, number: int) -> PinnedChange:
    """Settle the commits to review. It is safe to repeat."""
    name, workspace = target.repository, workdir.workspace
    if not (repository := workspace.config.repositories.get(name)):
        raise RefusalError(f"{name} is no longer among the `repositories` of workspace.yaml.")
    lent = await workdir.secret_variables.lend(workspace, [repository.token] if repository.token else [])
    async with workdir.sandbox.job_folders.scratch() as job_folder:
        pull = "" if target.pull is None else str(target.pull)
        await clones.download(workdir.sandbox, workspace, name, job_folder, _MIRROR, lent | {"PULL": pull})
        mirror = _Mirror(workdir, name, job_folder)
        trunk = await mirror.word(_TRUNK, TRUNK=repository.branch or "")
        settings = await mirror.ask('git cat-file blob "$1"', f"{trunk}:{CONFIG}") or ""
        config = await asyncio.to_thread(read_config, settings.encode())
        title, head, branch = await mirror.head_of(target, trunk)
        test = config.test or repository.test
        pinned = PinnedChange(title, target.diff, name, repository.url, trunk, owners=config.owner, test=test)
        if not head:
            return pinned
        base = await mirror.word('git merge-base "$TRUNK" "$HEAD"', TRUNK=trunk, HEAD=head)
        if not re.fullmatch(r"[0-9a-f]+", base):
            raise RefusalError(f"{title} shares no history with the default branch. Upload its diff instead.")
        diff, withheld = (target.diff, 0) if target.diff else await mirror.diff(base, head)
        if not diff and not withheld:
            raise RefusalError(
                f"{title} changes nothing of the default branch. Commit the work, or name a branch."
            )
        commits = await mirror.word('git rev-list "$TRUNK..$HEAD"', TRUNK=trunk, HEAD=head)
        await mirror.hand_over(head, f"refs/review/{number}/head")
    return replace(
        pinned,
        diff=diff,
        base=base,
        head=head,
        commits=tuple(commits.split()),
        branch=branch,
        withheld=withheld,
    )
