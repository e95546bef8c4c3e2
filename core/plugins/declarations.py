"""What a plugin has declared, as it declared it. Nothing here has been checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Function = Callable[..., Any]


@dataclass(frozen=True)
class DeclaredTool:
    function: Function
    group: str
    read_only: bool
    idempotent: bool
    background: bool
    publishes: bool
    timeout: float


@dataclass(frozen=True)
class DeclaredCommand:
    function: Function
    usage: str
    read_only: bool
    admin: bool


@dataclass(frozen=True)
class DeclaredSource:
    function: Function
    settings: Any
    every_seconds: float
    from_chat: bool


@dataclass(frozen=True)
class DeclaredKnowledge:
    function: Function
    settings: Any


@dataclass
class Declared:
    description: str
    config: Any
    tools: list[DeclaredTool] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    commands: list[DeclaredCommand] = field(default_factory=list)
    sources: list[DeclaredSource] = field(default_factory=list)
    knowledge: list[DeclaredKnowledge] = field(default_factory=list)
    notes: list[str | Function] = field(default_factory=list)
    skills: list[Path] = field(default_factory=list)
    servers: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    memory: Any = None
