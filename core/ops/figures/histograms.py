"""Durations as counts in buckets of growing width. Unlike percentiles, those of several days can be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

BUCKETS = 64
"""As in the table `totals`."""


@dataclass(frozen=True)
class Scale:
    shortest: float
    """The seconds at which the first bucket begins. It also takes all that is shorter, as the last takes the longer."""
    growth: float
    """How many times later each bucket begins than the one before."""

    def percentile(self, counts: Sequence[float] | None, share: float) -> float | None:
        """The seconds that this share of the durations do not exceed. It lies in the same bucket as the true value."""
        rank = ceil(share * sum(counts or ()))
        for bucket, count in enumerate(counts or ()):
            if 0 < rank <= count:
                return float(self.shortest * self.growth ** (bucket + (rank - 0.5) / count))
            rank -= int(count)
        return None


ANSWER_TIMES = Scale(0.2, 1.15)
"""Up to 25 minutes."""
APPROVAL_WAITS = Scale(1, 1.25)
"""Up to 18 days."""
