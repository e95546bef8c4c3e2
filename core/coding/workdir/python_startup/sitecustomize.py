"""Runs in the sandbox as Python starts, and gives libraries the defaults that an agent's code needs.

Text that is written to a workbook stays text, though openpyxl and XlsxWriter, and so pandas, would make a formula of
any that begins with "=". Charts are saved in place of being shown. Nothing of Watchbill's can be imported here.
"""

from __future__ import annotations

import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from itertools import count
from types import ModuleType
from typing import Any

_CALL_OR_REFERENCE = re.compile(r"[A-Z]\(|[A-Z]\$?\d")
# Fonts for scripts that matplotlib's own lacks, as Linux and macOS name them.
_FALLBACK_FONTS = re.compile(
    r"Noto Sans (CJK JP|JP|KR|SC|TC|Devanagari|Bengali|Tamil|Telugu|Thai)|Droid Sans Fallback|WenQuanYi \w+ Hei"
    r"|IPA(ex)?Gothic|NanumGothic|Lohit Devanagari|Arial Unicode MS"
)
_said: set[str] = set()


def _say_how(text: str, way: str) -> None:
    """Code that meant a formula learns, once, that it wrote none."""
    if way not in _said and _CALL_OR_REFERENCE.search(text):
        _said.add(way)
        sys.stderr.write(f"Text that begins with = is written as text. For a formula of your own, {way}.\n")


def _in_openpyxl(module: Any) -> None:
    bind = module.Cell._bind_value

    def bind_value(cell: Any, value: object) -> None:
        bind(cell, value)
        if cell.data_type == "f" and isinstance(value, str):
            cell.data_type, cell.quotePrefix = "s", True
            _say_how(value, "set cell.data_type = 'f' after its value")

    module.Cell._bind_value = bind_value


def _in_xlsxwriter(module: Any) -> None:
    write = module.Worksheet._write_token_as_string

    def write_token(sheet: Any, token: str, *cell: Any) -> Any:
        if not token.startswith(("=", "{=")):
            return write(sheet, token, *cell)
        _say_how(token, "use write_formula")
        return sheet._write_string(*cell)

    module.Worksheet._write_token_as_string = write_token


def _in_pyplot(pyplot: Any) -> None:
    def show(*_: object, **__: object) -> None:
        for number in pyplot.get_fignums():
            name = next(name for at in count(1) if not os.path.lexists(name := f"figure-{at}.png"))
            pyplot.figure(number).savefig(name, bbox_inches="tight")
            sys.stdout.write(
                f"There is no screen, so the figure was saved as {name}. Nobody has seen it yet.\n"
            )

    pyplot.show = show
    installed = {font.name for font in sys.modules["matplotlib.font_manager"].fontManager.ttflist}
    pyplot.rcParams["font.family"] += sorted(filter(_FALLBACK_FONTS.fullmatch, installed))


_CHANGES = {
    "openpyxl.cell.cell": _in_openpyxl,
    "xlsxwriter.worksheet": _in_xlsxwriter,
    "matplotlib.pyplot": _in_pyplot,
}


class _AfterImport:
    """Changes each module once it has been imported. Importing them here would slow all other code."""

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _CHANGES or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            _CHANGES[name](module)

        loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, _AfterImport())
