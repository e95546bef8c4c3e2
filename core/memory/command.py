"""`/memory`: see and change what is remembered."""

import re
from dataclasses import dataclass, replace

from core.base.errors import RefusalError
from core.base.text import escape_markdown
from core.chat.commands import Invocation
from core.chat.reach_store import Reach
from core.memory import consent, consent_store, fact_store, working
from core.memory.recall import Recall, SearchScope
from core.safety.audit import Audit

USAGE = "[add FACT | list | remove NUMBER | search WORDS | profile TEXT | off | on]"
_LISTED = 30
_FOUND = 10
_DONE_SHOWN = 5


@dataclass(frozen=True)
class MemoryCommand:
    recall: Recall
    audit: Audit

    async def __call__(self, invocation: Invocation) -> str:
        word, *rest = invocation.arguments.split(maxsplit=1) or [""]
        alone = {"": _show, "list": _list, "profile": _show, "off": _opt_out, "on": _opt_in}
        with_text = {
            "add": self._add,
            "remove": self._remove,
            "search": self._search,
            "profile": self._profile,
        }
        if action := (with_text if rest else alone).get(word.lower()):
            return await action(replace(invocation, arguments="".join(rest).strip()))
        raise RefusalError(f"Write `/memory {USAGE}`.")

    async def _add(self, invocation: Invocation) -> str:
        run, person = invocation.thread.run, invocation.person
        text = " ".join(self.audit.redactor.redact(invocation.arguments).split())
        if len(text) > fact_store.MOST_CHARACTERS:
            raise RefusalError(
                f"A fact holds {fact_store.MOST_CHARACTERS} characters. For more, use `/ingest`."
            )
        await consent.require_consent(invocation.thread, person)
        if known := await run.db.row(fact_store.worded(Reach.of(run.origin), text)):
            return f"I know that already, as fact {known['id']}."
        fact = fact_store.Fact(await fact_store.new_id(run.db), text, person.key, person.name)
        run.stage(*fact_store.add(run.origin, fact), fact_store.told_by_command(run.origin, fact.id))
        self.audit.note(run, "memory.add", f"fact {fact.id}")
        public = await invocation.thread.visibility() == "public"
        return f"Remembered as fact {fact.id}, for {'the whole workspace' if public else 'use here only'}."

    async def _remove(self, invocation: Invocation) -> str:
        thread, run = invocation.thread, invocation.thread.run
        number = re.fullmatch(r"#?([0-9]{1,18})", invocation.arguments)
        fact = number and await run.db.row(fact_store.visible(Reach.of(run.origin), 1, only=int(number[1])))
        if not fact:
            raise RefusalError("I have no fact with that number here. `/memory list` shows the numbers.")
        writers = thread.workspace.config.memory.writers
        is_writer = writers is None or await thread.is_among(invocation.person, writers)
        if not is_writer and fact["speaker"] != invocation.person.key:
            await invocation.require_admin("remove other people's facts, unless `memory.writers` names you")
        run.stage(fact_store.remove(fact["id"]))
        self.audit.note(run, "memory.remove", f"fact {fact['id']}")
        return f"Fact {fact['id']} is removed."

    async def _search(self, invocation: Invocation) -> str:
        scope = SearchScope.of(invocation.thread)
        found = await self.recall.search(scope, invocation.arguments, limit=_FOUND, characters=300)
        lines = [
            f"- {f'**{one.source}** ' * (one.kind == 'fact')}{escape_markdown(one.text)} "
            + _credit(one.speaker_name, f"{one.said_at:%Y-%m-%d}", one.link)
            for one in found
        ]
        return "\n".join(lines) or "I found nothing. Try other words."

    async def _profile(self, invocation: Invocation) -> str:
        thread = invocation.thread
        working.note_shown(thread.run, (await working.read_working_memory(thread)).documents)
        await working.rewrite(
            thread, invocation.person, "profile", self.audit.redactor.redact(invocation.arguments)
        )
        public = await thread.visibility() == "public"
        return f"Your profile is saved, for {'the whole workspace' if public else 'use here only'}."


async def _show(invocation: Invocation) -> str:
    working_memory = await working.read_working_memory(invocation.thread, with_done=_DONE_SHOWN)
    sections = [
        f"**{escape_markdown(title)}**\n\n{text}"
        for title, text in working_memory.sections(invocation.person)
    ]
    return "\n\n".join(sections) or "Working memory is empty here. `/memory list` shows the facts."


async def _list(invocation: Invocation) -> str:
    run = invocation.thread.run
    reach = Reach.of(run.origin)
    rows, [total] = await run.db.batch(fact_store.visible(reach, _LISTED), fact_store.count(reach))
    if not rows:
        return "I know no facts here. `/memory add` adds one, and `/dream` draws them from what was said."
    lines = [
        f"- **{row['id']}** {escape_markdown(row['text'])} "
        + _credit(row["speaker_name"], f"{row['created_at']:%Y-%m-%d}", row["link"])
        for row in rows
    ]
    if more := total["count"] - len(rows):
        lines.append(f"\nAnd {more:,} older ones: use `/memory search`.")
    return "\n".join(lines)


def _credit(name: str, day: str, link: str | None) -> str:
    return f"({escape_markdown(name)}, {f'[{day}]({link})' if link else day})"


async def _opt_out(invocation: Invocation) -> str:
    run = invocation.thread.run
    run.stage(consent_store.opt_out(run.origin))
    return (
        "What you say now serves only its own thread: I will not recall it elsewhere or learn from it. "
        "`/forget me` erases what I have already."
    )


async def _opt_in(invocation: Invocation) -> str:
    run = invocation.thread.run
    run.stage(consent_store.opt_in(run.origin))
    return "I will remember what you say from now on."
