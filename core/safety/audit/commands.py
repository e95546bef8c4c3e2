"""The `audit` chat command."""

import re
from functools import partial

from core.base.errors import RefusalError
from core.base.text import code_block
from core.chat.commands import Command, Invocation
from core.engine.registry import Registry
from core.runs import store as runs
from core.safety.audit.check import AUDIT_CHECK, AuditCheckKind, check_state, new_check
from core.safety.audit.entries import Audit
from core.safety.audit.search import latest, line
from core.safety.audit.store import Filter

USUAL_ENTRIES = 10
MOST_ENTRIES = 50


def register(registry: Registry, audit: Audit) -> None:
    handler = partial(_audit, audit)
    registry.add_command(
        Command("audit", "Show the latest audit entries, or verify them (admins)", handler, "[N | verify]")
    )
    registry.add_run_kind(AUDIT_CHECK, AuditCheckKind())


async def _audit(audit: Audit, invocation: Invocation) -> str:
    await invocation.require_admin("read the audit")
    if invocation.arguments.strip().lower() == "verify":
        return await _verify(audit, invocation)
    count = invocation.arguments.strip() or str(USUAL_ENTRIES)
    if not re.fullmatch(r"[0-9]{1,9}", count) or not 1 <= int(count) <= MOST_ENTRIES:
        raise RefusalError(f"Give a number from 1 to {MOST_ENTRIES}. For more, run `watchbill audit`.")
    run = invocation.thread.run
    rows = await latest(run.db, Filter([run.origin.workspace], visible_in=run.origin.audience), int(count))
    if not rows:
        return "The audit has no entries that can be shown here."
    return code_block("\n".join(map(line, rows)))


async def _verify(audit: Audit, invocation: Invocation) -> str:
    """The chain runs through all workspaces, so an admin is told only whether it holds."""
    run = invocation.thread.run
    state = await check_state(run.db)
    if not state.is_under_way:
        run.stage(runs.start(new_check()))
        audit.note(run, "audit.verify", "the whole chain")
    said = "A worker is checking the chain. The result shows on the console's Audit page, and here next time."
    if state.result and (state.result.intact or state.result.broken):
        found = (
            "intact" if state.result.intact else "**broken**, and `watchbill audit verify` names the entry"
        )
        said += f" At {state.at:%Y-%m-%d %H:%M %Z} it was {found}."
    return said
