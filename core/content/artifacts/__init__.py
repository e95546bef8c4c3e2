"""What agents have read and made, kept whole while models see a preview."""

from dataclasses import replace

from core.base.db import Database
from core.chat import Chat
from core.content.artifacts import originals_store
from core.content.artifacts.files import send
from core.content.artifacts.intake import FileIntake
from core.content.artifacts.parsing import Parser
from core.content.artifacts.passwords import PASSWORD, PasswordKind, UnlockCommand
from core.content.artifacts.previews import READ, keep_result, shorten
from core.content.artifacts.store import erase
from core.content.artifacts.tools import COMMAND, ArtifactTools
from core.content.artifacts.uploads import Uploads
from core.engine.registry import Registry
from core.workspaces.secrets import Redactor

__all__ = ["FileIntake", "Parser", "register", "send"]


def register(registry: Registry, chat: Chat, db: Database, redactor: Redactor) -> FileIntake:
    intake = FileIntake(Parser(redactor))
    registry.attachment_reader = Uploads(intake).read
    registry.outcome_filters.append(shorten)
    registry.result_keeper = keep_result
    registry.erasers += [erase, originals_store.erase]
    registry.add_run_kind(PASSWORD, PasswordKind(chat), asks=True)
    registry.add_command(UnlockCommand(db, intake.parser).command)
    registry.add_command(COMMAND)
    tools = {tool.name: tool for tool in ArtifactTools(intake.parser).all()}
    for tool in tools.values():
        registry.add_tool(tool)
    # An agent that is shown only part of something can read on, whatever its `tools` say.
    when_needed = replace(tools[READ], deferred=True)
    registry.implicit_tools.append(lambda _, toolbox: [] if toolbox.get(READ) else [when_needed])
    return intake
