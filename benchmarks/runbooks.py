"""How often the right runbook reaches the model: `python -m benchmarks.runbooks RUNBOOKS.json.gz [EMBEDDER]`.

The file is {runbooks: {path: Markdown}, alerts: [{alert, summary, runbook}]}. The runbooks go into `knowledge/`.
Each alert is sent as Alertmanager would, and then its summary alone is asked in a thread. A runbook counts as found
if every line of it, below its front matter and its headings, is in the request.
"""

import asyncio
import gzip
import json
import re
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import Slack
from bot.settings.memory import MemorySettings
from core.base.db import Database
from tests.automation.triggers.support import BEARER, TOKEN, hook
from tests.harness import until

FILES = 2000


def notification(alert):
    labels = {
        "alertname": alert["alert"],
        "severity": "warning",
        "namespace": "monitoring",
        "job": "kube-state-metrics",
    }
    labels |= {"instance": "10.42.0.17:8443", "prometheus": "monitoring/k8s", "container": "kube-rbac-proxy"}
    firing = {
        "status": "firing",
        "labels": labels,
        "annotations": {"summary": alert["summary"]},
        "startsAt": "2026-03-01T09:00:00Z",
        "generatorURL": "http://prometheus.example:9090/graph?g0.expr=up",
    }
    return {
        "version": "4",
        "groupKey": alert["alert"],
        "status": "firing",
        "receiver": "watchbill",
        "alerts": [firing],
    }


def holds(request, runbook):
    body = re.sub(r"\A---.*?\n---", "", runbook, flags=re.DOTALL)
    return all(
        line.strip() in request.last_user_text for line in body.splitlines() if not line.startswith("#")
    )


async def measure(running, slack, data):
    install, requests = running.install, running.model.requests

    async def alert_fires(alert):
        url = f"http://127.0.0.1:{running.seats[0].process.port}/webhooks/default/alerts"
        async with aiohttp.ClientSession() as http, http.post(url, json=notification(alert), headers=BEARER):
            pass

    for name, send in (
        ("alerts", alert_fires),
        ("questions", lambda a: slack.say(f"{a['summary']} What do I do?", mention=True)),
    ):
        missed, sizes = [], []
        for alert in data["alerts"]:
            before = len(requests)
            await send(alert)
            await until(lambda before=before: len(requests) > before)
            await install.settled()
            sizes.append(len(requests[before].raw))
            if not holds(requests[before], data["runbooks"][alert["runbook"]]):
                missed.append(alert["alert"])
        print(
            f"{name}: {len(sizes) - len(missed)} of {len(sizes)}, largest request {max(sizes):,} bytes, missed {missed}"
        )


async def time_many_files(install, runbooks):
    """Time 2,000 more files from the disk to the index, and one file of another workspace that comes after them."""

    async def holds_documents(workspace, count):
        return (
            len(await install.rows("SELECT FROM documents WHERE workspace = %(name)s", name=workspace))
            >= count
        )

    install.workspace("many")
    install.workspace("other")
    began = time.monotonic()
    for number in range(FILES):
        install.write(f"many/knowledge/{number}.md", f"{runbooks[number % len(runbooks)]}\nTicket T{number}.")
    await until(lambda: holds_documents("many", 1), 600)
    written = time.monotonic()
    install.write("other/knowledge/one.md", "One page.")
    await until(lambda: holds_documents("other", 1), 600)
    print(f"another workspace's file: {time.monotonic() - written:.1f} s")
    await until(lambda: holds_documents("many", FILES), 600)
    print(f"{FILES:,} files: {time.monotonic() - began:.1f} s")


async def main(data, embedder):
    platform = Slack(2, 0, limits=1000)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        async with (
            cluster(
                Path(folder), {"slack": platform}, HOOK_TOKEN=TOKEN, WATCHBILL_EMBEDDER=embedder
            ) as running,
            AsyncExitStack() as stack,
        ):
            install = running.install
            install.workspace(triggers={"alerts": hook(channel="slack:C0")}, requests_per_minute=1000)
            for path, text in data["runbooks"].items():
                install.write(f"default/knowledge/{path}", text)
            running.model.respond = lambda _: "Looked."
            await running.start(gateway=1, worker=1)
            install.db = await stack.enter_async_context(Database(install.environment()["DATABASE_URL"]))

            async def is_indexed():
                waiting = embedder != "off" and await install.rows("SELECT FROM unembedded")
                return (
                    len(await install.rows("SELECT FROM documents")) == len(data["runbooks"]) and not waiting
                )

            await until(is_indexed, 600)
            await measure(running, platform.standin, data)
            await time_many_files(install, list(data["runbooks"].values()))


if __name__ == "__main__":
    usual = MemorySettings.model_fields["embedder"].default
    asyncio.run(main(json.loads(gzip.decompress(Path(sys.argv[1]).read_bytes())), [*sys.argv[2:], usual][0]))
