"""Whether memory stays flat over many turns: `python -m benchmarks.endurance`. See docs/limits/faults.md."""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import open_platforms
from benchmarks.chaos.script import wording
from core.base.concurrency import together
from tests.memory.prose import prose
from tests.standins.model import Answer

CHANNELS, PEOPLE = 200, 2000
TALKERS = {"slack": 32, "discord": 8}
TURNS_IN_THREAD = (1, 1, 2, 4)
SAMPLES, SAMPLES_IN_FLOOR = 40, 3
PATIENCE_SECONDS = 300
WARM_UP = 0.25
# Room for the caches of threads and people, which are bounded and still filling.
MOST_BYTES_PER_TURN = 500
ANSWER = "The service is healthy, and nothing needs doing. " * 4 + "That is all."
WORDS_IN_QUESTION = (2, 2, 5, 5, 10, 20, 50, 250)
DOCUMENTS, WORDS_IN_DOCUMENT = 5, 10_000
LULL_SECONDS = 3


def question(number, chance):
    """Of any length, and with an id that no tokenizer has seen."""
    words = prose(chance, 1, chance.choice(WORDS_IN_QUESTION))
    return f"{words} {chance.getrandbits(64):x}. {wording(number, 'short')}"


def respond(request):
    """One turn in ten calls a tool."""
    if request.turns[-1].role == "user" and request.last_user_text.endswith("0, short?"):
        return Answer(calls=[("ops_whoami", {})])
    return Answer(ANSWER, chunk=64)


class Endurance:
    def __init__(self, running):
        self.samples, self.counts = [], Counter()
        self._running = running
        self._processes = {seat.role: psutil.Process(seat.process.process.pid) for seat in running.seats}
        self._chance = random.Random(0)

    async def burst(self, numbers):
        """A long document changes, and everyone talks at once. Memory is read after a lull."""
        document = prose(self._chance, WORDS_IN_DOCUMENT, WORDS_IN_DOCUMENT)
        self._running.install.write(f"default/knowledge/{len(self.samples) % DOCUMENTS}.md", document)
        await together(*(self._talk(name, numbers) for name, count in TALKERS.items() for _ in range(count)))
        await asyncio.sleep(LULL_SECONDS)
        self._sample()

    async def _talk(self, name, numbers):
        platform, chance = self._running.platforms[name], self._chance
        while True:
            channel, person, thread = chance.randrange(CHANNELS), chance.randrange(PEOPLE), None
            for earlier in range(chance.choice(TURNS_IN_THREAD)):
                if (number := next(numbers, None)) is None:
                    return
                if thread is None:
                    thread = await platform.begin(question(number, chance), channel, person)
                    self.counts["threads"] += 1
                else:
                    await platform.add(question(number, chance), thread, person, mention=False)
                await self._answered(platform, thread, earlier + 1)
                self.counts[name] += 1

    async def _answered(self, platform, thread, times):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while (
                sum(shown.text == ANSWER and not shown.unfinished for shown in platform.read(thread)) < times
            ):
                await asyncio.sleep(0.15)

    def _sample(self):
        done = sum(self.counts[name] for name in TALKERS)
        self.samples.append((done, {role: p.memory_info().rss for role, p in self._processes.items()}))
        print(f"{done:7,}", *(f"{size / 1e6:8.1f}" for size in self.samples[-1][1].values()), flush=True)
        # Or the stand-ins would hold more than Watchbill does.
        self._running.model.requests.clear()
        for platform in self._running.platforms.values():
            platform.standin.calls.clear()


def bytes_per_turn(samples, role):
    """The slope through the lowest of each few samples. One taken while a long text is embedded is 25 MB higher."""
    settled = [(sizes[role], done) for done, sizes in samples[int(len(samples) * WARM_UP) :]]
    starts = range(0, len(settled), SAMPLES_IN_FLOOR)
    floor = [min(settled[start : start + SAMPLES_IN_FLOOR]) for start in starts]
    return statistics.linear_regression([done for _, done in floor], [size for size, _ in floor]).slope


async def measure(folder, turns, embedder):
    platforms = open_platforms(CHANNELS, PEOPLE, limits=1000)
    settings = {"WATCHBILL_LEASE_SECONDS": None} | ({"WATCHBILL_EMBEDDER": None} if embedder else {})
    async with cluster(folder, platforms, **settings) as running:
        running.model.respond = respond
        await running.start(gateway=1, worker=1)
        endurance, began = Endurance(running), time.monotonic()
        print("  turns  gateway   worker (MB resident)")
        numbers = iter(range(turns))
        for _ in range(SAMPLES):
            await endurance.burst(islice(numbers, turns // SAMPLES))
        print(f"\n{dict(endurance.counts)} in {time.monotonic() - began:.0f} s")
    return {role: bytes_per_turn(endurance.samples, role) for role in ("gateway", "worker")}


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.endurance", description="See docs/limits/faults.md."
    )
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--embedder", action="store_true", help="recall by meaning too, which takes longer")
    given = parser.parse_args()
    if given.turns < SAMPLES:
        parser.error(f"--turns must be at least {SAMPLES}")
    with tempfile.TemporaryDirectory(prefix="watchbill-endurance-") as folder:
        Path(folder).chmod(0o755)
        slopes = asyncio.run(measure(Path(folder), given.turns, given.embedder))
    for role, slope in slopes.items():
        print(f"The {role} grows by {slope:.0f} bytes a turn after the first {WARM_UP:.0%} of the turns.")
    sys.exit(int(max(slopes.values()) > MOST_BYTES_PER_TURN))


if __name__ == "__main__":
    main()
