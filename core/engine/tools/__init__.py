"""Tools, the set that one run may use, and how their calls are carried out."""

from core.engine.tools.calls import ToolRunner
from core.engine.tools.tool import (
    Call,
    Effect,
    Gate,
    Hearing,
    Inspection,
    Outcome,
    Tool,
    ToolError,
    UnknownOutcomeError,
)
from core.engine.tools.toolbox import Toolbox

__all__ = [
    "Call",
    "Effect",
    "Gate",
    "Hearing",
    "Inspection",
    "Outcome",
    "Tool",
    "ToolError",
    "ToolRunner",
    "Toolbox",
    "UnknownOutcomeError",
]
