"""How long 1,000 alerts at once delay a turn in another channel: `python -m benchmarks.storm`.

Each alert is a group of its own, so each gets a card and a turn. The model takes a second for each of those.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import Slack
from tests.automation.triggers.support import BEARER, TOKEN, alert, hook, notification
from tests.harness import GENERAL
from tests.standins.model import Answer

ALERTS = 1000


async def turn_seconds(slack):
    began = time.monotonic()
    thread = await slack.say("hello", mention=True)
    await slack.until(lambda: any("Hello." in reply.text for reply in slack.replies(GENERAL, thread)), 120)
    return time.monotonic() - began


async def send_alerts(port):
    async def send(http, number):
        body = notification(alert(f"pod-{number}")) | {"groupKey": f"group-{number}"}
        async with http.post(
            f"http://127.0.0.1:{port}/webhooks/default/alerts", json=body, headers=BEARER
        ) as answer:
            return answer.status

    async with aiohttp.ClientSession() as http:
        return await asyncio.gather(*(send(http, number) for number in range(ALERTS)))


async def main():
    platform, seen = Slack(2, 0, limits=1000), []
    slack = platform.standin

    def respond(request):
        if request.last_user_text.endswith("hello"):
            return "Hello."
        seen.append(request)
        return Answer("Looked.", duration=1)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        async with cluster(Path(folder), {"slack": platform}, HOOK_TOKEN=TOKEN) as running:
            running.install.workspace(triggers={"alerts": hook(channel="slack:C0")}, requests_per_minute=1000)
            running.model.respond = respond
            await running.start(gateway=1, worker=1)
            calm = statistics.median([await turn_seconds(slack) for _ in range(9)])
            began, sending = time.monotonic(), asyncio.create_task(send_alerts(running.seats[0].process.port))
            waits = []
            while len(seen) < ALERTS and time.monotonic() - began < 400:
                waits.append(await turn_seconds(slack) - calm)
                await asyncio.sleep(0.5)
            accepted, seconds = (await sending).count(202), time.monotonic() - began
            await running.stop()
    print(
        f"Accepted {accepted}, and the model saw {len(seen)} in {seconds:.0f} s. A calm turn takes {calm:.2f} s."
    )
    print(
        f"{len(waits)} turns meanwhile: {statistics.median(waits):.2f} s later, at worst {max(waits):.2f} s"
    )


if __name__ == "__main__":
    asyncio.run(main())
