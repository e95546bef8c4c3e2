"""One run: conversations begin at a steady pace, faults strike among them, and then all is judged."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial

from benchmarks.chaos.checks import Violation, violations
from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.episodes import TOKEN, Episodes, is_of_episode
from benchmarks.chaos.faults import LEASE_SECONDS, Faults, switch_off_fencing
from benchmarks.chaos.people import People, Record
from benchmarks.chaos.platforms import open_platforms
from benchmarks.chaos.script import APPROVERS, CHANNELS, PEOPLE, Mind
from core.base.concurrency import cancel

CONVERSATIONS_PER_FAULT = 10
CONVERSATIONS_PER_EPISODE = 8
_MOST_OPEN = 150
# Open conversations are given up when none has ended for this long.
_PATIENCE_SECONDS = 120
# Without faults in this last stretch, so that a failure that waits for a request does meet one.
_CALM_CONVERSATIONS = 14


@dataclass(frozen=True)
class Options:
    seed: int = 1
    fenced: bool = True
    limits: int = 20
    """Times the platforms' rate limits."""
    pace: int = 7
    """How many conversations begin each second."""
    only: tuple = ()
    """The kinds of fault. Left empty, all."""
    least_seconds: float = 15
    """A small run is spread over this time, or its faults would all come at once."""


@dataclass(frozen=True)
class Report:
    faults: Counter
    counts: dict
    violations: list


async def run(folder, conversations, options):
    platforms = open_platforms(CHANNELS, PEOPLE, options.limits)
    async with cluster(
        folder, platforms, WATCHBILL_LEASE_SECONDS=str(LEASE_SECONDS), STORM_TOKEN=TOKEN
    ) as running:
        approvers = [platform.address(person) for platform in platforms.values() for person in APPROVERS]
        episodes = Episodes(running, len(conversations) // CONVERSATIONS_PER_EPISODE)
        running.install.workspace(approvers=approvers, triggers={"storm": episodes.trigger})
        mind, record = Mind(episodes), Record(running.tools.arguments)
        running.model.respond = mind.respond
        await running.start(gateway=2, worker=3)
        if not options.fenced:
            await switch_off_fencing(running)
        began = time.monotonic()
        talks = [People(each, platforms[each.platform], mind, record).talk for each in conversations]
        for number in episodes.kinds:
            talks.insert(number * (CONVERSATIONS_PER_EPISODE + 1), partial(episodes.play, number))
        struck = await _play(talks, Faults(running, mind).kinds, options)
        seconds = time.monotonic() - began
        await running.stop()
    shown = [message for platform in platforms.values() for message in platform.everything()]
    shown = [message for message in shown if not is_of_episode(str(message.place[0]))]
    refused = [*running.model.refusals, *(call for each in platforms.values() for call in each.refused())]
    counts = {
        "conversations": len(conversations),
        "episodes": len(episodes.kinds),
        "messages from people": len(record.asked),
        "messages from the bot": len(shown),
        "model requests": len(running.model.requests),
        "side effects": len(record.effects),
        **dict(sorted(record.counts.items())),
        "failures answered by Slack": sum(
            call.error in ("ratelimited", "internal_error") for call in platforms["slack"].standin.calls
        ),
        "failures answered by Discord": sum(
            c.status in (429, 500) for c in platforms["discord"].standin.calls
        ),
        "processes started": len(running.install.processes),
        "seconds": round(seconds),
    }
    found = [*violations(shown, mind.answers, record), *episodes.violations()]
    found += [Violation("malformed request", call) for call in refused]
    found += [Violation("process crashed", crash) for crash in running.crashes]
    return Report(struck, counts, found)


def _schedule(chance, kinds, conversations):
    """The faults that strike as each conversation begins. Every kind comes once before any comes again."""
    count, mixed = max(len(kinds), conversations // CONVERSATIONS_PER_FAULT), []
    while len(mixed) < count:
        mixed += chance.sample(kinds, len(kinds))
    schedule, stormy = [[] for _ in range(conversations)], max(conversations - _CALM_CONVERSATIONS, 1)
    for index, kind in enumerate(mixed[:count]):
        schedule[index * stormy // count].append(kind)
    return schedule


async def _play(talks, faults, options):
    chance, struck = random.Random(options.seed), Counter()
    talking, striking = set(), []

    async def strike(kind, own_chance):
        await faults[kind](own_chance)
        struck[kind] += 1

    async def wait_until_open(most):
        nonlocal talking
        while len(talking) > most:
            ended, talking = await asyncio.wait(
                talking, timeout=_PATIENCE_SECONDS, return_when="FIRST_COMPLETED"
            )
            if not [task.result() for task in ended]:
                await cancel(*talking)
                talking = set()

    try:
        for talk, kinds in zip(
            talks, _schedule(chance, list(options.only or faults), len(talks)), strict=True
        ):
            await wait_until_open(_MOST_OPEN)
            striking += [asyncio.create_task(strike(kind, random.Random(chance.random()))) for kind in kinds]
            talking.add(asyncio.create_task(talk()))
            await asyncio.sleep(max(1 / options.pace, options.least_seconds / len(talks)))
        await asyncio.gather(*striking)
        await wait_until_open(0)
    finally:
        await cancel(*striking, *talking)
    return struck
