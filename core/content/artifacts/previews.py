"""How much of an artifact a model is shown, and what it is told about the rest."""

import re
from dataclasses import replace
from itertools import islice

from core.base.text import clip, without_middle
from core.content.artifacts import originals, store
from core.content.artifacts.store import Artifact
from core.engine.tools import Call, Outcome
from core.engine.tools.toolbox import wants
from core.models import ToolResult
from core.runs import Run
from core.workspaces import Agent

GROUP, READ = "artifacts", "read_artifact"
TIMELINE = "read_thread"
"""A group whose results are made to fit the model, and of which no copy may be kept."""
PREVIEW_CHARACTERS = 8000
WHOLE_CHARACTERS = 50_000
"""Of a tool's output, for an agent that was not set up to work with artifacts."""

_ROOM_FOR_NOTES = 1000
_OPENING_CHARACTERS = 200
_LEFT_OUT = re.compile(r"\n\[Characters \d+ to \d+ of \d+ are left out")
# The output of these groups comes from the thread's folder, or from an artifact, so it is not put there.
_OWN_GROUPS = ("files", "code", "shell", GROUP)
_MATCHES, _AROUND_MATCH = 20, 150


def can_read(agent: Agent) -> bool:
    return wants(agent, READ, GROUP)


def heading(artifact: Artifact) -> str:
    return f"[Artifact {artifact.id}: {artifact.name}, from {artifact.source[:300]}]"


def is_shown_whole(artifact: Artifact) -> bool:
    return len(artifact.text or "") <= PREVIEW_CHARACTERS + _ROOM_FOR_NOTES


def preview(artifact: Artifact) -> str:
    """What a model is first shown of it: the start and the end."""
    text = artifact.text or "(It holds no text.)"
    if not is_shown_whole(artifact):
        text = without_middle(text, PREVIEW_CHARACTERS, _how_to_read(artifact))
    return f"{heading(artifact)}\n{text}"


def page(artifact: Artifact, start: int) -> str:
    text = artifact.text or ""
    end = min(len(text), start + PREVIEW_CHARACTERS)
    shown = f"{heading(artifact)}\n{text[start:end] or '(It holds no text.)'}"
    if end == len(text):
        return f"{shown}\n[That is the end, at character {end}.]" if start else shown
    return (
        f"{shown}\n[This is only a part: characters {start} to {end} of {len(text)}. Go on with start={end}.]"
    )


def _how_to_read(artifact: Artifact) -> str:
    """Tell the model how to read the rest. Naming the tool is what gives it to an agent that lacks it."""
    return f"The whole is artifact {artifact.id}: use {READ} with start or find."


def matches(artifact: Artifact, sought: str, start: int) -> str:
    """Find where an artifact holds some words. This blocks. Any run of spaces matches any other."""
    text, pattern = (
        artifact.text or "",
        re.compile(r"\s+".join(map(re.escape, sought.split())), re.IGNORECASE),
    )
    found = [match.start() for match in islice(pattern.finditer(text, start), _MATCHES + 1)]
    lines = [
        f"[At {at}] {text[max(0, at - _AROUND_MATCH) : at + _AROUND_MATCH]}" for at in found[:_MATCHES]
    ] or ["Not found."]
    more = [f"[There are more. Go on with start={at}.]" for at in found[_MATCHES:]]
    return "\n\n".join([heading(artifact), *lines, *more])


async def shorten(call: Call, outcome: Outcome) -> Outcome:
    """Keep a tool's long output as an artifact, and show its start and its end. Code gets it as a file."""
    if call.tool.group == TIMELINE:
        return outcome
    most = PREVIEW_CHARACTERS if can_read(call.agent) else WHOLE_CHARACTERS
    fits = len(outcome.text) <= min(most + _ROOM_FOR_NOTES, call.tool.max_output or most + _ROOM_FOR_NOTES)
    run = call.thread.run
    artifact = _output(run, call.step, call.tool.name, outcome.text)
    is_for_code = originals.can_compute(call.agent) and call.tool.group not in _OWN_GROUPS
    if fits and (not is_for_code or is_shown_whole(artifact)):
        return outcome
    run.stage(store.add(run.origin, artifact))
    advice = _keep_for_code(call, artifact) if is_for_code else ""
    if fits:
        return replace(outcome, text=f"{outcome.text}\n[{advice}]")
    most = min(most, call.tool.max_output or most)
    return replace(outcome, text=without_middle(outcome.text, most, f"{_how_to_read(artifact)} {advice}"))


def _keep_for_code(call: Call, artifact: Artifact) -> str:
    """Put a result in the thread's folder, and say where."""
    path = originals.stage_result(call.thread, artifact)
    if _LEFT_OUT.search(artifact.text or ""):
        return f"It was too long even for {path}, which lacks its middle: ask for less, and compute on that."
    return f"To compute on all of it, open {path} with run_code."


def keep_result(run: Run, step: str, tool: str, result: ToolResult) -> str:
    """Keep an old result that gives way, and return what stands for it in the prompt.

    A result that was shortened has the same id, and its artifact is left whole.
    """
    artifact = _output(run, step, tool, result.text)
    run.stage(store.add(run.origin, artifact))
    opening = clip(result.text, _OPENING_CHARACTERS)
    images = " Its pictures are no longer shown." if result.images else ""
    return f"{opening}\n[The rest is left out to make room. {_how_to_read(artifact)}{images}]"


def _output(run: Run, step: str, tool: str, text: str) -> Artifact:
    return Artifact(store.id_for(run, store.OUTPUT, step), store.OUTPUT, f"{tool}.txt", tool, text)


def readable_in_full(run: Run, name: str, text: str, most: int) -> str:
    """Return a text for a prompt. A long one is kept as an artifact, and only its start and end are shown."""
    if len(text) <= most + _ROOM_FOR_NOTES:
        return text
    artifact = Artifact(store.id_for(run, name), store.FILE, f"{name}.txt", name, text)
    run.stage(store.add(run.origin, artifact))
    return without_middle(text, most, _how_to_read(artifact))
