"""The `search_memory` tool and `/reindex`."""

from datetime import UTC, datetime, timedelta
from functools import partial

from core.chat.commands import Command, Invocation
from core.engine.registry import Registry
from core.engine.tools import Call, Outcome, Tool, ToolError
from core.memory.recall import store
from core.memory.recall.render import listing, sources_of
from core.memory.recall.search import Recall

_CHARACTERS = 1500
_DAY = {"type": "string", "description": "YYYY-MM-DD, inclusive"}
_PARAMETERS = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "minLength": 1},
        "person": {"type": "string", "description": "Who said it"},
        "channel": {"type": "string"},
        "since": _DAY,
        "until": _DAY,
        "limit": {"type": "integer", "minimum": 1, "maximum": 50},
    },
    "required": ["query"],
}


def register(registry: Registry, recall: Recall) -> None:
    about = "Search what the team has said, known facts and documents, by words, ids or meaning."
    search = partial(_search, recall)
    registry.add_tool(Tool("search_memory", about, _PARAMETERS, search, effect="read", group="memory"))
    registry.add_command(Command("reindex", "Embed this workspace's memory again", partial(_reindex, recall)))


def _moment(text: str | None, *, end: bool = False) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        moment += timedelta(days=end and len(text.strip()) <= len("YYYY-MM-DD"))
    except (ValueError, OverflowError):
        raise ToolError(f"{text[:40]!r} is not a date. Write it like 2026-03-01.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


async def _search(recall: Recall, call: Call) -> Outcome:
    origin, arguments = call.thread.run.origin, call.arguments
    options = call.thread.workspace.config.recall
    passages = await recall.search(
        origin.workspace,
        origin.audience,
        arguments["query"],
        limit=int(arguments.get("limit", 15)),
        speaker=arguments.get("person"),
        channel=arguments.get("channel"),
        since=_moment(arguments.get("since")),
        until=_moment(arguments.get("until"), end=True),
        characters=_CHARACTERS,
        shares_knowledge=options.share_knowledge,
    )
    text = listing(passages) or "Nothing found. Try other words, or fewer filters."
    return Outcome(text, sources=sources_of(passages, options, "untrusted"))


async def _reindex(recall: Recall, invocation: Invocation) -> str:
    await invocation.require_admin("reindex its memory")
    run = invocation.thread.run
    if not recall.embedder.is_on:
        return "Embeddings are off (WATCHBILL_EMBEDDER), and the index of words is always up to date."
    if left := (await run.db.rows(store.count_unembedded(run.origin.workspace)))[0]["count"]:
        state = "" if recall.embedder.space else " The embedder has not loaded: see `watchbill doctor`."
        if left > 100 or state:
            return f"Embedding is under way, with {left:,} to go. Recall works meanwhile.{state}"
    run.stage(store.requeue(run.origin.workspace))
    return "Embedding everything again. Recall works meanwhile, and `/reindex` shows how much is left."
