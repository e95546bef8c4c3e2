"""Checks the chain as a run, so that nobody need wait for it: a million entries take most of a minute."""

from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from core.base.db import Database
from core.base.records import load
from core.runs import Ending, NewRun, Origin, Run
from core.runs import store as runs
from core.safety.audit import store
from core.safety.audit.chain import BrokenChainError, ChainCheck, verify

AUDIT_CHECK = "audit-check"
# The chain runs through all workspaces, so the run belongs to none.
_ORIGIN = Origin("*", "", "", AUDIT_CHECK, "")


@dataclass(frozen=True)
class CheckResult:
    """With neither field, the check itself failed."""

    intact: ChainCheck | None = None
    broken: str = ""


@dataclass(frozen=True)
class CheckState:
    is_under_way: bool
    result: CheckResult | None
    """Of the latest check that has ended."""
    at: datetime | None


def new_check() -> NewRun:
    return NewRun(f"{AUDIT_CHECK}:{uuid4()}", AUDIT_CHECK, _ORIGIN, None, lane=AUDIT_CHECK)


async def check_state(db: Database) -> CheckState:
    under_way, ended = await db.batch(runs.open_in(_ORIGIN), store.last_check(AUDIT_CHECK))
    if not ended:
        return CheckState(bool(under_way), None, None)
    return CheckState(bool(under_way), load(CheckResult, ended[0]["result"] or {}), ended[0]["finished_at"])


class AuditCheckKind:
    async def advance(self, run: Run) -> CheckResult:
        try:
            return CheckResult(intact=await verify(run.db))
        except BrokenChainError as error:
            return CheckResult(broken=str(error))

    async def wind_up(self, run: Run, ending: Ending) -> None:
        """Do nothing: a run without a result stands for a check that failed."""
