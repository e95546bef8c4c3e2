"""Profiles JSON lines: one object on each line."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice

from core.content.parsers.profiles.columns import PLAIN
from core.content.parsers.profiles.layout import BATCH_ROWS, Layout, add_rows
from core.content.parsers.profiles.table import Options, Table

_MOST_KEYS = 2000


class Records(Table):
    def __init__(self, layout: Layout, options: Options, *, is_nested: bool) -> None:
        super().__init__(layout, "", options)
        self._style, self._is_nested = PLAIN, is_nested

    def _opening(self, path: str) -> str:
        options = {"lines": True, "convert_dates": False} | self._options
        options |= {key: value for key, value in self._values_to_read() if key == "dtype"}
        return self._call("read_json", path, options)

    def _notes(self) -> Iterator[str]:
        if self._is_nested:
            yield "Some values are objects or lists: spread them with pd.json_normalize or explode."
        yield from super()._notes()


def records_of(lines: Iterable[str], options: Options) -> Records | None:
    """None unless every line is an object."""
    layout, keys, is_nested = Layout(), dict[str, None](), False
    records = map(json.loads, filter(str.strip, lines))
    try:
        while batch := list(islice(records, BATCH_ROWS)):
            if not all(isinstance(record, dict) for record in batch):
                return None
            keys |= {key: None for record in batch for key in record}
            if len(keys) > _MOST_KEYS:
                return None
            is_nested = is_nested or any(
                isinstance(value, dict | list) for record in batch for value in record.values()
            )
            add_rows(layout, [(0, [_cell(record.get(key)) for key in keys]) for record in batch], len(keys))
    except ValueError:
        return None
    layout.header = 0, list(keys)
    return Records(layout, options, is_nested=is_nested) if keys else None


def _cell(value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value
