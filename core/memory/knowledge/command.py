"""`/ingest`: puts a page or an uploaded file into memory, for those who can see this channel."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from core.base.db import Row
from core.base.errors import RefusalError, UnavailableError, WatchbillError
from core.base.records import load
from core.base.text import counted, inline_code
from core.chat import Attachment
from core.chat.commands import Command, Invocation
from core.chat.reach_store import Reach
from core.content.parsers import MAX_BYTES, extract
from core.content.web import fetch
from core.engine.registry import Registry
from core.memory.consent import require_consent
from core.memory.knowledge import store
from core.memory.knowledge.pages import page_of
from core.memory.knowledge.sync import sync_run
from core.memory.recall import WHOLE_WORKSPACE
from core.runs import store as runs

_NAME_CHARACTERS = 500
_LISTED = 50
_QUOTES = "`\"' "
_JUST_NOW = timedelta(minutes=10)
_RECENT_MESSAGES = 200
_LINKED = re.compile(r"\]\((https?://\S+)\)")
# Slack makes a link of a name like notes.md.
_LINKED_NAME = re.compile(r"\[([\w-]+\.(?:md|py|sh|rs))\]\(http://\1\)")
_ADDRESS = re.compile(r"https?://[^\s<>|`]+")
# How adapters mention an attachment in a message's text.
_FILE_NOTE = re.compile(r"^\[file: .*\]$", re.MULTILINE)


@dataclass(frozen=True)
class _Upload:
    message_id: str
    link: str | None
    files: Sequence[Attachment]


def register(registry: Registry) -> None:
    summary = "Remember a page, or a file from this message or thread"
    registry.add_command(Command("ingest", summary, _ingest, "[URL | FILE | list | sync | remove NAME]"))
    registry.erasers.append(store.erase)


async def _ingest(invocation: Invocation) -> str:
    thread, words = invocation.thread, _FILE_NOTE.sub("", invocation.arguments).strip()
    if words.lower() == "list":
        return await _list(invocation)
    if words.lower() == "sync":
        return await _sync_now(invocation)
    words = _LINKED_NAME.sub(r"\1", words)
    address = _LINKED.search(words) or _ADDRESS.search(words)
    url = address[address.lastindex or 0].partition("#")[0] if address else None
    if words.lower().startswith("remove "):
        return await _remove(invocation, url or words[len("remove ") :].strip(_QUOTES))
    await require_consent(thread, invocation.person)
    if url:
        return await _page(invocation, url)
    upload = await _find_upload(invocation, words.strip(_QUOTES))
    return "\n".join([await _file(invocation, upload, file) for file in upload.files])


async def _page(invocation: Invocation, url: str) -> str:
    await invocation.thread.run.checkpoint()
    try:
        page = await fetch(url, invocation.thread.workspace)
        text = await extract(PurePosixPath(urlsplit(page.url).path).name, page.content_type, page.content)
        return await _keep(invocation, url, url, text)
    except WatchbillError as error:
        raise RefusalError(f"I could not ingest {inline_code(url)}. {error}") from error


async def _file(invocation: Invocation, upload: _Upload, file: Attachment) -> str:
    """Ingest one file, and say how that went. One that cannot be read does not hold up the others."""
    thread = invocation.thread
    try:
        content = await thread.surface.download(
            thread.run.origin.conversation, upload.message_id, file, MAX_BYTES
        )
        return await _keep(
            invocation, file.name, upload.link, await extract(file.name, file.media_type, content)
        )
    except WatchbillError as error:
        return f"I could not ingest {inline_code(file.name)}. {error}"


async def _keep(invocation: Invocation, name: str, link: str | None, text: str) -> str:
    run, origin = invocation.thread.run, invocation.thread.run.origin
    redactor = invocation.thread.redactor
    page = await asyncio.to_thread(page_of, text, link, redactor)
    # Whoever wrote the file must not choose where its citations lead.
    name, page = redactor.redact(name)[:_NAME_CHARACTERS], replace(page, link=link and redactor.redact(link))
    document = store.KnowledgeDocument(
        origin.workspace, origin.audience, name, origin.conversation, origin.requester
    )
    run.stage(*store.put(document, page))
    where = "in this workspace" if await invocation.thread.visibility() == "public" else "here only"
    return f"Ingested {inline_code(name)}, in {counted(len(page.pieces), 'piece')}. I will use it {where}."


async def _find_upload(invocation: Invocation, name: str) -> _Upload:
    """The command's own files, or else the thread's latest."""
    for upload in reversed(await _uploads(invocation)):
        named = [file for file in upload.files if file.name.casefold() == name.casefold()]
        if named or not name or upload.message_id == invocation.call.id:
            return _Upload(upload.message_id, upload.link, named or upload.files)
    raise RefusalError(
        "I see no such file. Give an address that begins with https://, "
        "or mention me with `/ingest` in a message or thread that has the file."
    )


async def _uploads(invocation: Invocation) -> list[_Upload]:
    """List the thread's uploads, oldest first. A command's message is not stored, so the platform is asked for it."""
    thread, call = invocation.thread, invocation.call
    run, origin = thread.run, thread.run.origin
    if not call.in_thread:
        return []
    await run.checkpoint()
    said = list(await thread.surface.read_thread(origin.conversation, call.id))
    if not call.private and all(message.id != call.id for message in said):
        try:
            since, until = run.created_at - _JUST_NOW, run.now() + _JUST_NOW
            recent = await thread.surface.read_channel(origin.audience, since, until, _RECENT_MESSAGES)
        except UnavailableError:
            raise
        except WatchbillError:
            recent = []
        said += [message for message in recent if message.id == call.id]
    stored = await run.db.rows(store.uploads(origin.workspace, origin.conversation))
    return [
        *(
            _Upload(row["platform_id"], row["link"], load(list[Attachment], row["attachments"]))
            for row in stored
        ),
        *(_Upload(message.id, message.link, message.attachments) for message in said if message.attachments),
    ]


async def _list(invocation: Invocation) -> str:
    run, workspace = invocation.thread.run, invocation.thread.workspace
    rows, syncs = await run.db.batch(store.visible(Reach.of(run.origin)), store.syncs(workspace.name))
    if await invocation.thread.visibility() == "shared" and not workspace.config.recall.share_knowledge:
        rows, syncs = [row for row in rows if row["audience"] != WHOLE_WORKSPACE], []
    lines = [f"- {inline_code(row['name'])}" for row in rows[:_LISTED]]
    more = [f"And {len(rows) - _LISTED:,} older ones."] if len(rows) > _LISTED else []
    return "\n".join([*map(_how_it_stands, syncs), *lines, *more]) or "No documents yet."


def _how_it_stands(sync: Row) -> str:
    when = f"synced {sync['synced_at']:%Y-%m-%d %H:%M %Z}" if sync["synced_at"] else "never synced"
    failure = f" The last try failed: {inline_code(sync['failure'], 300)}" if sync["failure"] else ""
    return f"**{sync['name']}**: {counted(sync['documents'], 'document')}, {when}.{failure}"


async def _sync_now(invocation: Invocation) -> str:
    await invocation.require_admin("sync its knowledge")
    run, names = invocation.thread.run, invocation.thread.workspace.config.knowledge
    if not names:
        return "There is nothing under `knowledge` in workspace.yaml. The `knowledge` folder keeps itself in step."
    run.stage(*(runs.start(sync_run(run.origin.workspace, name, run.key)) for name in names))
    return f"Syncing {', '.join(names)}. `/ingest list` shows how it went."


async def _remove(invocation: Invocation, name: str) -> str:
    run = invocation.thread.run
    rows = await run.db.rows(store.visible(Reach.of(run.origin)))
    named = [row for row in rows if row["name"] == name]
    found = min(named, key=lambda row: row["audience"] != run.origin.audience, default=None)
    if found is None:
        raise RefusalError("I have no document of that name. `/ingest list` shows them.")
    if found["audience"] == WHOLE_WORKSPACE:
        raise RefusalError("That comes from the workspace's folder or one of its sources. Delete it there.")
    if not found["requester"]:
        raise RefusalError("That was learned from a thread. `/learned` lists it, and can undo it.")
    if found["requester"] != invocation.person.key:
        await invocation.require_admin("remove someone else's document")
    run.stage(store.remove(store.KnowledgeDocument(run.origin.workspace, found["audience"], found["name"])))
    return f"Removed {inline_code(found['name'])}."
