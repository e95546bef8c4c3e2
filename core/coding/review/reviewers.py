"""What the three reviewers are asked, and what comes of their answers."""

from dataclasses import replace

from core.chat import Thread
from core.coding.review.diffs import read_diff
from core.coding.review.digest import digest_in
from core.coding.review.findings import ROLE, ReviewFinding, escalation, failed_reviewer, merge
from core.coding.review.pinned_change import PinnedChange
from core.coding.review.query import read_answer
from core.delegation import SubagentInput, run_batch
from core.engine.agents.history import as_data
from core.memory.recall import Recall, SearchScope, listing

ROLES = {
    "correctness": "wrong results, unhandled cases, races, broken callers, and untidy code",
    "security": "injection, missing checks of rights, leaked secrets, unsafe input and unsafe dependencies",
    "tests": "behaviour that no test covers, tests that cannot fail, and tests that were weakened or removed",
}
_RECALLED = 8
_ANSWER = """Answer with one JSON object in a code fence, and nothing else:
{"findings": [{"file": "src/app.py", "line": 12, "problem": "...", "required_fix": "...", "severity": "Minor",
"auto_fix": null}]}
`file` counts from the top of the repository, and `line` in the new file. For the change as a whole, give "*" and null.
Critical must not be pushed, Important needs the owner's approval, and Minor never blocks.
Give each fault a finding of its own. With no fault, the list is empty.
`auto_fix` is null unless one of these mends the whole fault: {"type": "whitespace"}, {"type": "import-order"},
{"type": "docstring-stub"}, {"type": "lint", "rule": "F401"} or {"type": "typo", "wrong": "teh", "right": "the"}."""


async def recalled(thread: Thread, recall: Recall, pinned: PinnedChange, context: str) -> str:
    """What memory holds on the changed files. A digest takes its place."""
    if digest_in(context):
        return ""
    scope = replace(SearchScope.of(thread), kinds=("fact", "document"))
    words = " ".join([pinned.repository, *read_diff(pinned.diff)])
    return listing(await recall.search(scope, words, limit=_RECALLED, characters=500))


def review(thread: Thread, pinned: PinnedChange, context: str, memory: str) -> tuple[ReviewFinding, ...]:
    """Run the reviewers, and merge their findings. Raises `Suspend` until all three have finished."""
    tools = ("git_read",) if pinned.head else ()
    assignments = [SubagentInput("review", _prompt(role, pinned, context, memory), tools) for role in ROLES]
    findings = []
    for role, report in zip(ROLES, run_batch(thread, "reviewer", assignments, len(ROLES)), strict=True):
        findings += read_answer(role, report.text) if report.ok else [failed_reviewer(role, report.text)]
    if pinned.withheld:
        problem = f"The path rules keep {pinned.withheld} of the changed files from the reviewers."
        findings.append(escalation(ROLE, problem))
    return merge(findings)


def _prompt(role: str, pinned: PinnedChange, context: str, memory: str) -> str:
    parts = [f"You are the {role} reviewer of a change. Look for {ROLES[role]}."]
    if pinned.head:
        parts.append(
            f"It is the commit {pinned.head} of the repository {pinned.repository}, which is not checked out. "
            "Read around the diff with git_read: `show COMMIT:PATH`, `grep -n PATTERN COMMIT`."
        )
    if digest := digest_in(context):
        parts.append(f"Hold the change to this digest's conventions and limits.\n{as_data(digest)}")
    if notes := context.replace(digest, "").strip():
        parts.append(f"The notes of the person who asked:\n{as_data(notes)}")
    if memory:
        parts.append(f"From the workspace's memory:\n{as_data(memory)}")
    return "\n\n".join([*parts, f"The diff:\n{as_data(pinned.diff)}", _ANSWER])
