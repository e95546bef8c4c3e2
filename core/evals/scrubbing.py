"""Takes secrets and people out of texts that will leave their thread. Each person keeps one stand-in throughout.

Code finds those whom the platform names, and ids, handles and mail addresses. A model lists those who are only
named in the text. It rewrites nothing, so the worst that it can do is to miss a name or to list a word.
"""

import asyncio
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from core.base.errors import RefusalError
from core.chat import Person
from core.evals import name_forms
from core.evals.name_forms import is_ordinary, is_role, words_of
from core.memory.writer import MemoryWriter
from core.workspaces.secrets import Redactor

MAX_PEOPLE = 500
_LONGEST_NAME = 5
_OVERLAP = 100
# Told what to answer if there are none, a small model always answers that.
_LIST_NAMES = (
    "Which people does the text name? "
    "List each person's name or username exactly as it is written, one on a line."
)
_MAIL = r"(?<![\w.+\\-])[\w.+-]{1,64}(?:@|%40)(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}(?![a-z])"
_MAIL_AFTER_ESCAPE = _MAIL.replace(r"(?<![\w.+\\-])", r"(?<=\\[nrt])")
_SLACK_ID = r"(?-i:(?<![A-Za-z0-9])[UW](?:0[A-Z0-9]{3,11}|(?=[A-Z]{0,9}[0-9])[A-Z0-9]{8,10})(?![A-Za-z0-9]))"
_ID = rf"{_SLACK_ID}|(?:(?<=@)|(?<=@!)|(?<=/users/))[0-9]{{15,20}}"
_MAIL_OR_ID = re.compile(f"(?P<mail>{_MAIL}|{_MAIL_AFTER_ESCAPE})|{_ID}", re.IGNORECASE)
_FILE_OR_UNIT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|service|socket|timer)$", re.IGNORECASE)
"""How logo@2x.png and getty@tty1.service end."""
_BEFORE_A_LOGIN = re.compile(r"(?:\b(?:ssh|scp|sftp|rsync|mosh)(?: -\w+(?: [^\s@-]\S*)?)* |://)\Z")
_DECORATOR = (
    r"^[ \t]*@[\w.]+(?=(?:\s+@\S+){0,9}\s*\n\s*(?:async def|def|class|public|private|protected|fun) )"
)
_CODE = re.compile(rf"```.*?```|`[^`\n]*`|{_DECORATOR}", re.DOTALL | re.MULTILINE)
_HANDLE = re.compile(
    r"(?<![A-Za-z0-9_./+-])@(?!(?:here|channel|everyone)\b)([^\W\d](?:[\w.-]{0,62}\w)?+)(?![\w/(])( [A-ZÀ-Þ]\w+)?"
)
_CAPITALISED = r"[A-ZÀ-ÞΑ-ΩА-Я][^\W\d_]{1,30}\b"
_INNER_WORDS = re.compile(rf"(?:(?<=[\w,] )|(?<=\")){_CAPITALISED}(?: {_CAPITALISED}){{0,2}}")
_ESCAPED = re.compile(r"(?<!\\)\\u(?!00[0-7]|d[89a-f])([0-9a-f]{4})", re.IGNORECASE)


