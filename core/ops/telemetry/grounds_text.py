"""An answer's grounds as plain lines, for chat and the command line.

Only our own lines begin at the margin, so nothing that a person, a model or a tool wrote can pass for one.
"""

import json
from collections.abc import Iterator

from core.models import Prompt, PromptMessage
from core.ops.telemetry.grounds import Grounds, ShownSource
from core.safety.approvals.render import visible

_MARGIN = "  "


def lines(found: Grounds) -> list[str]:
    of_call = f", agent {found.agent}, model call {found.call} of {found.calls}" if found.prompt else ""
    versions = (
        f"{version.configuration} (git commit {version.commit})" if version.commit else version.configuration
        for version in found.versions
    )
    return [
        f"Run {found.run_id} in {found.workspace}{of_call}",
        f"Configuration: {', then '.join(versions) or 'not recorded'}",
        f"Model: {', '.join(found.models) or 'not recorded'}",
        *(f"Note: {note}" for note in found.notes),
        *_section("Sources", *map(_source, found.sources) if found.sources else ["None."]),
        *(_prompt(found.prompt) if found.prompt else ()),
        *(_message(found.answer, {}, "The model's answer") if found.answer else ()),
    ]


def pages(all_lines: list[str], characters: int) -> list[str]:
    """Fill pages of at most this size. A line that is longer goes on, indented, on the next."""
    filled: list[list[str]] = [[]]
    room, most = characters, characters // 2
    for line in all_lines:
        for start in range(0, max(1, len(line)), most):
            piece = _MARGIN * bool(start) + line[start : start + most]
            if len(piece) >= room:
                filled.append([])
                room = characters
            filled[-1].append(piece)
            room -= len(piece) + 1
    return ["\n".join(page) for page in filled]


def _section(title: str, *texts: str) -> list[str]:
    body = (f"{_MARGIN}{line}" for text in texts if text for line in visible(text).split("\n"))
    return ["", f"== {visible(' '.join(title.split()))} ==", *body]


def _source(source: ShownSource) -> str:
    if source.is_withheld:
        return "One or more that have since been erased, or may not be shown here."
    number = f"[{source.number}] " if source.number else ""
    return " ".join(f"{number}{source.name} ({source.trust}) {source.title} {source.link}".split())


def _prompt(prompt: Prompt) -> Iterator[str]:
    """The tools come last, since their schemas are long and seldom what is looked for."""
    yield from _section("Instructions", prompt.system)
    tools: dict[str, str] = {}
    for message in prompt.messages:
        if message.role == "assistant":
            tools = {call.id: call.name for call in message.calls}
        yield from _message(message, tools)
    for tool in prompt.tools:
        schema = json.dumps(tool.parameters, ensure_ascii=False)
        yield from _section(f"Tool offered: {tool.name}", tool.description, schema)


def _message(message: PromptMessage, tools: dict[str, str], title: str = "Assistant") -> list[str]:
    if message.role == "assistant":
        calls = (_section(f"{title}: call of {call.name}", call.arguments) for call in message.calls)
        said = _section(title, message.text) if message.text or not message.calls else []
        return [*said, *(line for call in calls for line in call)]
    title = "User"
    if message.role == "tool":
        title = f"{'Error' if message.is_error else 'Result'} of {tools.get(message.call_id, 'a tool')}"
    return _section(title, message.text, *(f"[an image: {image.media_type}]" for image in message.images))
