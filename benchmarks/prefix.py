"""How much of each request a prompt cache can serve: `python -m benchmarks.prefix`. See docs/memory.md.

`watchbill chat` holds a generated thread of 100 turns with its default settings, once through each API.
With `--against GIT_REF`, that commit holds the same thread.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness import ROOT, Install
from tests.memory.long_thread import Repeats, long_thread
from tests.releases import tree_at
from tests.standins.model import ModelStandIn

TURNS = 100
MODELS = {
    "Chat Completions": "openai:stand-in",
    "Responses": "openai:gpt-6.2-sol",
    "Messages": "anthropic:claude-sonnet-5-5",
}
CHAT = (sys.executable, "-c", "from bot.cli import main; main()", "chat")


async def measure(tree, model_name, **memory):
    async with ModelStandIn() as model:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            install = Install(Path(folder), None, model)
            typed = long_thread(install, TURNS, **memory).encode()
            env = install.environment(
                PYTHONPATH=str(tree),
                WATCHBILL_MODEL=model_name,
                WATCHBILL_EMBEDDER=None,
                WATCHBILL_LEASE_SECONDS=None,
            )
            await asyncio.to_thread(
                subprocess.run, CHAT, input=typed, stdout=subprocess.DEVNULL, cwd=folder, env=env, check=True
            )
    return Repeats(model.requests, TURNS)


async def main(trees, memory):
    print("| | API | Repeated | Breaks | KB a request | Of them new | Summaries | KB sent for them |")
    print("|---" * 8 + "|")
    for name, tree in trees.items():
        for api, model_name in MODELS.items():
            seen = await measure(tree, model_name, **memory)
            print(
                f"| {name} | {api} | {seen.share:.1%} | {seen.breaks} | {seen.size / 1000:.1f} "
                f"| {seen.size * (1 - seen.share) / 1000:.1f} | {len(seen.summaries)} "
                f"| {sum(len(request.raw) for request in seen.summaries) / 1000:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.prefix")
    parser.add_argument("--against", metavar="GIT_REF", help="an earlier commit to measure in the same run")
    parser.add_argument("--history-messages", type=int, help="a window other than the default")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trees = {"Watchbill": ROOT}
        if ref := given.against:
            trees[ref] = tree_at(ref, Path(scratch, "tree")) or parser.error(f"git knows no commit {ref}")
        asyncio.run(
            main(trees, {"history_messages": given.history_messages} if given.history_messages else {})
        )
