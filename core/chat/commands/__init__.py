"""The one table of commands, which also serves every button, and the run that carries one out."""

from core.chat.commands.kind import CommandKind
from core.chat.commands.table import PROTECTED, Command, CommandTable, Invocation, Option

__all__ = ["PROTECTED", "Command", "CommandKind", "CommandTable", "Invocation", "Option"]
