"""`/resume`: the latest conversations, with links. Their titles are written when first listed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from core.base.concurrency import together
from core.base.db import Row
from core.base.errors import RefusalError
from core.base.text import escape_markdown
from core.chat.commands import Invocation
from core.engine.usage import Meter
from core.memory import history_store
from core.memory.writer import MemoryWriter
from core.models import ModelError

log = logging.getLogger(__name__)

_TITLE_CHARACTERS = 80
_TASK = (
    "Give each numbered conversation a title of at most eight words, in its own language. "
    'Reply with JSON only: {"1": "title", ...}.'
)


@dataclass(frozen=True)
class Resume:
    meter: Meter

    async def __call__(self, invocation: Invocation) -> str:
        run = invocation.thread.run
        rows = await run.db.rows(history_store.latest_conversations(run.origin))
        if not rows:
            return "There is no conversation yet that can be shown here."
        untitled = [row for row in rows if row["said"] and not row["title"]]
        writer = MemoryWriter(self.meter, invocation.thread)
        # A call for each audience, so that no word of one can stray into the title of another.
        await together(
            *(
                _entitle(writer, [row for row in untitled if row["audience"] == audience])
                for audience in {row["audience"] for row in untitled}
            )
        )
        return "\n".join(["The latest conversations. Write in one to go on with it.", "", *map(_line, rows)])


async def _entitle(writer: MemoryWriter, rows: Sequence[Row]) -> None:
    run = writer.scope.run
    numbered = {str(number): row for number, row in enumerate(rows, 1)}
    material = [f"{n}. {' / '.join(said['text'] for said in row['said'])}" for n, row in numbered.items()]
    try:
        titles = await writer.write_json(_TASK, "\n\n".join(material), dict[str, str])
    except (ModelError, RefusalError) as error:
        log.warning("Run %d: opening words stand in for titles: %s", run.id, error)
        return
    for number, row in numbered.items():
        row["title"] = titles.get(number, "").strip()[:_TITLE_CHARACTERS]
        if row["title"]:
            run.stage(history_store.add_title(run.origin.workspace, row))


def _line(row: Row) -> str:
    title = escape_markdown(row["title"] or row["opening"][:_TITLE_CHARACTERS]) or "Untitled"
    place = f"#{escape_markdown(row['name'])}, " if row["name"] and row["visibility"] != "direct" else ""
    linked = f"[{title}]({row['link']})" if row["link"] else title
    return f"- {linked} ({place}{row['active_at']:%Y-%m-%d})"
