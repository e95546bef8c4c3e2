"""The start of a turn: which messages it takes in, and which agent answers them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from core.base.db import Row
from core.base.records import dump, load
from core.chat import Attachment, Person, Request, Thread, access_store
from core.chat import store as chat
from core.engine.agents import history, store, thread_context
from core.engine.agents.opening import Opening, compose_opening, from_hooks
from core.engine.agents.routing import Router, named_agent
from core.engine.agents.silence import OVERHEARD, is_overheard
from core.engine.registry import AgentContext, AttachmentContents, History, Registry, RequestMessage
from core.runs import store as runs
from core.workspaces import Agent

MAX_EARLIER_FILES = 20
"""How many files a turn fetches from messages before its own. The model is told the names of the others."""

_HOUSE_RULES = (
    "You are in a team chat, where each message begins with its speaker's name. "
    "Answer the latest in Markdown."
)


class StoredRequest(NamedTuple):
    """What is stored about a turn as it begins."""

    request: Row | None
    """Its message, unless that has been deleted."""
    conversations: list[Row]
    messages: list[Row]
    """The requester's messages that no turn has taken in."""
    behind: list[Row]
    """The requester's turns that are queued behind this one."""
    situation: Row
    """What decides whether the requester is answered."""


@dataclass(frozen=True)
class TurnStarter:
    registry: Registry
    router: Router

    async def look(self, thread: Thread) -> StoredRequest:
        """Read in one round trip what `Thread.requester` and `open` need."""
        run, origin = thread.run, thread.run.origin
        conversations, messages, behind, [situation] = await self.registry.look_up(
            thread,
            chat.conversation(origin),
            store.requests(run),
            runs.unstarted_behind(run.id, run.lane, origin.requester),
            access_store.situation(origin, origin.requester),
        )
        own = next((row for row in messages if row["run_key"] == run.key), None)
        return StoredRequest(own, conversations, messages, behind, situation)

    async def open(
        self, thread: Thread, person: Person, found: StoredRequest
    ) -> tuple[Opening, History] | None:
        """Journal the opening, and return it with its history. None if the message has been deleted."""
        run, origin = thread.run, thread.run.origin
        request = load(Request, run.input)
        own, conversations, messages, behind, _ = found
        if own is None:
            return None
        current, settings = conversations[0]["agent"], conversations[0]["settings"]
        unread = (
            []
            if request.starts_thread
            else await _catch_up(thread, request, own, settings.get("read", False))
        )
        follows_on = request.follows_on or settings.get("follows_on", False)
        earlier = await run.db.rows(store.earlier_turns(run)) if follows_on else []
        # A model must not see a request before the hooks that may block it.
        agent = await self.router.route(
            thread,
            own["text"],
            current,
            classify=not thread.workspace.screens_requests,
            recent=thread_context.recent_agent(run, earlier),
        )
        more = _steering(thread, agent, messages, behind)
        agent_context = AgentContext(
            thread, person, agent, "\n".join(row["text"] for row, _ in [(own, 0), *more])
        )
        if own["speaker"] == store.NOTICE_SPEAKER and own["seen"]:
            agent_context = replace(agent_context, event=own["seen"]["text"])
        notes = await self.registry.screen(agent_context)
        await self._read_attachments(agent_context, [*unread, own])
        past = History()
        if not request.starts_thread:
            await run.checkpoint()
            past = await self.registry.memory.load_history(thread)
        tokens_before = run.tokens
        opening = await compose_opening(
            self.registry,
            agent_context,
            _HOUSE_RULES,
            RequestMessage(own["id"], history.spoken(own), history.images(own), own["edits"]),
            past=past,
            place=request.place,
            notes=[*from_hooks(notes), *([thread_context.told(earlier)] if earlier else [])],
            message_id=own["platform_id"],
            already_read=[file["id"] for file in own["attachments"] or ()],
        )
        if run.tokens > tokens_before and past.bookmark:
            # A model has read the thread for this request. That takes long enough for messages to be deleted.
            past = await self.registry.memory.load_history(thread, past.bookmark)
        opening = replace(
            opening,
            remark=OVERHEARD if request.overheard else "",
            requests=(*opening.requests, *_absorb(thread, more)),
            loaded=tuple(settings.get("loaded", ())),
            model=settings.get("model"),
        )
        run.record("opening", opening)
        run.stage(
            chat.update_conversation(
                origin, agent.name, {"read": True} | ({"follows_on": True} if follows_on else {})
            ),
            *(store.take_in(origin, said.id) for said in opening.requests),
        )
        return opening, past

    async def steer(self, thread: Thread, agent: Agent) -> list[RequestMessage]:
        """Take over what the requester has written since. The caller journals it before the next checkpoint."""
        return _absorb(thread, await _queued(thread, agent))

    async def has_steering(self, thread: Thread, agent: Agent) -> bool:
        return any(row["speaker"] != store.NOTICE_SPEAKER for row, _ in await _queued(thread, agent))

    async def _read_attachments(self, agent_context: AgentContext, rows: Sequence[Row]) -> None:
        for row in rows:
            if row["attachments"] and not row["seen"] and (read := self.registry.attachment_reader):
                row["seen"] = dump(
                    await read(agent_context, row["platform_id"], load(list[Attachment], row["attachments"]))
                )
                agent_context.thread.run.stage(store.note_seen(row["id"], row["seen"]))


