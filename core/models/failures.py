"""Why an attempt failed, whether another could succeed, and what to tell the thread."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from core.models.endpoints import key_setting, url_setting
from core.models.options import ModelOptions
from core.models.types import ContextOverflowError, ModelError

_SENTENCES = {
    "unreachable": "The server of {model} could not be reached; try again, or ask an admin to check {url}.",
    "silent": "{model} stopped responding; try again in a moment.",
    "broken": "The answer from {model} broke off; try again in a moment.",
    "down": "{model} is overloaded or down; try again in a moment.",
    "limited": "{model} has reached its rate limit; try again later, or ask an admin to raise the limit.",
    "unpaid": "The account behind {model} is out of credit or over its spending cap; an admin can raise it.",
    "denied": "Access to {model} was refused; an admin should check {key}.",
    "missing": "{model} was not found on its server; an admin should check the model's name and {url}.",
    "foreign": "The server of {model} does not answer like a model API; an admin should check {url}.",
    "filtered": "The content filter of {model} blocked this request; try other words.",
    "rejected": "{model} rejected the request; an admin will find the reason in the log.",
    "overflow": "This conversation is too long for {model}; start a new thread or send less.",
}
_OUTAGES = frozenset({"unreachable", "down", "limited"})
_PASSING = _OUTAGES | {"broken"}
_BY_STATUS = {
    401: "denied",
    402: "unpaid",
    403: "denied",
    404: "missing",
    408: "down",
    409: "down",
    413: "overflow",
    429: "limited",
}
_UNPAID = re.compile(r"insufficient_quota|credit balance|spend(ing)?[ _](cap|limit)|usage limits", re.I)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|(prompt|input) is too long"
    r"|exceeds? (the )?(available )?context (window|size|limit|length)|input token count.*exceeds",
    re.I,
)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt")


class Failure(Exception):
    """One attempt failed. `kind` picks the sentence."""

    def __init__(
        self, kind: str, detail: str, *, retry: bool | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        self.retry = kind in _PASSING if retry is None else retry
        self.retry_after = retry_after

    def for_thread(self, model: ModelOptions) -> ModelError:
        sentence = _SENTENCES[self.kind].format(
            model=f"`{model.model}`", url=url_setting(model.provider), key=key_setting(model.provider)
        )
        error = ContextOverflowError if self.kind == "overflow" else ModelError
        return error(sentence, detail=self.detail, outage=self.kind in _OUTAGES)


def from_response(status: int, headers: Mapping[str, str], body: str) -> Failure:
    usual = "down" if status >= 500 else "rejected" if status >= 400 else "foreign"
    kind = _named_in(body) or _BY_STATUS.get(status, usual)
    retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    return Failure(kind, f"HTTP {status}: {body}", retry=retry, retry_after=_retry_after(headers))


def from_error(error: str) -> Failure:
    """For an error that came inside a stream."""
    return Failure(_named_in(error) or ("limited" if "rate_limit" in error else "broken"), error)


def _named_in(body: str) -> str | None:
    causes = (("unpaid", _UNPAID), ("overflow", _OVERFLOW), ("filtered", _FILTERED))
    return next((kind for kind, pattern in causes if pattern.search(body)), None)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) / per_second
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] <= 9999 else None
