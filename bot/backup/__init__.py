"""Backups. All of this blocks: it runs in a command of its own, where Ctrl-C must stop it at once."""

from bot.backup.making import make_backup
from bot.backup.restoring import restore_backup

__all__ = ["make_backup", "restore_backup"]
