"""Runs in the sandbox as Python starts: text that pandas writes to a workbook stays text.

By itself, pandas makes a formula of any text that begins with "=". Code that means a formula can still write one,
through the writer's `sheets`. Nothing of Watchbill's can be imported here.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def _in_openpyxl(sheet: Any, row: int, column: int, text: str) -> None:
    cell = sheet.cell(row + 1, column + 1)
    cell.data_type, cell.quotePrefix = "s", True


def _in_xlsxwriter(sheet: Any, row: int, column: int, text: str) -> None:
    sheet.write_string(row, column, text)


_WRITERS = {
    "pandas.io.excel._openpyxl": ("OpenpyxlWriter", _in_openpyxl),
    "pandas.io.excel._xlsxwriter": ("XlsxWriter", _in_xlsxwriter),
}


def _keep_text(writer: Any, make_text: Callable[[Any, int, int, str], None]) -> None:
    write = writer._write_cells

    def write_cells(
        self: Any,
        cells: Iterable[Any],
        sheet_name: Any = None,
        startrow: int = 0,
        startcol: int = 0,
        **more: Any,
    ) -> None:
        formulas = []

        def noted(cell: Any) -> Any:
            if isinstance(cell.val, str) and cell.val.startswith(("=", "{=")):
                formulas.append(cell)
            return cell

        write(self, map(noted, cells), sheet_name, startrow, startcol, **more)
        sheet = self.sheets[self._get_sheet_name(sheet_name)]
        for cell in formulas:
            make_text(sheet, startrow + cell.row, startcol + cell.col, cell.val)

    writer._write_cells = write_cells


class _AfterImport:
    """Changes each writer once its module has been imported. Importing pandas here would slow all other code."""

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _WRITERS or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute, (writer, make_text) = loader.exec_module, _WRITERS[name]

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if hasattr(getattr(module, writer, None), "_write_cells"):
                _keep_text(getattr(module, writer), make_text)

        loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, _AfterImport())