async def _catch_up(thread: Thread, request: Request, own: Row, read_before: bool) -> list[Row]:
    """Take in the thread's earlier messages, and return those whose attachments are still to be read."""
    run, origin = thread.run, thread.run.origin
    if not read_before and own["speaker"] != store.NOTICE_SPEAKER:
        earlier = await thread.surface.read_thread(origin.conversation, request.message_id)
        for message in earlier:
            run.stage(chat.add_message(origin.workspace, message.redacted(thread.redactor.redact)))
    run.stage(store.take_in_asides(origin, own["id"]))
    await run.checkpoint()
    return _within_limit(thread, await run.db.rows(store.unread_attachments(origin)))


def _within_limit(thread: Thread, unread: Sequence[Row]) -> list[Row]:
    """Return the messages whose files are fetched, oldest first, and note on the others that theirs were not."""
    fetched, room = [], MAX_EARLIER_FILES
    for row in unread:
        if len(row["attachments"]) <= room:
            fetched.append(row)
            room -= len(row["attachments"])
            continue
        names = thread.redactor.redact(", ".join(file["name"] for file in row["attachments"]))
        note = (
            f"[Not fetched, as only {MAX_EARLIER_FILES} earlier files are: {names}. "
            "If they matter, say so, and ask for them to be uploaded again.]"
        )
        thread.run.stage(store.note_seen(row["id"], dump(AttachmentContents(note))))
    return sorted(fetched, key=lambda row: row["position"])


async def _queued(thread: Thread, agent: Agent) -> list[tuple[Row, int]]:
    run = thread.run
    messages, behind = await run.db.batch(
        store.requests(run), runs.unstarted_behind(run.id, run.lane, run.origin.requester)
    )
    return _steering(thread, agent, messages, behind)


def _steering(
    thread: Thread, agent: Agent, messages: Sequence[Row], behind: Sequence[Row]
) -> list[tuple[Row, int]]:
    """The messages that join this turn, each with its queued run. One with files, or for another agent, does not."""
    if thread.workspace.screens_requests:
        return []
    # A turn that may stay silent takes on nothing that is owed an answer.
    may_stay_silent = is_overheard(thread.run)
    queued = {row["key"]: row["id"] for row in behind if not may_stay_silent or row["input"].get("overheard")}
    return [
        (row, queued[row["run_key"]])
        for row in messages
        if row["run_key"] in queued
        and not row["attachments"]
        and named_agent(thread.workspace, row["text"]) in (None, agent)
    ]


def _absorb(thread: Thread, steering: Sequence[tuple[Row, int]]) -> list[RequestMessage]:
    thread.run.stage(*(runs.finish(run_id, "done", {"joined": thread.run.id}) for _, run_id in steering))
    return [RequestMessage(row["id"], history.spoken(row), edits=row["edits"]) for row, _ in steering]
