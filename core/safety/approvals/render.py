"""A call's arguments as an approver reads them: whole, and with nothing hidden."""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from core.base.text import counted

CARD_CHARACTERS = 1200
_PREVIEW_CHARACTERS = 500
_LIST_CHARACTERS = 80
_WIDEST_GAP = 25
# Enough to be a wide gap if they are tabs, or the last of a line.
_BLANKS = re.compile(r"[ \t]{7,}|[ \t]+$", re.MULTILINE)
# A line break, or a quotation mark that could pass for the end of the value.
_NEEDS_A_BAR = re.compile('[\n"“”„＂″]')
_UNUSUAL = re.compile(r"[^\n\t -~]")
# Letters and marks that draw nothing, and our own bracket, which must not be forged.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef⟨]"
)


def visible(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        hidden = unicodedata.category(match[0])[0] in "CZ" or _BLANK.match(match[0])
        return f"⟨U+{ord(match[0]):04X}⟩" if hidden else match[0]

    return _UNUSUAL.sub(spell, text)


def show_arguments(arguments: Mapping[str, Any], margin: str = "") -> str:
    """Write arguments out for an approver. No value is escaped, and none can pose as another.

    A short text stands in quotes. Any other gets a bar before each line, and what is nested is indented.
    """
    lines = _members(arguments) or ["(no arguments)"]
    return "\n".join(margin + line for line in lines)


def _members(data: Mapping[str, Any]) -> list[str]:
    lines = []
    for name, value in data.items():
        label = _spelled(name if re.fullmatch(r"[\w.-]+", name) else json.dumps(name, ensure_ascii=False))
        if (short := _on_one_line(value)) is not None:
            lines.append(f"{label}: {short}")
        else:
            indent = "" if isinstance(value, str) else "  "
            lines += [f"{label}:", *(indent + line for line in _block(value))]
    return lines


def _on_one_line(value: Any) -> str | None:
    if isinstance(value, str):
        return None if _NEEDS_A_BAR.search(value) else f'"{_spelled(value)}"'
    if isinstance(value, Mapping):
        return None if value else "{}"
    if not isinstance(value, list | tuple):
        return json.dumps(value)
    items = [None if isinstance(item, list | tuple) else _on_one_line(item) for item in value]
    line = f"[{', '.join(item or '' for item in items)}]"
    return line if all(items) and len(line) <= _LIST_CHARACTERS else None


def _block(value: Any) -> list[str]:
    if isinstance(value, str):
        return [f"│ {line}" for line in _spelled(value, ends_line=True).split("\n")]
    if isinstance(value, Mapping):
        return _members(value)
    lines = []
    for item in value:
        first, *rest = [short] if (short := _on_one_line(item)) is not None else _block(item)
        lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return lines


def _spelled(text: str, *, ends_line: bool = False) -> str:
    """Also name the blanks that would not be seen, or would push what follows to the start of a line."""

    def named(blanks: re.Match[str]) -> str:
        width, is_last = (
            len(blanks[0].expandtabs(4)),
            ends_line and shown[blanks.end() : blanks.end() + 1] in ("", "\n"),
        )
        if width < _WIDEST_GAP and not is_last:
            return blanks[0]
        runs = [("space" if run[0] == " " else "tab", len(run)) for run in re.findall(r" +|\t+", blanks[0])]
        return "".join(f"⟨{counted(count, noun)}⟩" for noun, count in runs)

    shown = visible(text)
    return _BLANKS.sub(named, shown)


def preview(shown: str, rest: str) -> str:
    """Cut arguments to what a card can hold. `rest` says where the remainder can be read."""
    if len(shown) <= CARD_CHARACTERS:
        return shown
    return f"{shown[:_PREVIEW_CHARACTERS]}\n\n[{len(shown) - _PREVIEW_CHARACTERS:,} more characters {rest}]"
