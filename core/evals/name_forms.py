"""The ways in which one person's name may be written, as regular expressions."""

import re
import unicodedata

from core.memory.everyday_words import EVERYDAY_WORDS

_NAMES_THAT_ARE_WORDS = """
    admin amber april art august baker bell bill black bob brown buck chase chip clay cliff cook dawn dean dev drew
    faith field frank gene grace grant gray green guy hall hill hope hunter iris ivy jack jade joy june king lane
    major mark max may miles page park pat penny price ray read reed rich rob root rose ruby rusty sky stone sue
    summer sunny test user ward white will wood young
"""
ORDINARY_WORDS = frozenset(f"{EVERYDAY_WORDS} {_NAMES_THAT_ARE_WORDS} the and for you none".split())

_GROUP_WORDS = "alerts billing desk group help helpdesk noreply oncall servicedesk squad support team"
"""One of these makes a handle a group's, as in payments-team."""
_ROLE_WORDS = """
    abuse access accounting accounts admin admins ansible ap app backend backup bot build call careers ci compliance
    contact core customer data db dba deploy design devops devs docker ec eng engineering facilities feedback finance
    frontend git hello hr incident incidents info infra invoices it jenkins jobs legal mail marketing mods moderators
    network no notifications office on operations ops orders payments payroll people platform postgres postmaster
    press privacy procurement product qa reception recruiting release reply root sales security service sre staff
    tech travel ubuntu user webmaster www
"""
_GROUPS, _ROLES = frozenset(_GROUP_WORDS.split()), frozenset(f"{_GROUP_WORDS} {_ROLE_WORDS}".split())

_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏͰ-֏Ḁ-ỿ]"
"""Of the scripts that have capitals. The others write no spaces, or join particles to a name."""
# In JSON and in a URL, an escape such as \n or %2F may stand right before a name.
_START = rf"(?:(?<!{_LETTER})|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}}))"
_END = f"(?!{_LETTER})"
_BETWEEN = r"(?:[\s._+-]{0,3}|%20)"
_REMARK = re.compile(r"[(\[].*?[)\]]| [|/–—-] .*")
_INFLECTED = re.compile(r"([Ͱ-ԯ]{3,}?)(?:[аяйьαηω]|[οηα]ς)?", re.IGNORECASE)
_AS_A_WORD = r"(?! (?:I|you|we|it|they|he|she|the|this|that|these|an?|all|my|our|me|us|there|[0-9]+)\b)"
"""What follows Will, May or Mark when a sentence merely begins with the word."""


def words_of(name: str) -> list[str]:
    """The words of a name, without remarks such as "(she/her)" or "| on call", and without digits and signs."""
    plain = _REMARK.sub(" ", unicodedata.normalize("NFC", name))
    return "".join(sign if unicodedata.category(sign)[0] in "LM" else " " for sign in plain).split()


def is_ordinary(word: str) -> bool:
    """Whether a word of a name is also a word of the language. Any word of two letters may be."""
    return word.lower() in ORDINARY_WORDS or (len(word) <= len("de") and _has_capitals(word))


def is_role(name: str) -> bool:
    """Whether a handle, a login or the front of a mail address stands for a team or a service, and for no person."""
    words = {word.lower() for word in words_of(name.partition("+")[0])}
    # "Dana from support" is a person.
    return bool(words) and (words <= _ROLES or (" " not in name and not words.isdisjoint(_GROUPS)))


def whole_name(words: list[str]) -> str:
    """Match several words of a name in any case, as in Ana Lima, ana.lima and AnaLima."""
    return _bounded(_BETWEEN.join(map(_spellings, words)), words[0], words[-1])


def one_word(word: str) -> str | None:
    """Match a word of a name by itself. None for an initial, which says too little."""
    if len(word) == 1:
        return None
    if is_ordinary(word):
        capitalised, any_case = re.escape(word.capitalize()), re.escape(word)
        as_a_name = (
            f"(?-i:{capitalised}){_AS_A_WORD}",
            f"(?<=@){any_case}",
            f"(?<=[\"'`=]){any_case}(?=[\"'`&]|$)",
            f"{any_case}(?=['’]s\\b)",
        )
        return _bounded(f"(?:{'|'.join(as_a_name)})", word, word)
    if inflected := _INFLECTED.fullmatch(word):
        return _bounded(f"{re.escape(inflected[1])}[Ͱ-ԯ]{{0,{2 + (len(word) > len('Анна'))}}}", word, word)
    # A possessive may lack its apostrophe, as in German.
    return _bounded(f"{_spellings(word)}s?" if len(word) > len("Ana") else _spellings(word), word, word)


def exactly(text: str) -> str:
    return rf"(?<![a-z0-9]){re.escape(text)}(?![a-z0-9])"


def folded(text: str) -> str:
    """Without case and accents, and with every character in its place."""
    return text.translate(
        {ord(sign): unicodedata.normalize("NFD", sign)[0].casefold()[0] for sign in set(text)}
    )


def _spellings(word: str) -> str:
    """With its accents, and without them, as logins have it."""
    bare = "".join(sign for sign in unicodedata.normalize("NFD", word) if not unicodedata.combining(sign))
    return f"(?:{re.escape(word)}|{re.escape(bare)})" if bare != word and bare.isascii() else re.escape(word)


def _has_capitals(word: str) -> bool:
    return word.lower() != word.upper()


def _bounded(pattern: str, first: str, last: str) -> str:
    return f"{_START * _has_capitals(first)}{pattern}{_END * _has_capitals(last)}"
