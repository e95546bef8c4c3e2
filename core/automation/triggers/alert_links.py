"""The links of a group of alerts: its runbooks, dashboards and sources, as facts for its card."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from core.base.text import clip, counted

MAX_LINKS = 8
MAX_LINK_CHARACTERS = 1000
"""A link is shown whole or not at all, and a field of Discord's holds little more."""
_ROOM = 1350
_ABOUT_CHARACTERS = 40
# No name or password ahead of the host: they would be a secret, or a way to pass for another host.
_WEB_ADDRESS = re.compile(r"https?://[\w.:\[\]-]+([/?#].*)?", re.IGNORECASE)
_URL_IN_TEXT = re.compile(r"https?://[^\s<>|]*[^\s<>|.,;:)]", re.IGNORECASE)
_KINDS = {
    "Runbook": ("runbook", "playbook"),
    "Dashboard": ("dashboard", "grafana"),
    "Source": ("generator",),
    "Panel": ("panel",),
    "Silence": ("silence",),
}
"""The words in a field's name that say what it links to, in the order in which the links are given room."""
_OTHER = "Link"


@dataclass(frozen=True)
class AlertFields:
    about: str
    """What tells the alert from the others of its group."""
    fields: Mapping[str, object]
    """Its annotations, labels and own keys."""


def links_of(alerts: Sequence[AlertFields]) -> tuple[tuple[str, str], ...]:
    """Label each distinct link. One of every kind is given room before the second of any."""
    found: dict[str, dict[str, str]] = {kind: {} for kind in (*_KINDS, _OTHER)}
    for alert in alerts:
        for kind, url in _links_in(alert.fields):
            found[kind].setdefault(url, alert.about)
    ranked = [
        (rank, f"{kind} ({clip(about, _ABOUT_CHARACTERS)})" if about and len(urls) > 1 else kind, url)
        for kind, urls in found.items()
        for rank, (url, about) in enumerate(urls.items())
    ]
    shown: list[tuple[str, str]] = []
    room = _ROOM
    for _, label, url in sorted(ranked, key=lambda link: link[0]):
        if len(shown) < MAX_LINKS and len(url) <= MAX_LINK_CHARACTERS and len(label + url) <= room:
            shown.append((label, url))
            room -= len(label + url)
    if left_out := len(ranked) - len(shown):
        shown.append(("Not shown", f"{counted(left_out, 'more link')}, which the agent can give"))
    return tuple(shown)


def _links_in(fields: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        kind = next((kind for kind, words in _KINDS.items() if any(w in name.lower() for w in words)), None)
        text = value.strip() if isinstance(value, str) else ""
        is_one_link = _WEB_ADDRESS.fullmatch(text) and not re.search(r"\s(?:https?://)", text)
        if is_one_link and (kind or " " not in text):
            yield kind or _OTHER, _escaped(text)
        elif kind:
            urls = filter(_WEB_ADDRESS.fullmatch, _URL_IN_TEXT.findall(text))
            yield from ((kind, _escaped(url)) for url in urls)


def _escaped(url: str) -> str:
    """Percent-encode all that a chat would read as markup, or as the end of the link."""
    *site, rest = re.split(r"(?<![/:])(?=[/?#])|$", url, maxsplit=1)
    return "".join(site) + quote(rest, safe="/?#&=%:;,+@$", errors="replace").replace("~", "%7E")
