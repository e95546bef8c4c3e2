"""The tools that run commands, code, tests and git."""

import asyncio
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.base.git import NO_PROGRAMS, credentials, git_settings
from core.coding.workdir import data_python
from core.coding.workdir.tool import NUMBER, TEXT, WorkdirTool
from core.coding.workdir.workdirs import Workdir
from core.engine.tools import Call, Outcome, ToolError

SECONDS = 120
TIMEOUT = {**NUMBER, "maximum": 1800, "description": f"Seconds. The default is {SECONDS}."}
# Linux allows one argument 128 KB.
SCRIPT = {**TEXT, "maxLength": 30_000}
_WORDS = {"type": "array", "items": TEXT}
_READING = ("status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "shortlog")
_TEST_COMMANDS = (
    (".venv/bin/pytest", ".venv/bin/pytest"),
    ("package.json", "npm test --"),
    ("go.mod", "go test ./..."),
    ("Cargo.toml", "cargo test"),
)
_PYTHON_TESTS = ("test_*.py", "*_test.py", "*/test_*.py", "*/*_test.py", "*/*/test_*.py")


async def execute(
    workdir: Workdir, arguments: Mapping[str, Any], argv: Sequence[str], cwd: str = "", **options: Any
) -> Outcome:
    if any("\0" in word for word in argv):
        raise ToolError("A command cannot hold a NUL character.")
    job = await workdir.job(argv, cwd, secrets=arguments.get("secrets", ()), **options)
    done = await workdir.sandbox.run(job, arguments.get("timeout", SECONDS))
    ending = done.stopped or (f"Exit code {done.code}." if done.code else "")
    # It comes first, as long output is shown only in part.
    text = "\n".join(filter(None, [ending, done.output.rstrip()]))
    return Outcome(text or "Done, with no output.", is_error=not done.ok)


async def _run_code(workdir: Workdir, call: Call) -> Outcome:
    code = call.arguments["code"]
    if call.arguments.get("language") == "javascript":
        return await execute(workdir, call.arguments, ["node", "-e", code])
    python = await workdir.pythons.for_code(code)
    argv, env = [python.program, "-c", code], data_python.ENVIRONMENT if python.shown else {}
    done = await execute(workdir, call.arguments, argv, needs=[python.program], shown=python.shown, env=env)
    return replace(done, text=f"{done.text}\n{data_python.advice(done.text)}".rstrip())


def usual_test_command(top: Path) -> str | None:
    """Choose a test command by a repository's files. Return None if they show no sign of tests."""
    found = (line for file, line in _TEST_COMMANDS if os.path.lexists(top / file))
    has_tests = any(any(top.glob(pattern)) for pattern in _PYTHON_TESTS)
    return next(found, "pytest" if has_tests else None)


async def _test_command(workdir: Workdir, call: Call) -> str:
    name = workdir.repository(call.arguments.get("repository"))
    repository = workdir.workspace.config.repositories.get(name)
    command = repository and repository.test
    command = (
        command or await asyncio.to_thread(usual_test_command, workdir.job_folder.files / name) or "pytest"
    )
    return f"{command} {shlex.join(call.arguments.get('args', ()))}".strip()


async def _run_tests(workdir: Workdir, call: Call) -> Outcome:
    command, name = await _test_command(workdir, call), workdir.repository(call.arguments.get("repository"))
    # Compiled files would litter the diff, and go stale after an edit within the same second.
    env = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": ".", "CI": "true"}
    return await execute(
        workdir, call.arguments, ["bash", "-c", command], name, env=env, needs=command.split()[:1]
    )


async def _git(workdir: Workdir, call: Call, *, writable: bool = True) -> Outcome:
    name, words = workdir.repository(call.arguments.get("repository")), call.arguments["args"]
    if not writable and "".join(words[:1]) not in _READING:
        raise ToolError(f"git_read runs only {', '.join(_READING)}. For the rest, use git.")
    if await asyncio.to_thread(workdir.outdated, name):
        raise ToolError("The path rules have changed since this clone was made. Use git in a new thread.")
    settings = NO_PROGRAMS | {"safe.bareRepository": "explicit"}
    repository = workdir.workspace.config.repositories.get(name)
    if repository and repository.token in call.arguments.get("secrets", ()):
        settings |= credentials(repository.url, repository.token)
    env = git_settings(settings) | {"GIT_OPTIONAL_LOCKS": "0"}
    return await execute(
        workdir, call.arguments, ["git", *words], name, writable=writable, env=env, needs=["git"]
    )


async def _git_read(workdir: Workdir, call: Call) -> Outcome:
    return await _git(workdir, call, writable=False)


OFFERS = (
    WorkdirTool(
        "run_code",
        "code",
        "write",
        "Run a program in the thread's folder, and return what it prints. The default language is python, "
        "with pandas and matplotlib. Only files outlast a call, so save a chart as a .png file.",
        _run_code,
        {"code": SCRIPT},
        {"language": {**TEXT, "enum": ["python", "javascript"]}, "timeout": TIMEOUT},
        lends=True,
    ),
    WorkdirTool(
        "run_tests",
        "code",
        "write",
        "Run a repository's tests. `args` go to the test runner.",
        _run_tests,
        {},
        {"repository": TEXT, "args": _WORDS, "timeout": TIMEOUT},
        _test_command,
        lends=True,
    ),
    WorkdirTool(
        "git",
        "code",
        "write",
        "Run git in a repository, without its hooks. `args` are the words after `git`.",
        _git,
        {"args": _WORDS},
        {"repository": TEXT},
        lends=True,
    ),
    WorkdirTool(
        "git_read",
        "code",
        "read",
        f"Look at a repository. `args` are the words after `git`, beginning with one of: {', '.join(_READING)}.",
        _git_read,
        {"args": _WORDS},
        {"repository": TEXT},
    ),
)
