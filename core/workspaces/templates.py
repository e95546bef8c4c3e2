"""What ships for starting a workspace: the templates."""

import re
from pathlib import Path

from core.base.errors import WatchbillError
from core.workspaces.problems import quote
from core.workspaces.scan import DEFINITION_FOLDERS, YAML_SUFFIXES
from core.workspaces.sections.knowledge import FOLDER

_COPIED_FOLDERS = (".", FOLDER, "evals", *DEFINITION_FOLDERS)


def bundled_root() -> Path:
    """The shipped workspaces folder, which lies beside `core` both in a checkout and when installed."""
    return Path(__file__).resolve().parents[2] / "workspaces"


def template_folder(template: str) -> Path:
    return bundled_root() / "_templates" / ("" if template == "team" else template)


def create_workspace(root: Path, name: str, template: str = "team") -> tuple[Path, list[Path]]:
    """Copy the templates that the workspace lacks. Returns its folder and the new files."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise WatchbillError(
            f"{quote(name)} cannot name a workspace. "
            "Use up to 64 letters, digits, '-' and '_', starting with a letter or digit."
        )
    templates = template_folder(template)
    created = []
    try:
        root.mkdir(parents=True, exist_ok=True)
        folder = _existing(root, name) or root / name.lower()
        for source in sorted(p for place in _COPIED_FOLDERS for p in (templates / place).glob("*.*")):
            definition_folder = source.parent.name
            home = (
                folder
                if source.parent == templates
                else _existing(folder, definition_folder) or folder / definition_folder
            )
            home.mkdir(parents=True, exist_ok=True)
            target = home / source.name
            suffixes = YAML_SUFFIXES if source.suffix in YAML_SUFFIXES else [source.suffix]
            if not any(_existing(target.parent, target.stem + suffix) for suffix in suffixes):
                with target.open("xb") as file:
                    file.write(source.read_bytes())
                created.append(target)
    except OSError as error:
        raise unwritable(root, error) from error
    return folder, created


def unwritable(root: Path, error: OSError) -> WatchbillError:
    return WatchbillError(
        f"Cannot write {error.filename or root}: {error.strerror}. "
        "Make way for it, or set WATCHBILL_WORKSPACES to a folder that you can write."
    )


def _existing(folder: Path, name: str) -> Path | None:
    """The entry of that name in any case, as the loader would find it."""
    return next((path for path in folder.glob("*") if path.name.lower() == name.lower()), None)
