"""The text of an answer as people may see it: without inline reasoning, and without tool calls written as text.

A server that has no parser for its model's markup passes both through as text.
"""

import re
from collections.abc import Collection
from io import StringIO

_THINKING = "think|thinking|thought|reasoning|seed:think"
_OPEN = (
    rf"<(?:{_THINKING})>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis|<\|channel>thought"
)
_CLOSE = rf"</(?:{_THINKING})>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<channel\|>|<\|channel\|>final<\|message\|>"
# Each model family has its own tag, but all are named alike: <tool_call>, [TOOL_CALLS], <|tool_calls_begin|>.
_CALL = (
    r"<[\w:|｜▁-]{0,20}?(?i:tool|function)[_▁-]?(?i:call|use|code|request)[\w|｜▁-]{0,30}(?:>|(?= \w+=))"
    r"|\[TOOL_(?:CALLS?|REQUEST)\]|<(?:[\w:|｜]{0,12}invoke|function|tool) name=|<function=|<\|python_tag\|>"
    r"|<\|(?:action_start|START_ACTION)\|>|<\|channel\|>commentary to=|functools\["
)
# A marker that may not be whole yet, or whose meaning depends on what follows it.
_UNDECIDED = re.compile(r"[<\[◁][^\s]{0,60}(?: [a-z]{0,4})?\s{0,3}\Z|^[ \t]*\[?\{[^}]{0,120}\Z", re.MULTILINE)
_LONGEST_MARKER = 130
_WORD_BEFORE = re.compile(r"\w \Z")
_WORD_AFTER = re.compile(r" \w|[.,;:!?)]")


def has_reasoning(text: str) -> bool:
    return bool(re.search(_CLOSE, text))


class VisibleText:
    """A marker means nothing in code or among the words of a sentence, so that an answer can discuss it."""

    def __init__(self, tool_names: Collection[str] | None = None) -> None:
        """With `tool_names`, the text ends where a call is written out."""
        self._shown = StringIO()
        self._tail = ""
        """The last two characters shown."""
        self._shows_open_tag = False
        self.wrote_call = False
        markers = [f"(?P<open>{_OPEN})", f"(?P<close>{_CLOSE})"]
        if tool_names is not None:
            markers.append(f"(?P<call>{_CALL}{_calls_by_name(tool_names)})")
        self._markers = re.compile("|".join(markers), re.MULTILINE)
        self._held = ""
        self._thought: list[str] | None = None
        """The reasoning so far, while its tag is open."""
        self._backticks = 0
        self._has_thought = False

    @property
    def text(self) -> str:
        """Each call copies it all."""
        return self._shown.getvalue()

    @property
    def length(self) -> int:
        return self._shown.tell()

    def add(self, piece: str) -> None:
        rest = self._held + piece
        undecided = _UNDECIDED.search(rest, max(0, len(rest) - _LONGEST_MARKER))
        self._read(rest, undecided.start() if undecided else len(rest))

    def finish(self, *, is_answer: bool = False) -> None:
        """Release what was held back. `is_answer` says that the model ended by itself and made no call.

        If it then has left a tag open and said nothing else, what it wrote there is its answer.
        """
        self._read(self._held, len(self._held))
        if is_answer and self._thought is not None and not self.length:
            unclosed, self._thought = "".join(self._thought), None
            self._read(unclosed, len(unclosed))

    def _read(self, text: str, decided: int) -> None:
        """Take in `text` up to `decided`, and keep the rest for later."""
        done = 0
        for marker in self._markers.finditer(text):
            if marker.start() >= decided:
                break
            self._show(text[done : marker.start()])
            done = marker.end()
            self._take(marker, text[done : done + 2])
        self._show(text[done:decided])
        self._held = text[max(done, decided) :]

    def _take(self, marker: re.Match[str], following: str) -> None:
        starts_line = self._tail[-1:] in ("", "\n")
        is_quoted = self._backticks % 2 or (_WORD_BEFORE.search(self._tail) and _WORD_AFTER.match(following))
        if self.wrote_call:
            return
        if self._thought is not None:
            if marker["close"]:
                self._thought, self._has_thought = None, True
            else:
                self._show(marker[0])
        elif is_quoted:
            self._show_marker(marker)
        elif marker["open"] and starts_line:
            self._thought = []
        elif marker["close"] and (starts_line or not (self._has_thought or self._shows_open_tag)):
            # The chat template opened the tag, so everything so far was reasoning.
            self._start_over("")
            self._has_thought = True
        elif marker.lastgroup == "call" and (starts_line or marker[0][0] == "<" or "TOOL" in marker[0]):
            self._start_over(self.text.rstrip())
            self.wrote_call = True
        else:
            self._show_marker(marker)

    def _show_marker(self, marker: re.Match[str]) -> None:
        self._shows_open_tag |= bool(marker["open"])
        self._show(marker[0])

    def _start_over(self, text: str) -> None:
        self._shown, self._tail = StringIO(), text[-2:]
        self._shown.write(text)

    def _show(self, piece: str) -> None:
        if self._thought is not None:
            self._thought.append(piece)
        elif not self.wrote_call:
            self._backticks += piece.count("`")
            piece = piece if self.length else piece.lstrip()
            self._shown.write(piece)
            self._tail = (self._tail + piece[-2:])[-2:]


def _calls_by_name(tool_names: Collection[str]) -> str:
    """A pattern for what is a call only because it names a tool: bare JSON, Python's syntax, or a tag of that name."""
    if not (names := "|".join(map(re.escape, tool_names))):
        return ""
    as_json = rf'\[?\{{\s*(?:"type":\s*"function",\s*)?"(?:name|tool|function)":\s*"(?:{names})"'
    return rf"|{as_json}(?=,\s*\"(?:arg|param|input))|\[(?:{names})\(|<(?:{names})>"
