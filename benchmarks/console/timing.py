"""Times each page through HTTP, as an admin of all four workspaces: right after the upgrade, and once it is over."""

import asyncio
import statistics
import time
from datetime import UTC, datetime, timedelta
from itertools import product

import aiohttp
import psutil
from yarl import URL

from benchmarks.console import company
from benchmarks.console.stage import owner_link, work
from benchmarks.speed import cpu_seconds
from core.ops.figures.tally_store import counted_since
from tests.harness import until

AUTOVACUUM_SECONDS = 90
ROUNDS = 3
PAUSE_SECONDS = 0.6
"""Each request asks Slack for the person's rights, and the stand-in keeps Slack's limit of 100 such calls a minute."""


def addresses(real):
    """Groups of addresses, given the turns that the engine has made. The slowest of each group is reported."""
    newest = max(real)
    first, last = (f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%d}" for days in (80, 75))
    periods, groupings = ("24h", "7d", "30d", "90d"), ("workspace", "agent", "model", "person")
    common = [
        "workspace=helpdesk",
        "agent=oncall",
        f"model={company.SMALL}",
        "person=slack:U0000",
        "person=Ben Berg",
    ]
    nothing = [
        "agent=gone",
        "workspace=helpdesk&agent=oncall",
        "kind=debate",
        "person=slack:U0000&kind=summary",
    ]
    return {
        "Overview": [f"?period={period}&by={by}" for period, by in product(periods, groupings)],
        "Overview, filtered": [f"?period=90d&by=person&{one}" for one in [*common, "agent=gone"]],
        "Runs": ["runs", "runs?all=1", f"runs?before={newest // 20}", f"runs?from={first}&to={last}"],
        "Runs, filtered": [
            f"runs?{one}" for one in (*common, "status=failed", "status=waiting", "thumb=down")
        ],
        "Runs, rare or no match": [
            f"runs?{one}" for one in (*nothing, "status=stopped&person=slack:U0023&agent=reporter")
        ],
        "Runs, by words": [
            f"runs?q={words}" for words in ("restart", "billing slow", "zebra", "restart morning")
        ],
        "One run": [f"runs/{number}" for number in (10, newest // 2, *real)],
        "Approvals": ["approvals", "approvals?grants=20"],
        "Questions": ["questions", "questions?period=90d", "questions?period=24h&state=escalated"],
        "Knowledge": [
            *("knowledge", "knowledge?q=vpn billing", "knowledge?page=200", "knowledge/notes?q=ledger"),
            *("knowledge/facts", "knowledge/facts?q=zebra", "knowledge/facts?page=200", "knowledge/lessons"),
            "knowledge/recall?q=Why is billing slow?&in=engineering slack:CINCIDENTS",
        ],
        "Agents": ["agents", "agents/one?workspace=engineering&name=oncall"],
        "Audit": [
            f"audit?{one}"
            for one in (
                *("", "operation=config", "outcome=failed", "person=Ben Berg", f"from={first}&to={last}"),
                *(
                    "person=slack:U0000&outcome=failed",
                    "person=slack:U0001&operation=tool.start&workspace=helpdesk",
                ),
            )
        ],
    }


async def time_pages(bot, process):
    began = time.monotonic()
    await work(bot)
    real = [
        row["id"]
        for row in await bot.rows("SELECT id FROM runs WHERE kind = 'turn' ORDER BY id DESC LIMIT 4")
    ]
    [backend] = await bot.rows("SELECT pg_backend_pid() AS pid")
    servers = psutil.Process(backend["pid"]).parent(), psutil.Process(process.process.pid)
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        root = f"http://127.0.0.1:{process.port}"
        await http.post(root + URL(await owner_link(bot)).path)

        async def milliseconds(address):
            times, work_times = [], []
            for _ in range(ROUNDS):
                await asyncio.sleep(PAUSE_SECONDS)
                cpu = sum(map(cpu_seconds, servers))
                start = time.monotonic()
                async with http.get(f"{root}/console/{address}") as response:
                    page = await response.text()
                times.append((time.monotonic() - start) * 1000)
                work_times.append((sum(map(cpu_seconds, servers)) - cpu) * 1000)
                assert response.status == 200, (address, page)
            return statistics.median(times), statistics.median(work_times)

        async def table(title):
            print(f"\n| {title} | Median, ms | Slowest, ms | Which | Most CPU, ms | Which |\n{'|---' * 6}|")
            for name, group in addresses(real).items():
                taken = [(*await milliseconds(address), address) for address in group]
                slowest, _, which = max(taken)
                _, most, costliest = max(taken, key=lambda one: one[1])
                middle = statistics.median(one[0] for one in taken)
                print(
                    f"| {name} | {middle:.0f} | {slowest:.0f} | `{which}` | {most:.0f} | `{costliest}` |",
                    flush=True,
                )

        async def is_counted():
            return not await bot.db.rows(counted_since())

        if not await is_counted():
            await table("While old runs are counted")
            await until(is_counted, 7200, longest_pause=2)
            print(f"\nAll runs were counted after {time.monotonic() - began:.0f} s.")
            await asyncio.sleep(AUTOVACUUM_SECONDS)
        await table(f"With {max(real):,} runs")
