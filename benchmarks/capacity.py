"""What a turn costs, and how turns grow with workers: `python -m benchmarks.capacity`.

One gateway and several workers run apart, on embedded servers, with recall on.
With `--against GIT_REF`, the cost of a turn is measured for that commit too.
"""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import psutil

from benchmarks.speed import (
    ANSWER,
    SETTLE_SECONDS,
    WATCHBILL,
    burst,
    cpu_seconds,
    run_on_trees,
    running,
    stage,
    total,
)
from bot.embedded.servers import postgres, valkey
from core.base.db import Database, sql
from tests.bot.embedded.programs import PROGRAMS
from tests.harness import until
from tests.standins.model import Answer

TURNS = 300
TURNS_A_SECOND = 5
SLOW_TURNS, SLOW_SECONDS, SLOTS = 320, 8, 50
CHANNELS = SLOW_TURNS
WORDS = "deploy cache queue index replica latency budget invoice region token shard backup".split()  # noqa: SIM905


@asynccontextmanager
async def install(workers, **settings):
    async with stage(CHANNELS) as (folder, slack, model), AsyncExitStack() as stack:
        enter, data = stack.enter_async_context, Path(folder, "data")
        url, _ = await enter(postgres(data, PROGRAMS)), await enter(valkey(data, PROGRAMS))
        roles = ["gateway", *["worker"] * workers]
        processes = [
            await enter(running((*WATCHBILL, role), settings, folder, slack, model)) for role in roles
        ]
        db = await enter(Database(url))
        connected = sql(
            "SELECT DISTINCT application_name FROM pg_stat_activity WHERE application_name ~ 'worker [0-9]'"
        )

        async def all_up():
            return len(await db.rows(connected)) >= workers

        await until(all_up, 120)
        await asyncio.sleep(SETTLE_SECONDS * workers)
        backend = await db.row(sql("SELECT pg_backend_pid() AS pid"))
        yield slack, model, db, [psutil.Process(backend["pid"]).parent(), *processes]


def prose(number, words):
    return " ".join(
        f"{WORDS[n * number % len(WORDS)]}{'' if n % 3 else n * number % 500}" for n in range(words)
    )


def main_thread_seconds(process):
    return sum(
        thread.user_time + thread.system_time for thread in process.threads() if thread.id == process.pid
    )


async def cost_of_a_turn(tree):
    """A question of 20 words, and an answer of 120 that streams for 2 s."""
    async with install(1, PYTHONPATH=str(tree)) as (slack, model, db, processes):
        stored = sql(
            """SELECT pg_database_size(current_database()) AS data, pg_current_wal_lsn() - '0/0' AS wal,
                (SELECT count(*) FROM unembedded) AS unembedded"""
        )
        model.respond = lambda _: Answer(f"{prose(len(model.requests), 110)}. {ANSWER}", duration=2)
        before, cpu, calls = await db.row(stored), [*map(cpu_seconds, processes)], len(slack.calls)
        in_loop, began = main_thread_seconds(processes[-1]), time.monotonic()
        for number in range(TURNS):
            await asyncio.sleep(began + number / TURNS_A_SECOND - time.monotonic())
            place = number % CHANNELS
            await slack.say(f"{prose(number, 20)}?", f"U{place}", f"C{place}", mention=True)

        async def done():
            await asyncio.sleep(1)
            finished = await db.row(sql("SELECT count(*) FROM runs WHERE kind = 'turn' AND status = 'done'"))
            return finished["count"] == TURNS and not (await db.row(stored))["unembedded"]

        await until(done, 300)
        after = await db.row(stored)
        costs = {}
        for name, process, earlier in zip(("PostgreSQL", "Gateway", "Worker"), processes, cpu, strict=True):
            memory = total(process, lambda member: member.memory_full_info().pss) / 1e6
            spent = (cpu_seconds(process) - earlier) / TURNS * 1000
            costs[name] = f"{spent:.1f} ms of CPU; {memory:.0f} MB in all"
        in_loop = (main_thread_seconds(processes[-1]) - in_loop) / TURNS * 1000
        costs["The worker's event loop"] = f"{in_loop:.1f} ms of CPU"
        for name in ("data", "wal"):
            costs[f"Stored {name}"] = f"{(after[name] - before[name]) / TURNS / 1000:.1f} KB"
        for method, count in Counter(call.method for call in slack.calls[calls:]).most_common():
            costs[f"`{method}`"] = f"{count / TURNS:.2f} calls"
        return costs


async def turns_a_minute(workers):
    async with install(workers, WATCHBILL_SLOTS=str(SLOTS)) as (slack, model, _, _):
        model.respond = lambda _: Answer(ANSWER, delay=SLOW_SECONDS)
        return SLOW_TURNS / await burst(slack, SLOW_TURNS) * 60


async def main(trees):
    costs = [await cost_of_a_turn(tree) for tree in trees.values()]
    print("| A turn costs |", *(f"{name} |" for name in trees))
    print("|---|" + "---|" * len(trees))
    for figure in dict.fromkeys(figure for side in costs for figure in side):
        print(f"| {figure} |", *(f"{side.get(figure, '')} |" for side in costs))
    print(f"\n| Workers of {SLOTS} slots | Turns a minute, a {SLOW_SECONDS} s model |\n|---|---|")
    for workers in (1, 2, 4):
        print(f"| {workers} | {await turns_a_minute(workers):.0f} |")


if __name__ == "__main__":
    run_on_trees("capacity", main)