class Scrubber:
    """Replaces secrets with markers, and people with Person1, Person2 and so on. Its methods block."""

    def __init__(self, redactor: Redactor, people: Iterable[Person]) -> None:
        """A person who is known only by name has an empty key."""
        self._redactor = redactor
        self._words: list[set[str]] = []
        """For each stand-in, the lower-case words of the person's name."""
        self._forms: dict[re.Pattern[str], tuple[str, str]] = {}
        """For each way to write a name, its folded first letters, and what replaces it."""
        self._given: dict[str, str] = {}
        """What replaces each id and mail address."""
        self._speakers: dict[str, str] = {}
        for person in people:
            self._add(person)

    def text(self, text: str) -> str:
        text = readable(self._redactor.redact(text))
        pieces: list[str] = []
        done = 0
        # All is found before anything is replaced, so that no stand-in is taken for a name.
        for start, end, stand_in in sorted(self._find(text), key=lambda found: (found[0], -found[1])):
            if start >= done:
                pieces += text[done:start], stand_in
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _find(self, text: str) -> Iterator[tuple[int, int, str]]:
        for found in _MAIL_OR_ID.finditer(text):
            if not found["mail"]:
                yield *found.span(), self._id(found[0])
            elif stand_in := self._address(found):
                yield *found.span(), stand_in
        folded = name_forms.folded(text)
        for pattern, (first_letters, stand_in) in self._forms.items():
            start = -1
            while (start := folded.find(first_letters, start + 1)) >= 0:
                if name := pattern.match(text, start):
                    yield *name.span(), stand_in

    def name(self, name: str) -> str:
        """Scrub a name such as a file's, where small letters do not show that "will" is only a word."""
        return re.sub(r"[^\W_]+", lambda word: self._alone(word[0]), self.text(name))

    def speaker(self, name: str) -> str:
        """The stand-in alone for someone who spoke, without the rest of their display name. A bot keeps its name."""
        return self._speakers.get(name) or self.text(name)

    def value(self, value: Any) -> Any:
        """Scrub JSON, keys and all."""
        if isinstance(value, dict):
            return {self.text(key): self.value(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.value(inner) for inner in value]
        if isinstance(value, str):
            return self._alone(self.text(value))
        return self._given.get(str(value), value)

    def _alone(self, text: str) -> str:
        """A whole value that is a word of someone's name means them."""
        number = next((at for at, words in enumerate(self._words, 1) if text.lower() in words), None)
        return f"Person{number}" if number and len(text) > len("de") else text

    def _add(self, person: Person) -> None:
        words = words_of(person.name)
        number = self._number({word.lower() for word in words}, is_new=bool(person.key))
        self._speakers.setdefault(person.name, f"Person{number}")
        stand_in = f"Person{number}"
        for word in words:
            if pattern := name_forms.one_word(word):
                self._look_for(pattern, word, stand_in)
        if len(words) > 1:
            self._look_for(name_forms.whole_name(words), words[0], stand_in)
        if words and any(map(str.isdigit, person.name)):
            self._look_for(name_forms.exactly(person.name), person.name, stand_in)
        platform_id = person.key.partition(":")[2]
        if any(map(str.isdigit, platform_id)):
            self._given[platform_id] = f"person{number}_id"
            self._look_for(name_forms.exactly(platform_id), platform_id, self._given[platform_id])

    def _look_for(self, pattern: str, beginning: str, stand_in: str) -> None:
        self._forms.setdefault(
            re.compile(pattern, re.IGNORECASE), (name_forms.folded(beginning[:3]), stand_in)
        )

    def _number(self, words: set[str], *, is_new: bool = False) -> int:
        """The number of the person with these words. Ana and Ana Lima are one, and Ana Costa is another."""
        for number, known in enumerate(self._words, 1):
            if not is_new and words and known and (words <= known or known <= words):
                known |= words
                return number
        if len(self._words) >= MAX_PEOPLE:
            raise RefusalError(f"This thread names more than {MAX_PEOPLE} people. Write its case by hand.")
        self._words.append(words)
        return len(self._words)

    def _id(self, written: str) -> str:
        if written not in self._given:
            self._given[written] = f"person{self._number(set())}_id"
        return self._given[written]

    def _address(self, found: re.Match[str]) -> str | None:
        """What replaces something with an @ in it. None if it is no person's. A login keeps its host."""
        user, _, host = found[0].replace("%40", "@").partition("@")
        if is_role(user) or _FILE_OR_UNIT.search(host):
            return None
        before = found.string[max(0, found.start() - _OVERLAP) : found.start()]
        if _BEFORE_A_LOGIN.search(before) or found.string.startswith((":/", ":~"), found.end()):
            return f"person{self._number(set(words_of(user.lower())))}@{host}"
        return self._mail(found[0])

    def _mail(self, written: str) -> str:
        address = written.lower().replace("%40", "@")
        if address not in self._given:
            stand_in = f"person{self._number(set(words_of(address.partition('@')[0])))}"
            others = sum(given.startswith((f"{stand_in}@", f"{stand_in}.")) for given in self._given.values())
            self._given[address] = f"{stand_in}{f'.{others + 1}' if others else ''}@example.com"
        return self._given[address]


def possible_names(text: str) -> list[str]:
    """The words with a capital inside a sentence or a quoted value, for a person to look over once all is scrubbed."""
    found = dict.fromkeys(_INNER_WORDS.findall(text))
    return [words for words in found if not all(map(is_ordinary, words.split()))]


def readable(text: str) -> str:
    """Write letters in one way: composed, and not as JSON's escapes."""
    return unicodedata.normalize("NFC", _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text))


async def scrubber_for(
    writer: MemoryWriter,
    redactor: Redactor,
    texts: Sequence[str],
    participants: Sequence[Person],
    colleagues: Sequence[Person] = (),
    not_people: Collection[str] = (),
) -> Scrubber:
    """Find the people in these texts. Raises `WatchbillError` if the model fails: nothing is scrubbed by halves.

    `colleagues` count only if a text mentions them, or has their id or whole name. `not_people` are lower-case names,
    such as those of agents and tools.
    """
    text = await asyncio.to_thread(lambda: readable(redactor.redact("\n\n".join(texts))))
    listed = []
    for start in range(0, len(text), writer.room - _OVERLAP):
        listed += _names_in(await writer.write(_LIST_NAMES, text[start : start + writer.room]), text)

    def build() -> Scrubber:
        names = [
            name
            for name in [*_handles_in(text), *listed]
            if name.lower() not in not_people and not is_role(name)
        ]
        people = [*participants, *_those_in(text, colleagues), *(Person("", name) for name in names)]
        return Scrubber(redactor, dict.fromkeys(people))

    return await asyncio.to_thread(build)


def _those_in(text: str, people: Sequence[Person]) -> list[Person]:
    lowered = text.lower()

    def signs(person: Person) -> list[str]:
        is_whole = len(words_of(person.name)) > 1
        return [person.name if is_whole else f"@{person.name}", *re.findall(r":(\w*[0-9]\w*)$", person.key)]

    return [person for person in people if any(sign.lower() in lowered for sign in signs(person))]


def _handles_in(text: str) -> list[str]:
    """What follows an @ outside code. A mention shows a display name, so a surname may follow."""
    return [
        handle + surname if handle.istitle() and surname and not is_ordinary(surname.strip()) else handle
        for handle, surname in _HANDLE.findall(_CODE.sub(" ", text))
        if not re.fullmatch(_ID, handle)
    ]


def _names_in(answer: str, text: str) -> list[str]:
    """Read the model's list. Only what could be a name, and really stands in the text, counts."""
    items = (
        re.sub(r"^\W*(?:[0-9]+[.)])?\W*|['’]s$|[\s\"'`*.\]]+$", "", item)
        for item in re.split("[\n,、]", answer)
    )
    lowered = text.lower()
    return [
        name
        for name in items
        if re.fullmatch(r"[^:/@={}]{2,80}", name)
        and name.lower() in lowered
        and name.upper() != "NONE"
        and 0 < len(words_of(name)) <= _LONGEST_NAME
        and not re.fullmatch(_ID, name)
    ]
