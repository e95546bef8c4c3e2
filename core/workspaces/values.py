"""A tree of nodes to plain data, guided by the JSON Schema of what the file should hold.

YAML alone would make the keyword `no` false and the name `007` seven. Knowing what belongs at each
place keeps text as it was typed, and forgives slips that can only mean one thing.
"""

import json
import math
import re
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from core.workspaces.problems import Problem, nearest, quote, suggest
from core.workspaces.syntax import check_limits

Place = tuple[str | int, ...]
Schema = dict[str, Any]

# How alike a key must be to one of ours to count as a slip, where other programs' keys are welcome.
_SLIP = 0.82
_OF_OTHER_CLIENTS = {"trust"}
"""Keys of other programs' MCP files that only look like a slip for one of ours."""
_TAG = "tag:yaml.org,2002:"
_HASH_WORD = re.compile(r"[ \t]+#\w")
_LITERAL = re.compile(r"(?ai)true|false|-?(0|[1-9]\d{0,99})(\.\d+)?(e[-+]?\d+)?")


def _spelling(word: str, choices: list[str]) -> str:
    """The choice that differs from the word only in case and separators, else the word."""

    def plain(text: str) -> str:
        return re.sub(r"[\s_-]", "", text).lower()

    return word if word in choices else next((c for c in choices if plain(c) == plain(word)), word)


class ValueReader:
    """One pass over one file. It collects the line of each value and the problems that it meets."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self.lines: dict[Place, int] = {}
        self.spellings: dict[Place, str] = {}
        """The written text of each number, switch and null that stands where any type may."""
        self.problems: list[Problem] = []
        self.reported: set[Place] = set()
        self._path = path
        self._definitions = schema.get("$defs", {})
        self._values = 0

    def value(self, node: Node, schema: Schema, place: Place = (), depth: int = 0) -> Any:
        line = self.lines.setdefault(place, node.start_mark.line + 1)
        # Long text counts for more, or aliases could repeat it into gigabytes.
        self._values += 1 + (len(node.value) // 100 if isinstance(node, ScalarNode) else 0)
        check_limits(self._path, line, depth, self._values)
        kinds = self._kinds(schema)
        if not node.tag.startswith(_TAG) or "python/" in node.tag:
            return self._report(place, f"{quote(node.tag)} is read as a YAML tag", "Put the text in quotes.")
        if isinstance(node, ScalarNode):
            return self._scalar(node, kinds, place)
        if isinstance(node, SequenceNode):
            items = kinds.get("array", {}).get("items", {})
            return self._list(node, items, place, depth)
        assert isinstance(node, MappingNode)
        return self._mapping(node, kinds.get("object", {}), place, depth)

    def _kinds(self, schema: Schema) -> dict[str, Schema]:
        """What may stand at a place, by JSON type. Empty if anything may."""
        if "$ref" in schema:
            return self._kinds(self._definitions[schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return {kind: s for option in schema["anyOf"] for kind, s in self._kinds(option).items()}
        types = schema.get("type", [])
        return dict.fromkeys([types] if isinstance(types, str) else types, schema)

    def _report(self, place: Place, cause: str, cure: str) -> None:
        self.problems.append(Problem(self._path, self.lines[place], cause, cure))
        self.reported.add(place)

    def _scalar(self, node: ScalarNode, kinds: dict[str, Schema], place: Place) -> Any:
        try:
            # JSON spells an emoji as two escapes, which PyYAML leaves apart.
            text: str = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            return self._report(place, "a \\u escape is half a character", "Type the character itself.")
        string = kinds.get("string")
        prose = string is not None and not {"pattern", "enum"} & string.keys()
        if (prose or not text or text.endswith(",")) and self._cut_by_comment(node):
            cure = "Put the whole value in quotes or, if it is a comment, a space after the '#'."
            return self._report(place, "YAML drops the text from '#' on as a comment", cure)
        listed_word = string is not None and bool(text) and bool(place) and isinstance(place[-1], int)
        if node.tag == _TAG + "null" and not listed_word:
            if not kinds:
                self.spellings[place] = text
            return [] if kinds.get("array", {}).get("x-blank-is-empty") else None
        if string is not None:
            return self._choice(text, string["enum"], place) if "enum" in string else text
        if "array" in kinds:
            return [part.strip() for part in re.split(r"[,\n]", text) if part.strip()]
        if not kinds and node.style is None and _LITERAL.fullmatch(text):
            literal = json.loads(text.lower())
            if abs(literal) != math.inf:  # A commit's hash may look like 12345e678.
                self.spellings[place] = text
                return literal
        return text

    @staticmethod
    def _cut_by_comment(node: ScalarNode) -> bool:
        end = node.end_mark
        return node.style is None and bool(_HASH_WORD.match(end.buffer or "", end.pointer or 0))

    def _choice(self, text: str, choices: list[str], place: Place) -> str:
        text = _spelling(text, choices)
        if text not in choices:
            self._report(place, f"{quote(text)} is not a value of {label(place)}", suggest(text, choices))
        return text

    def _list(self, node: SequenceNode, items: Schema, place: Place, depth: int) -> list[Any]:
        result: list[Any] = []
        wants_text = self._kinds(items).keys() == {"string"}
        for child in node.value:
            here = (*place, len(result))
            self.lines[here] = child.start_mark.line + 1
            if wants_text and isinstance(child, MappingNode) and len(child.value) == 1:
                # `- team: C123` is text to its author, and a mapping to YAML.
                parts = [self.value(part, items, here, depth + 1) for part in child.value[0]]
                result.append(": ".join(str(part or "") for part in parts))
            elif (item := self.value(child, items, here, depth + 1)) is not None or not wants_text:
                result.append(item)
        return result

    def _mapping(self, node: MappingNode, schema: Schema, place: Place, depth: int) -> dict[str, Any]:
        known: dict[str, Schema] = schema.get("properties", {})
        others = schema.get("additionalProperties", True)
        merged: dict[str, Any] = {}
        result: dict[str, Any] = {}
        for key_node, child in node.value:
            self._values += 1 + len(key_node.value) // 100
            if key_node.tag == _TAG + "merge":
                for source in child.value if isinstance(child, SequenceNode) else [child]:
                    if isinstance(source, MappingNode):
                        earlier = dict(self.spellings)
                        merged = (self.value(source, schema, place, depth + 1) or {}) | merged
                        self.spellings |= earlier
                    else:
                        self._report(place, "'<<' merges only keys and values", "Point it at a mapping.")
                continue
            key = _spelling(key_node.value, list(known)) if isinstance(key_node, ScalarNode) else "{...}"
            here = (*place, key)
            first, self.lines[here] = self.lines.get(here), key_node.start_mark.line + 1
            if not isinstance(key_node, ScalarNode):
                self._report(here, "text in brackets or braces is read as a key", "Put it in quotes.")
            elif key in result:
                self._report(here, f"{quote(key)} is already set on line {first}", "Keep one of the two.")
            elif key not in known and (
                others is False or (key not in _OF_OTHER_CLIENTS and nearest(key, known, _SLIP))
            ):
                self._report(here, f"unknown key {quote(key)}", suggest(key, known))
                if meant := nearest(key, known):
                    self.reported.add((*place, meant))
            else:
                below = known.get(key, others if isinstance(others, dict) else {})
                result[key] = self.value(child, below, here, depth + 1)
        # A key that is left empty means its default.
        return merged | {key: item for key, item in result.items() if item is not None or key not in known}


def label(place: Place) -> str:
    return (
        quote(".".join(part for part in place if isinstance(part, str) and part != "[key]"))
        if place
        else "the file"
    )
