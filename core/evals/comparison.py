"""Whether two versions differ by more than chance.

This is the exact two-sided sign test. Each case counts once, as better or worse, however often it was repeated:
repeats of one case say more about that case, but nothing about the requests that have no case.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import comb

from core.base.text import counted
from core.evals.report import CaseResult, Report

LEVEL = 0.05
FEWEST_CHANGES = 6
"""With fewer, even a change that goes one way in every case has a p above `LEVEL`."""


@dataclass(frozen=True)
class Comparison:
    better: tuple[str, ...]
    worse: tuple[str, ...]
    same: tuple[str, ...]
    left_out: tuple[str, ...]
    """The cases that had only errors on one side."""

    @property
    def p(self) -> float:
        """How often chance alone gives a split as uneven as this."""
        changed, fewer = len(self.better) + len(self.worse), min(len(self.better), len(self.worse))
        return min(1.0, 2 * sum(comb(changed, k) for k in range(fewer + 1)) / (1 << changed))

    @property
    def is_beyond_chance(self) -> bool:
        return self.p < LEVEL

    @property
    def verdict(self) -> str:
        changed = len(self.better) + len(self.worse)
        counts = f"{len(self.better)} better, {len(self.worse)} worse, {len(self.same)} the same"
        if self.left_out:
            counts += f", {len(self.left_out)} left out for errors"
        test = (
            f"sign test over cases, p = {self.p:.2g}"
            if self.p >= 0.001
            else "sign test over cases, p < 0.001"
        )
        if self.is_beyond_chance:
            way = "better" if len(self.better) > len(self.worse) else "worse"
            return f"{counts}. It is {way} now, beyond chance ({test})."
        if changed + len(self.same) < FEWEST_CHANGES:
            return f"{counts}. These are too few cases to tell: that takes at least {FEWEST_CHANGES} that differ."
        if not changed:
            return f"{counts}. These cases show no difference."
        if changed < FEWEST_CHANGES:
            return (
                f"{counts}. A difference in {counted(changed, 'case')} is too little to tell from chance: "
                f"that takes at least {FEWEST_CHANGES}."
            )
        return f"{counts}. That could be chance ({test})."


def _rate(case: CaseResult) -> Fraction | None:
    judged = sum(attempt.status != "error" for attempt in case.attempts)
    return Fraction(case.passes, judged) if judged else None


def compare(before: Report, after: Report) -> Comparison:
    """Both have the same cases, in the same order."""
    better, worse, same, left_out = (list[str]() for _ in range(4))
    for old, new in zip(before.cases, after.cases, strict=True):
        was, now = _rate(old), _rate(new)
        if was is None or now is None:
            left_out.append(new.name)
        else:
            (better if now > was else worse if now < was else same).append(new.name)
    return Comparison(tuple(better), tuple(worse), tuple(same), tuple(left_out))
