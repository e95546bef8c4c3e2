"""`/trace`."""

import asyncio
import re
from dataclasses import dataclass

from core.base.errors import RefusalError
from core.base.text import code_block, counted
from core.chat import COMMAND, TURN, Reply
from core.chat.commands import Command, Invocation
from core.chat.flood_control import NOTICE
from core.engine.registry import Registry
from core.ops import store as ops_store
from core.ops.telemetry import grounds, grounds_text, outline
from core.runs.types import FIRING
from core.safety.audit import Audit

MAX_LINES = 80
PAGE_CHARACTERS = 7000
"""One private message in Slack, and about four in Discord."""
_TYPED = re.compile(
    rf"""(?P<prompt>prompt\b)? \s* (?: {outline.NUMBER} )?
    (?(prompt) (?: \s*call\s+(?P<call>[1-9][0-9]{{0,5}}) )? (?: \s*page\s+(?P<page>[1-9][0-9]{{0,5}}) )? )""",
    re.VERBOSE | re.IGNORECASE,
)
_NO_SUCH_RUN = "I have no run with that number that this channel may see."


def register(registry: Registry, audit: Audit) -> None:
    summary = "Show what a run did and what it cost or, to admins, its prompt"
    registry.add_command(Command("trace", summary, Trace(registry, audit), "[prompt] [RUN]"))


@dataclass(frozen=True)
class Trace:
    registry: Registry
    audit: Audit

    async def __call__(self, invocation: Invocation) -> str | None:
        if not (typed := _TYPED.fullmatch(" ".join(invocation.arguments.split()))):
            raise RefusalError(
                "Write `/trace` for this thread's last run, or `/trace 123` for another. "
                "`/trace prompt` and `/trace prompt 123` show what the model got."
            )
        if not typed["prompt"]:
            return await _outline(invocation, await _wanted(invocation, typed["run"], [COMMAND, NOTICE]))
        await invocation.require_admin("read a prompt")
        without_agent = [kind for kind in self.registry.run_kinds if kind not in (TURN, FIRING)]
        run_id = await _wanted(invocation, typed["run"], without_agent)
        await self._tell_prompt(invocation, run_id, int(typed["call"] or 0), int(typed["page"] or 1))
        return None

    async def _tell_prompt(self, invocation: Invocation, run_id: int, call: int, page: int) -> None:
        """Tell it at once. As a command's answer it would be stored, and public if the command was."""
        thread, run = invocation.thread, invocation.thread.run
        if (found := await grounds.read(run.db, thread.redactor, run_id, run.origin, call)) is None:
            raise RefusalError(_NO_SUCH_RUN)
        pages = await asyncio.to_thread(
            lambda: grounds_text.pages(grounds_text.lines(found), PAGE_CHARACTERS)
        )
        if page > len(pages):
            raise RefusalError(f"That prompt has {counted(len(pages), 'page')}.")
        remarks = []
        if found.versions and found.versions[-1].configuration != thread.workspace.digest:
            remarks.append(f"The configuration has changed since, to {thread.workspace.digest}.")
        if len(pages) > 1:
            remarks.append(f"Page {page} of {len(pages)}.")
        if page < len(pages):
            remarks.append(f"Next: `/trace prompt {run_id}{f' call {call}' * bool(call)} page {page + 1}`")
        self.audit.note(run, grounds.AUDITED_AS, f"run {run_id}, page {page}")
        shown = "\n".join([code_block(pages[page - 1]), " ".join(remarks)]).rstrip()
        await thread.tell(Reply(shown), invocation.call.reply_route)


async def _outline(invocation: Invocation, run_id: int) -> str:
    run = invocation.thread.run
    if (found := await outline.read(run.db, run_id, run.origin)) is None:
        raise RefusalError(_NO_SUCH_RUN)
    lines = outline.lines(found)
    if (extra := len(lines) - MAX_LINES) > 1:
        half = MAX_LINES // 2
        lines[half:-half] = [f"… {extra:,} more lines, which `watchbill runs show {found.id}` prints"]
    return code_block("\n".join(lines))


async def _wanted(invocation: Invocation, number: str | None, ignored_kinds: list[str]) -> int:
    if number:
        return int(number)
    invocation.require_thread()
    run = invocation.thread.run
    if last := await run.db.row(ops_store.last_run_in(run.origin, ignored_kinds)):
        return int(last["id"])
    raise RefusalError("Nothing has run in this thread yet.")
