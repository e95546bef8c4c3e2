"""What can be done from the console. Each action stores a command of the chat, as a press on a button does."""

import hashlib
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from core.base.concurrency import KeyedLocks
from core.base.db import Database
from core.base.errors import RefusalError
from core.base.records import load
from core.chat import ON_PAGE, Card, Channel, Chat, CommandCall, Inbox, top_of
from core.chat import store as chat_store
from core.chat.commands.kind import CommandAnswer
from core.chat.reach_store import Reach, channels_of
from core.evals.save import SAVED, SavedCase
from core.ops.console import store
from core.ops.run_list.detail import borrows_unreadable
from core.ops.viewer import Viewer
from core.runs import NO_SURFACE, Origin
from core.safety.approvals import store as approvals
from core.safety.audit import Audit

Fields = Mapping[str, str]
_WORDLESS = ("stop", "permissions", "audit")
"""These commands' answers hold nothing from their channel, so they may run in one that the viewer cannot read."""


@dataclass(frozen=True)
class Outcome:
    command: str
    is_finished: bool
    markdown: str = ""
    """The command's answer."""
    is_refused: bool = False
    case: SavedCase | None = None
    waits_for_card: bool = False


@dataclass(frozen=True)
class Actions:
    chat: Chat
    inbox: Inbox
    audit: Audit
    _starting: KeyedLocks = field(default_factory=KeyedLocks)

    async def start(self, viewer: Viewer, name: str, fields: Fields, form_id: str) -> str:
        """Start an action, and return its id. The same form with the same fields starts nothing new."""
        if name not in ACTIONS:
            raise RefusalError("The console has no such action.")
        asked = repr((viewer.key, form_id, name, sorted(fields.items())))
        action_id = hashlib.sha256(asked.encode()).hexdigest()[:32]
        async with self._starting[action_id]:
            if await self.outcome(viewer, action_id):
                return action_id
            place, line = await ACTIONS[name](viewer, fields)
            channel = await self._channel(viewer, place, line)
            # First, so that no crash leaves an action out of the audit. Stop and Retry add no entry of their own.
            about = [f"{key} {fields[key][:18]}" for key in ("run", "fact", "grant") if key in fields]
            details = ", ".join([name, *about])
            await viewer.db.batch(
                self.audit.entry("console.action", details, user=viewer.key, workspace=place.workspace)
            )
            call = CommandCall(
                action_id, channel, place.conversation, viewer.key, line, reply_route=ON_PAGE, pressed=True
            )
            await self.inbox.command(call, key=_run_key(action_id))
        return action_id

    async def _channel(self, viewer: Viewer, place: Origin, line: str) -> Channel:
        if line.split()[0] not in _WORDLESS and not await viewer.readable([place.audience]):
            raise RefusalError("That is in a channel that you cannot read here. Do it in the chat.")
        row = await viewer.db.row(chat_store.channels([place.audience]))
        surface = place.surface or self.chat.surface_of(place.audience)
        if row is None or not surface:
            raise RefusalError("That belongs to no chat that is connected, so no command can reach it.")
        if viewer.origin and viewer.origin.surface != surface:
            raise RefusalError("That is on another platform. Sign in from there, with `/console`.")
        # It says nothing new of the channel, so what is stored stays.
        return Channel(row["key"], surface, row["realm"], row["seen_at"], workspace=place.workspace)

    async def outcome(self, viewer: Viewer, action_id: str) -> Outcome | None:
        """What came of one of the viewer's own actions. None if there is none, or they may no longer read it."""
        row = await viewer.db.row(store.action(_run_key(action_id), viewer.key, viewer.workspace_names))
        if row is None or row["input"] is None:
            return None
        command, journal = row["input"]["line"].split()[0], row["journal"] or {}
        if command not in _WORDLESS and not await viewer.readable([row["audience"]]):
            return None
        if "answer" not in journal:
            if row["finished_at"]:
                return Outcome(
                    command, True, f"It did not finish. Run {row['id']} says why.", is_refused=True
                )
            return Outcome(command, is_finished=False, waits_for_card=row["has_children"])
        answer = load(CommandAnswer, journal["answer"])
        text = (
            answer.output.title
            if isinstance(answer.output, Card)
            else answer.output and answer.output.markdown
        )
        case = load(SavedCase, journal[SAVED]) if SAVED in journal else None
        return Outcome(command, True, text or "", answer.is_refusal, case)


