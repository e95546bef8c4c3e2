"""Which tools really run in an eval. Every other one keeps its schema and effect, and returns what the case records."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from core.engine.registry import Registry
from core.engine.tools import Call, Outcome, Tool, ToolError
from core.engine.tools.toolbox import is_named
from core.evals.case import Recorded
from core.evals.matching import fits, show_call
from core.evals.scene import Scene, Scenes
from core.workspaces import Workspace

BESIDE_AN_ANSWER = frozenset(
    {
        *("update_working_memory", "update_profile", "add_goal", "complete_goal"),
        *("update_plan", "update_todos", "send_artifact", "escalate"),
    }
)
"""The tools that a model may call once it has written its answer, since they find nothing out."""
RUN_FOR_REAL = frozenset(
    {
        *BESIDE_AN_ANSWER,
        *("search_memory", "read_source", "read_thread", "read_channel", "load_skill"),
        *("list_artifacts", "read_artifact", "load_tools", "find_tools", "run_in_background"),
        *("delegate", "batch_task", "spawn_subagent", "follow_up_subagent", "cancel_subagent"),
        *("subagent_status", "wait_for_subagents"),
    }
)
"""The built-in tools that touch only the scratch schema, the scene and the workspace's files."""
_INSPECTED_FOR_REAL = RUN_FOR_REAL | {"fetch_url"}
"""Other tools look at the world before an approval, as by cloning a repository."""


@dataclass
class EvalRegistry(Registry):
    """Every tool that an agent gets passes `kept_in`, so none can be missed, whichever feature adds it."""

    scenes: Scenes = field(default_factory=Scenes)

    def kept_in(self, workspace: Workspace, tools: Iterable[Tool]) -> list[Tool]:
        return [self._disarmed(tool) for tool in super().kept_in(workspace, tools)]

    def _disarmed(self, tool: Tool) -> Tool:
        is_ours = not tool.third_party
        real = tool.function if is_ours and tool.name in RUN_FOR_REAL else None
        inspect = tool.inspect if is_ours and tool.name in _INSPECTED_FOR_REAL else None
        return replace(tool, function=partial(self._answer, real), inspect=inspect)

    async def _answer(
        self, real: Callable[[Call], Awaitable[Outcome | str]] | None, call: Call
    ) -> Outcome | str:
        scene = self.scenes[call.thread.run.origin.audience]
        if recorded := _recorded(scene, call, by_glob=real is None):
            return Outcome(recorded.error or recorded.result or "", is_error=bool(recorded.error))
        if real:
            return await real(call)
        scene.unrecorded.append(show_call(call.tool.name, dict(call.arguments)))
        raise ToolError("This tool is not available now.")


def _recorded(scene: Scene, call: Call, *, by_glob: bool) -> Recorded | None:
    """The first result that fits, of those under the tool's own name and then of those under a glob.

    A tool's results with the same `arguments` are given in turn, and the last one from then on.
    """
    case = scene.case
    own = [key for key in case.tools if key.lower() == call.tool.name.lower()]
    globs = [key for key in case.tools if by_glob and is_named([key], call.tool.name)]
    for key in (*own, *globs):
        for place, first in enumerate(case.tools[key]):
            if fits(first.arguments, call.arguments):
                series = [result for result in case.tools[key] if result.arguments == first.arguments]
                scene.answered[key, place] += 1
                return series[min(scene.answered[key, place], len(series)) - 1]
    return None
