"""What stands in a prompt for an old result that has given way."""

from core.base.text import excerpt
from core.content.artifacts import store
from core.content.artifacts.previews import READ
from core.content.artifacts.store import Artifact
from core.models import ToolResult
from core.runs import Run

_OPENING_CHARACTERS = 200


def keep_result(run: Run, step: str, tool: str, result: ToolResult) -> str:
    """Keep a result as an artifact. Naming the tool that reads it is what gives that to an agent which lacks it.

    A result that was shortened has the same id, and its artifact is left whole.
    """
    artifact = Artifact(store.id_for(run, store.OUTPUT, step), store.OUTPUT, f"{tool}.txt", tool, result.text)
    run.stage(store.add(run.origin, artifact))
    images = " Its pictures are no longer shown." if result.images else ""
    return (
        f"{excerpt(result.text, _OPENING_CHARACTERS)}\n[The rest is left out to make room. "
        f"The whole is artifact {artifact.id}: use {READ} with start or find.{images}]"
    )
