"""Follows the links to other messages that a request holds."""

import re
from dataclasses import replace

from core.chat import Excerpt
from core.content.channels.render import line, may_show, zone_of
from core.engine.registry import AgentContext
from core.engine.sources import Source, Sourced

_URL = re.compile(r"https?://[^\s<>()\[\]|`*\"]+")
_TRIED = 20
_FOLLOWED = 3
_LINKED_CHARACTERS = 12_000
_NEARBY_CHARACTERS = 400


async def linked_messages(agent_context: AgentContext) -> Sourced | None:
    thread, shown = agent_context.thread, []
    sources: list[Source] = []
    urls = dict.fromkeys(url.rstrip(".,;:!?'") for url in _URL.findall(agent_context.text))
    for url in list(urls)[:_TRIED]:
        if excerpt := await thread.surface.locate(url):
            if await may_show(thread, agent_context.person, excerpt.message.channel):
                shown.append(f"The message at {url}\n{_text(agent_context, excerpt)}")
                linked = excerpt.message
                sources.append(
                    Source(
                        "a linked message", shown[-1], "untrusted", linked.sender.key, url, linked.channel.key
                    )
                )
                source = linked.conversation, linked.id
                agent_context.linked_files.extend(
                    replace(file, linked_from=source) for file in linked.attachments
                )
            else:
                shown.append(f"The message at {url} may not be shown in this channel.")
        if len(shown) == _FOLLOWED:
            break
    return Sourced("\n\n".join(shown), tuple(sources)) if shown else None


def _text(agent_context: AgentContext, excerpt: Excerpt) -> str:
    zone, linked, redactor = zone_of(agent_context.person), excerpt.message, agent_context.thread.redactor
    nearby = [
        line(other, zone, _NEARBY_CHARACTERS, redactor) for other in excerpt.thread if other.id != linked.id
    ]
    return "\n".join(
        [line(linked, zone, _LINKED_CHARACTERS, redactor), *(["Around it:", *nearby] if nearby else [])]
    )
