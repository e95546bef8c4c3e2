"""A generated thread, and how much of each of its requests repeats the start of the one before."""

import json
import os
import random
from itertools import pairwise

from tests.memory.prose import prose
from tests.memory.support import is_summary

CACHE_MARKS = {"cache_control", "prompt_cache_breakpoint"}


def long_thread(install, turns, **memory):
    """Set up the agent and its answers. Return what to type: a thread for recall to find, and then the long one."""
    chance, summaries = random.Random(5), random.Random(6)
    install.agent("keeper", tools=["memory"], system_prompt=prose(chance, 200, 200))
    install.workspace(memory=memory, requests_per_minute=10_000)
    install.model.respond = lambda request: (
        prose(summaries, 400, 400) if is_summary(request) else prose(chance, 60, 260)
    )
    past, thread = ([prose(chance, 8, 40) for _ in range(count)] for count in (turns // 5, turns))
    return "\n".join([*past, "/new", *thread])


class Repeats:
    def __init__(self, requests, turns):
        self.summaries = [request for request in requests if is_summary(request)]
        self.turns = [request for request in requests if not is_summary(request)][-turns:]
        prompts = [_parts(turn) for turn in self.turns]
        texts = [json.dumps(parts) for parts in prompts]
        repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(texts))  # noqa: RUF071
        self.share = repeated / sum(map(len, texts[1:]))
        self.size = sum(map(len, texts[1:])) / (turns - 1)
        self.breaks = sum(after[: len(before) - 1] != before[:-1] for before, after in pairwise(prompts))
        """How often anything before the previous request's last message has changed."""


def _parts(request):
    """In the order in which a cache reads them, and without the marks, which are no part of its key."""
    body = json.loads(
        request.raw, object_hook=lambda each: {k: v for k, v in each.items() if k not in CACHE_MARKS}
    )
    return [body.get("tools"), body.get("system"), *(body.get("messages") or body["input"])]
