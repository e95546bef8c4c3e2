"""Listed runs as a table for the terminal, and as records for JSON and CSV."""

from collections.abc import Sequence

from core.base.text import printable
from core.ops.figures.wording import duration
from core.ops.run_list.listing import ListedRun

_HEADINGS = ("RUN", "BEGAN (UTC)", "WHAT", "AGENT", "PERSON", "STATUS", "TOOK", "TOKENS", "COST")
_RIGHT_ALIGNED = {"RUN", "TOOK", "TOKENS", "COST"}


def table(runs: Sequence[ListedRun]) -> str:
    if not runs:
        return "No runs. `--all` adds commands and upkeep."
    rows = [_HEADINGS, *([printable(cell) or "-" for cell in _cells(run)] for run in runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if heading in _RIGHT_ALIGNED else cell.ljust(width)
            for cell, width, heading in zip(row, widths, _HEADINGS, strict=True)
        )
        for row in rows
    )


def _cells(run: ListedRun) -> list[str]:
    outline = run.outline
    return [
        str(run.id),
        f"{outline.created_at:%Y-%m-%d %H:%M:%S}",
        f"{outline.what} in {outline.workspace}",
        run.agent,
        run.person_name,
        run.state,
        duration(outline.seconds),
        f"{outline.tokens:,}" if outline.tokens else "",
        run.cost,
    ]


def record(run: ListedRun) -> dict[str, object]:
    """The fields of `runs show --json` without steps and children, and then who was involved."""
    own = {name: value for name, value in vars(run.outline).items() if name not in ("steps", "children")}
    more = {name: value for name, value in vars(run).items() if name not in ("outline", "audience")}
    return own | {"unpriced_tokens": run.outline.unpriced_tokens} | more
