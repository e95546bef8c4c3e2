"""Chooses the words that a lesson's case expects."""

import re
from collections.abc import Callable

from core.base.errors import RefusalError
from core.evals.matching import holds
from core.learning.drafting import Drafted
from core.memory.everyday_words import EVERYDAY_WORDS

_MOST_WORDS = 4
_SMALL_WORDS = """a about after an and are as ask at be before but by can do for from has have i if in is it its no not
    now of on or our should so that the then there they this to was we when which will with you your"""
_ANY_ANSWER_HAS = frozenset(f"{EVERYDAY_WORDS} {_SMALL_WORDS}".split())
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
"""Chinese and Japanese, where a word has no space around it."""
_WORD = re.compile(rf"[^\W{_UNSPACED}]+(?:[-./:@+][^\W{_UNSPACED}]+)*|[{_UNSPACED}]{{2,3}}")


def choose_check(
    drafted: Drafted, *, answered: str, asked: str, unhelpful: str, scrub: Callable[[str], str]
) -> str | None:
    """Words that are in the draft and in the thread's answer, and not in the question or what the draft changes.

    The model's choice counts if it is such. None for a help answer whose point is a person, whom a case may not name.
    Raises `RefusalError` if there are no such words, as the draft is then made up.
    """
    asked, nameless = f"{asked}\n{drafted.known}", scrub(drafted.added)

    def fits(words: str) -> bool:
        is_telling = (
            len(words) > 1 and len(words.split()) <= _MOST_WORDS and set(words.split()) - _ANY_ANSWER_HAS
        )
        return (
            bool(is_telling)
            and holds(drafted.added, words)
            and holds(answered, words)
            and not holds(asked, words)
        )

    chosen = [
        " ".join(part.split()).strip("\"'`*.。“”- ") for part in re.split(r"[,，、\n]", drafted.check.lower())
    ]
    # A number, an address or a command's name is the likeliest to be repeated as it is.
    others = sorted(_WORD.findall(drafted.added.lower()), key=lambda word: (word.isalpha(), -len(word)))
    # What the wrong reply said too would pass without the draft.
    fitting = sorted(filter(fits, [*chosen, *others]), key=lambda words: holds(unhelpful, words))
    if not fitting:
        raise RefusalError(
            "The model's draft adds nothing of the answer that this thread gives, so I dropped it. "
            "Try again with a hint, such as `/learn the port is 8443`."
        )
    allowed = [words for words in fitting if holds(nameless, words) and scrub(words) == words]
    if drafted.draft.kind == "answer" and fitting[0] not in allowed:
        return None
    if not allowed:
        raise RefusalError(
            "All that the draft adds is a person, whom its case may not name. Write `/learn answer`."
        )
    return allowed[0]
