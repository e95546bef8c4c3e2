"""What a query says besides its words: whom it names, and when."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import PurePosixPath

from pydantic_core import from_json

QUERY_CHARACTERS = 4000
_TERMS = 48
_NAMES = 60
_WORD = re.compile(r"[^\W_]{2,}")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAY = r"([0-3]?[0-9])(?:st|nd|rd|th)?"
_SPELLED = re.compile(
    rf"\b(?:{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_DAY}\b)?(?:,? ?([0-9]{{4}})\b)?", re.IGNORECASE
)
_ISO = re.compile(r"\b([0-9]{4}-[01][0-9])(-[0-3][0-9])?\b")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ADDRESS = re.compile(r"https?://\S*")
_MEANINGLESS = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T\S*|[0-9a-f-]{16,}|[0-9.:]*|\{\}.*")
_NAME_PARTS = 8
_EVENT_CHARACTERS = 100_000


def with_parts(text: str) -> str:
    """Follow a text with the words that its names are made of, such as Disk Full for DiskFull."""
    names = [word for word in dict.fromkeys(_WORD.findall(text)) if _HUMP.search(word)]
    return " ".join([text, *(_HUMP.sub(" ", name) for name in names)])


def spaced(text: str) -> str:
    """Write the names in a text as separate words, however they were joined."""
    return re.sub(r"[_-]+", " ", _HUMP.sub(" ", text))


def file_stem(name: str) -> str:
    """What a document's path calls it. An index is called after its folder."""
    path = PurePosixPath(name)
    return path.parent.name if path.stem.lower() in ("index", "_index", "readme") else path.stem


def _parts(text: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def names_page(query: str, name: str) -> bool:
    """Whether a query holds a document's name of several words, however it is joined or spaced."""
    parts = _parts(file_stem(name))
    whole = r"[\W_]?".join(parts)
    return 1 < len(parts) <= _NAME_PARTS and bool(
        re.search(rf"(?<![^\W_]){whole}(?![^\W_])", query, re.IGNORECASE)
    )


def of_event(data: str) -> str:
    """Make a query of an event. Of JSON it takes the values that say something: names first, and then sentences."""
    texts = (text for line in data[:_EVENT_CHARACTERS].splitlines() for text in _texts(_parsed(line)))
    values = dict.fromkeys(_ADDRESS.sub("", text).strip() for text in texts)
    telling_values = [value for value in values if not _MEANINGLESS.fullmatch(value)]
    telling_values.sort(key=lambda value: (not _HUMP.search(value.partition(" ")[0]), " " not in value))
    return "\n".join(telling_values)[:QUERY_CHARACTERS]


def _parsed(line: str) -> object:
    """Read a line as JSON, also one that was cut short. Any other line stays as it is."""
    with suppress(ValueError):
        return from_json(line, allow_partial=True) if line.startswith(("{", "[{")) else line
    return line


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def name_words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(unicodedata.normalize("NFKC", text).lower())))[:_NAMES]


def without_names(query: str, names: Collection[str]) -> str:
    """Remove people's names from a query.

    People rarely say their own name, so it would pull a vector towards those who speak to them.
    """

    def kept(match: re.Match[str]) -> str:
        return "" if match[1].lower() in names and not match[0][0].islower() else match[0]

    def spaced(text: str) -> str:
        return " ".join(text.split())

    return spaced(re.sub(r"@?([^\W_]+)(?:['’]s\b)?", kept, query)) or query


def date_tags(query: str, today: date) -> list[str]:
    """The dates that a query names, as `recall_tags` writes them."""
    tags = []
    for month, day in _ISO.findall(query):
        tags += [f"/{month}", f"/{month}{day}"]
    for match in _SPELLED.finditer(query):
        day, name, year = match[1] or match[3], match[2], match[4]
        is_verb = name.lower() in ("may", "march") and (name.islower() or match.start() == 0)
        if is_verb and not (day or year):
            continue
        month = _MONTHS.index(name.title()) + 1
        tags.append(f"/{year}-{month:02}" if year else f"/{month:02}")
        if day:
            tags.append(f"/{year or today.year - (month > today.month)}-{month:02}-{int(day):02}")
    if re.search(r"\byesterday\b", query, re.IGNORECASE):
        tags.append(f"/{today - timedelta(days=1)}")
    return list(dict.fromkeys(tags))[:4]


def is_identifier(word: str) -> bool:
    """Whether a word is like a ticket, a host or an error code, and not a small number or a hyphenated word."""
    return len(word) > 4 and bool(re.search(r"[0-9_.]", word))


def telling(words: Sequence[str]) -> list[str]:
    """Choose the words of a long query, such as a pasted log: identifiers first, then what comes first."""
    return sorted(dict.fromkeys(words), key=lambda word: (not is_identifier(word), len(word) == 1))[:_TERMS]
