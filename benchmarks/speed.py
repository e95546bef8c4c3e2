"""Watchbill beside a bare slack-bolt handler, against the same stand-ins: `python -m benchmarks.speed`.

Watchbill runs as `watchbill up` with embedded servers and its default settings. Its agent has one tool of a
remote MCP server. The Slack stand-in keeps Slack's rate limits. Each figure is the median of three rounds.
With `--against GIT_REF`, that commit takes its turn in each round too.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.bot.embedded.programs import PROGRAMS
from tests.harness import ROOT, clean_environment, until
from tests.releases import tree_at
from tests.standins.mcp_remote import RemoteStandIn
from tests.standins.model import Answer, ModelStandIn
from tests.standins.slack import SlackStandIn

ROUNDS = 3
MENTIONS = 50
THREADS = 200
IDLE_SECONDS = 10
SETTLE_SECONDS = 3
"""The embedder loads after the start, and turns without it would be quicker."""
ANSWER = "The service is healthy, and nothing needs doing. That is all."
BARE = ("-m", "benchmarks.bare_handler")
WATCHBILL = ("-c", "from bot.cli import main; main()")


@asynccontextmanager
async def running(arguments, settings, folder, slack, model):
    env = clean_environment() | slack.env | {"PYTHONPATH": str(ROOT), "OPENAI_BASE_URL": f"{model.url}/v1"}
    env |= {"WATCHBILL_MODEL": "openai:stand-in", "WATCHBILL_PORT": "0", "WATCHBILL_LOG_LEVEL": "WARNING"}
    env |= {"WATCHBILL_DATA_DIR": f"{folder}/data", "WATCHBILL_PROGRAMS_DIR": str(PROGRAMS)}
    env |= settings
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    process = await asyncio.create_subprocess_exec(sys.executable, *arguments, cwd=folder, env=env)
    try:
        await slack.until(lambda: slack.sockets, 300)
        yield psutil.Process(process.pid)
    finally:
        process.terminate()
        await process.wait()


@asynccontextmanager
async def stage(channels=THREADS):
    """A folder with a workspace, and the stand-ins. Person N is in channel N."""
    async with SlackStandIn() as slack, ModelStandIn() as model, RemoteStandIn() as mcp:
        for number in range(channels):
            slack.add_user(f"U{number}", f"person{number}")
            slack.add_channel(f"C{number}", f"channel-{number}", members=["U0ALICE", f"U{number}"])
        files = {
            "workspace.yaml": {"mcp": {"servers": {"ops": {"url": mcp.url, "tools": ["whoami"]}}}},
            "agents/oncall.yaml": {"name": "oncall", "system_prompt": "You help on call.", "tools": ["ops"]},
        }
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            for name, content in files.items():
                file = Path(folder, "workspaces/default", name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(yaml.safe_dump(content))
            yield folder, slack, model


def answered(slack, channel, thread):
    return any(reply.text == ANSWER and not reply.streaming for reply in slack.replies(channel, thread))


async def mention(slack, model, number):
    """Seconds from the event to the model's request."""
    channel, count, began = f"C{number}", len(model.requests), time.monotonic()
    thread = await slack.say(f"How is service {number} doing today?", channel=channel, mention=True)
    await slack.until(lambda: answered(slack, channel, thread), 120)
    await asyncio.sleep(0.05)
    return model.requests[count].at - began


async def burst(slack, threads=THREADS):
    began = time.monotonic()
    waiting = [
        (f"C{n}", await slack.say(f"Is service {n} healthy?", f"U{n}", f"C{n}", mention=True))
        for n in range(threads)
    ]
    await until(lambda: all(answered(slack, *thread) for thread in reversed(waiting)), 300)
    return time.monotonic() - began


def total(process, measure):
    amounts = []
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            amounts.append(measure(member))
    return sum(amounts)


def cpu_seconds(process):
    return total(process, lambda member: sum(member.cpu_times()[:2]))


async def measure(*arguments, tree=ROOT):
    settings = {"PYTHONPATH": str(tree)}
    async with stage() as (folder, slack, model):
        async with running(arguments, settings, folder, slack, model):
            pass
        await slack.until(lambda: not slack.sockets)
        began = time.monotonic()
        async with running(arguments, settings, folder, slack, model) as process:
            start = time.monotonic() - began
            await asyncio.sleep(SETTLE_SECONDS)
            model.respond = lambda _: ANSWER
            delays = [await mention(slack, model, number) for number in range(MENTIONS + 5)][5:]
            size = len(model.requests[-1].raw)
            assert arguments == BARE or b"whoami" in model.requests[-1].raw
            model.respond = lambda _: Answer(ANSWER, duration=1)
            seconds = await burst(slack)
            memory = total(process, lambda member: member.memory_full_info().pss)
            await asyncio.sleep(IDLE_SECONDS)
            cpu = cpu_seconds(process)
            await asyncio.sleep(IDLE_SECONDS)
            cpu = cpu_seconds(process) - cpu
    return {
        "Mention to model request, median (ms)": statistics.median(delays) * 1000,
        f"{THREADS} threads at once, a 1 s model, to the last reply (s)": seconds,
        "Request for a one-line question (KB)": size / 1000,
        "Memory after the burst, all processes (MB, PSS)": memory / 1e6,
        "Warm start (s)": start,
        "Idle CPU (% of a core)": cpu / IDLE_SECONDS * 100,
    }


def help_seconds():
    began = time.monotonic()
    subprocess.run([sys.executable, *WATCHBILL, "--help"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


async def main(trees):
    bare, rounds = [], {name: [] for name in trees}
    for _ in range(ROUNDS):
        bare.append(await measure(*BARE))
        for name, tree in trees.items():
            rounds[name].append(await measure(*WATCHBILL, "up", tree=tree))
    print("| | Bare handler |", *(f"{name} | Its rounds |" for name in trees))
    print("|---|---|" + "---|---|" * len(trees))
    for index, figure in enumerate(bare[0]):
        yardstick = statistics.median(figures[figure] for figures in bare)
        cells = [figure, f"{yardstick:.1f}"]
        for side in rounds.values():
            values = [figures[figure] for figures in side]
            median = statistics.median(values)
            ratio = f" ({median / yardstick:.1f}×)" if index < 2 else ""
            cells += [f"{median:.1f}{ratio}", f"{min(values):.1f} to {max(values):.1f}"]
        print("|", " | ".join(cells), "|")
    print(f"| `--help` (s) | | {statistics.median(help_seconds() for _ in range(9)):.2f} | |")


def run_on_trees(name, main):
    """Run `main` with the folders to measure, by name: this checkout, and the commit that `--against` names."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}")
    parser.add_argument("--against", metavar="GIT_REF", help="an earlier commit to measure in the same run")
    ref = parser.parse_args().against
    with tempfile.TemporaryDirectory() as scratch:
        trees = {"Watchbill": ROOT}
        if ref:
            trees[ref] = tree_at(ref, Path(scratch, "tree")) or parser.error(f"git knows no commit {ref}")
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}\n")
        asyncio.run(main(trees))


if __name__ == "__main__":
    run_on_trees("speed", main)
