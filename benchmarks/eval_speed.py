"""How long `watchbill eval` takes: `python -m benchmarks.eval_speed [CASES ...]`, such as `100 1000`.

The scripted model takes 1 s for each call. In every case it calls a real MCP server's tool, which needs an approval
and has a recorded result, and then answers: two calls a case. The time is that of the whole command, in a new process
with default settings. It exits with 1 if 100 cases take 30 s or more.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bot.embedded.servers import postgres
from core.workspaces.templates import create_workspace
from tests.bot.embedded.programs import PROGRAMS
from tests.harness import Install
from tests.standins.model import Answer, ModelStandIn

TARGET_CASES, TARGET_SECONDS = 100, 30


def respond(request):
    if request.tool_results:
        return Answer("It is restarted.", delay=1)
    return Answer(calls=[("shop_restart", {"service": "checkout"})], delay=1)


async def measure(install, count):
    """Returns the seconds, those of its own processor time, and the most megabytes that the process held."""
    name = f"cases-{count}"
    create_workspace(install.workspaces, name, "demo")
    for number in range(count):
        expect = {"calls": ["shop_restart"], "approval": True, "answer_has": ["restarted"]}
        case = {"message": f"Restart it ({number}).", "tools": {"shop_restart": "Done."}, "expect": expect}
        install.write(f"{name}/evals/timed/{number}.yaml", case)
    command = [sys.executable, "-c", "from bot.cli import main; main()", "eval", "-w", name, "timed"]
    output, began, most = install.folder / "output", time.monotonic(), 0
    with output.open("w") as file:
        process = psutil.Popen(
            command, cwd=install.folder, env=install.environment(), stdout=file, stderr=file
        )
        while process.poll() is None:
            most, busy = max(most, process.memory_info().rss), sum(process.cpu_times()[:2])
            await asyncio.sleep(0.1)
    assert process.returncode == 0, output.read_text()[-2000:]
    return time.monotonic() - began, busy, most >> 20


async def main(counts):
    is_met = True
    with tempfile.TemporaryDirectory() as name:
        async with postgres(Path(name, "servers"), PROGRAMS) as url, ModelStandIn() as model:
            model.respond = respond
            install = Install(Path(name), None, model, DATABASE_URL=url)
            for count in counts:
                seconds, busy, megabytes = await measure(install, count)
                print(f"{count:,} cases: {seconds:.1f} s, {busy:.1f} s of its processor, {megabytes} MB")
                is_met &= count != TARGET_CASES or seconds < TARGET_SECONDS
    return is_met


if __name__ == "__main__":
    sys.exit(not asyncio.run(main([int(count) for count in sys.argv[1:]] or [TARGET_CASES, 1000])))
