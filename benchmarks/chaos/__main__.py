"""The command line of the chaos run."""

import argparse
import asyncio
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.chaos.run import Options, run
from benchmarks.chaos.script import plan


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.chaos", description="See docs/limits/faults.md."
    )
    parser.add_argument("--seed", type=int, default=Options.seed)
    parser.add_argument("--conversations", type=int, default=2000)
    parser.add_argument("--unfenced", action="store_true", help="switch off fencing, to see the checks fail")
    parser.add_argument(
        "--limits",
        type=int,
        default=Options.limits,
        help="times the platforms' rate limits (%(default)s)",
    )
    parser.add_argument(
        "--pace", type=int, default=Options.pace, help="new conversations a second (%(default)s)"
    )
    given = parser.parse_args()
    if min(given.conversations, given.limits, given.pace) < 1:
        parser.error("--conversations, --limits and --pace must be at least 1")
    folder = Path(tempfile.mkdtemp(prefix="watchbill-chaos-"))
    folder.chmod(0o755)
    print(
        f"Seed {given.seed}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, logs in {folder}",
        flush=True,
    )
    conversations = plan(random.Random(given.seed), given.conversations)
    options = Options(given.seed, not given.unfenced, given.limits, given.pace)
    report = asyncio.run(run(folder, conversations, options))
    for title, counts in (("Faults", dict(sorted(report.faults.items()))), ("Counts", report.counts)):
        print(f"\n{title}", *(f"{count:7,}  {name}" for name, count in counts.items()), sep="\n")
    print(f"\nViolations: {len(report.violations)}")
    for violation in report.violations:
        print(f"  {violation.kind}: {violation.detail}")
    if report.violations:
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
