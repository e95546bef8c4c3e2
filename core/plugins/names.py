"""What a plugin's parts may be called.

A workspace's plugin overrides a built-in of its name, as its agents do. Only the commands that stop, pause,
approve and forget cannot be replaced.
"""

import re
from dataclasses import dataclass

from core.chat.commands import PROTECTED
from core.plugins.interface import PluginError
from core.workspaces.problems import quote
from core.workspaces.sections.knowledge import KnowledgeEntry
from core.workspaces.sections.triggers import Trigger


@dataclass(frozen=True)
class NameRule:
    noun: str
    pattern: str
    rule: str

    def check(self, name: str) -> None:
        if not re.fullmatch(self.pattern, name):
            raise PluginError(f"{quote(name)} cannot be the name of a {self.noun}. {self.rule}")
        if self is COMMAND and name in PROTECTED:
            raise PluginError(f"/{name} keeps people in control, so no plugin may replace it. Rename yours")
        if self is SOURCE and name in Trigger.model_fields:
            raise PluginError(f"{name} is a key of every trigger, so it cannot name a source. Rename yours")
        if self is KNOWLEDGE and name in KnowledgeEntry.model_fields:
            raise PluginError(
                f"{name} is a key of every knowledge source, so it cannot name one. Rename yours"
            )


GROUP = NameRule("tool group", r"[a-z0-9_-]+", "Use ASCII letters, digits and _")
TOOL = NameRule(
    "tool", r"[a-zA-Z0-9_-]{1,64}", "Use up to 64 ASCII letters, digits and _, its group included"
)
COMMAND = NameRule("command", r"[a-z][a-z0-9-]{0,31}", "Use up to 32 small ASCII letters, digits and _")
SOURCE = NameRule("trigger source", r"[a-z][a-z0-9_]{0,31}", COMMAND.rule)
KNOWLEDGE = NameRule("knowledge source", r"[a-z][a-z0-9_]{0,31}", COMMAND.rule)
