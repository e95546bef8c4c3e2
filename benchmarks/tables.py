"""From an upload to a posted chart: `python -m benchmarks.tables [csv|xlsx:ROWS ...]`, such as `csv:1000000`.

The workspace is the template `data`, with default limits. A scripted model opens the table with the line that it is
given, draws sales by month and region, looks at the chart and posts it. The total that it prints is checked.
"""

import asyncio
import csv
import io
import random
import re
import shutil
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import psutil
from openpyxl import Workbook

from benchmarks.chaos.cluster import cluster
from benchmarks.chaos.platforms import Slack
from core.workspaces.templates import create_workspace
from tests.harness import until
from tests.standins.model import Answer

USUAL = ("csv:5000", "csv:1000000", "xlsx:100000", "xlsx:1000000")
HEADER = ("order", "date", "region", "customer", "units", "amount")
CHART = """
months = pd.to_datetime(df['date']).dt.to_period('M')
df.groupby([months, 'region']).amount.sum().unstack().plot(title='Sales').figure.savefig('chart.png')
import resource, time
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
print(len(df), df.units.sum(), megabytes, round(time.process_time(), 1))"""


def make_file(kind, count):
    """Returns the content, and the sum of its units."""
    chance, days = random.Random(1), [date(2025, 1, 1) + timedelta(days=day) for day in range(730)]
    units = [chance.randrange(1, 50) for _ in range(count)]
    rows = (
        (
            100_000 + number,
            chance.choice(days),
            chance.choice(("North", "South", "East", "West")),
            f"Customer {chance.randrange(20_000)}",
            sold,
            round(sold * chance.uniform(5, 90), 2),
        )
        for number, sold in enumerate(units)
    )
    if kind == "csv":
        writer = csv.writer(text := io.StringIO())
        writer.writerow(HEADER)
        writer.writerows(rows)
        return text.getvalue().encode(), sum(units)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sales")
    sheet.append(HEADER)
    for row in rows:
        sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue(), sum(units)


def analyst(request):
    results = request.tool_results
    if not results:
        opening = re.search(r"^df = .*$", request.last_user_text, re.MULTILINE)
        if not opening:
            return request.last_user_text
        return Answer(calls=[("run_code", {"code": f"import pandas as pd\n{opening[0]}{CHART}"})])
    if len(results) == 1:
        return Answer(calls=[(tool, {"path": "chart.png"}) for tool in ("read_file", "post_file")])
    return "Done."


def processor_seconds(running):
    """Of Watchbill and the children that it has waited for. The kernel does not add the sandbox's to those."""
    return sum(sum(psutil.Process(seat.process.process.pid).cpu_times()[:4]) for seat in running.seats)


async def measure(running, slack, kind, count):
    content, units = await asyncio.to_thread(make_file, kind, count)
    requests, files = running.model.requests, [slack.add_file(f"sales.{kind}", content)]
    known, asked, used = len(slack.files), len(requests), processor_seconds(running)
    began = time.monotonic()
    await slack.say("Chart sales by month and region.", "U0", "C0", mention=True, files=files)
    await until(lambda: requests[asked:], 600)
    described = time.monotonic() - began
    await until(lambda: requests[asked + 1 :], 600, lambda: requests[-1].last_user_text)
    printed = requests[-1].tool_results[0]
    assert printed.split()[:2] == [str(count), str(units)], printed
    await until(lambda: any(file.channel for file in list(slack.files.values())[known:]), 60)
    seconds, (memory, in_code) = time.monotonic() - began, printed.split()[2:]
    used = processor_seconds(running) - used
    await until(lambda: requests[asked + 2 :])
    print(
        f"{kind}, {count:,} rows, {len(content) / 2**20:.0f} MB: {seconds:.1f} s to the chart, {described:.1f} s of "
        f"them to the prompt. Processor: {used:.1f} s in Watchbill, {in_code} s in the code, which took {memory} MB."
    )


async def main(cases):
    platform = Slack(channels=1, people=1, limits=10)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        async with cluster(Path(folder), {"slack": platform}, WATCHBILL_LEASE_SECONDS=None) as running:
            shutil.rmtree(running.install.workspaces / "default")
            create_workspace(running.install.workspaces, "default", "data")
            running.model.respond = analyst
            await running.start(up=1)
            for kind, count in (case.split(":") for case in cases):
                await measure(running, platform.standin, kind, int(count))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or USUAL))
