"""The `audit` chat command."""

import re

from core.base.errors import RefusalError
from core.base.text import code_block
from core.chat.commands import Command, Invocation
from core.engine.registry import Registry
from core.safety.audit.check import AUDIT_CHECK, AuditCheckKind
from core.safety.audit.search import latest, line
from core.safety.audit.store import Filter

USUAL_ENTRIES = 10
MOST_ENTRIES = 50


def register(registry: Registry) -> None:
    registry.add_command(Command("audit", "Show the latest audit entries (admins)", audit, "[N]"))
    registry.add_run_kind(AUDIT_CHECK, AuditCheckKind())


async def audit(invocation: Invocation) -> str:
    await invocation.require_admin("read the audit")
    count = invocation.arguments.strip() or str(USUAL_ENTRIES)
    if not re.fullmatch(r"[0-9]{1,9}", count) or not 1 <= int(count) <= MOST_ENTRIES:
        raise RefusalError(f"Give a number from 1 to {MOST_ENTRIES}. For more, run `watchbill audit`.")
    run = invocation.thread.run
    rows = await latest(run.db, Filter([run.origin.workspace], visible_in=run.origin.audience), int(count))
    if not rows:
        return "The audit has no entries that can be shown here."
    return code_block("\n".join(map(line, rows)))
