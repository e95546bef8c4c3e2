"""A repository's own settings for the gate."""

import tempfile
from dataclasses import replace
from pathlib import Path

from core.workspaces.fields import Section, Text
from core.workspaces.files import read_file
from core.workspaces.problems import BrokenFile

CONFIG = ".watchbill.yaml"


class GateConfig(Section):
    owner: tuple[Text, ...] = ()
    """Who approves Important findings: people or groups, as PLATFORM:ID."""
    test: Text | None = None
    """The command that builds and tests it."""


def read_config(content: bytes) -> GateConfig:
    """Blocks. Raises `BrokenFile`."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, CONFIG)).write_bytes(content)
        try:
            return read_file(path, GateConfig).value
        except BrokenFile as broken:
            raise BrokenFile(*(replace(problem, file=Path(CONFIG)) for problem in broken.problems)) from None
