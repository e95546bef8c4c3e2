"""Which tools the model is shown at each step of a run."""

from core.base.records import load
from core.engine.agents.opening import Opening
from core.engine.agents.transcript import Transcript
from core.engine.tools import Toolbox
from core.models import ToolSpec
from core.runs import Run


class ToolOffer:
    """Schemas change only when the model loads more: its thinking is tied to them, across any wait."""

    def __init__(self, run: Run, toolbox: Toolbox, opening: Opening, transcript: Transcript) -> None:
        self._run = run
        self._toolbox = toolbox
        self._opening = opening
        self._transcript = transcript
        self._offered = (set(opening.loaded), transcript.loaded_names())
        """The groups and the single tools that were loaded when the model's tools were last set."""

    def update(self, name: str, *, is_new: bool) -> None:
        """Set the transcript's tools for the model call of this name."""
        key, journal, transcript = f"tools:{name}", self._run.journal, self._transcript
        said = [*transcript.past.messages, *self._opening.requests, *transcript.shown_entries()]
        self._toolbox.load_mentioned([self._opening.beside_request(), *(message.text for message in said)])
        asked_for = transcript.loaded_names()
        wanted = (set(self._toolbox.loaded), asked_for)
        due = is_new and key not in journal and (name == "0.0" or wanted != self._offered)
        if due and (specs := self._toolbox.specs(asked_for)):
            self._run.record(key, specs)
        if key in journal:
            transcript.tools = load(tuple[ToolSpec, ...], journal[key])
            self._offered = wanted
