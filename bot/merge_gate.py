"""What `watchbill merge-gate` does when it has something to fix or to store."""

import asyncio
import json
import signal
from collections.abc import Awaitable, Sequence
from contextlib import chdir
from pathlib import Path
from typing import TypeVar

import click

from core.base.errors import WatchbillError
from core.coding.review import local
from core.coding.review.config import CONFIG, GateConfig
from core.coding.review.findings import Verdict
from core.coding.review.fix_plan import PlannedFix
from core.coding.review.merge_agent import UNTESTED
from core.coding.review.query import Query
from core.coding.sandbox import Sandbox

T = TypeVar("T")


def decide(
    query: Query, verdict: Verdict, planned_fixes: Sequence[PlannedFix], folder: Path, workspace: str
) -> None:
    verdict, config, name = _run(_mend(query, verdict, planned_fixes, folder))
    click.echo(json.dumps(verdict.as_json(config.owner)))
    if any(UNTESTED in fixed.description for fixed in verdict.auto_fixed):
        _warn(f"The fixes were not tested. Name a `test` command in {CONFIG}.")
    if verdict.of("Important"):
        try:
            _run(_store(verdict, f"{name} ({query.task_id[:60]})" if query.task_id else name, workspace))
        except click.Abort:
            raise
        except Exception as error:
            _warn(f"The verdict stands, but its Important findings are not in memory. {error}")


def _run(work: Awaitable[T]) -> T:
    """Run the work. SIGTERM cancels it as Ctrl-C does, so that the tests are ended and the worktree is removed."""

    async def main() -> T:
        task = asyncio.current_task()
        assert task
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await work

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise click.Abort from None


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)


def _sandbox() -> Sandbox:
    from bot.settings import load_settings
    from bot.wiring.sandbox import build_sandbox

    # Away from the checkout, whose `.env` is the branch's to write.
    with chdir("/"):
        settings = load_settings()
    return build_sandbox(settings)


async def _mend(
    query: Query, verdict: Verdict, planned_fixes: Sequence[PlannedFix], folder: Path
) -> tuple[Verdict, GateConfig, str]:
    """Try the fixes, and return the verdict with the repository's settings and its name."""
    if not (repository := await local.find_repository(folder)):
        if planned_fixes:
            _warn(f"Nothing was fixed, as git finds no repository at {folder}. Name one with --repo.")
        return verdict, GateConfig(), folder.name
    config = await local.config_of(repository, query.diff)
    if verdict.of("Critical"):
        # The fixes' tests would run the code that was found dangerous.
        return verdict, config, repository.root.name
    try:
        verdict = await local.mend_checkout(
            _sandbox(), repository, query, verdict.findings, planned_fixes, config.test
        )
    except (WatchbillError, OSError) as error:
        _warn(f"Nothing was fixed. {error}")
    return verdict, config, repository.root.name


async def _store(verdict: Verdict, subject: str, name: str) -> None:
    from bot.services import open_database
    from bot.settings import load_settings
    from bot.workspaces import named_workspace
    from core.coding.review.memory import at_command_line, remember
    from core.workspaces.secrets import Redactor

    settings = load_settings()
    if named_workspace(settings, name).config.memory.read_only:
        raise WatchbillError(f"The memory of {name} is read-only.")
    origin, channel = at_command_line(name)
    async with open_database(settings) as db:
        facts = await remember(db, origin, Redactor(settings.secrets()), subject, verdict.of("Important"))
        await db.batch(channel, *facts)
