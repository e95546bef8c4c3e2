"""Who may use a workspace at all, and who runs it."""

from collections.abc import Sequence
from dataclasses import replace

from core.chat.inputs import OPERATOR, Person
from core.chat.surface import Surface
from core.runs import Origin
from core.workspaces import Workspace


def may_use(workspace: Workspace, person: Person) -> bool:
    return refusal(workspace, person) is None


def refusal(workspace: Workspace, person: Person) -> str | None:
    """Why a person may not use the workspace, as far as can be told without the database or the platform."""
    config = workspace.config
    if person.standing == "bot" and person.key not in config.bots:
        return "Bots cannot use me here. An admin can name this one under `bots` in workspace.yaml."
    if person.standing == "guest" and not config.allow_guests:
        return "Guests cannot use me here. An admin can set `allow_guests: true` in workspace.yaml."
    if person.standing == "outsider" and not config.allow_outsiders:
        return (
            "People from other organisations cannot use me here. "
            "An admin can set `allow_outsiders: true` in workspace.yaml."
        )
    return None


async def is_among(surface: Surface, origin: Origin, person: Person, named: Sequence[str]) -> bool:
    """Whether the person is named, alone or through a group."""
    if person.key in named:
        return True
    for group in named:
        if await surface.belongs(person.key, group, origin):
            return True
    return False


async def is_admin(surface: Surface, origin: Origin, person: Person, workspace: Workspace) -> bool:
    """Whether a person is an admin of the workspace. Where a workspace names no admins, the platform's own are."""
    if person.key == OPERATOR:
        return True
    admins = workspace.config.admins
    return await is_among(surface, origin, person, admins) if admins else person.platform_admin


def named_people(workspace: Workspace) -> tuple[str, ...]:
    """Everyone with a part in the workspace. An approver who was shut out could not press a button."""
    config = workspace.config
    of_rules = [key for rule in config.rules for key in rule.approvers]
    return (*(config.members or ()), *config.moderators, *config.admins, *config.approvers, *of_rules)


def for_bots(workspace: Workspace) -> Workspace:
    """The workspace as it applies to a bot's request: no mode, rule or grant lets a change through unasked."""
    config = workspace.config
    mode = workspace.allowance.effective_mode("ask")
    rules = [
        rule.model_copy(update={"action": "ask"}) if rule.action == "allow" else rule
        for rule in config.rules
        if rule.action != "allow" or rule.requesters is not None
    ]
    strict = {"approval_mode": "plan" if config.approval_mode == "plan" else mode, "rules": tuple(rules)}
    return replace(
        workspace,
        config=config.model_copy(update=strict),
        allowance=workspace.allowance.model_copy(update={"modes": (mode,)}),
    )
