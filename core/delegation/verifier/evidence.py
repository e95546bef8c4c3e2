"""What a run's calls show. A tool that is not known here gets the benefit of the doubt."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from core.engine.registry import FinishedCall

RUNNERS = frozenset({"bash", "run_code", "run_tests"})
NOTES = frozenset({"update_plan", "update_todos", "load_tools", "find_tools"})
"""Calls that do none of the work."""
_LOOKS = frozenset({"read_file", "glob", "search", "git_read", "find_definition", "find_references"})
_HANDS_OVER = re.compile(r"delegate|batch_task|run_in_background|subagent|^send_|^post_|workflow")
_TESTS = re.compile(
    r"\b(?:pytest|unittest|jest|vitest|rspec|tox|(?:npm|pnpm|yarn|go|cargo|make)(?: run)? test)\b"
)
# Their exit code is an answer, not a failure.
_PROBE = re.compile(r"(?:^|[|&;] *)(?:git )?(?:grep|rg|diff|cmp|test|ls|cat|which|pgrep|find|stat)\b[^|&;]*$")
_PROSE_FILE = re.compile(r"\.(?:md|rst|txt)$")


def work(steps: Sequence[FinishedCall]) -> list[FinishedCall]:
    return [step for step in steps if step.call.name not in NOTES]


def succeeded(steps: Sequence[FinishedCall]) -> list[FinishedCall]:
    return [step for step in work(steps) if not step.result.is_error]


def changes(step: FinishedCall) -> bool:
    return step.effect in ("edit", "write")


def hands_over(step: FinishedCall) -> bool:
    """Whether it can make files or have work done, although its own effect is `read`."""
    return bool(_HANDS_OVER.search(step.call.name))


def argument(step: FinishedCall, name: str) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        return " ".join(str(json.loads(step.call.arguments).get(name, "")).split())
    return ""


def runs_tests(step: FinishedCall) -> bool:
    return step.call.name == "run_tests" or bool(_TESTS.search(argument(step, "command")))


def ran(command: str, step: FinishedCall) -> bool:
    command = " ".join(command.split())
    return command in argument(step, "command") or (runs_tests(step) and bool(_TESTS.search(command)))


def is_probe(step: FinishedCall) -> bool:
    return bool(_PROBE.search(argument(step, "command")[-300:])) and not runs_tests(step)


def could_check(step: FinishedCall) -> bool:
    return step.effect != "edit" and step.call.name not in _LOOKS and step.call.name != "git"


def since_last_edit(steps: Sequence[FinishedCall]) -> list[FinishedCall]:
    """The calls that succeeded since then, or all if there was no edit. Prose breaks nothing, and is no edit."""
    done = succeeded(steps)
    edits = [
        index
        for index, step in enumerate(done)
        if step.effect == "edit" and not _PROSE_FILE.search(argument(step, "path"))
    ]
    return done[edits[-1] + 1 :] if edits else done
