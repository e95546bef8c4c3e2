"""From a thread to a stored draft, with the case that tests it."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from core.base.errors import RefusalError
from core.base.text import clip, has_word
from core.chat import Person, Thread
from core.content.skills.selection import LOAD_SKILL
from core.content.skills.store import learned_skills
from core.engine.usage import Meter
from core.evals.case import Case, Expect
from core.evals.case_text import as_yaml
from core.evals.exchange import Exchange
from core.evals.from_thread import read_thread, to_case
from core.evals.scrubbing import Scrubber
from core.helpdesk.hand_over import ESCALATE
from core.learning import cards, store
from core.learning.drafting import Drafted, Drafter
from core.learning.lesson import case_path
from core.learning.reading import Material, read_material
from core.memory.everyday_words import EVERYDAY_WORDS
from core.memory.writer import context_tokens, fitting
from core.models import Prompt, UserMessage

MAX_THREAD_CHARACTERS = 30_000
_EARLIER, _CALLS, _TEXT_CHARACTERS, _CHECK_WORDS = 4, 5, 800, 4
_NOT_RECORDED = (LOAD_SKILL, ESCALATE, "complete_goal")
"""A recorded skill would hide the draft from its own case. The others say nothing about the question."""
_SMALL_WORDS = """a about after an and are as at be before but by can do for from has have i if in is it its no not now
    of on or our should so that the then there they this to was we when which will with you your"""
_ANY_ANSWER_HAS = frozenset(f"{EVERYDAY_WORDS} {_SMALL_WORDS}".split())
_WORD = re.compile(r"\w+(?:[-./:]\w+)*")
_STAND_IN = re.compile(r"\bperson[0-9]+", re.IGNORECASE)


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
    drafter = Drafter(ask, scrubber.text, workspace, skills, run.id, material.link)
    drafted = await drafter.draft("\n".join([lines[0], *reversed(lines[1:])]), hint)
    draft, case = drafted.draft, await asyncio.to_thread(_case, exchange, scrubber, material, drafted, hint)
    if len(cards.in_parts(draft.diff, case_path(run.id, draft.name), as_yaml(case))) > cards.MAX_PARTS:
        raise RefusalError(
            "The draft and its case are too long to show whole. Ask again in a shorter thread."
        )
    digests = {row["id"]: row["digest"] for row in (*behind_case, *material.said)}
    written = case.model_dump(mode="json", exclude_defaults=True)
    run.stage(store.add(run, draft, written, material.link, hint_message, digests))
    return _warnings(drafted, [*(row["name"] for row in untrusted), *material.untrusted()])


def _warnings(drafted: Drafted, untrusted: Sequence[str]) -> list[str]:
    warnings = []
    if untrusted:
        held = clip(", ".join(dict.fromkeys(untrusted)), 300)
        warnings.append(f"This thread held untrusted text ({held}), which may have shaped the draft.")
    if _STAND_IN.search(drafted.added):
        warnings.append("A name or a mail address was replaced by a stand-in, which readers cannot use.")
    return warnings


def _case(exchange: Exchange, scrubber: Scrubber, material: Material, drafted: Drafted, hint: str) -> Case:
    """The question again, with a little of its context, so that a card can show it whole. This blocks."""
    calls = [call for call in exchange.calls if call.is_own and call.tool not in _NOT_RECORDED]
    earlier = () if material.is_excerpt else exchange.earlier[-_EARLIER:]
    check = choose_check(
        drafted,
        scrubber.text("\n".join([*(row["text"] for row in material.right), hint])),
        scrubber.text("\n".join([*(said.text for said in earlier), exchange.message])),
    )
    short = replace(
        exchange,
        earlier=tuple(replace(said, text=_shortened(said.text)) for said in earlier),
        calls=tuple(replace(call, result=_shortened(call.result)) for call in calls[:_CALLS]),
    )
    # Without agents' names, the case outlasts a change of agents. Words are checked in place of asking a judge.
    case = to_case(short, scrubber, check, was_wrong=True, agents=())
    return case.model_copy(update={"expect": Expect(answer_has=((check,),))})


def _shortened(text: str) -> str:
    """Cut between words, since half a name could not be found."""
    if len(text) <= _TEXT_CHARACTERS:
        return text
    return re.sub(r"\S{0,100}\Z", "…", text[:_TEXT_CHARACTERS], count=1)


def choose_check(drafted: Drafted, answered: str, asked: str) -> str:
    """Words for the case to expect: in the draft and in the thread's answer, and not in the question or the old skill.

    The model's choice counts if it is such. Raises `RefusalError` if there are none, as the draft is then made up.
    """
    asked = f"{asked}\n{drafted.known}"
    added, answered, asked = (" ".join(text.lower().split()) for text in (drafted.added, answered, asked))

    def fits(words: str) -> bool:
        is_telling = (
            len(words) > 1 and len(words.split()) <= _CHECK_WORDS and set(words.split()) - _ANY_ANSWER_HAS
        )
        in_draft, in_answer, in_question = (
            has_word(text, words, stems=True) for text in (added, answered, asked)
        )
        return bool(is_telling) and in_draft and in_answer and not in_question and not _STAND_IN.search(words)

    chosen = [" ".join(part.split()).strip("\"'`*. ") for part in re.split(r"[,\n]", drafted.check.lower())]
    # A number, an address or a command's name is the likeliest to be repeated as it is.
    others = sorted(_WORD.findall(added), key=lambda word: (word.isalpha(), -len(word)))
    if check := next(filter(fits, [*chosen, *others]), None):
        return check
    raise RefusalError(
        "The model's draft adds nothing of the answer that this thread gives, so I dropped it. "
        "Try again with a hint, such as `/learn the port is 8443`."
    )
