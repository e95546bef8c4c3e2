"""Sends rows as a CSV file, a batch at a time, in which every cell stays text in a spreadsheet."""

import asyncio
import codecs
import csv
import io
from collections.abc import AsyncIterable, Iterable, Sequence
from datetime import UTC, datetime

from aiohttp import web

from adapters.console.visit import Visit
from core.content.artifacts.formulas import cell_as_text

Cells = Sequence[object]


async def send_csv(
    visit: Visit, name: str, headings: Sequence[str], batches: AsyncIterable[Iterable[Cells]]
) -> web.StreamResponse:
    """`name` is the file's, without the date. None becomes an empty cell, and times are in UTC."""
    response = await visit.start_download(f"watchbill-{name}-{datetime.now(UTC):%Y-%m-%d}.csv", "text/csv")
    # Without the mark, Excel takes the file for the system's own encoding.
    await response.write(codecs.BOM_UTF8 + _encoded([headings]))
    async for rows in batches:
        await response.write(await asyncio.to_thread(_encoded, rows))
    await response.write_eof()
    return response


def _encoded(rows: Iterable[Cells]) -> bytes:
    text = io.StringIO()
    # A spreadsheet may split at another mark than the comma, and only quotes keep it from that.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="seconds")
    return cell_as_text(value) if isinstance(value, str) else value
