"""What a model is told of a table that was uploaded."""

from collections.abc import Sequence

from core.base.text import clip, counted
from core.content.parsers import Profile

MAX_CHARACTERS = 24_000
"""Once this much has been said about a workbook, its further sheets are only named."""

_CHARACTERS_WITH_SAMPLES = 8000
_COLUMNS_NAMED = 200

COMPUTE = "[This is only a sample. Get every figure from the whole table, with run_code.]"
ONLY_PART = (
    "[You see only a part of this table. Unless you read or compute on all of it, "
    "give no total, average or extreme, and say that you saw only a part.]"
)


def describe(profiles: Sequence[Profile], *, for_code: bool, with_samples: bool) -> str:
    """Describe each table. Of very many sheets, the later ones lose their samples, and then all but their names."""
    text = ""
    for at, profile in enumerate(profiles):
        if len(text) > MAX_CHARACTERS:
            rest = ", ".join(f"{later.sheet!r} ({counted(later.rows, 'row')})" for later in profiles[at:])
            return f"{text}Further sheets: {clip(rest, _CHARACTERS_WITH_SAMPLES)}"
        lines = [_size(profile)]
        if with_samples and len(text) < _CHARACTERS_WITH_SAMPLES:
            lines.append(profile.sample)
        if for_code:
            lines.append(f"Code opens it with:\n```python\nimport pandas as pd\ndf = {profile.opening}\n```")
            lines += [f"Note: {note}" for note in profile.notes]
        text += "\n".join(clip(line, MAX_CHARACTERS) for line in lines) + "\n\n"
    return text.rstrip()


def _size(profile: Profile) -> str:
    subject = f"The sheet {profile.sheet!r}" if profile.sheet else "The table"
    more = ", …" if profile.columns[_COLUMNS_NAMED:] else ""
    return (
        f"{subject} has {counted(profile.rows, 'row')} and {counted(len(profile.columns), 'column')}: "
        f"{', '.join(profile.columns[:_COLUMNS_NAMED])}{more}."
    )
