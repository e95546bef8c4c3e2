"""How a function that works in a working directory becomes a tool."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from core.base.errors import UnavailableError, WatchbillError
from core.coding.workdir.workdirs import Workdir, Workdirs
from core.engine.tools import Call, Effect, Inspection, Outcome, Tool, ToolError
from core.workspaces import WorkspaceConfig

TEXT = {"type": "string"}
NUMBER = {"type": "integer", "minimum": 1}


@dataclass(frozen=True)
class WorkdirTool:
    name: str
    group: str
    effect: Effect
    description: str
    work: Callable[[Workdir, Call], Awaitable[Outcome | str]]
    required: Mapping[str, Any]
    optional: Mapping[str, Any]
    inspect: Callable[[Workdir, Call], Awaitable[Inspection | str]] | None = None
    """Text is a preview for approvers."""
    lends: bool = False

    def tool(self, workdirs: Workdirs, config: WorkspaceConfig) -> Tool:
        is_online = self.effect == "write" and (config.sandbox_network or not workdirs.sandbox.host.confined)

        async def function(call: Call) -> Outcome | str:
            async with workdirs.open(call.thread) as workdir:
                return await self.work(workdir, call)

        async def inspect(call: Call) -> Inspection:
            names: Sequence[str] = call.arguments.get("secrets", ())
            try:
                async with workdirs.open(call.thread) as workdir:
                    await workdir.borrow(names)
                    seen = await self.inspect(workdir, call) if self.inspect else ""
            except UnavailableError:
                raise
            except (WatchbillError, OSError, UnicodeError, RecursionError) as error:
                raise ToolError(workdirs.secret_variables.redactor.redact(str(error))) from None
            seen = Inspection(preview=seen) if isinstance(seen, str) else seen
            lent = (f"It is lent the secret {name}." for name in names)
            online = ["It can reach the network."] if is_online and config.confirm_online_code else []
            return Inspection((*seen.concerns, *lent, *online), seen.preview)

        properties = {**self.required, **self.optional}
        if self.lends and config.secrets:
            properties["secrets"] = {
                "type": "array",
                "items": {"type": "string", "enum": list(config.secrets)},
                "description": "Set as environment variables, once a person approves.",
            }
        schema = {"properties": properties, "required": list(self.required), "additionalProperties": False}
        return Tool(
            self.name,
            self.description,
            {"type": "object", **schema},
            function,
            self.effect,
            group=self.group,
            inspect=None if self.effect == "read" else inspect,
            contained=self.name != "git"
            and workdirs.sandbox.host.confined
            and (self.effect == "edit" or not config.sandbox_network),
        )
