"""A thread's timeline: all that was said and done in it, in order, written out from what is stored.

It serves summaries of a long thread and post-mortems alike. `offer.py` decides when a model gets it, `reading.py`
puts it together, and `condensing.py` makes a long one fit.
"""

from core.engine.registry import Registry
from core.engine.usage import Meter
from core.memory.timeline.calls import note_call
from core.memory.timeline.entries import stamp
from core.memory.timeline.offer import TimelineOffer, say_what_was_missed, without_timelines
from core.memory.timeline.steps import step_of_remark

__all__ = ["register", "stamp", "step_of_remark", "without_timelines"]


def register(registry: Registry, meter: Meter) -> None:
    offer = TimelineOffer(meter)
    registry.context_sources.append(offer.context)
    registry.implicit_tools.append(offer.tools)
    registry.answer_checks.append(say_what_was_missed)
    registry.outcome_filters.append(note_call)
