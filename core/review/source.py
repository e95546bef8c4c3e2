"""A file's text as the fixes and their checks see it: lines, offsets and Python's functions."""

import ast
import re
import warnings
from collections.abc import Sequence
from itertools import accumulate, takewhile
from operator import eq

Function = ast.FunctionDef | ast.AsyncFunctionDef
STUB = "TODO: document."


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it counts as compilers do, and not form feeds."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def line_starts(text: str) -> list[int]:
    return [0, *accumulate(map(len, lines_of(text)))]


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def functions(tree: ast.AST) -> list[Function]:
    return [node for node in ast.walk(tree) if isinstance(node, Function)]


def first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many characters or lines they begin with alike."""
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))
