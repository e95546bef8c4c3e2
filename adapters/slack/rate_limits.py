"""What is left of Slack's rate limits, as far as this process can tell."""

import time
from collections import defaultdict, deque

# Calls a minute, for the methods that we would rather skip or replace than wait for.
_PER_MINUTE = {
    "agents.sessions.setStatus": 50,
    "chat.startStream": 20,
    "chat.appendStream": 100,
    "chat.update": 50,
    "conversations.history": 50,
    "conversations.info": 50,
    "conversations.list": 20,
    "conversations.replies": 50,
    "users.conversations": 50,
    "users.info": 100,
}
_WINDOW_SECONDS = 60


class RateLimits:
    """What is left of each method's rate limit. Other processes' share shows as a 429, which `block` records."""

    def __init__(self) -> None:
        self._calls: defaultdict[str, deque[float]] = defaultdict(deque)
        self._blocked_until: dict[str, float] = {}

    def spend(self, method: str) -> None:
        if method in _PER_MINUTE:
            self._recent(method).append(time.monotonic())

    def block(self, bucket: str, seconds: float) -> None:
        self._blocked_until[bucket] = time.monotonic() + seconds

    def blocked_seconds(self, bucket: str) -> float:
        return max(0, self._blocked_until.get(bucket, 0) - time.monotonic())

    def share_left(self, method: str) -> float:
        """The share of the method's rate limit that is left, from 0 to 1."""
        if self.blocked_seconds(method):
            return 0
        return max(0, 1 - len(self._recent(method)) / _PER_MINUTE[method]) if method in _PER_MINUTE else 1

    def has_spare(self, method: str) -> bool:
        """Whether a call that is only for show may go: freely at first, then evenly, and never the last fifth."""
        left, recent = self.share_left(method), self._recent(method)
        even_pace = _WINDOW_SECONDS / _PER_MINUTE[method] / 0.8
        return left > 0.5 or (left > 0.2 and time.monotonic() - recent[-1] > even_pace)

    def _recent(self, method: str) -> deque[float]:
        calls = self._calls[method]
        while calls and calls[0] < time.monotonic() - _WINDOW_SECONDS:
            calls.popleft()
        return calls
