"""What the gate decides for a call. Pure: everything that it goes by is an argument."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from core.engine.tools import Effect
from core.engine.tools.toolbox import is_named
from core.workspaces import Rule, WorkspaceConfig
from core.workspaces.fields import STRICTEST_FIRST, ApprovalMode

# What would let a value that begins as a pattern says go on to do something else.
_ESCAPES = re.compile(r"[;&|`$<>\n\r]|\.\.")


@dataclass(frozen=True)
class CallFacts:
    """A call, as far as rules are concerned."""

    tool: str
    group: str
    effect: Effect
    arguments: Mapping[str, Any]
    dangers: tuple[str, ...] = ()
    concerns: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Sentences on how untrusted text may have shaped it."""
    scopes: tuple[str, ...] = ()
    """The programs and kinds of statement in it, each of which takes a grant of its own."""
    target: str = ""

    @property
    def grants(self) -> list[str]:
        """The grants that cover it, as they are stored."""
        return [f"{self.tool} {scope}" for scope in self.scopes] or [self.tool]

    def is_call(self, tool: str, arguments: object) -> bool:
        return (self.tool, self.arguments) == (tool, arguments)


@dataclass(frozen=True)
class GateState:
    """The state of the thread in which the call is made."""

    mode: ApprovalMode
    paused: bool = False
    granted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Requirement:
    """What an approval takes. Where several rules match, all of them must be met."""

    reasons: tuple[str, ...]
    """Empty if only the mode asks, and then a grant can stand in for the approval."""
    circles: tuple[tuple[str, ...], ...]
    """An approver must be in each of these. With none, admins approve."""
    approvals: int
    self_approval: bool
    expires: timedelta


@dataclass(frozen=True)
class Deny:
    reason: str


@dataclass(frozen=True)
class Allow:
    reason: str


def decide(
    config: WorkspaceConfig,
    subject: CallFacts,
    standing: GateState,
    is_requester: Callable[[Sequence[str]], bool],
) -> Allow | Deny | Requirement:
    """Decide a call: denials first, then whatever must always ask, and only then allow rules, the mode and grants."""
    rules = matching(config, subject)
    for rule in rules:
        if rule.action == "deny":
            return Deny(f"A rule of this workspace forbids it. {rule.reason}".strip())
        if rule.requesters is not None and not is_requester(rule.requesters):
            return Deny(f"A rule of this workspace keeps it for certain people. {rule.reason}".strip())
    changes = subject.effect != "read" or bool(subject.dangers)
    if changes and standing.paused:
        return Deny("Writes are paused.")
    if changes and standing.mode == "plan":
        return Deny("This thread is in plan mode, where nothing may be changed. Say what you would do.")
    required = requirement(config, subject)
    if required.reasons:
        return required
    if not (changes or subject.doubts):
        return Allow("it changes nothing outside Watchbill")
    if any(rule.action == "allow" for rule in rules):
        return Allow("a rule allows it")
    if standing.mode == "auto":
        return Allow("the mode is auto")
    if subject.doubts:
        return required
    if standing.mode == "guarded" or (standing.mode == "accept-edits" and subject.effect == "edit"):
        return Allow(f"the mode is {standing.mode}")
    is_granted = whole_tool(subject.tool) in standing.granted or standing.granted.issuperset(subject.grants)
    return Allow("it is granted") if is_granted else required


def whole_tool(tool: str) -> str:
    """The grant that covers every call of a tool, as it is stored."""
    return f"{tool} *"


def requirement(config: WorkspaceConfig, subject: CallFacts) -> Requirement:
    asking = [rule for rule in matching(config, subject) if rule.action == "ask"]
    reasons = [f"Always confirmed: {', '.join(subject.dangers)}."] if subject.dangers else []
    reasons += subject.concerns
    reasons += [rule.reason or "A rule of this workspace asks for it." for rule in asking]
    circles = [rule.approvers for rule in asking if rule.approvers] or [config.approvers]
    return Requirement(
        reasons=tuple(dict.fromkeys(reasons)),
        circles=tuple(filter(None, circles)),
        approvals=max((rule.approvals for rule in asking), default=1),
        self_approval=all(rule.self_approval is not False for rule in asking),
        expires=min((rule.expires for rule in asking if rule.expires), default=config.approval_expires),
    )


def names_tool(rule: Rule, tool: str, group: str) -> bool:
    return is_named(rule.tool, tool, group)


def depends_on_arguments(config: WorkspaceConfig, tool: str, group: str) -> bool:
    """Whether a rule applies to some of a tool's calls only."""
    return any(rule.arguments and names_tool(rule, tool, group) for rule in config.rules)


def matching(config: WorkspaceConfig, subject: CallFacts) -> list[Rule]:
    return [
        rule
        for rule in config.rules
        if names_tool(rule, subject.tool, subject.group)
        and all(
            _fits(rule, _values(subject.arguments, path), globs) for path, globs in rule.arguments.items()
        )
    ]


def _fits(rule: Rule, values: Sequence[str], globs: Sequence[str]) -> bool:
    """A rule that restricts is read widely, and one that allows is read narrowly."""
    if rule.action != "allow":
        return any(fnmatchcase(value.strip().lower(), glob.lower()) for value in values for glob in globs)
    return bool(values) and all(
        any(fnmatchcase(value, glob) and _ESCAPES.findall(value) == _ESCAPES.findall(glob) for glob in globs)
        for value in values
    )


def _values(data: Any, path: str) -> list[str]:
    """All that a name or dotted path leads to, through any lists."""
    if isinstance(data, list):
        return [value for item in data for value in _values(item, path)]
    if not path:
        return [data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)]
    if not isinstance(data, Mapping):
        return []
    return [
        value
        for name, item in data.items()
        if path == name or path.startswith(f"{name}.")
        for value in _values(item, path[len(name) + 1 :])
    ]


def stricter(*modes: ApprovalMode) -> ApprovalMode:
    return min(modes, key=STRICTEST_FIRST.index)
