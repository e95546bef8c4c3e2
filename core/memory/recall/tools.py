"""The tools `search_memory` and `read_source`."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from core.base.records import load
from core.engine import source_store
from core.engine.citations import HOW_TO_CITE
from core.engine.registry import Registry
from core.engine.tools import Call, Outcome, Tool, ToolError
from core.memory.recall import search_store
from core.memory.recall.render import READ_SOURCE, for_model, source_of
from core.memory.recall.search import Recall
from core.memory.recall.store import Passage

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
_READ_CHARACTERS = 6000
_READ_PARAMETERS = {
    "type": "object",
    "properties": {
        "number": {"type": "integer", "minimum": 1},
        "start": {"type": "integer", "minimum": 0, "description": "The character to begin at"},
    },
    "required": ["number"],
}


def register(registry: Registry, recall: Recall) -> None:
    about = (
        f"Search what the team has said, known facts and documents, by words, ids or meaning. {HOW_TO_CITE}"
    )
    search = partial(_search, recall)
    registry.add_tool(Tool("search_memory", about, _PARAMETERS, search, effect="read", group="memory"))
    # An agent that is shown only part of something can read on, whatever its `tools` say.
    about = "Read all of a numbered source, of which you were shown a part."
    read_on = Tool(
        READ_SOURCE, about, _READ_PARAMETERS, _read_source, effect="read", group=READ_SOURCE, deferred=True
    )
    registry.implicit_tools.append(lambda *_: [read_on])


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
    arguments = call.arguments
    scope = replace(
        search_store.SearchScope.of(call.thread),
        speaker=arguments.get("person"),
        channel=arguments.get("channel"),
        since=_moment(arguments.get("since")),
        until=_moment(arguments.get("until"), end=True),
    )
    passages = await recall.search(
        scope, arguments["query"], limit=int(arguments.get("limit", 15)), characters=_CHARACTERS
    )
    found = await for_model(
        call.thread,
        [replace(one, is_part=one.is_part or one.kind == "document") for one in passages],
        "untrusted",
    )
    return Outcome(found.text or "Nothing found. Try other words, or fewer filters.", sources=found.sources)


async def _read_source(call: Call) -> Outcome:
    run, options = call.thread.run, call.thread.workspace.config.recall
    number, start = int(call.arguments["number"]), int(call.arguments.get("start", 0))
    locators = {row["number"]: row["locator"] for row in await run.db.rows(source_store.numbered(run.origin))}
    scope = search_store.SearchScope.of(call.thread)
    is_recalled = locators.get(number, "").startswith(("document ", "passage "))
    if not (is_recalled and (row := await run.db.row(search_store.whole(scope, locators[number])))):
        raise ToolError(f"Memory has no source {number}, or no longer has it.")
    whole, end = load(Passage, row), start + _READ_CHARACTERS
    part = replace(whole, text=whole.text[start:end])
    rest = (
        f"That is up to character {end} of {len(whole.text)}. Go on with start={end}."
        if end < len(whole.text)
        else "That is the end."
    )
    return Outcome(f"[{number}]\n{part.text}\n({rest})", sources=(source_of(part, options, "untrusted"),))
