"""Walks a call's arguments, and decides from names what each value is."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from core.safety.danger import destroyers, statements
from core.safety.danger.findings import FORCE_PUSH, RECURSIVE_DELETE, SUDO, Findings, TooMuchError
from core.safety.danger.keys import (
    ARGUMENT_KEYS,
    PROGRAM_KEYS,
    PROGRAM_TOOLS,
    argv_of,
    holds_command,
    holds_sql,
    noun_of,
    words_of,
)
from core.safety.danger.shell import Shell

_ACTION_KEYS = frozenset({"action", "operation", "op", "method", "verb", "type", "mode", "tool", "command"})
_DELETING = frozenset(
    {"delete", "remove", "rm", "rmdir", "del", "unlink", "purge", "destroy", "erase", "clean"}
)
_RECURSING = frozenset({"recursive", "recursively", "recurse"})
_DATA_OBJECTS = frozenset(
    {"table", "tables", "database", "db", "schema", "collection", "index", "column", "view"}
)


def dangers(tool_name: str, arguments: Mapping[str, Any]) -> list[str]:
    """Why this call must always be confirmed, in a few plain words each. Empty if it need not be."""
    findings = Findings()
    try:
        _Call(tool_name, findings).value("", arguments, words_of(tool_name))
    except TooMuchError as error:
        findings.add(f"arguments that cannot be checked: {error}")
    return list(findings.reasons)


def _is_on(value: object) -> bool:
    return bool(value) and not (
        isinstance(value, str) and value.lower() in ("false", "no", "off", "0", "none")
    )


class _Call:
    def __init__(self, tool_name: str, findings: Findings) -> None:
        self._tool = words_of(tool_name)
        self._findings = findings
        self._shell = Shell(findings)

    def value(self, key: str, value: object, action: list[str]) -> None:
        with self._findings.deeper():
            if isinstance(value, str):
                self._string(key, value, action)
            elif isinstance(value, Mapping):
                self._mapping({str(name): item for name, item in value.items()}, [*action, *words_of(key)])
            elif isinstance(value, list | tuple):
                self._list(key, value, action)

    def _mapping(self, values: dict[str, object], action: list[str]) -> None:
        for key, value in values.items():
            if (
                (noun_of(key) in _ACTION_KEYS or key == "name")
                and isinstance(value, str)
                and " " not in value
            ):
                action = [*action, *words_of(value)] if key != "name" or "arguments" in values else action
        self._switches(values, {*action})
        program = next((key for key, value in values.items() if noun_of(key) in PROGRAM_KEYS and value), "")
        rest = [
            key
            for key, value in values.items()
            if key != program and noun_of(key) in ARGUMENT_KEYS and (isinstance(value, str) or argv_of(value))
        ]
        if program and rest and (isinstance(values[program], str) or argv_of(values[program])):
            parts = [values.pop(key) for key in (program, *rest)]
            line = " ".join(p if isinstance(p, str) else shlex.join(argv_of(p) or ()) for p in parts)
            self._string("command", line, action)
            # What the program makes of them is not known, so SQL among them counts.
            for part in parts[1:]:
                for text in argv_of(part) or [str(part)]:
                    if not re.match(r"(echo|printf|grep|rg|git) ", line):
                        self._findings.add(*statements.destructive(text, is_sql=False))
        for key, value in values.items():
            self.value(key, value, action)

    def _switches(self, values: Mapping[str, object], action: set[str]) -> None:
        on = {
            word
            for key, value in values.items()
            if _is_on(value) and not {"no", "non"} & {*words_of(key)}
            for word in words_of(key)
        }
        asked = action | {word for key, value in values.items() if value is True for word in words_of(key)}
        if asked & _DELETING and ((on | action) & _RECURSING or values.get("r") is True):
            self._findings.add(RECURSIVE_DELETE)
        if "rmtree" in action or ("rsync" in action and "delete" in asked):
            self._findings.add(RECURSIVE_DELETE)
        if "push" in asked or {"update", "ref"} <= action or {"update", "reference"} <= action:
            refs = [
                ref
                for key, value in values.items()
                if "ref" in key.lower()
                for ref in argv_of(value) or [str(value)]
            ]
            if (on | action) & {"force", "forced", "mirror"} or any(ref.startswith("+") for ref in refs):
                self._findings.add(FORCE_PUSH)
        if "sudo" in asked or _is_on(values.get("sudo")) or _is_on(values.get("become")):
            self._findings.add(SUDO)
        if (action | {*map(noun_of, values)}) & _DATA_OBJECTS:
            self._findings.add(*(verb.upper() for verb in ("drop", "truncate") if verb in action))

    def _list(self, key: str, items: Sequence[object], action: list[str]) -> None:
        argv = argv_of(items)
        if argv and " " not in argv[0].strip() and noun_of(key) not in ("commands", "cmds", "script"):
            self._findings.spend(characters=sum(map(len, argv)))
            with self._findings.reading(is_command=holds_command(self._tool, key)):
                self._shell.command(argv)
                for program in self._programs(key):
                    self._shell.command([*program.split(), *argv])
            if holds_command(self._tool, key):
                self._findings.add(*statements.destructive(" ".join(argv), is_sql=False))
                return
        for item in items:
            self.value(key, item, action)

    def _string(self, key: str, text: str, action: list[str]) -> None:
        self._findings.spend(characters=len(text))
        if re.match(r'\s*(\{\s*"|\[\s*["{\[])', text):
            try:
                inner = json.loads(text)
            except RecursionError:
                raise TooMuchError("nested too deeply") from None
            except ValueError:
                pass
            else:
                self.value(key, inner, action)
                return
        is_sql = holds_sql(self._tool, key)
        is_command = holds_command(self._tool, key) and not is_sql
        self._findings.add(*statements.destructive(text, is_sql=is_sql), *destroyers.by_query(text))
        with self._findings.reading(is_command=is_command):
            self._shell.script(text)
            for program in self._programs(key):
                self._shell.script(f"{program} {text}")
        if not is_command or re.match(r"\s*(import |from \S+ import |[\w.]+\()", text):
            self._shell.code(text)

    def _programs(self, key: str) -> list[str]:
        """The programs that the words may belong to.

        A tool named `git` or `git_push` is given only the words that follow.
        """
        if noun_of(key) not in PROGRAM_KEYS | ARGUMENT_KEYS:
            return []
        named = [at for at, word in enumerate(self._tool) if word in PROGRAM_TOOLS]
        return [" ".join(self._tool[at : at + length]) for at in named for length in (1, 2)]
