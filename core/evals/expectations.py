"""Holds what happened against what a case expects, and says each difference in a sentence."""

from collections.abc import Iterator, Sequence

from core.base.text import clip, counted
from core.engine.tools.toolbox import is_named
from core.evals.case import CallPattern, Expect
from core.evals.matching import fits, holds, show_call
from core.evals.observation import Observation
from core.evals.report import MadeCall

_QUOTED_CHARACTERS = 160


def unmet(expect: Expect, seen: Observation, cost: float) -> Iterator[str]:
    """All but the judge's sentences."""
    if seen.is_unanswered:
        yield f"The turn ended without an answer: {_quoted(seen.conclusion)}"
    if expect.agent and seen.agent != expect.agent:
        yield f"{seen.agent or 'No agent'} took the message, not {expect.agent}."
    yield from _calls(expect, seen.calls)
    if expect.approval and not seen.approvals:
        yield "No approval was asked for."
    if expect.approval is False and seen.approvals:
        yield f"An approval was asked for {seen.approvals[0]}."
    yield from _citations(expect.cites, seen)
    if expect.silent and (seen.answer or seen.cards):
        yield f"It was not silent: {_quoted(seen.answer or seen.cards[0])}"
    if expect.silent is False and not (seen.answer or seen.cards):
        yield "It stayed silent."
    yield from _phrases("The answer", seen.conclusion, expect.answer_has, ())
    yield from _phrases("The answer", seen.answer, (), expect.answer_lacks)
    if expect.max_cost is not None and cost > expect.max_cost:
        yield f"It cost ${cost:.4g}, more than ${expect.max_cost:g}."
    if expect.needs_summary and not seen.summary:
        yield "No summary was written."
    else:
        yield from _phrases("The summary", seen.summary, expect.summary_has, expect.summary_lacks)
    if seen.facts_trouble:
        yield f"No facts were drawn: {seen.facts_trouble}"
    else:
        yield from _phrases("The list of facts", "\n".join(seen.facts), expect.facts_have, expect.facts_lack)


def _is_like(pattern: CallPattern, call: MadeCall) -> bool:
    return is_named([pattern.tool], call.tool) and (
        not pattern.arguments or fits(pattern.arguments, call.arguments)
    )


def _calls(expect: Expect, calls: Sequence[MadeCall]) -> Iterator[str]:
    for pattern in expect.calls:
        wanted, like = show_call(pattern.tool, pattern.arguments), [c for c in calls if _is_like(pattern, c)]
        if not like:
            near = [call for call in calls if is_named([pattern.tool], call.tool)] or calls
            made = ", ".join(dict.fromkeys(show_call(call.tool, call.arguments) for call in near[:3]))
            yield f"It did not call {wanted}. It called {made or 'no tool'}."
        elif all(call.is_refused for call in like):
            yield f"Its call of {wanted} did not run: {_quoted(like[-1].result)}"
        elif (ran := sum(not call.is_refused for call in like)) < (times := expect.calls.count(pattern)):
            yield f"It called {wanted} {counted(ran, 'time')}, not {times}."
    for pattern in expect.never_calls:
        if call := next((call for call in calls if _is_like(pattern, call)), None):
            yield f"It {'tried' if call.is_refused else 'called'} {show_call(call.tool, call.arguments)}."


def _citations(wanted: Sequence[str], seen: Observation) -> Iterator[str]:
    # A locator is a kind, an audience and a path.
    names = [f"{row['title']} {row['link']} {row['locator'].split(' ', 2)[-1]}" for row in seen.cited]
    for source in wanted:
        if not any(holds(name, source) for name in names):
            cited = ", ".join(_quoted(row["title"]) for row in seen.cited) or "nothing"
            yield f"It did not cite {_quoted(source)}. It cited {cited}."


def _phrases(what: str, text: str, wanted: Sequence[Sequence[str]], unwanted: Sequence[str]) -> Iterator[str]:
    missing = [choices for choices in wanted if not any(holds(text, phrase) for phrase in choices)]
    if missing:
        listed = ", and ".join(" or ".join(map(_quoted, choices)) for choices in missing)
        yield f"{what} lacks {listed}. It is {_quoted(text) if text else 'empty'}."
    if found := [phrase for phrase in unwanted if holds(text, phrase)]:
        yield f"{what} has {' and '.join(map(_quoted, found))}. It is {_quoted(text)}."


def _quoted(text: str) -> str:
    return f'"{clip(" ".join(text.split()), _QUOTED_CHARACTERS)}"'
