"""`create_trigger`. What it makes belongs to the requester, and stays in the channel where they asked."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from core.automation.triggers import store
from core.automation.triggers.checks import Sources, faults, sources_of
from core.automation.triggers.times import describe, next_time
from core.chat import Person, Thread
from core.engine.registry import Registry
from core.engine.tools import Call, Inspection, Tool, ToolError
from core.engine.tools.toolbox import wants
from core.engine.trigger_sources import TriggerSource
from core.runs import Scheduler
from core.runs.types import FIRING
from core.safety.audit import Audit
from core.workspaces import Agent
from core.workspaces.fields import Name
from core.workspaces.files import explain
from core.workspaces.sections.triggers import BUILT_IN_SOURCES, MAX_TRIGGERS, Trigger

NAME = "create_trigger"
GROUP = "triggers"
MAX_PER_PERSON = 20
_TIMES_ECHOED = 3
_DESCRIPTION = (
    "Have work start by itself in this channel, with the requester's rights. Give one source, such as cron, at "
    "or message, and either a prompt or a workflow. Tell the requester the times that it returns."
)
_PROPERTIES = {
    "name": "Short, without spaces.",
    "cron": "Recurring times, in five fields, like 0 9 * * mon-fri.",
    "at": "One time, on the clock of the time zone, like 2027-03-01 09:30. With Z at its end, in UTC.",
    "message": "A regular expression that the channel's new messages are searched for.",
    "time_zone": "An IANA name. Give it only if the requester has said it.",
    "prompt": "What to do each time. It must make sense without this conversation.",
    "agent": "Who does it. Left out, you do.",
    "workflow": "The name of a workflow to run instead.",
}


@dataclass(frozen=True)
class TriggerTool:
    registry: Registry
    scheduler: Scheduler
    audit: Audit

    async def tools(self, thread: Thread, _person: Person, agent: Agent) -> list[Tool]:
        if not wants(agent, NAME, GROUP):
            return []
        properties: dict[str, Any] = {k: {"type": "string", "description": v} for k, v in _PROPERTIES.items()}
        properties["inputs"] = {"type": "object", "description": "The workflow's inputs, as text."}
        properties |= {name: _schema(source) for name, source in (await self._sources(thread)).items()}
        definitions = {k: v for schema in properties.values() for k, v in schema.pop("$defs", {}).items()}
        schema = {
            "type": "object",
            "properties": properties,
            "required": ["name"],
            "additionalProperties": False,
        }
        schema |= {"$defs": definitions} if definitions else {}
        return [
            Tool(
                NAME, _DESCRIPTION, schema, self._create, idempotent=True, group=GROUP, inspect=self._inspect
            )
        ]

    async def _sources(self, thread: Thread) -> Sources:
        sources = await sources_of(self.registry, thread.workspace)
        return {name: source for name, source in sources.items() if source.from_chat}

    async def _inspect(self, call: Call) -> Inspection:
        run = call.thread.run
        name, trigger = await self._read(call)
        rows = await run.db.rows(store.made([run.origin.workspace], None))
        others = [row for row in rows if row["made_by"] != _maker(call)]
        taken = [row["name"] for row in others if row["audience"] == run.origin.audience]
        if name in taken or name in call.thread.workspace.config.triggers:
            raise ToolError(f"There is a trigger {name} already. Choose another name, or see /triggers.")
        if (
            len(others) >= MAX_TRIGGERS
            or sum(row["owner"] == trigger.owner for row in others) >= MAX_PER_PERSON
        ):
            raise ToolError(
                f"A person may make {MAX_PER_PERSON} triggers, and a workspace's people {MAX_TRIGGERS} in all. "
                "Delete one with /triggers."
            )
        if trigger.at and len(others) == len(rows) and not next_time(trigger, run.now()):
            now = run.now().astimezone(trigger.zone)
            raise ToolError(f"That time has passed. It is now {now:%A %Y-%m-%d %H:%M} in {trigger.zone}.")
        bred = ("A trigger's own work asks for another trigger.",) if run.root.kind == FIRING else ()
        # Its address can carry words out, as that of any fetch can, and again at every look.
        watches = ("It will keep reading from outside.",) if trigger.source not in BUILT_IN_SOURCES else ()
        return Inspection((*bred, *watches), f"It fires {describe(trigger, run.now(), _TIMES_ECHOED)}")

    async def _create(self, call: Call) -> str:
        run = call.thread.run
        name, trigger = await self._read(call)
        definition = trigger.model_dump(mode="json", exclude_defaults=True)
        run.stage(store.create(run.origin, name, call.person.name, definition, _maker(call)))
        await run.checkpoint()
        if not any(
            r["made_by"] == _maker(call) for r in await run.db.rows(store.made([run.origin.workspace], None))
        ):
            raise ToolError(f"Someone else has just made a trigger {name}. Choose another name.")
        self.audit.note(run, "trigger.create", name)
        self.scheduler.look_again()
        return f"Made the trigger {name}. It fires {describe(trigger, run.now(), _TIMES_ECHOED)}"

    async def _read(self, call: Call) -> tuple[str, Trigger]:
        thread, origin = call.thread, call.thread.run.origin
        if thread.for_bot:
            raise ToolError("Only a person can own a trigger. Someone must ask for it themselves.")
        keys = {key: value for key, value in call.arguments.items() if value != "" and key != "name"}
        if keys.get("inputs") == {}:
            del keys["inputs"]
        keys |= {"channel": origin.audience, "owner": origin.requester}
        keys.setdefault("time_zone", call.person.time_zone)
        if not keys["time_zone"] and keys.keys() & {"cron", "at"}:
            raise ToolError(
                "The requester's time zone is not known. Ask them for it, and give it as time_zone."
            )
        if "prompt" in keys and thread.workspace.agents.get(call.agent.name):
            keys.setdefault("agent", call.agent.name)
        try:
            name, trigger = (
                TypeAdapter(Name).validate_python(call.arguments["name"]),
                Trigger.model_validate(keys),
            )
        except ValidationError as error:
            raise ToolError(". ".join(explain(error.errors()[0])).removeprefix("in the file, ")) from None
        for fault in faults(thread.workspace, await self._sources(thread), trigger):
            raise ToolError(str(fault))
        return name, trigger


def _schema(source: TriggerSource[Any]) -> dict[str, Any]:
    schema: dict[str, Any] = source.settings.model_json_schema()
    offered = {key: each for key, each in schema["properties"].items() if key not in source.yaml_only}
    return schema | {"properties": offered, "additionalProperties": False}


def _maker(call: Call) -> str:
    return f"{call.thread.run.key} {call.step}"
