"""Turns the numbers that an answer cites into links. The model writes `[1]`, and never the address."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from core.base.db import Row
from core.base.text import clip, escape_markdown, inline_code
from core.engine import source_store
from core.engine.registry import Draft

HOW_TO_CITE = "When you rely on a numbered source, end the sentence with its number, like [1]."
_TITLE_CHARACTERS = 100
_LEAST_PHRASES, _REPEATED_SHARE = 4, 1 / 3
_NUMBER = r"[1-9][0-9]{0,3}"
_MARK = rf"\[\^?{_NUMBER}(?: ?[,;] ?{_NUMBER}){{0,2}}\]|【{_NUMBER}】"
# Code is matched first, to be left alone. A second index, as in rows[0][1], and a link's text are no marks.
_CODE_OR_MARKS = re.compile(
    rf"```.*?(?:```|\Z)|`[^`\n]*`|(?P<space> ?)(?<![\]\\])(?P<marks>(?:{_MARK})+)(?![(\[])",
    re.DOTALL,
)
_ENDS_A_WORD, _ENDS_A_SENTENCE = re.compile(r"(?<=[A-Za-z0-9_])"), re.compile(r"[.!]?$|[.!]\s", re.MULTILINE)


@dataclass(frozen=True)
class Cited:
    text: str
    """The answer, without the numbers that stand for nothing."""
    sources: Sequence[Row]

    @property
    def footnote(self) -> str:
        return "\n".join(f"- [{row['number']}] {linked(row['title'], row['link'])}" for row in self.sources)


async def read_citations(draft: Draft) -> Cited:
    """Find the sources that an answer cites, among those that it was shown and that the channel may still know."""
    if not any(found["marks"] for found in _CODE_OR_MARKS.finditer(draft.text)):
        return Cited(draft.text, ())
    thread = draft.agent_context.thread
    rows = await thread.run.db.rows(source_store.numbered(thread.run.origin))
    config = thread.workspace.config
    if not (rows or config.listen or config.knowledge):
        # Nothing has asked the model to cite, so its brackets mean something else.
        return Cited(draft.text, ())
    known = {row["number"]: row for row in rows if not row["is_withheld"]}
    read = "\n".join([draft.agent_context.text, *(step.result.text for step in draft.steps)])
    text, numbers = keep_known(draft.text, known, read)
    return Cited(text, [known[number] for number in numbers])


async def documents_repeated(draft: Draft) -> Cited:
    """Find the document whose very words make up much of an answer. Small models use a source and forget to cite it."""
    run = draft.agent_context.thread.run
    numbered, shown = await run.db.batch(
        source_store.numbered(run.origin), source_store.citable_texts(run.origin)
    )
    return Cited(draft.text, most_repeated(draft.text, draft.agent_context.text, numbered, shown))


def most_repeated(answer: str, request: str, numbered: Sequence[Row], shown: Sequence[Row]) -> list[Row]:
    """That document, if there is one, among the rows of `source_store.numbered` and `citable_texts`."""
    known = {row["locator"]: row for row in documents_among(numbered)}
    phrases, asked = _phrases(answer), _phrases(request)
    shared = [
        (len(phrases & _phrases(row["text"]) - asked), row["locator"])
        for row in shown
        if row["locator"] in known
    ]
    count, locator = max(shared, default=(0, ""))
    is_repeated = count >= max(_LEAST_PHRASES, _REPEATED_SHARE * len(phrases))
    return [known[locator]] if is_repeated else []


def documents_among(numbered: Sequence[Row]) -> list[Row]:
    """The rows of `source_store.numbered` that are documents which the channel may still know."""
    return [row for row in numbered if not row["is_withheld"] and row["locator"].startswith("document ")]


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Every run of three words."""
    words = re.findall(r"\w+", text.casefold())
    return set(zip(words, words[1:], words[2:], strict=False))


def keep_known(text: str, known: Collection[int], read: str = "") -> tuple[str, list[int]]:
    """Drop the citations of unknown numbers, and list the others. Brackets that are copied from `read` are data."""
    cited: set[int] = set()

    def kept(found: re.Match[str]) -> str:
        written = [int(number) for number in re.findall(_NUMBER, found["marks"] or "")]
        numbers = [number for number in written if number in known]
        if not written or (found["marks"] in read and (len(written) > 1 or not numbers)):
            return found[0]
        # Right behind a word, as in items[1], it may be an index. It is never dropped, and cites at a sentence's end.
        if _ENDS_A_WORD.match(text, found.start("marks")):
            cited.update(numbers if _ENDS_A_SENTENCE.match(text, found.end()) else ())
            return found[0]
        cited.update(numbers)
        if numbers == written:
            return found[0]
        return found["space"] + "".join(f"[{number}]" for number in numbers) if numbers else ""

    return _CODE_OR_MARKS.sub(kept, text), sorted(cited)


def linked(title: str, link: str | None) -> str:
    """Write a title as Markdown, with its link if that is a web address. Neither can break out of its place."""
    title = clip(" ".join(title.split()), _TITLE_CHARACTERS)
    if not link or not re.match(r"https?://[^/@\s]+(/|$)", link):
        return inline_code(title)
    address = quote(link, safe="%/:?#&=+@,;!$*'~")
    return f"[{escape_markdown(title)}]({address})"
