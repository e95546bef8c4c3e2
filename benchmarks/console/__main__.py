"""Times each page of the console or, with --look, keeps an installation running and prints sign-in links."""

import argparse
import asyncio
import signal
from pathlib import Path

from benchmarks.console.screenshot import take_screenshot
from benchmarks.console.stage import operator_link, owner_link, stage, work
from benchmarks.console.timing import time_pages


async def look(bot, process):
    await work(bot)
    print(f"Database: {bot.env['DATABASE_URL']}\nLog: {process.log_file}", flush=True)
    print(f"As the owner: {await owner_link(bot)}", flush=True)
    print(f"As the operator: {await operator_link(bot, process)}\nCtrl-C ends it.", flush=True)
    await asyncio.Event().wait()


async def main(options):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    runs = options.runs or (8000 if options.look or options.screenshot else 1_000_000)
    async with stage(options.data and options.data.resolve(), runs) as (bot, process):
        if options.screenshot:
            await take_screenshot(bot, process, options.screenshot)
        else:
            await (look if options.look else time_pages)(bot, process)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description=__doc__)
    parser.add_argument("--runs", type=int, help="How many runs to store: a million, or 8,000 for a look.")
    parser.add_argument("--data", type=Path, help="Keep the database in this folder, and fill it only once.")
    parser.add_argument("--look", action="store_true", help="Keep running, for a look in a browser.")
    parser.add_argument("--screenshot", type=Path, metavar="FILE", help="Save the Overview as a PNG file.")
    asyncio.run(main(parser.parse_args()))
