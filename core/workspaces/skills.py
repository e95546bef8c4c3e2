"""A skill's file: Markdown below front matter, which is often written for another program and not quite YAML."""

import re
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field

from core.workspaces.files import ConfigFile, short_hash
from core.workspaces.problems import BrokenFile, Problem, nearest, quote
from core.workspaces.syntax import MAX_BYTES, read_bytes, text_of
from core.workspaces.values import Place

SKILL_FILE = "skill.md"
MAX_NAME = 64

_KEYS = ("name", "description", "triggers")
_SLIP = 0.85
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = r"""["']?(\w[\w-]*)["']?[^\S\n]*:"""
_ENTRY = re.compile(rf"^{_KEY}(.*(?:\n(?!{_KEY}).*)*)", re.MULTILINE)


class Skill(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    description: str
    triggers: tuple[str, ...]
    instructions: str
    folder: Path | None = Field(exclude=True)
    """Where its other files are. None for a skill that is one file."""
    front_matter: str = ""
    """As it is written, with its two lines of dashes and the keys of other programs."""
    path: Path | None = Field(None, exclude=True)

    @property
    def text(self) -> str:
        return f"{self.front_matter}\n\n{self.instructions}\n"

    @property
    def version(self) -> str:
        return short_hash(self.text)


def read_skill(path: Path) -> ConfigFile[Skill]:
    """Read a skill's file. This blocks, and raises `BrokenFile`."""
    return parse_skill(path, _text(path))


def parse_skill(path: Path, text: str) -> ConfigFile[Skill]:
    """Read the text of a skill's file. Raises `BrokenFile`."""

    def broken(line: int, cause: str, cure: str) -> BrokenFile:
        return BrokenFile(Problem(path, line, cause, cure))

    if not (front := _FRONT_MATTER.match(text)):
        raise broken(1, "it has no front matter", "Begin with a line of ---, 'description: ...' and ---.")
    lines: dict[Place, int] = {}
    given: dict[str, str] = {}
    line, counted = 1, 0
    # Each of our keys is read alone, so that nothing in another program's keys can be a mistake.
    for entry in _ENTRY.finditer(text, *front.span(1)):
        key = entry[1].lower()
        line, counted = line + text.count("\n", counted, entry.start()), entry.start()
        if key in given:
            raise broken(line, f"{key!r} is already set on line {lines[(key,)]}", "Keep one of the two.")
        if key in _KEYS:
            given[key], lines[(key,)] = re.sub(r"\n#.*", "", entry[2]), line
        elif meant := nearest(key, _KEYS, _SLIP):
            raise broken(line, f"unknown key {quote(key)}", f"Did you mean {meant!r}?")
    folder = path.parent if path.name.lower() == SKILL_FILE else None
    name = _value(given.get("name", "")) or (folder.name if folder else path.stem)
    if not isinstance(name, str) or not re.fullmatch(rf"\w[\w .:-]{{0,{MAX_NAME - 1}}}", name):
        cure = f"Use up to {MAX_NAME} letters, digits and hyphens."
        raise broken(lines.get(("name",), 1), "the skill's name is not a name", cure)
    if not (description := _prose(given.get("description", ""))):
        cure = "Say what the skill is for, and when to use it."
        raise broken(lines.get(("description",), 1), "'description' is missing or empty", cure)
    triggers = _value(given.get("triggers", ""))
    triggers = triggers.split(",") if isinstance(triggers, str) else triggers
    if not isinstance(triggers, list) or not all(isinstance(word, str) for word in triggers):
        cure = 'Write it like [rollback, "error: disk full"].'
        raise broken(lines[("triggers",)], "'triggers' must be a list of words or phrases", cure)
    skill = Skill(
        name=name.lower(),
        description=description,
        triggers=tuple(filter(None, (" ".join(word.split()) for word in triggers))),
        instructions=text[front.end() :].strip(),
        folder=folder,
        front_matter=front[0].strip(),
        path=path,
    )
    return ConfigFile(path, skill, lines)


def _text(path: Path) -> str:
    try:
        raw = read_bytes(path)
        if len(raw) > MAX_BYTES:
            raise OSError(0, f"it is larger than {MAX_BYTES // 1024} KiB")
        return re.sub(r"\r\n?", "\n", text_of(path, raw))
    except OSError as error:
        cure = "Check the file and its permissions."
        raise BrokenFile(Problem(path, 1, f"cannot be read: {error.strerror}", cure)) from error


def _value(source: str) -> object:
    """What follows a key, with every scalar as text. None if it is not YAML."""
    try:
        return yaml.load("key: " + source.lstrip(" \t\xa0"), yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None


def _prose(source: str) -> str:
    """Read a value of the front matter. Unless it is quoted or a block, it counts as typed, with any ': ' and ' #'."""
    value = _value(source) if source.lstrip().startswith(("'", '"', "|", ">")) else None
    # JSON spells an emoji as two escapes, which PyYAML leaves apart.
    text = (
        value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if isinstance(value, str)
        else source
    )
    return " ".join(text.split())
