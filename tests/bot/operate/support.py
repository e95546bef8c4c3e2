import json
import re
import subprocess
import sys

from tests.harness import ROOT, Process, until
from tests.standins.model import Answer


def obey(request):
    """A model that makes the call typed to it as `call NAME JSON`, and repeats the result."""
    if request.turns[-1].role == "tool":
        return f"Result: {request.tool_results[-1]}"
    if call := re.search(r"call (\S+) (\{.*\})\s*$", request.last_user_text):
        return Answer(calls=[(call[1], json.loads(call[2]))])
    return "Noted."


def calling(name, /, **arguments):
    return f"call {name} {json.dumps(arguments)}"


class _Interpreter(subprocess.Popen):
    exitcode = property(subprocess.Popen.poll)

    def is_alive(self):
        return self.poll() is None


async def start_afresh(install, role, tree=ROOT, **env):
    """Like `Install.start`, in an interpreter that has imported nothing yet, and from any copy of the code."""
    log = install.folder / f"afresh-{len(install.processes)}.log"
    with log.open("wb") as errors:
        interpreter = _Interpreter(
            [sys.executable, "-m", "tests.host", role],
            cwd=install.folder,
            env=install.environment(PYTHONPATH=str(tree), PYTHONDONTWRITEBYTECODE=None, **env),
            stdin=subprocess.DEVNULL,
            stderr=errors,
        )
    install.processes.append(process := Process(interpreter, log))
    await until(lambda: "Ready on" in process.log or interpreter.poll() is not None, 120, lambda: process.log)
    assert interpreter.poll() is None, process.log
    process.port = int(re.search(r"Ready on .*port (\d+)", process.log)[1])
    return process
