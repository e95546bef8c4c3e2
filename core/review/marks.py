"""Knows blocked work by its lines, so that an amend, a rebase or a squash does not hide it. Pure."""

import hashlib
from collections.abc import Iterable, Sequence

from core.review.diffs import read_diff
from core.review.findings import Finding

Marks = list[list[str]]
_AROUND = 1
# Fewer characters than this are likely to turn up in unrelated work.
_TELLING = 20


def _hashes(sign: str, lines: Iterable[str]) -> set[str]:
    bare = ("".join(line.split()) for line in lines)
    return {
        hashlib.sha256(f"{sign}{line}".encode(errors="replace")).hexdigest()[:12] for line in bare if line
    }


def marks_of(diff: str, critical: Sequence[Finding]) -> Marks:
    """For each finding, what was added at its line, or failing that all that changed in its file or the diff."""
    files, marks = read_diff(diff), []
    for finding in critical:
        chosen = [files[finding.file]] if finding.file in files else list(files.values())
        added = chosen[0].added if finding.file in files and finding.line else {}
        for reach in range(_AROUND + 1):
            near = [text for number, text in added.items() if abs(number - (finding.line or 0)) <= reach]
            if len("".join("".join(near).split())) >= _TELLING:
                mark = _hashes("+", near)
                break
        else:
            mark = {
                h for file in chosen for h in _hashes("+", file.added.values()) | _hashes("-", file.removed)
            }
        if mark and sorted(mark) not in marks:
            marks.append(sorted(mark))
    return marks


def bears(log: str, marks: Marks) -> bool:
    """Whether the patches of a log, taken together, hold all the lines of any mark."""
    lines = log.split("\n")
    seen = {h for sign in "+-" for h in _hashes(sign, (line[1:] for line in lines if line.startswith(sign)))}
    return any(seen.issuperset(mark) for mark in marks)
