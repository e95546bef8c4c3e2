"""The tools of the group `artifacts`, and `/artifacts`."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from core.base.db import Row
from core.chat import Card
from core.chat.commands import Command, Invocation
from core.content.artifacts import files, store
from core.content.artifacts.parsing import Parser
from core.content.artifacts.previews import GROUP, READ, heading, matches, page
from core.content.artifacts.store import Artifact
from core.content.parsers import format_of
from core.engine.tools import Call, Outcome, Tool, ToolError

_LISTED, _LISTED_ON_A_CARD, _CARD_LINE = 20, 12, 120
_TEXT = {"type": "string"}


@dataclass(frozen=True)
class ArtifactTools:
    parser: Parser

    def all(self) -> list[Tool]:
        """List the tools. Posting a file in the thread counts as reading, as a reply does."""
        sought = {"type": "string", "maxLength": 200}
        listing = {"query": sought, "kind": {**_TEXT, "description": "upload, page, file, output or search"}}
        reading = {"id": _TEXT, "start": {"type": "integer", "minimum": 0}, "find": sought}
        return [
            Tool(
                "list_artifacts",
                "List the documents, pages and files that were read or made earlier, by words in them.",
                {"type": "object", "properties": listing},
                _list,
                "read",
                group=GROUP,
            ),
            Tool(
                READ,
                "Read an artifact from the character `start`, or `find` a phrase in it.",
                {"type": "object", "properties": reading, "required": ["id"]},
                self._read,
                "read",
                group=GROUP,
            ),
            Tool(
                "send_artifact",
                "Post a file in this thread: a `name` with the `text` that you write, or an artifact by `id`.",
                {"type": "object", "properties": {"name": _TEXT, "text": _TEXT, "id": _TEXT}},
                self._send,
                "read",
                trust=None,
                group=GROUP,
            ),
        ]

    async def _read(self, call: Call) -> Outcome | str:
        artifact, start = await _named(call), int(call.arguments.get("start", 0))
        if artifact.text is None and artifact.content:
            if format_of(artifact.name, "", artifact.content) == "image":
                return Outcome(heading(artifact), images=(await self.parser.image(artifact.content),))
            text = await self.parser.text(artifact.name, "", artifact.content)
            call.thread.run.stage(store.note_text(artifact.id, text))
            artifact = replace(artifact, text=text)
        if start and start >= (length := len(artifact.text or "")):
            raise ToolError(f"It has only {length} characters.")
        if sought := call.arguments.get("find", "").strip():
            return await asyncio.to_thread(matches, artifact, sought, start)
        return page(artifact, start)

    async def _send(self, call: Call) -> str:
        name, text, known = (call.arguments.get(key) for key in ("name", "text", "id"))
        if known and not text:
            artifact = await _named(call)
            artifact = replace(artifact, name=_name_as_sent(artifact))
            await files.post(call, artifact)
            return f"Posted {artifact.name} in the thread."
        if known or not (name and text):
            raise ToolError("Give either `name` and `text`, or `id`.")
        if format_of(name, "", b"") in ("pdf", "zip", "image"):
            raise ToolError(
                f"Text saved as {name} would not open. Use a format such as .md, .csv, .html or .svg."
            )
        source = f"text that {call.agent.name} wrote for {call.person.name}"
        sent = await files.send(call, name, text.encode(errors="replace"), source, self.parser.redactor)
        return f"Posted it in the thread. It is artifact {sent}."


def _name_as_sent(artifact: Artifact) -> str:
    """The file name under which an artifact is posted. Of a document, only the Markdown was kept."""
    is_as_named = format_of(artifact.name, "", b"") == "text" and PurePosixPath(artifact.name).suffix
    was_read = artifact.kind in (store.PAGE, store.SEARCH) or (
        artifact.kind == store.UPLOAD and not is_as_named
    )
    return f"{artifact.name}.md" if was_read else artifact.name


async def _named(call: Call) -> Artifact:
    run = call.thread.run
    if row := await run.db.row(store.find(run.origin, call.arguments["id"].strip())):
        return Artifact(**row)
    raise ToolError("There is no artifact with that id here. It may have been deleted. Try list_artifacts.")


def _line(row: Row) -> str:
    source = " ".join(row["source"][:150].split())
    return f"{row['id']}  {row['created_at']:%Y-%m-%d %H:%M %Z}  {row['kind']}  {row['name']}, from {source}"


async def _list(call: Call) -> str:
    run, query, kind = call.thread.run, call.arguments.get("query", ""), call.arguments.get("kind") or None
    rows = await run.db.rows(store.search(run.origin, query, kind, _LISTED + 1))
    more = ["There are more. Narrow the query."] if len(rows) > _LISTED else []
    return "\n".join([*map(_line, rows[:_LISTED]), *more]) or "None found. Try fewer words, or no kind."


async def _show(invocation: Invocation) -> Card | str:
    run = invocation.thread.run
    rows = await run.db.rows(store.search(run.origin, invocation.arguments, None, _LISTED_ON_A_CARD + 1))
    if not rows:
        return (
            "No artifacts match that." if invocation.arguments else "Nothing has been read or made here yet."
        )
    more = "There are more. Add words to narrow the list." if len(rows) > _LISTED_ON_A_CARD else ""
    return Card(
        "Artifacts", more, verbatim="\n".join(_line(row)[:_CARD_LINE] for row in rows[:_LISTED_ON_A_CARD])
    )


COMMAND = Command("artifacts", "List the documents, pages and files that I have kept", _show, "[WORDS]")