async def retry_command(db: Database, run_id: int) -> str | None:
    """The command behind the Retry button that a run shows, if it shows one."""
    contents = [row["content"] for row in await db.rows(chat_store.outbox(run_id))]
    buttons = [button for card in contents if isinstance(card, dict) for button in card.get("buttons", ())]
    is_retry = re.compile(rf"(workflow )?retry {run_id}\b").match
    return next((button["command"] for button in buttons if is_retry(button["command"])), None)


async def _stop(viewer: Viewer, fields: Fields) -> tuple[Origin, str]:
    run_id, origin = await _run(viewer, fields)
    return origin, f"stop {run_id}"


async def _retry(viewer: Viewer, fields: Fields) -> tuple[Origin, str]:
    run_id, origin = await _run(viewer, fields)
    if line := await retry_command(viewer.db, run_id):
        return origin, line
    raise RefusalError("That run does not wait for a retry. Ask again in its thread for a new answer.")


async def _save_case(viewer: Viewer, fields: Fields) -> tuple[Origin, str]:
    run_id, origin = await _run(viewer, fields)
    if await borrows_unreadable(viewer, run_id):
        raise RefusalError(
            "That run drew on a channel that you cannot read here, so its case might quote it."
        )
    name = "-".join(re.findall(r"\w+", fields.get("name", "")))[:64] or f"run-{run_id}"
    return origin, " ".join(["eval save", name, f"run {run_id}", *fields.get("right", "").split()])


async def _remove_fact(viewer: Viewer, fields: Fields) -> tuple[Origin, str]:
    fact = _number(fields, "fact")
    row = await viewer.db.row(store.fact_origin(fact, viewer.workspace_names))
    if row is None:
        raise RefusalError("Your workspaces have no such fact. It may have been removed already.")
    return _top(row["workspace"], row["audience"]), f"memory remove {fact}"


async def _revoke_grant(viewer: Viewer, fields: Fields) -> tuple[Origin, str]:
    workspace = fields.get("workspace", "")
    reach = Reach([workspace] if workspace in viewer.workspace_names else [])
    if not (grant := await viewer.db.row(approvals.grants(reach, 1, only=fields.get("grant", "")))):
        raise RefusalError("Your workspaces have no such grant. It may have been revoked already.")
    return await _anywhere_in(viewer, [workspace], grant["audience"]), f"permissions revoke {grant['id']}"


async def _verify_audit(viewer: Viewer, _: Fields) -> tuple[Origin, str]:
    return await _anywhere_in(viewer, viewer.workspace_names), "audit verify"


async def _anywhere_in(viewer: Viewer, workspaces: list[str], preferred: str = "") -> Origin:
    """A place for a command that any channel takes.

    It is one that the viewer can read, if there is any, since the command's audit entry can be read only there.
    """
    used = [(row["workspace"], row["key"]) for row in await viewer.db.rows(channels_of(workspaces))]
    readable = await viewer.readable(key for _, key in used)
    # The operator reads terminals too, but one that is closed takes no command.
    places = [place for place in used if place[1] in readable and not place[1].startswith("terminal:")]
    if places:
        return _top(*min(places, key=lambda place: place[1] != preferred))
    if not (audience := viewer.origin.audience if viewer.origin else preferred):
        raise RefusalError("The bot has no public channel yet. Use the `watchbill` command for that.")
    return _top(workspaces[0], audience)


ACTIONS: Mapping[str, Callable[[Viewer, Fields], Awaitable[tuple[Origin, str]]]] = {
    "stop": _stop,
    "retry": _retry,
    "save-case": _save_case,
    "remove-fact": _remove_fact,
    "revoke-grant": _revoke_grant,
    "verify-audit": _verify_audit,
}
"""Each finds where its command is to run, and writes the command."""


async def _run(viewer: Viewer, fields: Fields) -> tuple[int, Origin]:
    run_id = _number(fields, "run")
    if row := await viewer.db.row(store.run_origin(run_id, viewer.workspace_names)):
        origin = load(Origin, row)
        return run_id, replace(origin, conversation=origin.conversation or top_of(origin.audience))
    raise RefusalError("Your workspaces have no run with that number.")


def _number(fields: Fields, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", fields.get(name, "")):
        raise RefusalError(f"The form names no {name}. Reload its page, and try again.")
    return int(fields[name])


def _top(workspace: str, audience: str) -> Origin:
    return Origin(workspace, audience, NO_SURFACE, top_of(audience), "")


def _run_key(action_id: str) -> str:
    return f"console:{action_id}"
