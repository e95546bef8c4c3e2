"""Tries each part of the installation for real. One part's failure never hides another's."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from bot.logs import start_logging
from bot.platforms import open_workspaces
from bot.services import open_database, open_models, open_wakeups
from bot.settings import Settings
from bot.wiring import discord, slack, wire
from bot.wiring.parts import Parts
from core.audit import Audit
from core.chat import Chat
from core.db import Database, sql
from core.db.migrate import migrations
from core.errors import WatchbillError
from core.findings import Finding
from core.models import ModelError, ModelOptions, Models, Prompt, UserMessage
from core.secrets import Redactor
from core.secrets.lending import Lender, lent_names
from core.usage import Meter
from core.workspaces import Workspaces

_MODEL_SECONDS = 60
Examiner = Callable[[], Awaitable[Sequence[Finding]]]


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    redactor = Redactor(settings.secrets())
    start_logging("CRITICAL", redactor)
    workspaces = open_workspaces(settings, with_plugins=True)
    async with AsyncExitStack() as stack:
        db, findings = Database(""), _workspaces(workspaces)
        try:
            db = await stack.enter_async_context(open_database(settings))
            findings += [await _database(db, settings), *await _schema(db)]
        except WatchbillError as error:
            findings.append(Finding("Database", "fail", str(error)))
        parts = Parts(settings, db, Chat({}, workspaces), Meter(Models({})), Audit(redactor))
        wire(parts)
        examiners: list[tuple[str, Examiner]] = [
            ("Queue", partial(_queue, settings)),
            ("Model", partial(_models, settings, workspaces)),
            ("Variables", partial(_lent, parts.lender, workspaces)),
            ("Slack", partial(slack.examine, parts)),
            ("Discord", partial(discord.examine, parts)),
            *(("Not checked", examiner) for examiner in parts.examiners),
        ]
        if not settings.has_platform:
            findings.append(
                Finding("Chat", "warn", "Only the terminal. Set SLACK_BOT_TOKEN or DISCORD_TOKEN for a team.")
            )
        for finding in findings:
            yield _tidy(finding, redactor)
        for subject, examiner in examiners:
            try:
                found = await examiner()
            except WatchbillError as error:
                found = [Finding(subject, "fail", str(error))]
            for finding in found:
                yield _tidy(finding, redactor)


def _tidy(finding: Finding, redactor: Redactor) -> Finding:
    return replace(finding, text=" ".join(redactor.redact(finding.text).split()))


def _workspaces(workspaces: Workspaces) -> list[Finding]:
    problems = [Finding("Workspaces", "fail", str(problem)) for problem in workspaces.problems]
    names = ", ".join(workspace.name for workspace in workspaces)
    return problems or [Finding("Workspaces", "ok", f"{names}, in {workspaces.root}")]


async def _lent(lender: Lender, workspaces: Workspaces) -> list[Finding]:
    """Repositories' tokens and commands' secrets, which would otherwise fail only when an agent needs one."""
    findings = []
    for workspace in workspaces:
        for name in sorted(lent_names(workspace)):
            try:
                await lender.value(workspace, name)
            except WatchbillError as error:
                findings.append(Finding(f"Workspace {workspace.name}", "fail", str(error)))
    return findings


async def _database(db: Database, settings: Settings) -> Finding:
    [server] = await db.rows(
        sql("SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync")
    )
    if server["fsync"] != "on":
        return Finding("Database", "warn", "A power cut could lose messages. Set fsync = on in PostgreSQL.")
    where = "from DATABASE_URL" if settings.database_url else f"embedded, in {settings.data_dir}"
    return Finding("Database", "ok", f"PostgreSQL {server['version']}, {where}")


async def _schema(db: Database) -> list[Finding]:
    applied = {row["name"] for row in await db.rows(sql("SELECT name FROM migrations"))}
    if not (newer := sorted(applied - migrations().keys())):
        return []
    text = f"A newer release has added {', '.join(newer)}. Runs of kinds that it added wait until it is back."
    return [Finding("Database", "warn", text)]


async def _queue(settings: Settings) -> list[Finding]:
    async with open_wakeups(settings) as wakeups:
        await wakeups.check()
    return [Finding("Queue", "ok", "from REDIS_URL" if settings.redis_url else "Valkey, embedded")]


async def _models(settings: Settings, workspaces: Workspaces) -> list[Finding]:
    """Each model is sent one short question."""
    named = {options.model: options for w in workspaces for _, options in w.config.models if options}
    if settings.fallback_model:
        named.setdefault(settings.fallback_model, ModelOptions(model=settings.fallback_model))

    async def ask(models: Models, options: ModelOptions) -> Finding:
        subject, prompt = (
            f"Model {options.model}",
            Prompt("Be brief.", (UserMessage("Say OK."),), max_tokens=16),
        )
        try:
            async with asyncio.timeout(_MODEL_SECONDS):
                await models.complete(options, prompt)
        except ModelError as error:
            return Finding(subject, "fail", f"{error} {error.detail[:300]}")
        except TimeoutError:
            return Finding(
                subject, "fail", f"No answer in {_MODEL_SECONDS} s. Check its server's address and load."
            )
        if options.name == "watchbill-demo":
            return Finding(
                subject,
                "warn",
                "This is the demo, which has no tools. Set a vendor's key or WATCHBILL_MODEL.",
            )
        return Finding(subject, "ok", "It answers.")

    async with open_models(settings, list(named)) as (models, default):
        return await asyncio.gather(
            *(ask(models, options) for options in ({default.model: default} | named).values())
        )
