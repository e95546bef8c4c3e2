"""The guarded rule: whether untrusted text may have shaped a call. Pure: all that it goes by is an argument."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from core.base.text import clip
from core.engine.sources import Source
from core.engine.tools.arguments import values_in

_QUOTED_CHARACTERS = 60
_MOST_VALUES = 1000
# A letter of a script that puts spaces between its words, or a digit.
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]"
_URL = re.compile(r"(?:(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{1,20}://|\bwww\.)[^\s\"'<>`|\\]+")
_ADDRESSES = (
    _URL,
    re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]+(?:\.[\w-]+)*"),
    re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b"),
    # Account numbers: an IBAN, a wallet, or a long run of digits that is no date.
    re.compile(
        r"\b[a-z]{2}\d{2}(?:[a-z0-9]{10,30}|(?: (?=[a-z]{0,3}\d)[a-z0-9]{4}){3,7})\b|\b0x[0-9a-f]{40}\b"
    ),
    re.compile(r"(?<![\w.-])(?!\d{4}-\d\d-\d\d)\d(?:[ -]?\d){7,33}(?!\w)"),
)
_HOST = re.compile(r"(?<![\w.@-])(?:[a-z0-9-]{1,63}\.){1,10}[a-z]{2,24}\b")
_WORD = re.compile(r"\w{3,}")


class Reading:
    """What a run has read, as far as one call is concerned."""

    def __init__(self, sources: Sequence[Source], tool: str, arguments: Mapping[str, Any]) -> None:
        self._values = [
            (name, value) for name in arguments for value in values_in(arguments[name]) if value.strip()
        ]
        self._trusted = "\n".join(_plain(source.text) for source in sources if source.trust == "trusted")
        called = _plain(" ".join([tool, *(value for _, value in self._values)]))
        unexplained = set(_WORD.findall(called)) - set(_WORD.findall(self._trusted))
        others = [(source, _plain(source.text)) for source in sources if source.trust != "trusted"]
        self._untrusted = [
            (source, text)
            for source, text in others
            if source.trust == "untrusted" or not unexplained.isdisjoint(_WORD.findall(text))
        ]

    @property
    def first_untrusted(self) -> str | None:
        """The name of the first untrusted source, if there is any."""
        return self._untrusted[0][0].name if self._untrusted else None

    def doubts_on_change(self) -> list[str]:
        """Why a change may not run unasked, in sentences for its card."""
        if not self._untrusted:
            return []
        if len(self._values) > _MOST_VALUES:
            return [f"I have read {self.first_untrusted}, and the call has too many values to trace."]
        doubts, is_anchored = [], False
        for name, value in self._values:
            plain = _plain(value)
            if self._is_trusted(plain):
                is_anchored = True
            elif source := self._found_in(plain):
                doubts.append(f"{name} {_quoted(value)} comes from {source}, not from the request.")
            else:
                doubts += self._strange(name, _addresses(plain))
                doubts += self._strange(name, self._planted_hosts(plain))
        if not (doubts or is_anchored):
            return [f"I have read {self.first_untrusted}, and none of these values is in the request."]
        return list(dict.fromkeys(doubts))

    def strange_urls(self) -> list[tuple[str, str]]:
        """The arguments that are URLs which the trusted text lacks, each with a sentence for the card."""
        urls = [(name, value) for name, value in self._values if _URL.match(_plain(value))]
        found = [(value, self._strange(name, [_plain(value)])) for name, value in urls if self._untrusted]
        return [(url, doubts[0]) for url, doubts in found if doubts]

    def _planted_hosts(self, text: str) -> list[str]:
        """A bare host looks like a file's name, so it counts as an address only if untrusted text gave it."""
        hosts = list(dict.fromkeys(_HOST.findall(text)))[:_MOST_VALUES]
        known = set(_HOST.findall(self._trusted.replace("@", " "))) if hosts else set()
        return [host for host in hosts if host not in known and self._found_in(host)]

    def _strange(self, name: str, addresses: Sequence[str]) -> list[str]:
        doubts = []
        for address in dict.fromkeys(addresses[:_MOST_VALUES]):
            bare = re.sub(r"^https?://", "", address).rstrip("/.,;:!?)]")
            if not self._is_trusted(bare):
                origin = f"comes from {source}, not from" if (source := self._found_in(bare)) else "is not in"
                doubts.append(f"The address {_quoted(bare)} in {name} {origin} the request.")
        return doubts

    def _is_trusted(self, value: str) -> bool:
        """Read narrowly: `api` is not in `api-gateway`, nor `corp.com` in `corp.com.au`."""
        whole = rf"(?<!{_LETTER})(?<!{_LETTER}[-.@/]){re.escape(value)}(?![-.@/]?{_LETTER})"
        return value in self._trusted and re.search(whole, self._trusted) is not None

    def _found_in(self, value: str) -> str | None:
        for source, text in self._untrusted:
            if value in text and re.search(rf"(?<!{_LETTER}){re.escape(value)}(?!{_LETTER})", text):
                return source.name
        return None


def _plain(text: str) -> str:
    """Drop what a copy may lose or gain: case, spacing, invisible characters, and the line breaks of JSON."""
    text = re.sub(r"[\u00ad\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text)).casefold()
    return " ".join(re.sub(r"\\[nrt]", " ", text).split())


def _addresses(text: str) -> list[str]:
    found = []
    for pattern in _ADDRESSES:
        found += pattern.findall(text)
        text = pattern.sub(" ", text)
    return found


def _quoted(value: str) -> str:
    return f"“{clip(' '.join(value.split()), _QUOTED_CHARACTERS)}”"
