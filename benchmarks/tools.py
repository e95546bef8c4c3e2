"""How often `find_tools` finds what a task needs: `python -m benchmarks.tools TOOLS.json.gz [EMBEDDER [COPIES]]`.

The file is {servers: {name: {tools}}, tasks: [{steps, tools}]}. Every server is served over MCP to one agent, COPIES
times. Each step of a task is one search for five tools, and a task's score is the share of its tools that the
model's next request offers.
"""

import asyncio
import gzip
import json
import statistics
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import Slack
from bot.settings.memory import MemorySettings
from core.base.db import Database
from core.mcp.tool_names import name_all, stem
from tests.harness import until
from tests.standins.mcp_catalogue import CatalogueStandIn
from tests.standins.model import Answer


async def measure(running, slack, servers, tasks):
    model, own_names = running.model, {}
    for server, listed in servers.items():
        names = name_all(stem(server), [tool["name"] for tool in listed["tools"]])
        own_names |= {ours: theirs for theirs, ours in names.items()}

    async def turn(*answers):
        before = len(model.requests)
        model.script(*answers)
        await slack.say("What is the weather in Oslo?", mention=True)
        await until(lambda: len(model.requests) >= before + len(answers), 120)
        await running.install.settled()
        return model.requests[before:]

    async def knows_every_server():
        (request,) = await turn("Hello.")
        return sum(name in request.raw.decode() for name in servers) >= min(len(servers), 70)

    await until(knows_every_server, 120)
    (request,) = await turn("Mild.")
    print(
        f"{len(own_names):,} tools. A one-line question: {len(request.raw):,} bytes, {len(request.tools)} tools"
    )
    scores, seconds = [], []
    for task in tasks:
        searches = [("find_tools", {"query": step, "limit": 5}) for step in task["steps"]]
        before, after = await turn(Answer(calls=searches), "Found.")
        found = {own_names.get(name) for name in after.tool_names}
        scores.append(len(found & set(task["tools"])) / len(task["tools"]))
        seconds.append((after.at - before.at) / len(searches))
    first = seconds[0] * len(tasks[0]["steps"])
    print(f"found: {statistics.mean(scores):.1%} over {len(tasks)} tasks")
    print(
        f"the first step that searches: {first:.1f} s. A search after that: {statistics.median(seconds):.2f} s"
    )


async def main(data, embedder, copies):
    platform = Slack(2, 0, limits=1000)
    servers = {
        f"{name}{'x' * copy}": listed for copy in range(copies) for name, listed in data["servers"].items()
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        async with (
            cluster(Path(folder), {"slack": platform}, WATCHBILL_EMBEDDER=embedder) as running,
            CatalogueStandIn(servers) as catalogue,
            AsyncExitStack() as stack,
        ):
            install = running.install
            install.workspace(requests_per_minute=1000)
            install.agent("ops", tools=list(servers))
            install.write("default/.mcp.json", json.dumps(catalogue.entries()))
            await running.start(gateway=1, worker=1)
            install.db = await stack.enter_async_context(Database(install.environment()["DATABASE_URL"]))
            await measure(running, platform.standin, servers, data["tasks"])


if __name__ == "__main__":
    path, *options = sys.argv[1:]
    embedder = options[0] if options else MemorySettings.model_fields["embedder"].default
    copies = int(options[1]) if options[1:] else 1
    asyncio.run(main(json.loads(gzip.decompress(Path(path).read_bytes())), embedder, copies))
