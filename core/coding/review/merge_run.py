"""The merge agent's run. It knows only the findings and the diff, and works in a scratch folder."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from core.base.errors import WatchbillError
from core.base.records import load
from core.chat import RunScope
from core.coding.review.findings import ReviewFinding, Verdict
from core.coding.review.fix_plan import plan
from core.coding.review.merge_agent import MergeResult, TextChange, mend
from core.coding.review.pinned_change import GIT_ENV, GIT_SECONDS, PinnedChange, in_clone
from core.coding.review.worktree import Worktree, in_sandbox
from core.coding.sandbox import Job, JobFolder
from core.coding.workdir import Workdir, Workdirs
from core.runs import Ending, Run
from core.workspaces import Workspaces

MERGE_AGENT = "merge-agent"

_COMMIT = """
export GIT_INDEX_FILE="$(mktemp -u)"
trap 'rm -f "$GIT_INDEX_FILE"' EXIT
git read-tree "$HEAD"
number=0
for path; do
    mode=$(git --literal-pathspecs ls-files -s -- "$path" | cut -c1-6)
    git update-index --cacheinfo "$mode,$(git hash-object -w --path="$path" "$OUT/$number"),$path"
    number=$((number + 1))
done
fixed=$(git commit-tree --no-gpg-sign -p "$HEAD" -m "Fix Minor review findings" "$(git write-tree --missing-ok)")
git update-ref "$REF" "$fixed"
echo "$fixed"
git diff --no-ext-diff --no-textconv --no-color "$HEAD" "$fixed"
"""
# Only ever forwards, and git refuses where that would overwrite uncommitted work.
_ADVANCE = """
if now=$(git rev-parse -q --verify "refs/heads/$NAME"); then
    if git merge-base --is-ancestor "$FIXED" "$now"; then exit; fi
    git merge-base --is-ancestor "$now" "$FIXED"
fi
if [ "$(git branch --show-current)" = "$NAME" ]
then git merge -q --ff-only --no-autostash "$FIXED"
else git branch -q -f -- "$NAME" "$FIXED"
fi
"""


@dataclass(frozen=True)
class MergeAgentInput:
    pinned: PinnedChange
    findings: tuple[ReviewFinding, ...]
    context: str


@dataclass(frozen=True)
class MergeAgentOutput:
    verdict: Verdict
    commit: str = ""
    patch: str = ""
    remark: str = ""
    """Where the fixes are, or why there are none."""


@dataclass(frozen=True)
class MergeAgentKind:
    workspaces: Workspaces
    workdirs: Workdirs

    async def advance(self, run: Run) -> MergeAgentOutput:
        """Try the fixes.

        Nothing shows until the ruling is in the journal, so a crash before that only repeats the tests.
        """
        merge_input = load(MergeAgentInput, run.input)
        pinned, planned_fixes = merge_input.pinned, plan(merge_input.findings, merge_input.context)
        if not (planned_fixes and pinned.head):
            remark = "Nothing was fixed, as the diff does not apply to a repository's default branch."
            return MergeAgentOutput(Verdict(merge_input.findings), remark=remark if planned_fixes else "")
        if not self.workdirs.sandbox.host.confined:
            remark = "Nothing was fixed, as there is no sandbox in which to run the branch's tests."
            return MergeAgentOutput(Verdict(merge_input.findings), remark=remark)
        async with self.workdirs.open(RunScope(run, self.workspaces)) as workdir:
            if "ruling" not in run.journal:
                async with workdir.sandbox.job_folders.scratch() as job_folder:
                    tree = await _worktree(workdir, job_folder, pinned)
                    work = await mend(tree, merge_input.findings, planned_fixes, pinned.diff, pinned.test)
                await run.checkpoint()
                run.record(
                    "ruling", await _commit(workdir, pinned, work, f"refs/review/{run.parent_id}/fixed")
                )
            merge_output = load(MergeAgentOutput, run.journal["ruling"])
            if not (merge_output.commit and pinned.branch):
                return merge_output
            await run.checkpoint()
            async with workdir.job_folder.editing():
                env = {"NAME": pinned.branch, "FIXED": merge_output.commit}
                moved = await in_clone(workdir, pinned.repository, _ADVANCE, env)
        where = f"on {pinned.branch}" if moved.ok else f"not on {pinned.branch}, which has changed since"
        return replace(
            merge_output,
            remark=f"The fixes are the commit {merge_output.commit[:10]} of this thread's clone, {where}.",
        )

    async def wind_up(self, run: Run, ending: Ending) -> None:
        pass


async def _worktree(workdir: Workdir, job_folder: JobFolder, pinned: PinnedChange) -> Worktree:
    """Make a worktree of a copy of the clone, so that the branch's code cannot reach the thread's folder."""
    sandbox = workdir.sandbox
    clone = workdir.job_folder.files / pinned.repository
    checkout = ["git", "--git-dir=clone.git", "worktree", "add", "-q", "--detach", "tree", pinned.head]
    for job in (
        Job(["cp", "-a", f"{clone}/.git", "clone.git"], job_folder, shown=[workdir.job_folder.files]),
        Job(checkout, job_folder, env=GIT_ENV, needs=["git"]),
    ):
        if not (done := await sandbox.run(job, GIT_SECONDS, 2000)).ok:
            raise WatchbillError(
                workdir.redactor.redact(f"Git cannot make a worktree. {done.stopped or done.output}")
            )
    return await in_sandbox(sandbox, job_folder, "tree")


async def _commit(workdir: Workdir, pinned: PinnedChange, work: MergeResult, ref: str) -> MergeAgentOutput:
    redact = workdir.redactor.redact
    findings = tuple(replace(finding, problem=redact(finding.problem)) for finding in work.verdict.findings)
    verdict = replace(work.verdict, findings=findings)
    if not work.changes:
        return MergeAgentOutput(verdict)
    async with workdir.sandbox.job_folders.scratch() as job_folder:
        await asyncio.to_thread(_lay_out, job_folder.files, list(work.changes.values()))
        env = {"HEAD": pinned.head, "OUT": str(job_folder.files), "REF": ref}
        done = await in_clone(
            workdir, pinned.repository, _COMMIT, env, list(work.changes), [job_folder.files]
        )
    if not done.ok:
        raise WatchbillError("Git cannot commit to this thread's clone.")
    commit, _, patch = done.output.partition("\n")
    return MergeAgentOutput(
        verdict, commit, redact(patch), "The fixes are in fixes.patch, to apply after the diff."
    )


def _lay_out(folder: Path, changes: Sequence[TextChange]) -> None:
    for number, change in enumerate(changes):
        (folder / str(number)).write_bytes(change.after)
        (folder / str(number)).chmod(0o644)
