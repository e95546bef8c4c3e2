"""From a thread to a stored draft, with the case that tests it."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from core.base.errors import RefusalError
from core.base.text import clip
from core.chat import Person, Thread
from core.content.skills.selection import LOAD_SKILL
from core.content.skills.store import learned_skills
from core.engine.usage import Meter
from core.evals.case import Case, Expect
from core.evals.exchange import Exchange
from core.evals.from_thread import read_thread, to_case
from core.evals.scrubbing import Scrubber
from core.helpdesk.hand_over import ESCALATE
from core.learning import cards, store
from core.learning.answers import find_doubted
from core.learning.checks import choose_check
from core.learning.drafting import Drafted, Drafter
from core.learning.lesson import case_path
from core.learning.reading import Material, read_material
from core.memory.writer import context_tokens, fitting
from core.models import Prompt, UserMessage

MAX_THREAD_CHARACTERS = 30_000
_EARLIER, _CALLS, _TEXT_CHARACTERS = 4, 5, 800
_NOT_RECORDED = (LOAD_SKILL, ESCALATE, "complete_goal")
"""A recorded skill would hide the draft from its own case. The others say nothing about the question."""
_STAND_IN = re.compile(r"\bperson[0-9]+(?:_id|(?:\.[0-9]+)?@example\.com)?", re.IGNORECASE)


async def prepare(
    thread: Thread, meter: Meter, person: Person, hint: str, hint_message: str | None
) -> list[str]:
    """Stage a draft, and return what its card must warn of. Raises `RefusalError` if there is none to be had."""
    run, workspace = thread.run, thread.workspace
    material = await read_material(thread, person, hint)
    behind_case, untrusted, skills = await run.db.batch(
        store.behind_case(run.origin, material.question, with_earlier=not material.is_excerpt),
        store.untrusted_sources(run.origin),
        learned_skills(run.origin),
    )
    exchange, scrubber = await read_thread(
        meter,
        thread,
        material.question["turn"],
        [*(row["text"] for row in material.said), hint],
        material.people,
    )
    model = meter.model(workspace, "agent")

    async def ask(rules: str, request: str) -> str:
        completion = await meter.complete(
            thread, model, Prompt(rules, (UserMessage(request),), temperature=0)
        )
        if completion.stop == "length":
            raise RefusalError("The model's draft was cut off at its length limit. Try again with a hint.")
        return completion.message.text.strip()

    first, *rest = material.lines()
    lines = fitting([first, *reversed(rest)], min(context_tokens(model), MAX_THREAD_CHARACTERS))
    doubted, is_shared = await find_doubted(thread, material), await thread.visibility() == "shared"

    def nameless(title: str) -> str:
        return _STAND_IN.sub("", scrubber.text(title))

    drafter = Drafter(
        ask,
        thread.redactor.redact,
        nameless,
        workspace,
        skills,
        run.id,
        material.link,
        is_shared,
        doubted.replaceable,
    )
    drafted = await drafter.draft("\n".join([lines[0], *reversed(lines[1:])]), hint)
    draft, case = drafted.draft, await asyncio.to_thread(_case, exchange, scrubber, material, drafted, hint)
    written = case.model_dump(mode="json", exclude_defaults=True)
    parts = cards.in_parts(draft.diff, case_path(draft.case_name_as(run.id)), cards.shown_case(written))
    if len(parts) > cards.MAX_PARTS:
        raise RefusalError(
            "The draft and its case are too long to show whole. Ask again in a shorter thread."
        )
    digests = {row["id"]: row["digest"] for row in (*behind_case, *material.said)}
    run.stage(store.add(run, draft, written, material.link, hint_message, digests))
    names = ["what the agent read" if is_shared else row["name"] for row in untrusted]
    return [
        *doubted.warnings(is_replacing=draft.kind == "answer" and draft.builds_on is not None),
        *_warnings(drafted, scrubber, [*names, *material.untrusted()]),
    ]


def _warnings(drafted: Drafted, scrubber: Scrubber, untrusted: Sequence[str]) -> list[str]:
    warnings, written = [], f"{drafted.draft.name}\n{drafted.added}"
    if untrusted:
        held = clip(", ".join(dict.fromkeys(untrusted)), 300)
        warnings.append(f"This thread held untrusted text ({held}), which may have shaped the draft.")
    if _STAND_IN.search(scrubber.text(written)):
        warnings.append("It seems to name a person, whom the agent would then name to all who ask.")
    if "[REDACTED" in written:
        warnings.append("A secret was taken out of it, so a step may not work as it is written.")
    return warnings


def _case(exchange: Exchange, scrubber: Scrubber, material: Material, drafted: Drafted, hint: str) -> Case:
    """The question again, with a little of its context, so that a card can show it whole. This blocks."""
    calls = [call for call in exchange.calls if call.is_own and call.tool not in _NOT_RECORDED]
    earlier = () if material.is_excerpt else exchange.earlier[-_EARLIER:]
    check = choose_check(
        drafted,
        answered="\n".join([*(row["text"] for row in material.right), hint]),
        asked="\n".join([*(said.text for said in earlier), exchange.message]),
        unhelpful="\n".join(material.unhelpful),
        scrub=scrubber.text,
    )
    # An answer that is only a person has no words that a case may hold.
    expect = (
        Expect(answer_has=((check,),)) if check else Expect(cites=(PurePosixPath(drafted.draft.path).stem,))
    )
    short = replace(
        exchange,
        earlier=tuple(replace(said, text=_shortened(said.text)) for said in earlier),
        calls=tuple(replace(call, result=_shortened(call.result)) for call in calls[:_CALLS]),
    )
    # Without agents' names, the case outlasts a change of agents. Words are checked in place of asking a judge.
    case = to_case(short, scrubber, "It is right.", was_wrong=True, agents=())
    return case.model_copy(update={"expect": expect})


def _shortened(text: str) -> str:
    """Cut between words, since half a name could not be found."""
    if len(text) <= _TEXT_CHARACTERS:
        return text
    return re.sub(r"\S{0,100}\Z", "…", text[:_TEXT_CHARACTERS], count=1)
