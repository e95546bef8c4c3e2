"""What a trigger names beyond its own keys: an agent or a workflow, and a source that is looked at."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from core.base.errors import RefusalError
from core.engine.registry import Registry
from core.engine.trigger_sources import TriggerSource
from core.workspaces import Agent, Problem, Workspace, Workspaces
from core.workspaces.files import explain
from core.workspaces.problems import quote, suggest
from core.workspaces.sections.triggers import BUILT_IN_SOURCES, Trigger
from core.workspaces.values import Place
from core.workspaces.workflows import Workflow

Sources = Mapping[str, TriggerSource[Any]]


class TriggerFault(RefusalError):
    def __init__(self, place: Place, cause: str, cure: str) -> None:
        super().__init__(f"{cause[:1].upper()}{cause[1:]}. {cure}")
        self.place, self.cause, self.cure = place, cause, cure


async def sources_of(registry: Registry, workspace: Workspace) -> Sources:
    offered = [source for offer in registry.trigger_sources for source in await offer(workspace)]
    return {source.name: source for source in offered if workspace.config.plugins.allows(source.name)}


def agent_of(workspace: Workspace, trigger: Trigger) -> Agent:
    if trigger.agent is None:
        return workspace.default_agent
    if agent := workspace.agents.get(trigger.agent):
        return agent
    cure = suggest(trigger.agent, [agent.name for agent in workspace.agents])
    raise TriggerFault(("agent",), f"no agent is named {trigger.agent!r}", cure)


def workflow_of(workspace: Workspace, trigger: Trigger) -> tuple[Workflow, dict[str, str]]:
    """The workflow that a trigger starts, with a value for each of its inputs."""
    name = trigger.workflow or ""
    if name not in workspace.workflows:
        cure = (
            suggest(name, workspace.workflows) if workspace.workflows else "Add it to the folder workflows."
        )
        raise TriggerFault(("workflow",), f"no workflow is named {name!r}", cure)
    workflow = workspace.workflows[name].value
    for given in trigger.inputs.keys() - workflow.inputs.keys():
        cure = suggest(given, workflow.inputs) if workflow.inputs else "It takes none."
        raise TriggerFault(("inputs", given), f"{name} has no input {given!r}", cure)
    inputs = {}
    for key, wanted in workflow.inputs.items():
        if (value := trigger.inputs.get(key, wanted.default)) is None:
            raise TriggerFault(("workflow",), f"{name} needs the input {key!r}", "Give it under inputs.")
        if "${event}" not in value and (fault := wanted.fault_among([value])):
            cure = suggest(value, wanted.choices) if wanted.choices else "Change the value."
            raise TriggerFault(("inputs", key), f"the input {key!r} {fault.partition('. Did')[0]}", cure)
        inputs[key] = value
    return workflow, inputs


def source_of(sources: Sources, trigger: Trigger) -> tuple[TriggerSource[Any], BaseModel]:
    """The source that a trigger polls, with its settings."""
    name = trigger.source
    if name not in sources:
        cure = suggest(name, [*BUILT_IN_SOURCES, *sources])
        raise TriggerFault((name,), f"no source of triggers is named {quote(name)}", cure)
    try:
        model = sources[name].settings
        extra = model.model_config.get("extra") or "forbid"
        return sources[name], model.model_validate(trigger.settings, extra=extra)
    except ValidationError as error:
        # A misspelt key is also a missing one, and its line is the one to show.
        detail = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    detail["loc"] = (name, *detail["loc"])
    if detail["type"] == "extra_forbidden":
        key = str(detail["loc"][-1])
        raise TriggerFault(
            detail["loc"], f"unknown key {quote(key)}", suggest(key, sources[name].settings.model_fields)
        )
    raise TriggerFault(detail["loc"], *explain(detail))


def faults(workspace: Workspace, sources: Sources, trigger: Trigger) -> Iterator[TriggerFault]:
    try:
        (workflow_of if trigger.workflow else agent_of)(workspace, trigger)
    except TriggerFault as fault:
        yield fault
    try:
        if not workspace.config.plugins.allows(trigger.source):
            raise TriggerFault(
                (trigger.source,), f"the source {trigger.source} is turned off", "See plugins.disabled."
            )
        if trigger.source not in BUILT_IN_SOURCES:
            source_of(sources, trigger)
    except TriggerFault as fault:
        yield fault
    if trigger.webhook and not workspace.allowance.allows_variable(trigger.webhook.secret):
        cause = f"the operator's policy does not let this workspace use {trigger.webhook.secret}"
        yield TriggerFault(("webhook", "secret"), cause, "Name another variable, or ask the operator.")


async def problems(registry: Registry, workspaces: Workspaces) -> list[Problem]:
    """Find the faults of the triggers in each workspace.yaml."""
    return [p for workspace in workspaces for p in await _problems(registry, workspace, workspaces.claims)]


async def _problems(registry: Registry, workspace: Workspace, claims: Mapping[str, str]) -> list[Problem]:
    document, triggers = workspace.config_file, workspace.config.triggers
    if document is None or not triggers:
        return []
    sources, found = await sources_of(registry, workspace), []
    for name, trigger in triggers.items():
        own = list(faults(workspace, sources, trigger))
        if (holder := claims.get(trigger.channel, workspace.name)) != workspace.name:
            own.append(
                TriggerFault(
                    ("channel",), f"{trigger.channel} belongs to {holder!r}", "Name a channel of this one."
                )
            )
        found += [document.problem(("triggers", name, *each.place), each.cause, each.cure) for each in own]
    return found
