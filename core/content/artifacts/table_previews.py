"""What a model is told of a table that was uploaded."""

from collections.abc import Sequence

from core.base.text import clip, counted
from core.content.parsers import Outline

MAX_CHARACTERS = 24_000
"""Once this much has been said about a workbook, its further sheets are only named."""

_CHARACTERS_WITH_SAMPLES = 8000
_COLUMNS_NAMED = 200

COMPUTE = "[This is only a sample. Get every figure from the whole table, with run_code.]"
ONLY_PART = (
    "[You see only a part of this table. Unless you read or compute on all of it, "
    "give no total, average or extreme, and say that you saw only a part.]"
)


def describe(outlines: Sequence[Outline], *, for_code: bool, with_samples: bool) -> str:
    """Describe each table. Of very many sheets, the later ones lose their samples, and then all but their names."""
    text = ""
    for at, outline in enumerate(outlines):
        if len(text) > MAX_CHARACTERS:
            rest = ", ".join(f"{later.sheet!r} ({counted(later.rows, 'row')})" for later in outlines[at:])
            return f"{text}Further sheets: {clip(rest, _CHARACTERS_WITH_SAMPLES)}"
        lines = [_size(outline)]
        if with_samples and len(text) < _CHARACTERS_WITH_SAMPLES:
            lines.append(outline.sample)
        if for_code:
            lines.append(f"Code opens it with:\n```python\nimport pandas as pd\ndf = {outline.opening}\n```")
            lines += [f"Note: {note}" for note in outline.notes]
        text += "\n".join(clip(line, MAX_CHARACTERS) for line in lines) + "\n\n"
    return text.rstrip()


def _size(outline: Outline) -> str:
    subject = f"The sheet {outline.sheet!r}" if outline.sheet else "The table"
    more = ", …" if outline.columns[_COLUMNS_NAMED:] else ""
    return (
        f"{subject} has {counted(outline.rows, 'row')} and {counted(len(outline.columns), 'column')}: "
        f"{', '.join(outline.columns[:_COLUMNS_NAMED])}{more}."
    )
