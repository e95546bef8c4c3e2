"""Important findings as facts in the workspace's memory."""

from collections.abc import Sequence

from core.base.db import Database, Sql
from core.chat import store as chat_store
from core.chat.reach_store import Reach
from core.coding.review.findings import ROLE, ReviewFinding
from core.memory import fact_store
from core.memory.recall.store import COMMAND_LINE
from core.runs import NO_SURFACE, Origin
from core.workspaces.secrets import Redactor


def at_command_line(workspace: str) -> tuple[Origin, Sql]:
    """The origin of facts from the command line, with the statement that must come before them."""
    channel = chat_store.add_private_channel(COMMAND_LINE)
    return Origin(workspace, COMMAND_LINE, NO_SURFACE, COMMAND_LINE, ROLE), channel


async def remember(
    db: Database, origin: Origin, redactor: Redactor, subject: str, findings: Sequence[ReviewFinding]
) -> list[Sql]:
    """The statements that add those which are not known yet."""
    texts = [redactor.redact(f"Important review finding in {subject}, {finding}") for finding in findings]
    statements = []
    for text in dict.fromkeys(text[: fact_store.MOST_CHARACTERS] for text in texts):
        if not await db.row(fact_store.worded(Reach.of(origin), text)):
            fact = fact_store.Fact(await fact_store.new_id(db), text, origin.requester, ROLE)
            statements += [*fact_store.add(origin, fact), fact_store.told_by_command(origin, fact.id)]
    return statements
