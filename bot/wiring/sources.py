"""Joins the trigger sources for files, mail and calendars."""

from pathlib import Path
from typing import Any

from bot.wiring.parts import Parts
from core.sources import calendar, files, mail
from core.sources.folders import Folders
from core.watching import TriggerSource
from core.workspaces import Workspace


def wire(parts: Parts) -> None:
    settings = parts.settings
    root = (settings.watched_dir or settings.data_dir / "watched").expanduser().absolute()
    private = [settings.data_dir, settings.workspaces, Path(".env"), settings.policy_file]
    folders = Folders(root, [path.expanduser() for path in private if path])
    sources: list[TriggerSource[Any]] = [
        TriggerSource("files", files.FilesSettings, files.Files(folders).look, 30),
        TriggerSource("mail", mail.MailSettings, mail.look, 60),
        TriggerSource("calendar", calendar.CalendarSettings, calendar.Calendar(folders).look, 300),
    ]

    async def offer(_: Workspace) -> list[TriggerSource[Any]]:
        return sources

    parts.registry.trigger_sources.append(offer)
